-- The Kubernetes Node that it was last seen to be, and when that was found to be deleted.
ALTER TABLE nodes ADD COLUMN kube_node TEXT;
ALTER TABLE nodes ADD COLUMN provider_id TEXT;
ALTER TABLE nodes ADD COLUMN instance_type TEXT;
ALTER TABLE nodes ADD COLUMN gated BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD COLUMN deleted_at TEXT;
-- It was retired because its Node was deleted, and returns if that does.
ALTER TABLE nodes ADD COLUMN retired_with_node BOOLEAN NOT NULL DEFAULT FALSE;

-- Profiles that were received before this are of other machines that had its name.
ALTER TABLE nodes ADD COLUMN replaced_at TEXT;
-- From its last measured profile.
ALTER TABLE nodes ADD COLUMN machine_id TEXT;
-- From its agent's first report.
ALTER TABLE nodes ADD COLUMN announced_basis TEXT;

-- One agent's samples follow each other, and those of two agents with one name overlap.
ALTER TABLE latest ADD COLUMN sample_start_us INTEGER;
ALTER TABLE latest ADD COLUMN sample_end_us INTEGER;
ALTER TABLE latest ADD COLUMN overlap_count INTEGER NOT NULL DEFAULT 0;
ALTER TABLE latest ADD COLUMN overlap_until TEXT;
-- Whether the event log has it as sharing its name.
ALTER TABLE nodes ADD COLUMN name_shared BOOLEAN NOT NULL DEFAULT FALSE;
