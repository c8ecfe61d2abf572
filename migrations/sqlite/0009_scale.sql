-- Each node's history as it stood after some of its profiles. It can be made again from them.
CREATE TABLE checkpoints (
    node            TEXT PRIMARY KEY,
    -- A digest of the release and the settings that it was made under.
    basis           BIGINT NOT NULL,
    last_profile_id BIGINT NOT NULL,
    body            BLOB NOT NULL
);
CREATE INDEX profiles_by_arrival ON profiles (node, id);

-- What a node's profiles have in common, stored once: an inventory, or a profile without its figures.
CREATE TABLE profile_parts (
    node   TEXT NOT NULL,
    digest BIGINT NOT NULL,
    body   TEXT NOT NULL,
    PRIMARY KEY (node, digest)
);
-- A profile that has these has an empty body.
ALTER TABLE profiles ADD COLUMN figures BLOB;
ALTER TABLE profiles ADD COLUMN shape_part BIGINT;
ALTER TABLE profiles ADD COLUMN inventory_part BIGINT;

-- A copy of its assessment's revision, so that an index can list the few nodes that have changed.
ALTER TABLE nodes ADD COLUMN assessed_revision BIGINT NOT NULL DEFAULT -1;
CREATE INDEX nodes_changed ON nodes (sort_key) WHERE revision <> assessed_revision;
ALTER TABLE nodes ADD COLUMN retired_at TEXT;
CREATE INDEX nodes_retired ON nodes (retired_at) WHERE retired;
CREATE INDEX nodes_in_service ON nodes (sort_key) WHERE NOT retired;
CREATE INDEX nodes_deleted ON nodes (deleted_at) WHERE NOT retired AND deleted_at IS NOT NULL;
CREATE INDEX assessments_with_findings ON assessments (node) WHERE has_findings;
