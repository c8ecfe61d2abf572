"""Plays a fleet of agents against a server on loopback, with profiles arriving and people reading.

Usage: benches/run.sh scale [--nodes 500 5000] [--seconds 300] [--sqlite] [--month]
"""

import argparse
import asyncio
import gc
import json
import os
import random
import resource
import sqlite3
import time
from collections import defaultdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from common import BIN, METRICS, TOKEN, cpu_seconds, fetch, megabytes, report, run, seconds, server

INTERVAL = 5
MOST_NODES, MOST_SECONDS = 20_000, 3600
KINDS = 8

# Each node is profiled this often: over a hundred times the default, to keep regrouping busy.
PROFILE_EVERY = 5000


def profile(index: int) -> dict[str, Any]:
    level = 1.3 ** (index % KINDS)
    scores = {metric: {"value": 1000 * level * random.gauss(1, 0.01), "spread": 0.01} for metric in METRICS}
    cpu = {"model": f"kind {index % KINDS}", "logical": 64, "flags": [f"flag{flag}" for flag in range(150)]}
    now = datetime.now(UTC).isoformat()
    return {"node": f"n{index}", "suite": "builtin-1", "taken_at": now, "inventory": {"cpu": cpu}, "scores": scores}


def load(index: int) -> dict[str, Any]:
    now, used, traffic = (
        datetime.now(UTC).isoformat(),
        round(random.uniform(0, 64), 3),
        {"read": 12345, "written": 6789},
    )
    user = {"cpu_percent": round(used * 50, 1), "memory_bytes": 1 << 33, "programs": ["solver", "python3", "bash"]}
    sample = {
        "taken_at": now, "seconds": INTERVAL, "usable_cores": 64, "cores_used": used, "load_average": used,
        "memory_total_bytes": 1 << 38, "memory_free_bytes": 1 << 37, "disk": traffic, "network": traffic,
        "pressure": {"cpu": 0.01, "io": 0.0, "memory": 0.0}, "celsius": {"coretemp": 61.0},
        "users": [user | {"name": f"user{(index + other) % 200}"} for other in range(2)],
        "power": {"measured_watts": 300.5, "covers": "CPU packages and memory, by RAPL"},
    }  # fmt: skip
    return {"node": f"n{index}", "sent_at": now, "samples": [sample]}


class Fleet:
    """Every agent has a connection and a token of its own. Latency counts from when a request was due."""

    def __init__(self, port: int, duration: int) -> None:
        self.port, self.end = port, time.monotonic() + duration
        self.latencies: dict[str, list[float]] = defaultdict(list)
        self.refused = 0

    async def repeat(self, path: str, token: str, period: float, body: Any = None) -> None:
        due = time.monotonic() + random.uniform(0, period)
        await asyncio.sleep(due - time.monotonic())
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        while due < self.end:
            content = json.dumps(body()).encode() if body else b""
            head = (
                f"{'POST' if body else 'GET'} /api/v1/{path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token}\r\n"
            )
            writer.write(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
            reply = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(reply.split(b"content-length: ")[1].split(b"\r")[0]))
            if reply.startswith(b"HTTP/1.1 200"):
                self.latencies[path].append(time.monotonic() - due)
            else:
                self.refused += 1
            due += period
            await asyncio.sleep(due - time.monotonic())

    async def play(self, tokens: list[str]) -> None:
        nodes = len(tokens)
        agents = [self.repeat("load", token, INTERVAL, lambda i=index: load(i)) for index, token in enumerate(tokens)]
        profiles = self.repeat("profiles", TOKEN, PROFILE_EVERY / nodes, lambda: profile(random.randrange(nodes)))
        gc.freeze()
        gc.disable()
        await asyncio.gather(*agents, profiles, self.repeat("status", TOKEN, 0.5))


def read_times(url: str) -> dict[str, float]:
    paths = ("status", "utilisation", "utilisation?since=30d", "utilisation/history?scope=node&name=n1&since=30d")
    return {path: 1e3 * median(seconds(partial(fetch, f"{url}/api/v1/{path}")) for _ in range(5)) for path in paths}


