{
  node: "demo-new1",
  agent: {interval_s: 3600, owners: ["physics"]},
  samples: [{
    taken_at: $now, seconds: 5, usable_cores: 8, cores_used: 2, memory_total_bytes: 8e9, memory_free_bytes: 4e9,
    users: [{name: "user1", cpu_percent: 200, programs: ["solver"]}],
    power: {measured_watts: 100, covers: "made up"}
  }],
  actions: [{time: $now, node: "demo-new1", user: "user1", pid: 7, program: "solver", cpu_percent: 200, enforced: false, outcome: "made up"}]
}
