CREATE TABLE readings (
    id       BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name     TEXT NOT NULL,
    taken_at TIMESTAMPTZ NOT NULL,
    value    DOUBLE PRECISION NOT NULL,
    unit     TEXT NOT NULL,
    UNIQUE (name, taken_at)
);
CREATE INDEX readings_by_age ON readings (taken_at);

-- The latest reading of each name.
CREATE TABLE sensors (
    name     TEXT PRIMARY KEY,
    taken_at TIMESTAMPTZ NOT NULL,
    value    DOUBLE PRECISION NOT NULL,
    unit     TEXT NOT NULL
);
