"""Plays a fleet against a server that labels Kubernetes, with profiles, Slurm's snapshots and readers.

Usage: benches/run.sh scale [--nodes 5000] [--seconds 120] [--interval 5 | --no-agents] [--replicas 1] [--sqlite]
[--month]
"""

import argparse
import asyncio
import gc
import json
import os
import random
import resource
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import uvloop

from common import BIN, METRICS, TOKEN, cpu_seconds, fetch, megabytes, report, run, seconds, server, slurm_snapshot
from control_plane import LABELLING, await_labelled, cluster, kube
from stored import sql

MOST_NODES, MOST_SECONDS = 50_000, 3600
# Beyond this many, agents share connections, since a process may have only so many files open.
MOST_CONNECTIONS = 10_000
KINDS = 8
# Kubernetes supports no more Nodes than this, so the rest of a larger fleet has none.
LARGEST_CLUSTER = 5000
SLURM_INTERVAL = 30


def profile(index: int) -> dict[str, Any]:
    level = 1.3 ** (index % KINDS)
    scores = {metric: {"value": 1000 * level * random.gauss(1, 0.01), "spread": 0.01} for metric in METRICS}
    cpu = {"model": f"kind {index % KINDS}", "logical": 64, "flags": [f"flag{flag}" for flag in range(150)]}
    now = datetime.now(UTC).isoformat()
    return {"node": f"n{index}", "suite": "builtin-1", "taken_at": now, "inventory": {"cpu": cpu}, "scores": scores}


def load(index: int, interval: int) -> dict[str, Any]:
    now, used, traffic = (
        datetime.now(UTC).isoformat(),
        round(random.uniform(0, 64), 3),
        {"read": 12345, "written": 6789},
    )
    user = {"cpu_percent": round(used * 50, 1), "memory_bytes": 1 << 33, "programs": ["solver", "python3", "bash"]}
    sample = {
        "taken_at": now, "seconds": interval, "usable_cores": 64, "cores_used": used, "load_average": used,
        "memory_total_bytes": 1 << 38, "memory_free_bytes": 1 << 37, "disk": traffic, "network": traffic,
        "pressure": {"cpu": 0.01, "io": 0.0, "memory": 0.0}, "celsius": {"coretemp": 61.0},
        "users": [user | {"name": f"user{(index + other) % 200}"} for other in range(2)],
        "power": {"measured_watts": 300.5, "covers": "CPU packages and memory, by RAPL"},
    }  # fmt: skip
    return {"node": f"n{index}", "sent_at": now, "agent": {"interval_s": interval}, "samples": [sample]}


class Fleet:
    """Every agent has a token of its own. Latency counts from when a request was due."""

    def __init__(self, ports: list[int], duration: int) -> None:
        self.ports, self.end = ports, time.monotonic() + duration
        self.latencies: dict[str, list[float]] = defaultdict(list)
        self.refused = list[str]()

    async def repeat(self, path: str, period: float, senders: list[tuple[str, Any]]) -> None:
        """Each sender is a token and what makes its body. They take turns on one connection."""
        gap = period / len(senders)
        due = time.monotonic() + random.uniform(0, gap)
        await asyncio.sleep(due - time.monotonic())
        reader, writer = await asyncio.open_connection("127.0.0.1", random.choice(self.ports))
        for token, body in cycle(senders):
            content = json.dumps(body()).encode() if body else b""
            head = f"{'POST' if body else 'GET'} /api/v1/{path} HTTP/1.1\r\nHost: x\r\n"
            head += f"Authorization: Bearer {token}\r\nContent-Length: {len(content)}\r\n\r\n"
            writer.write(head.encode() + content)
            reply = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(reply.split(b"content-length: ")[1].split(b"\r")[0]))
            if reply.startswith(b"HTTP/1.1 200"):
                self.latencies[path].append(time.monotonic() - due)
            else:
                self.refused.append(f"{path}: {answer.decode()}")
            due += gap
            if due >= self.end:
                return
            await asyncio.sleep(due - time.monotonic())

    async def play(self, nodes: int, tokens: list[str], interval: int) -> None:
        """With no tokens there are no agents and no readers."""
        senders = [(token, partial(load, index, interval)) for index, token in enumerate(tokens)]
        connections = min(len(tokens), MOST_CONNECTIONS)
        agents = [self.repeat("load", interval, senders[first::connections]) for first in range(connections)]
        readers = [self.repeat("status", 0.5, [(TOKEN, None)])] if tokens else []
        profiles = self.repeat("profiles", 1, [(TOKEN, lambda: profile(random.randrange(nodes)))])
        gc.freeze()
        gc.disable()
        await asyncio.gather(*agents, *readers, profiles)


