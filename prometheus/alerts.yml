groups:
  - name: cluster-profiler
    rules:
      - alert: NodeDegraded
        expr: max by (node) (profiler_node_degraded) == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} is slower than it should be. See `profiler findings`."
      - alert: NodeSilent
        expr: max by (node) (profiler_node_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The agent on {{ $labels.node }} has stopped reporting."
      - alert: LabellerHalted
        expr: max(profiler_labeller_halted) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A mass change of labels waits for `profiler labels confirm`."
