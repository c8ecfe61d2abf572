"""How much sooner real CPU jobs finish on a real Slurm with steering on, and what `utilisation` made of it.

Usage: benches/run.sh finishing

Each node is a cgroup with a CPU quota, in which both its profile and its jobs run. An agent would see the load of the
whole machine, so this reports each node's load itself: one CPU while its cgroup has a process.
"""

import json
import os
import random
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any

from common import BIN, background, fetch, report, run, run_json, seconds, server

SPEEDS = (1.0, 1.5, 2.0)
# The kinds take turns, since Slurm fills nodes of equal weight in the order of their names.
QUOTAS = {f"n{index + 1}": 0.09 * SPEEDS[index % 3] for index in range(int(os.environ["SLURM_RIG_NODES"]))}
LOAD, RANK_CPU_SECONDS, RANKS_IN_ALL = 0.4, 0.5, 96
SAMPLE_SECONDS = 0.5
# A benchmark's windows are short, and must each see many periods of the quota.
PERIOD_US = 20_000
# A rank computes for a fixed CPU time, since a shared host's own speed drifts by more than the gain.
WORK = f"exec {sys.executable} -Sc 'import time\nwhile time.process_time() < {RANK_CPU_SECONDS}: sum(range(10000))'"
VERSION_1 = Path("/sys/fs/cgroup/cpu")
CGROUPS = VERSION_1 if VERSION_1.is_dir() else VERSION_1.parent
PREFIX = f"{CGROUPS}/finishing-{os.getpid()}-"


@contextmanager
def throttles() -> Iterator[None]:
    for node, quota in QUOTAS.items():
        Path(PREFIX + node).mkdir()
        if CGROUPS == VERSION_1:
            Path(PREFIX + node, "cpu.cfs_period_us").write_text(str(PERIOD_US))
            Path(PREFIX + node, "cpu.cfs_quota_us").write_text(f"{quota * PERIOD_US:.0f}")
        else:
            Path(PREFIX + node, "cpu.max").write_text(f"{quota * PERIOD_US:.0f} {PERIOD_US}")
    try:
        yield
    finally:
        for node in QUOTAS:
            Path(PREFIX + node).rmdir()


def throttled(node: str, command: str) -> tuple[str, ...]:
    return ("sh", "-c", f"echo $$ >{PREFIX}{node}/cgroup.procs; {command}")


def report_load(url: str, stop: threading.Event) -> None:
    while not stop.wait(SAMPLE_SECONDS):
        now = datetime.now(UTC).isoformat()
        busy = {node: bool(Path(PREFIX + node, "cgroup.procs").read_text()) for node in QUOTAS}
        for node, is_busy in busy.items():
            sample = {"taken_at": now, "seconds": SAMPLE_SECONDS, "usable_cores": 1, "cores_used": int(is_busy)}
            fetch(f"{url}/api/v1/load", {"node": node, "samples": [sample]})


def play(ranks: int) -> float:
    """The mean time from submission to the end, over the same arrivals every time."""
    chance, rate = random.Random(1), LOAD * sum(QUOTAS.values()) / (RANK_CPU_SECONDS * ranks)
    job = partial(run, "srun", "--quiet", f"--nodes={ranks}", *throttled("$SLURMD_NODENAME", WORK))
    with ThreadPoolExecutor(RANKS_IN_ALL) as pool:
        jobs = []
        for _ in range(RANKS_IN_ALL // ranks):
            jobs.append(pool.submit(seconds, job))
            time.sleep(chance.expovariate(rate))
    return mean(job.result() for job in jobs)


def measure(profiles: list[Any], ranks: int, steer: str, folder: Path) -> tuple[float, Any]:
    settings, stop = folder / "client.toml", threading.Event()
    settings.write_text(f'slurm.steer = "{steer}"')
    with server() as (url, _):
        fetch(f"{url}/api/v1/imports", {"profiles": profiles})
        agent = ("agent", "--server", url, "--node", "login", "--slurm", "--no-profile", "--state-dir", folder)
        with background(BIN / "profiler-client", "--config", settings, *agent):
            while (set(run("sinfo", "-h", "-N", "-o", "%w").split()) == {"1"}) != (steer == "off"):
                time.sleep(1)
            time.sleep(1)
            reporter = threading.Thread(target=report_load, args=(url, stop))
            reporter.start()
            try:
                took = play(ranks)
            finally:
                stop.set()
                reporter.join()
        return took, json.loads(fetch(f"{url}/api/v1/utilisation?since=1h"))["placement"]


def main() -> None:
    with throttles(), tempfile.TemporaryDirectory() as folder:
        profile = f"{BIN}/profiler-client profile --json --no-report --only cpu_single,cpu_multi --node "
        profiles = [run_json(*throttled(node, profile + node)) for _ in range(3) for node in QUOTAS]
        print("        cpu_multi:", [round(profile["scores"]["cpu_multi"]["value"]) for profile in profiles])
        for name, ranks, goal in (("single jobs", 1, 0.2), ("jobs of two ranks", 2, 0.3)):
            (off, before), (on, after) = (measure(profiles, ranks, steer, Path(folder)) for steer in ("off", "on"))
            report(
                name,
                f"{1 - on / off:.0%} sooner: {off:.2f} s, and then {on:.2f} s",
                f"{goal:.0%}",
                1 - on / off >= goal,
            )
            foreseen, shown = (1 - before["speed"] / speed for speed in (before["best_speed"], after["speed"]))
            print(f"        utilisation foresaw at most {foreseen:.0%} sooner, and afterwards showed {shown:.0%}")


if __name__ == "__main__":
    main()
