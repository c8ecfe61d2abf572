-- Each write of assessments takes the next number, so that a server can ask which have changed since it last
-- looked.
CREATE TABLE assessment_counter (last_serial BIGINT NOT NULL);
INSERT INTO assessment_counter VALUES (0);
ALTER TABLE assessments ADD COLUMN serial BIGINT NOT NULL DEFAULT 0;
CREATE INDEX assessments_by_serial ON assessments (serial);

-- A short form of the report, for /metrics. A server of release 0.1.0 replaces the report and leaves these
-- as they were, so they count only while `figures_at` equals `seen_at`.
ALTER TABLE latest ADD COLUMN figures TEXT;
ALTER TABLE latest ADD COLUMN figures_at TEXT;

-- With these columns in the index, a node's status needs nothing from its row, which an inventory makes kilobytes wide.
DROP INDEX nodes_in_service;
CREATE INDEX nodes_in_service
    ON nodes (sort_key, name, revision, assessed_revision, retired, retired_by_admin, profile_asked, profiled_at,
              profile_basis, machine_id, gated)
    WHERE NOT retired;
