-- What happened. Each row is written in the transaction that made it true.
CREATE TABLE events (
    id    INTEGER PRIMARY KEY,
    time  TEXT NOT NULL,
    kind  TEXT NOT NULL,
    node  TEXT,
    actor TEXT,
    text  TEXT NOT NULL
);
CREATE INDEX events_by_node ON events (node, id);
CREATE INDEX events_by_age ON events (time);

-- Its one row stays locked until a writer commits, so events' ids are in the order of their commits.
CREATE TABLE event_counter (last_id INTEGER NOT NULL);
INSERT INTO event_counter VALUES (0);

-- What admins have asked of the leader, and its answers.
CREATE TABLE commands (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Which of the leader's tasks carries it out.
    task       TEXT NOT NULL,
    actor      TEXT NOT NULL,
    body       TEXT NOT NULL,
    expires_at TEXT NOT NULL,
    -- Once it has started or has an answer, it cannot be withdrawn.
    started    BOOLEAN NOT NULL DEFAULT FALSE,
    answer     TEXT
);

-- When the node will be offline unless it reports again.
ALTER TABLE latest ADD COLUMN fresh_until TEXT;
-- The time of its last report, while the event log has it as offline.
ALTER TABLE nodes ADD COLUMN offline_since TEXT;

-- The turns that it has been given since its last profile arrived.
ALTER TABLE nodes ADD COLUMN unfinished_turns INTEGER NOT NULL DEFAULT 0;
ALTER TABLE profile_turns ADD COLUMN started_at TEXT;
