groups:
  - name: cluster-profiler
    rules:
      - alert: NodeDegraded
        expr: max by (node) (profiler_node_degraded) == 1 unless on (node) profiler_node_out_of_service{state="maintenance"}
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} is slow or broken. See `profiler findings`."
      - alert: NodeSpared
        expr: max by (node) (profiler_node_spared) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} is degraded and still takes work, since a cap is reached. See `profiler findings`."
      - alert: NodeUnverified
        expr: max by (node) (profiler_node_unverified) == 1 unless on (node) profiler_node_out_of_service{state="maintenance"}
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} has had no reliable profile lately. `profiler status` says what keeps it from one."
      - alert: NodeSilent
        expr: max by (node) (profiler_node_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The agent on {{ $labels.node }} has stopped reporting."
      - alert: NodeKeptOut
        expr: max by (node) (profiler_node_out_of_service{state="kept_out"}) == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} keeps having faults, and waits for `profiler return`."
      - alert: MaintenanceOverrun
        expr: max by (node) (profiler_node_maintenance_overrun) == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} should be back from maintenance. See `profiler status --state maintenance`."
      - alert: NodeNameShared
        expr: max by (node) (profiler_node_name_shared) == 1
        labels: { severity: warning }
        annotations:
          summary: "More than one agent reports as {{ $labels.node }}. Give each its own name."
      - alert: LabellerHalted
        expr: max(profiler_labeller_halted) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The labeller waits for an admin. See `profiler labels`."
      - alert: WebhookFailing
        expr: max by (webhook) (profiler_webhook_failing) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The webhook {{ $labels.webhook }} takes no messages. See `profiler webhooks`."
      - alert: RegroupingStalled
        expr: min(profiler_regrouping_lag_seconds) > 300
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The groups and labels are out of date. See the leader's log."
      - alert: DatabaseUnwritable
        expr: profiler_database_writable == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write to its database. Its /readyz gives the cause."
