CREATE TABLE readings (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    name     TEXT NOT NULL,
    taken_at TEXT NOT NULL,
    value    REAL NOT NULL,
    unit     TEXT NOT NULL,
    UNIQUE (name, taken_at)
);
CREATE INDEX readings_by_age ON readings (taken_at);

-- The latest reading of each name.
CREATE TABLE sensors (
    name     TEXT PRIMARY KEY,
    taken_at TEXT NOT NULL,
    value    REAL NOT NULL,
    unit     TEXT NOT NULL
);
