-- The entries of one piece are added to the roll-ups together. Piece 0 has the rows that many nodes share, and
-- each of the others has what Slurm allocated on some of the nodes.
ALTER TABLE usage_queue ADD COLUMN piece BIGINT NOT NULL DEFAULT 0;
