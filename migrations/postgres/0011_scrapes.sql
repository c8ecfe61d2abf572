-- Each write of assessments takes the next number, so that a server can ask which have changed since it last
-- looked. The counter's one row stays locked until the commit, so the numbers are in the order of the commits.
CREATE TABLE assessment_counter (last_serial BIGINT NOT NULL);
INSERT INTO assessment_counter VALUES (0);
ALTER TABLE assessments ADD COLUMN serial BIGINT NOT NULL DEFAULT 0;
CREATE INDEX assessments_by_serial ON assessments (serial);

-- A short form of the report, for /metrics. A server of release 0.1.0 replaces the report and leaves these
-- as they were, so they count only while `figures_at` equals `seen_at`.
ALTER TABLE latest ADD COLUMN figures TEXT;
ALTER TABLE latest ADD COLUMN figures_at TIMESTAMPTZ;
