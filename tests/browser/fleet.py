"""Fills a server with a made-up fleet: profiles, a day of load, Slurm and a sensor."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any

from common import METRICS, fetch

KINDS = {
    "epyc": (128, [61000, 6400000, 6100, 720000, 104, 6800, 4000, 610000, 300000]),
    "xeon": (64, [42000, 2300000, 2900, 340000, 88, 540, 500, 93000, 71000]),
    "old": (16, [27000, 380000, 410, 68000, 79, 180, 170, 390, 420]),
}
USERS = [("ada", "lammps"), ("grace", "python3"), ("<img src=x onerror=alert(1)>", "<b>R</b>")]


def sample(index: int, cores: int, when: datetime, seconds: int) -> dict[str, Any]:
    used = round(cores * max(0.0, min(1.0, 0.5 + 0.6 * math.sin(index * 2.4 + when.timestamp() / 9000))), 1)
    used = used or float(index == 13)
    user, program = USERS[2 if index == 13 else index % 2]
    return {
        "taken_at": when.isoformat(),
        "seconds": seconds,
        "usable_cores": cores,
        "cores_used": used,
        "memory_total_bytes": cores << 32,
        "memory_free_bytes": int(cores - used / 2) << 32,
        "users": [{"name": user, "cpu_percent": used * 100, "programs": [program], "groups": ["physics"][: index % 2]}]
        if used
        else [],
        "power": {"measured_watts": 2 * cores + 4 * used, "covers": "the whole node"},
        "celsius": {"cpu": 40 + 35 * used / cores},
    }


def populate(url: str, count: int) -> list[str]:
    """The second node has become slow, and every 37th from the sixth on is offline."""
    now, noise = datetime.now(UTC), random.Random(1)
    kinds = [list(KINDS)[index % 3] for index in range(count)]
    names = [f"{kind}{index // 3 + 1}" for index, kind in enumerate(kinds)]
    profiles = []
    for index, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        for week in range(8 if index < 12 else 1):
            values = dict(zip(METRICS, KINDS[kind][1], strict=True))
            values["cpu_single"] = int(values["cpu_single"] * (0.75 if index == 1 and week < 3 else 1))
            scores = {metric: {"value": value * noise.gauss(1, 0.012)} for metric, value in values.items()}
            taken_at = (now - timedelta(weeks=week)).isoformat()
            profiles.append(
                {"node": name, "suite": "made-up", "taken_at": taken_at, "hardware": kind, "scores": scores}
            )
    fetch(f"{url}/api/v1/imports", {"profiles": profiles})

    def report(index: int) -> None:
        cores, steps = KINDS[kinds[index]][0], 288 if count <= 12 else 1
        samples = [sample(index, cores, datetime.now(UTC) - timedelta(minutes=5 * step), 300) for step in range(steps)]
        agent = {"interval_s": 0.01 if index % 37 == 5 else 3600, "owners": ["physics"] if index % 3 == 0 else []}
        fetch(f"{url}/api/v1/load", {"node": names[index], "agent": agent, "samples": samples})

    with ThreadPoolExecutor(8 if count <= 12 else 32) as pool:
        list(pool.map(report, range(count)))
    pool_figures = {"name": "batch", "cpus": 800, "cpus_allocated": 560}
    for second in range(2):
        taken_at = (now + timedelta(seconds=second)).isoformat()
        fetch(f"{url}/api/v1/slurm", {"taken_at": taken_at, "total": pool_figures, "partitions": [pool_figures]})
    fetch(f"{url}/api/v1/readings", {"readings": [{"name": "machine room", "value": 21.5, "unit": "°C"}]})
    return names
