-- The nodes that a network test has called up. The leader writes `task`, and the agent `request`.
CREATE TABLE network_seats (
    node    TEXT PRIMARY KEY,
    task    TEXT NOT NULL,
    request TEXT
);
