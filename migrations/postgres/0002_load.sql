-- A node that an admin retired does not come back just because its agent still runs.
ALTER TABLE nodes ADD COLUMN retired_by_admin BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE nodes ADD COLUMN profile_asked BOOLEAN NOT NULL DEFAULT FALSE;
-- When its last measured profile arrived, and what that was a profile of.
ALTER TABLE nodes ADD COLUMN profiled_at TIMESTAMPTZ;
ALTER TABLE nodes ADD COLUMN profile_basis TEXT;

ALTER TABLE assessments ADD COLUMN brief TEXT NOT NULL DEFAULT '{}';

CREATE TABLE samples (
    node        TEXT NOT NULL,
    -- By the node's own clock, so that a repeat has the same key. The body has the corrected time.
    taken_us    BIGINT NOT NULL,
    received_at TIMESTAMPTZ NOT NULL,
    body        TEXT NOT NULL,
    PRIMARY KEY (node, taken_us)
);
CREATE INDEX samples_by_age ON samples (received_at);

CREATE TABLE latest (
    node    TEXT PRIMARY KEY,
    seen_at TIMESTAMPTZ NOT NULL,
    body    TEXT NOT NULL
) WITH (fillfactor = 40);

-- Roll-ups: amounts times seconds, for each step of time. Times are seconds since 1970.
CREATE TABLE usage (
    scope            TEXT NOT NULL,
    name             TEXT NOT NULL,
    step_s           BIGINT NOT NULL,
    start_s          BIGINT NOT NULL,
    core_s           DOUBLE PRECISION NOT NULL,
    used_core_s      DOUBLE PRECISION NOT NULL,
    operations       DOUBLE PRECISION NOT NULL,
    used_operations  DOUBLE PRECISION NOT NULL,
    gpu_s            DOUBLE PRECISION NOT NULL,
    used_gpu_s       DOUBLE PRECISION NOT NULL,
    memory_byte_s    DOUBLE PRECISION NOT NULL,
    available_cpu_s  DOUBLE PRECISION NOT NULL,
    allocated_cpu_s  DOUBLE PRECISION NOT NULL,
    available_gpu_s  DOUBLE PRECISION NOT NULL,
    allocated_gpu_s  DOUBLE PRECISION NOT NULL,
    measured_joules  DOUBLE PRECISION NOT NULL,
    estimated_joules DOUBLE PRECISION NOT NULL,
    rated_joules     DOUBLE PRECISION NOT NULL,
    thermometer_s    DOUBLE PRECISION NOT NULL,
    celsius_s        DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (scope, step_s, name, start_s)
) WITH (fillfactor = 85);
CREATE INDEX usage_by_time ON usage (step_s, scope, start_s);

CREATE TABLE actions (
    id          BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    node        TEXT NOT NULL,
    taken_us    BIGINT NOT NULL,
    pid         BIGINT NOT NULL,
    received_at TIMESTAMPTZ NOT NULL,
    body        JSONB NOT NULL,
    UNIQUE (node, taken_us, pid)
);
CREATE INDEX actions_by_age ON actions (received_at);

-- A node may run its benchmarks only while it holds one of these.
CREATE TABLE profile_turns (
    turn  BIGINT PRIMARY KEY,
    node  TEXT NOT NULL,
    until TIMESTAMPTZ NOT NULL
);
