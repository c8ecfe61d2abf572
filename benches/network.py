"""`profiler network test` beside iperf3, in turns, between two network namespaces. Needs root.

Usage: benches/run.sh network
"""

import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from common import BIN, ROOT, TOKEN, background, megabytes, report, run, run_json

RIG = ROOT / "tests/rigs/links.sh"
ROUNDS = 3


def compare(work: str, rate: str, target: float) -> None:
    for host in "12":
        run(RIG, "shape", work, host, "out", rate)

    def iperf3(*flags: str) -> float:
        result = run_json(RIG, "exec", work, "1", "iperf3", "-c", "10.78.0.2", "-J", "-t", "3", "-O", "1", *flags)
        return float(result["end"]["sum_received"]["bits_per_second"]) / 8e6

    own, peer = [], []
    for _ in range(ROUNDS):
        test = run_json(RIG, "exec", work, "hub", BIN / "profiler", "network", "test", "--json")
        own.append(test["nodes"][0]["net_bandwidth"])
        peer.append(max(iperf3(), iperf3("-P", "4")))
    figure = f"{median(own):.1f} MB/s beside {median(peer):.1f}"
    report(f"net_bandwidth, shaped to {rate}", figure, str(target), median(own) >= target * median(peer))


def main() -> None:
    os.environ.update(PROFILER_ADMIN_TOKEN=TOKEN, PROFILER_TOKEN=TOKEN, PROFILER_SERVER="http://10.78.0.254:8080")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as work, ExitStack() as stack:
        run(RIG, "up", work, "2")
        stack.callback(run, RIG, "down", work)

        def start(host: str, *command: str | Path) -> int:
            return stack.enter_context(background(RIG, "exec", work, host, *command))

        config = Path(work, "client.toml")
        config.write_text("agent = { quiet_cores = 1000, interval = 1 }\nnetwork.enabled = true\n")
        start("hub", BIN / "profiler-api", "serve", "--listen", "10.78.0.254:8080", "--data-dir", work)
        start("2", "iperf3", "-s")
        agent = (BIN / "profiler-client", "agent", "--no-profile", "--config", str(config), "--state-dir", work)
        agents = [start(host, *agent, "--node", f"n{host}") for host in "12"]
        time.sleep(5)
        before = max(map(megabytes, agents))
        for rate, target in (("100mbit", 0.95), ("1gbit", 0.95), ("none", 0.9)):
            compare(work, rate, target)
        after = max(map(megabytes, agents))
        report("the agent's memory", f"{before:.1f} MB, then {after:.1f} MB", "1 MB more", after - before <= 1)


if __name__ == "__main__":
    main()
