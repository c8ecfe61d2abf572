"""What one change costs the server in a large fleet, or one with a long past. It runs on SQLite.

Usage: benches/run.sh cost [fleet] [year] [old_node] [departed] [turns]
"""

import json
import random
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from common import BIN, METRICS, cost, cpu_seconds, fetch, later_scrapes, megabytes, report, run_json, scrape, server

INVENTORY = run_json(BIN / "profiler-client", "inventory", "--json")


def profile(name: str, kind: int = 0, hours_ago: float = 0, inventory: Any = None) -> dict[str, Any]:
    def score() -> dict[str, float]:
        return {"value": 1000 * 1.4**kind * random.gauss(1, 0.01), "spread": random.uniform(0, 0.02)}

    return {
        "node": name,
        "suite": "builtin-1",
        "taken_at": (datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat(),
        "inventory": inventory or {"cpu": {"model": f"kind {kind}", "logical": 8}},
        "scores": {metric: score() for metric in METRICS},
    }


def load(name: str, **agent: object) -> dict[str, Any]:
    sample = {"taken_at": datetime.now(UTC).isoformat(), "seconds": 5, "usable_cores": 8, "cores_used": 0}
    return {"node": name, "agent": agent, "samples": [sample]}


def import_all(url: str, profiles: Iterable[dict[str, Any]], at_once: int) -> None:
    rest = iter(profiles)
    while some := list(islice(rest, at_once)):
        fetch(f"{url}/api/v1/imports", {"profiles": some})


def settle(url: str) -> None:
    while json.loads(fetch(f"{url}/api/v1/groups"))["regrouping"]:
        time.sleep(0.2)


def one_more(url: str, pid: int, names: list[str]) -> float:
    """The median CPU time of a profile, with the reading of the groups that shows it to be done."""

    def send(name: str) -> float:
        time.sleep(3.5)
        before = cpu_seconds(pid)
        fetch(f"{url}/api/v1/profiles", profile(name))
        time.sleep(0.1)
        settle(url)
        return cpu_seconds(pid) - before

    return median(map(send, names))


def restart(data: str, what: str) -> None:
    start = time.perf_counter()
    with server(data=data) as (url, pid):
        fetch(f"{url}/api/v1/nodes/n0/reprofile", {})
        took = time.perf_counter() - start
        figure = f"{took:.1f} s, {cpu_seconds(pid):.1f} CPU s, {megabytes(pid, 'VmHWM'):.0f} MB"
        report(f"a restart, {what}", figure, "5 s", took <= 5)


def fleet(data: str) -> None:
    with server(data=data) as (url, pid):
        import_all(url, (profile(f"n{index}", index % 8) for index in range(50_000)), 50_000)
        took = one_more(url, pid, [f"n{8 * index}" for index in range(7)])
        report("one profile, 50,000 nodes", f"{1e3 * took:.0f} ms", "20 ms", took <= 0.02)
        page = median(cost(pid, lambda: fetch(f"{url}/api/v1/status?cursor=n25000")) for _ in range(5))
        report("a page of status", f"{1e3 * page:.0f} ms", "20 ms", page <= 0.02)

        def send_profiles() -> None:
            for index in random.sample(range(50_000), 16):
                fetch(f"{url}/api/v1/profiles", profile(f"n{index}", index % 8))

        first, later = scrape(url, pid), later_scrapes(url, pid, send_profiles)
        report("/metrics, 16 profiles later", f"{later:.2f} CPU s; the first took {first:.2f}", "0.3 s", later <= 0.3)
        peak = megabytes(pid, "VmHWM")
        report("the server's memory", f"{megabytes(pid):.0f} MB, at most {peak:.0f}", "400 MB", peak < 400)
    restart(data, "50,000 nodes")


def year(data: str) -> None:
    with server(data=data) as (url, _):
        days = ((node, day) for node in range(2000) for day in range(365, 0, -1))
        import_all(url, (profile(f"n{node}", node % 8, 24 * day, INVENTORY) for node, day in days), 365 * 25)
    size = sum(file.stat().st_size for file in Path(data).glob("profiler.db*")) / 1e6
    report("2,000 nodes for a year", f"{size:.0f} MB", "500 MB", size <= 500)
    restart(data, "a year of 2,000")


def old_node(data: str) -> None:
    with server(data=data) as (url, pid):
        import_all(url, (profile("young", 0, hours) for hours in range(10, 0, -1)), 10)
        import_all(url, (profile("old", 0, hours) for hours in range(100_000, 0, -1)), 25_000)
        young, old = (one_more(url, pid, [name] * 3) for name in ("young", "old"))
        figure = f"{1e3 * old:.1f} ms beside {1e3 * young:.1f} ms"
        report("a node with 100,000 profiles", figure, "as for 10", old <= 1.5 * young)


def departed(data: str) -> None:
    config = Path(data, "server.toml")
    config.write_text('[retention]\nretire_after = "2s"\nsamples = "2s"')
    with server("--config", config, data=data) as (url, pid), ThreadPoolExecutor(48) as pool:
        import_all(url, (profile(f"n{index}") for index in range(10)), 10)
        alone = one_more(url, pid, ["n0"] * 7), megabytes(pid)
        for wave in range(10):
            names = [f"gone-{wave}-{index}" for index in range(2000)]
            import_all(url, map(profile, names), 2000)
            list(pool.map(lambda name: fetch(f"{url}/api/v1/load", load(name)), names))
        while len(json.loads(fetch(f"{url}/api/v1/status"))["nodes"]) > 10:
            time.sleep(1)
        settle(url)
        after = one_more(url, pid, ["n0"] * 7), megabytes(pid)
    with server("--config", config, data=data) as (url, pid):
        restarted = one_more(url, pid, ["n0"] * 7), megabytes(pid)
    for what, (took, memory) in (("20,000 departed nodes", after), ("the same after a restart", restarted)):
        figure = f"{1e3 * took:.1f} ms, {memory:.0f} MB; alone {1e3 * alone[0]:.1f} ms, {alone[1]:.0f} MB"
        report(what, figure, "within 20%", took <= 1.2 * alone[0] and memory <= 1.2 * alone[1])


def turns(data: str) -> None:
    """Each made-up agent reports every 5 s until it has a turn, and sends its profile 5 s later."""
    with server(data=data) as (url, _), ThreadPoolExecutor(48) as pool:

        def has_turn(name: str) -> bool:
            return bool(json.loads(fetch(f"{url}/api/v1/load", load(name, profile_basis="new")))["profile_now"])

        waiting, running, start = [f"n{index}" for index in range(5000)], list[str](), time.perf_counter()
        while waiting or running:
            round_start = time.perf_counter()
            list(pool.map(lambda name: fetch(f"{url}/api/v1/profiles", profile(name)), running))
            turn = dict(zip(waiting, pool.map(has_turn, waiting), strict=True))
            running, waiting = [name for name in turn if turn[name]], [name for name in turn if not turn[name]]
            time.sleep(max(0.0, 5 - (time.perf_counter() - round_start)))
        minutes = (time.perf_counter() - start) / 60
        report("first profiles of 5,000 nodes", f"{minutes:.1f} minutes", "15", minutes <= 15)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fleet, year, old_node, departed, turns)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            parts[chosen](folder)