def add_a_month(url: str, database: str) -> None:
    before = read_times(url)
    run("psql", database, "-c", """
        CREATE TEMP TABLE hour AS SELECT DISTINCT ON (scope, name) * FROM usage WHERE step_s = 3600;
        INSERT INTO usage SELECT (jsonb_populate_record(hour, jsonb_build_object('start_s', start_s - 3600 * back))).*
        FROM generate_series(2, 721) back, hour;
        ANALYZE usage""")  # fmt: skip
    for path, took in read_times(url).items():
        print(f"        {path}: {before[path]:.0f} ms, and with a month of history {took:.0f} ms")
    print("        bytes a roll-up:", sql(database, "SELECT pg_total_relation_size('usage') / count(*) FROM usage"))


def sql(database: str, query: str) -> int:
    if database.startswith("sqlite:"):
        return int(sqlite3.connect(database.removeprefix("sqlite:")).execute(query).fetchone()[0])
    return int(run("psql", database, "-Atc", query))


def measure(nodes: int, options: argparse.Namespace) -> float:
    """Returns the share of a core that the server took. Only the largest fleet plays for the whole time."""
    duration = options.seconds if nodes == max(options.nodes) else min(60, options.seconds)
    socket = os.environ["PROFILER_TEST_POSTGRES"]
    run("createdb", "-h", socket, "-U", "profiler", f"scale{nodes}")
    postgres = f"postgres:///scale{nodes}?host={socket}&user=profiler"
    database = f"sqlite:{Path(socket).parent}/{nodes}.db" if options.sqlite else postgres
    with server("--database-url", database) as (url, pid):
        names = [f"n{index}" for index in range(nodes)]
        tokens = run(BIN / "profiler-api", "--database-url", database, "token", "issue", "node", *names).split()
        for first in range(0, nodes, 250):
            fetch(f"{url}/api/v1/imports", {"profiles": [profile(i) for i in range(first, min(nodes, first + 250))]})
        fleet, before = Fleet(int(url.rsplit(":", 1)[1]), duration), cpu_seconds(pid)
        asyncio.run(fleet.play(tokens))
        used, peak = cpu_seconds(pid) - before, megabytes(pid, "VmHWM")
        stored, acknowledged = sql(database, "SELECT count(*) FROM samples"), len(fleet.latencies["load"])
        figure = f"{stored} of {acknowledged}; {fleet.refused} refused"
        report(f"{nodes} nodes: samples stored", figure, "all", stored == acknowledged and not fleet.refused)
        for path in ("load", "status"):
            middle, worst = (1e3 * quantiles(fleet.latencies[path], n=100)[rank] for rank in (49, 98))
            report(f"{nodes} nodes: {path}", f"p50 {middle:.0f} ms, p99 {worst:.0f} ms", "100 ms", worst < 100)
        report(
            f"{nodes} nodes: server",
            f"{peak:.0f} MB at most, {used / duration:.1%} of a core",
            "256 MB",
            peak < 256,
        )
        if not options.sqlite:
            print("        bytes a sample:", sql(database, "SELECT pg_total_relation_size('samples')") // stored)
            if options.month and nodes == max(options.nodes):
                add_a_month(url, database)
        return used / duration


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--sqlite", action="store_true")
    parser.add_argument("--month", action="store_true", help="then time the reads again with a month of history")
    arguments = parser.parse_args()
    if max(arguments.nodes) > MOST_NODES or arguments.seconds > MOST_SECONDS:
        parser.error(f"at most {MOST_NODES} nodes and {MOST_SECONDS} seconds")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    cpu = [measure(count, arguments) for count in arguments.nodes]
    if len(cpu) > 1:
        report("CPU of the last over the first", f"{cpu[-1] / cpu[0]:.1f} times", "12", cpu[-1] <= 12 * cpu[0])
