-- Which of the 60 parts of the step agents' reports and Slurm's snapshots cover, one bit for each.
-- A row from an earlier release counts as wholly covered.
ALTER TABLE usage ADD COLUMN load_coverage BIGINT NOT NULL DEFAULT -1;
ALTER TABLE usage ADD COLUMN slurm_coverage BIGINT NOT NULL DEFAULT -1;

-- Daily roll-ups, from the hourly ones that are still there.
INSERT INTO usage (scope, name, step_s, start_s,
    core_s, used_core_s, operations, used_operations,
    gpu_s, used_gpu_s, memory_byte_s, available_cpu_s,
    allocated_cpu_s, available_gpu_s, allocated_gpu_s, measured_joules,
    estimated_joules, rated_joules, thermometer_s, celsius_s)
SELECT scope, name, 86400, start_s / 86400 * 86400,
    SUM(core_s), SUM(used_core_s), SUM(operations), SUM(used_operations),
    SUM(gpu_s), SUM(used_gpu_s), SUM(memory_byte_s), SUM(available_cpu_s),
    SUM(allocated_cpu_s), SUM(available_gpu_s), SUM(allocated_gpu_s), SUM(measured_joules),
    SUM(estimated_joules), SUM(rated_joules), SUM(thermometer_s), SUM(celsius_s)
FROM usage WHERE step_s = 3600 GROUP BY scope, name, start_s / 86400 * 86400;

-- What has yet to be added to the roll-ups that many nodes share, so that ingest locks none of them.
CREATE TABLE usage_queue (
    id   INTEGER PRIMARY KEY,
    body TEXT NOT NULL
);