def send_snapshots(url: str, token: str, nodes: int, end: float) -> None:
    while time.monotonic() < end:
        fetch(f"{url}/api/v1/slurm", slurm_snapshot(nodes), token)
        time.sleep(SLURM_INTERVAL)


def label_delays(url: str, token: str, end: float) -> list[float]:
    """Fails a check on one node after another, and times how long each Node takes to be labelled degraded."""
    delays = list[float]()
    while time.monotonic() + 15 < end:
        time.sleep(random.uniform(2, 6))
        name, start = f"n{len(delays)}", time.monotonic()
        fetch(f"{url}/api/v1/checks", {"node": name, "inventory": {}, "problems": {"bench": "it fails"}}, token)
        while b'"profiler.internal/health":"degraded"' not in kube("GET", f"/{name}"):
            time.sleep(0.2)
        delays.append(time.monotonic() - start)
    return delays


def scrape_times(url: str, token: str, end: float) -> list[float]:
    times = []
    while time.monotonic() + 30 < end:
        time.sleep(30)
        times.append(seconds(partial(fetch, f"{url}/metrics", None, token)))
    return times


def read_times(url: str) -> dict[str, float]:
    paths = ("status", "utilisation", "utilisation?since=30d", "utilisation/history?scope=node&name=n1&since=30d")
    return {path: 1e3 * median(seconds(partial(fetch, f"{url}/api/v1/{path}")) for _ in range(5)) for path in paths}


def add_a_month(url: str, database: str) -> None:
    before = read_times(url)
    run("psql", database, "-c", """
        CREATE TEMP TABLE hour AS SELECT DISTINCT ON (scope, name) * FROM usage WHERE step_s = 3600;
        INSERT INTO usage SELECT (jsonb_populate_record(hour, jsonb_build_object('start_s', start_s - 3600 * back))).*
        FROM generate_series(2, 721) back, hour;
        INSERT INTO usage
        SELECT (jsonb_populate_record(hour,
            jsonb_build_object('step_s', 86400, 'start_s', (start_s / 86400 - back) * 86400))).*
        FROM generate_series(1, 31) back, hour ON CONFLICT DO NOTHING;
        ANALYZE usage""")  # fmt: skip
    for path, took in read_times(url).items():
        print(f"        {path}: {before[path]:.0f} ms, and with a month of history {took:.0f} ms")
    print("        bytes a roll-up:", sql(database, "SELECT pg_total_relation_size('usage') / count(*) FROM usage"))


