CREATE TABLE nodes (
    name         TEXT PRIMARY KEY,
    -- Bytes whose order is the names' natural order.
    sort_key     BLOB NOT NULL UNIQUE,
    -- Raised by each change that the analysis must see.
    revision     INTEGER NOT NULL,
    retired      BOOLEAN NOT NULL DEFAULT FALSE,
    inventory    TEXT,
    inventory_at TEXT
);

CREATE TABLE addresses (
    node    TEXT NOT NULL REFERENCES nodes,
    address TEXT NOT NULL,
    PRIMARY KEY (node, address)
);
CREATE INDEX addresses_by_address ON addresses (address);

CREATE TABLE profiles (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    node        TEXT NOT NULL REFERENCES nodes,
    -- Of its time and scores, so that a repeat is stored once.
    digest      BLOB NOT NULL,
    -- When it was taken, or received if that was earlier or it has no time.
    ordered_at  TEXT NOT NULL,
    received_at TEXT NOT NULL,
    body        TEXT NOT NULL,
    UNIQUE (node, digest)
);
CREATE INDEX profiles_in_order ON profiles (node, ordered_at, id);

-- When an admin took a node's scores for its new normal.
CREATE TABLE acceptances (
    node        TEXT NOT NULL REFERENCES nodes,
    accepted_at TEXT NOT NULL
);
CREATE INDEX acceptances_by_node ON acceptances (node);

-- Each node's group, labels and findings. Only the leader writes here.
CREATE TABLE assessments (
    node         TEXT PRIMARY KEY,
    revision     INTEGER NOT NULL,
    has_findings BOOLEAN NOT NULL,
    body         TEXT NOT NULL
);

CREATE TABLE label_changes (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    node TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX label_changes_by_node ON label_changes (node, id);

-- Requests that the leader has yet to carry out.
CREATE TABLE renames (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    old_name TEXT NOT NULL,
    new_name TEXT NOT NULL
);

-- Things of which there is one, such as the groups.
CREATE TABLE documents (
    name    TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    body    TEXT NOT NULL
);

CREATE TABLE tokens (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    sha256     BLOB NOT NULL UNIQUE,
    role       TEXT NOT NULL,
    -- For a node's token, the node.
    name       TEXT NOT NULL,
    issued_at  TEXT NOT NULL,
    revoked_at TEXT
);
