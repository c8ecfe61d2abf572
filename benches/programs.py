"""Does the ratio of two CPU scores predict that of real programs? Needs root and a quiet machine.

Each program runs on one CPU: freely, under a quota of half a CPU, and beside a memory hog on another CPU.
Usage: benches/run.sh programs
"""

import os
import random
import sys
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from statistics import median

from client import limited, score
from common import background, report, run, seconds

ROUNDS = 5
QUERY = """
CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 400000)
SELECT i, i * 2654435761 % 100003 AS k, hex(i) AS text FROM n;
CREATE INDEX by_k ON t (k);
SELECT count(*), max(a.text) FROM t a JOIN t b ON a.k = b.k;
"""
HOG = "a = bytearray(1 << 29); b = bytearray(1 << 29)\nwhile True: b[:] = a"

Prefix = tuple[str, ...]


def programs(folder: Path) -> dict[str, Prefix]:
    dice = random.Random(1)
    words = ["".join(dice.choices("abcdefghijklmnopqrstuvwxyz", k=dice.randint(2, 9))) for _ in range(5000)]
    (folder / "text").write_text(" ".join(dice.choices(words, k=350_000)))
    body = "int s = 0; for (int i = 0; i < n; i++) s += a[i] > {0} ? a[i] * {0} : s % ({0} + 3); return s;"
    (folder / "code.c").write_text("".join(f"int f{n}(int *a, int n) {{ {body.format(n)} }}\n" for n in range(400)))
    return {
        "gcc": ("gcc", "-O2", "-S", "-o", str(folder / "code.s"), str(folder / "code.c")),
        "xz": ("xz", "-T1", "-kf", str(folder / "text")),
        "sqlite3": ("sqlite3", ":memory:", QUERY),
    }


def speed(command: Prefix, inside: Prefix) -> float:
    return 1 / seconds(lambda: run(*inside, *command))


def main(folder: str) -> None:
    first, second = (("taskset", "-c", str(cpu)) for cpu in sorted(os.sched_getaffinity(0))[:2])
    measures: dict[str, Callable[[Prefix], float]] = {"ours": partial(score, folder, "cpu_single")}
    measures |= {name: partial(speed, command) for name, command in programs(Path(folder)).items()}
    conditions = ["free", "under a quota of half a CPU", "beside a memory hog"]
    speeds: dict[tuple[str, str], list[float]] = {(each, name): [] for each in conditions for name in measures}
    with limited("cpu", {"cpu.cfs_quota_us": "50000", "cpu.max": "50000"}) as quota:
        for condition in conditions * ROUNDS:
            inside = (*quota, *first) if "quota" in condition else first
            with background(*second, sys.executable, "-c", HOG) if "hog" in condition else nullcontext():
                for name, measure in measures.items():
                    speeds[condition, name].append(measure(inside))
    for condition in conditions[1:]:
        ratios = {name: median(speeds[condition, name]) / median(speeds["free", name]) for name in measures}
        ours = ratios.pop("ours")
        for name, real in ratios.items():
            figure = f"ours {ours:.2f}, real {real:.2f}: off by {ours / real - 1:+.0%}"
            report(f"{name} {condition}", figure, "15%", abs(ours / real - 1) <= 0.15)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        main(scratch)
