-- More of a node's life cycle: why it is out of service, its recent faults, and when its maintenance is overrun.
ALTER TABLE nodes ADD COLUMN out_of_service TEXT;
ALTER TABLE nodes ADD COLUMN service_past TEXT;
ALTER TABLE nodes ADD COLUMN overrun_at TEXT;
CREATE INDEX nodes_out ON nodes (name) WHERE out_of_service IS NOT NULL;
CREATE INDEX nodes_overrun ON nodes (overrun_at) WHERE overrun_at IS NOT NULL;

-- What keeps new Pods from its Kubernetes Node.
ALTER TABLE nodes ADD COLUMN tainted BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD COLUMN cordoned_at TEXT;
ALTER TABLE nodes ADD COLUMN being_removed BOOLEAN NOT NULL DEFAULT FALSE;

-- When it was last suspected of overheating, and the evidence unless an admin has accepted that.
ALTER TABLE nodes ADD COLUMN overheated_at TEXT;
ALTER TABLE nodes ADD COLUMN overheating TEXT;

ALTER TABLE usage ADD COLUMN test_cpu_s DOUBLE PRECISION NOT NULL DEFAULT 0.0;