def report_agents(fleet: Fleet, database: str, nodes: int) -> None:
    stored, acknowledged = sql(database, "SELECT count(*) FROM samples"), len(fleet.latencies["load"])
    figure = f"{stored} of {acknowledged}; {len(fleet.refused)} refused"
    report("samples stored", figure, "all", stored == acknowledged and not fleet.refused)
    for refusal in set(fleet.refused):
        print("        refused:", refusal)
    for path in ("load", "status"):
        middle, worst = (1e3 * quantiles(fleet.latencies[path], n=100)[rank] for rank in (49, 98))
        figure = f"p50 {middle:.0f} ms, p99 {worst:.0f} ms"
        if path == "load" and nodes <= LARGEST_CLUSTER:
            report("a report", figure, "250 ms", worst < 250)
        else:
            print(f"        {path}: {figure}")
    if not database.startswith("sqlite:"):
        print("        bytes a sample:", sql(database, "SELECT pg_total_relation_size('samples')") // stored)


def measure(database: str, options: argparse.Namespace) -> None:
    nodes, flags = options.nodes, ("--database-url", database, *LABELLING)
    with server(*flags) as (url, pid), ExitStack() as stack:
        others = [stack.enter_context(server(*flags))[0] for _ in range(options.replicas - 1)]
        issue = partial(run, BIN / "profiler-api", "--database-url", database, "token", "issue")
        tokens = [] if options.no_agents else issue("node", *(f"n{index}" for index in range(nodes))).split()
        for first in range(0, nodes, 5000):
            profiles = [profile(index) for index in range(first, min(nodes, first + 5000))]
            fetch(f"{url}/api/v1/imports", {"profiles": profiles})
        await_labelled(url, min(nodes, LARGEST_CLUSTER))

        fleet = Fleet([int(address.rsplit(":", 1)[1]) for address in [url, *others]], options.seconds)
        # These run in processes of their own, so that they do not hold up the agents.
        pool = stack.enter_context(ProcessPoolExecutor(3, get_context("spawn")))
        snapshots = pool.submit(send_snapshots, url, TOKEN, nodes, fleet.end)
        delays = pool.submit(label_delays, url, TOKEN, fleet.end)
        scrapes = pool.submit(scrape_times, url, issue("reader", "prometheus").strip(), fleet.end)
        before = cpu_seconds(pid)
        # With the standard event loop, the agents themselves fall behind while they open their connections.
        uvloop.run(fleet.play(nodes, tokens, options.interval))
        share, peak = (cpu_seconds(pid) - before) / options.seconds, megabytes(pid, "VmHWM")
        snapshots.result()

        is_large = nodes > LARGEST_CLUSTER
        if tokens:
            report_agents(fleet, database, nodes)
            print(f"        the leader: {share:.1%} of a core")
        else:
            report("the leader", f"{share:.1%} of a core", "25%", share < 0.25)
        most_mb, longest_delay = (1074, 60) if is_large else (300, 10)
        report("the leader's memory", f"{peak:.0f} MB at most", f"{most_mb} MB", peak < most_mb)
        for what, times, limit in (("a label", delays.result(), longest_delay), ("/metrics", scrapes.result(), 5)):
            figure = f"median {median(times):.1f} s, at most {max(times):.1f} s, of {len(times)}"
            report(what, figure, f"{limit} s", max(times) <= limit)
        if options.month:
            add_a_month(url, database)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--seconds", type=int, default=120)
    parser.add_argument("--interval", type=int, default=5)
    parser.add_argument("--no-agents", action="store_true", help="only profiles and Slurm's snapshots arrive")
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--sqlite", action="store_true")
    parser.add_argument("--month", action="store_true", help="then time the reads again with a month of history")
    arguments = parser.parse_args()
    if arguments.nodes > MOST_NODES or not 60 <= arguments.seconds <= MOST_SECONDS:
        parser.error(f"at most {MOST_NODES} nodes, and from 60 to {MOST_SECONDS} seconds")
    if arguments.month and (arguments.sqlite or arguments.no_agents):
        parser.error("--month needs Postgres and agents")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    socket = os.environ["PROFILER_TEST_POSTGRES"]
    run("createdb", "-h", socket, "-U", "profiler", "scale")
    postgres = f"postgres:///scale?host={socket}&user=profiler"
    with cluster(min(arguments.nodes, LARGEST_CLUSTER)):
        measure(f"sqlite:{Path(socket).parent}/scale.db" if arguments.sqlite else postgres, arguments)
