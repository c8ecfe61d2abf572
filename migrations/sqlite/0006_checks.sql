-- What each node's agent has found with its checks.
CREATE TABLE checks (
    node        TEXT PRIMARY KEY REFERENCES nodes,
    body        TEXT NOT NULL,
    changed_at  TEXT NOT NULL,
    -- An admin has accepted what had been found by then.
    accepted_at TEXT
);
