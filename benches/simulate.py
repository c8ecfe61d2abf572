"""The speed of `profiler simulate` on a trace, and on ten copies of it one after another."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from common import BIN, report, run, seconds


def repeat(trace: Path, copy: Path) -> None:
    lines = trace.read_text().splitlines()
    jobs = [line.split() for line in lines if line.strip() and not line.startswith(";")]
    span = int(jobs[-1][1]) + 1
    shifted = (" ".join([job[0], str(int(job[1]) + turn * span), *job[2:]]) for turn in range(10) for job in jobs)
    copy.write_text("\n".join([*(line for line in lines if line.startswith(";")), *shifted]))


def timed(trace: Path, policy: str) -> float:
    return seconds(partial(run, BIN / "profiler", "simulate", trace, "--policy", policy))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        once, tenfold = Path(sys.argv[1]), Path(folder, "tenfold.swf")
        repeat(once, tenfold)
        for name in ("fcfs", "easy", "conservative", "lookahead", "slack", "timeshare"):
            turns = [(timed(once, name), timed(tenfold, name)) for _ in range(7)]
            short, long = (median(side) for side in zip(*turns, strict=True))
            limit = 0.1 if name == "easy" else 5
            met = short <= limit and long <= 12 * short
            report(name, f"{short:.3f} s; ten times the jobs, {long / short:.1f} times", f"{limit} s, 12 times", met)
