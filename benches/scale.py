"""Plays a fleet of agents against a server on loopback, with profiles arriving and people reading.

Usage: benches/run.sh scale [--nodes 500 5000] [--seconds 300] [--interval 5] [--replicas 1] [--sqlite] [--month]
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
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import uvloop

from common import (
    BIN,
    METRICS,
    TOKEN,
    cpu_seconds,
    fetch,
    later_scrapes,
    megabytes,
    report,
    run,
    scrape,
    seconds,
    server,
)

MOST_NODES, MOST_SECONDS = 50_000, 3600
# Beyond this many, agents share connections, since a process may have only so many files open.
MOST_CONNECTIONS = 10_000
KINDS = 8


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
        self.refused = 0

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
            await reader.readexactly(int(reply.split(b"content-length: ")[1].split(b"\r")[0]))
            if reply.startswith(b"HTTP/1.1 200"):
                self.latencies[path].append(time.monotonic() - due)
            else:
                self.refused += 1
            due += gap
            if due >= self.end:
                return
            await asyncio.sleep(due - time.monotonic())

    async def play(self, tokens: list[str], interval: int) -> None:
        senders = [(token, partial(load, index, interval)) for index, token in enumerate(tokens)]
        connections = min(len(tokens), MOST_CONNECTIONS)
        agents = [self.repeat("load", interval, senders[first::connections]) for first in range(connections)]
        profiles = self.repeat("profiles", 1, [(TOKEN, lambda: profile(random.randrange(len(tokens))))])
        gc.freeze()
        gc.disable()
        await asyncio.gather(*agents, profiles, self.repeat("status", 0.5, [(TOKEN, None)]))


def send_profiles(url: str, nodes: int) -> None:
    for index in random.sample(range(nodes), min(16, nodes)):
        fetch(f"{url}/api/v1/profiles", profile(index))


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


def sql(database: str, query: str) -> int:
    if database.startswith("sqlite:"):
        return int(sqlite3.connect(database.removeprefix("sqlite:")).execute(query).fetchone()[0])
    return int(run("psql", database, "-Atc", query))


def rows_scanned(database: str) -> int:
    query = "SELECT sum(seq_tup_read) FROM pg_stat_user_tables"
    return 0 if database.startswith("sqlite:") else sql(database, query)


def measure(nodes: int, options: argparse.Namespace) -> float:
    """Returns the share of a core that the server took. Only the largest fleet plays for the whole time."""
    duration = options.seconds if nodes == max(options.nodes) else min(60, options.seconds)
    socket = os.environ["PROFILER_TEST_POSTGRES"]
    run("createdb", "-h", socket, "-U", "profiler", f"scale{nodes}")
    postgres = f"postgres:///scale{nodes}?host={socket}&user=profiler"
    database = f"sqlite:{Path(socket).parent}/{nodes}.db" if options.sqlite else postgres
    with server("--database-url", database) as (url, pid), ExitStack() as stack:
        others = [stack.enter_context(server("--database-url", database)) for _ in range(options.replicas - 1)]
        names = [f"n{index}" for index in range(nodes)]
        tokens = run(BIN / "profiler-api", "--database-url", database, "token", "issue", "node", *names).split()
        for first in range(0, nodes, 10_000):
            profiles = [profile(index) for index in range(first, min(nodes, first + 10_000))]
            fetch(f"{url}/api/v1/imports", {"profiles": profiles})
        ports = [int(address.rsplit(":", 1)[1]) for address, _ in [(url, pid), *others]]
        first_scrape = scrape(url, pid)
        scanned_before = rows_scanned(database)
        fleet, before = Fleet(ports, duration), cpu_seconds(pid)
        # With the standard event loop, the agents themselves fall behind while they open their connections.
        uvloop.run(fleet.play(tokens, options.interval))
        used, peak = cpu_seconds(pid) - before, megabytes(pid, "VmHWM")
        stored, acknowledged = sql(database, "SELECT count(*) FROM samples"), len(fleet.latencies["load"])
        figure = f"{stored} of {acknowledged}; {fleet.refused} refused"
        report(f"{nodes} nodes: samples stored", figure, "all", stored == acknowledged and not fleet.refused)
        for path in ("load", "status"):
            middle, worst = (1e3 * quantiles(fleet.latencies[path], n=100)[rank] for rank in (49, 98))
            report(f"{nodes} nodes: {path}", f"p50 {middle:.0f} ms, p99 {worst:.0f} ms", "100 ms", worst < 100)
        print(f"        the leader: {peak:.0f} MB at most, {used / duration:.1%} of a core")
        if not options.sqlite:
            scanned = (rows_scanned(database) - scanned_before) // duration
            print(f"        rows that Postgres read without an index: {scanned} a second")
        # The reports have ended, and at a short interval the nodes would be offline by the time of a later scrape.
        meanwhile = partial(send_profiles, url, nodes)
        later = later_scrapes(url, pid, meanwhile) if options.interval >= 15 else scrape(url, pid)
        figure = f"{later:.2f} CPU s; the first, before any report, took {first_scrape:.2f}"
        report(f"{nodes} nodes: /metrics", figure, "0.3 s", later <= 0.3)
        if not options.sqlite:
            print("        bytes a sample:", sql(database, "SELECT pg_total_relation_size('samples')") // stored)
            if options.month and nodes == max(options.nodes):
                add_a_month(url, database)
        return used / duration


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[500, 5000])
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--interval", type=int, default=5)
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument("--sqlite", action="store_true")
    parser.add_argument("--month", action="store_true", help="then time the reads again with a month of history")
    arguments = parser.parse_args()
    if max(arguments.nodes) > MOST_NODES or arguments.seconds > MOST_SECONDS:
        parser.error(f"at most {MOST_NODES} nodes and {MOST_SECONDS} seconds")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    cpu = [measure(count, arguments) for count in arguments.nodes]
    if len(cpu) > 1:
        report("CPU of the last over the first", f"{cpu[-1] / cpu[0]:.1f} times", "12", cpu[-1] <= 12 * cpu[0])
