-- Every server counts these each second, to learn of a revocation.
CREATE INDEX tokens_revoked ON tokens (id) WHERE revoked_at IS NOT NULL;
