rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'profiler_node_degraded{node="sick",instance="a"}', values: 0 1x10 }
      - { series: 'profiler_node_degraded{node="sick",instance="b"}', values: 0 1x10 }
      - { series: 'profiler_node_degraded{node="well"}', values: 0x11 }
      - { series: 'profiler_node_degraded{node="opened"}', values: 1x11 }
      - { series: 'profiler_node_out_of_service{node="opened",state="maintenance"}', values: 1x11 }
      - { series: 'profiler_node_maintenance_overrun{node="opened"}', values: 1x11 }
      - { series: 'profiler_node_out_of_service{node="flaky",state="kept_out"}', values: 1x11 }
      - { series: 'profiler_node_spared{node="sick"}', values: 1x10 }
      - { series: 'profiler_node_up{node="gone"}', values: 1 0x10 }
      - { series: 'profiler_node_up{node="rebooted"}', values: 1 0 0 1x8 }
      - { series: 'profiler_node_name_shared{node="twice"}', values: 1x10 }
      - { series: 'profiler_webhook_failing{webhook="chat"}', values: 0 1x10 }
      - { series: profiler_labeller_halted, values: 0 1x10 }
      - { series: profiler_regrouping_lag_seconds, values: 5+60x10 }
      - { series: 'profiler_database_writable{instance="a"}', values: 1 0x10 }
      - { series: 'profiler_database_writable{instance="b"}', values: 1 0 1x9 }
    alert_rule_test:
      - { eval_time: 2m, alertname: RegroupingStalled }
      - { eval_time: 2m, alertname: DatabaseUnwritable }
      - { eval_time: 2m, alertname: NodeSilent }
      - { eval_time: 2m, alertname: LabellerHalted }
      - eval_time: 2m
        alertname: NodeDegraded
        exp_alerts:
          - exp_labels: { node: sick, severity: warning }
            exp_annotations: { summary: "sick is slow or broken. See `profiler findings`." }
      - eval_time: 2m
        alertname: NodeKeptOut
        exp_alerts:
          - exp_labels: { node: flaky, severity: warning }
            exp_annotations: { summary: "flaky keeps having faults, and waits for `profiler return`." }
      - eval_time: 2m
        alertname: MaintenanceOverrun
        exp_alerts:
          - exp_labels: { node: opened, severity: warning }
            exp_annotations: { summary: "opened should be back from maintenance. See `profiler status --state maintenance`." }
      - eval_time: 8m
        alertname: NodeSpared
        exp_alerts:
          - exp_labels: { node: sick, severity: warning }
            exp_annotations: { summary: "sick is degraded and still takes work, since a cap is reached. See `profiler findings`." }
      - eval_time: 8m
        alertname: NodeSilent
        exp_alerts:
          - exp_labels: { node: gone, severity: warning }
            exp_annotations: { summary: "The agent on gone has stopped reporting." }
      - eval_time: 8m
        alertname: LabellerHalted
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "The labeller waits for an admin. See `profiler labels`." }
      - eval_time: 8m
        alertname: RegroupingStalled
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "The groups and labels are out of date. See the leader's log." }
      - eval_time: 8m
        alertname: DatabaseUnwritable
        exp_alerts:
          - exp_labels: { instance: a, severity: critical }
            exp_annotations: { summary: "a cannot write to its database. Its /readyz gives the cause." }
      - eval_time: 8m
        alertname: NodeNameShared
        exp_alerts:
          - exp_labels: { node: twice, severity: warning }
            exp_annotations: { summary: "More than one agent reports as twice. Give each its own name." }
      - eval_time: 8m
        alertname: WebhookFailing
        exp_alerts:
          - exp_labels: { webhook: chat, severity: warning }
            exp_annotations: { summary: "The webhook chat takes no messages. See `profiler webhooks`." }
  - interval: 1m
    input_series:
      - { series: 'profiler_node_unverified{node="stale"}', values: 1x80 }
      - { series: 'profiler_node_unverified{node="new"}', values: 1x20 0x60 }
    alert_rule_test:
      - eval_time: 70m
        alertname: NodeUnverified
        exp_alerts:
          - exp_labels: { node: stale, severity: warning }
            exp_annotations: { summary: "stale has had no reliable profile lately. `profiler status` says what keeps it from one." }
