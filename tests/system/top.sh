#!/bin/bash
# `profiler top` in a real terminal, wide and narrow.
source tests/system/common.sh
need_debian tmux curl jq
start_server --open-reads
profiler import examples/fleet.csv >/dev/null
report() {
  jq -n --arg node "$1" --argjson used "$2" '{node: $node, agent: {interval_s: 600}, samples: [{taken_at: (now | todate),
    seconds: 5, usable_cores: 16, cores_used: $used, memory_free_bytes: 8589934592,
    users: [{name: "ada", cpu_percent: ($used * 100), programs: ["solver"]}]}]}' | post load
}
report demo-new1 2
report demo-old4 12

terminal() { tmux -S "$WORK/tmux" "$@"; }
shows() { terminal capture-pane -p | sed -n "$1p" | grep -qE "$2"; }
terminal new-session -d -x 110 -y 20 profiler top
at_exit terminal kill-server
eventually "it shows the totals" shows 1 "0 idle, 2 busy, 10 offline; 18 cores free"
terminal send-keys s s s
eventually "it sorts by CPU" shows 3 "demo-old4 +group-3 +busy +75% +4/16 +8 GiB +ada 1200% \(solver\)"
terminal resize-window -x 36 -y 8
eventually "it fits a narrow terminal" shows 3 "^demo-old4 +busy +75%$"
terminal send-keys u
eventually "it adds up by user" shows 3 "^ada +14.0 "
kill "$SERVER"
eventually "it says when its figures are old" shows 1 STALE
