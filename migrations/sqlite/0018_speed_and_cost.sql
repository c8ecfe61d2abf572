-- The parts of core_s and used_core_s that are of nodes whose speed is unknown, and the price of the time.
ALTER TABLE usage ADD COLUMN unrated_core_s DOUBLE PRECISION NOT NULL DEFAULT 0.0;
ALTER TABLE usage ADD COLUMN unrated_used_core_s DOUBLE PRECISION NOT NULL DEFAULT 0.0;
ALTER TABLE usage ADD COLUMN cost DOUBLE PRECISION NOT NULL DEFAULT 0.0;

-- Earlier releases kept no speed for users and accounts.
UPDATE usage SET unrated_core_s = core_s, unrated_used_core_s = used_core_s
WHERE operations = 0 AND (core_s > 0 OR used_core_s > 0);
