"""`profiler-client slurm` on made-up output for 5,000 nodes in three partitions each, and 100,000 jobs."""

import os
import tempfile
from pathlib import Path
from statistics import median

from common import BIN, report, run, seconds

NODE = "n{0} 0 512000 32/32/0/64 mixed p{1} gpu:a100:4(S:0-1) gpu:a100:2(IDX:0,3)\n"
JOB = "{0}|lab|user{1}|p{2},p{3}|PENDING|1|4|cpu=4,mem=8G,node=1,gres/gpu=1,gres/gpu:a100=1\n"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        outputs = {
            "sinfo": (NODE.format(node, (node + extra) % 30) for node in range(5000) for extra in range(3)),
            "squeue": (JOB.format(job, job % 700, job % 30, job % 7) for job in range(100_000)),
        }
        for name, lines in outputs.items():
            Path(folder, f"{name}.txt").write_text("".join(lines))
            Path(folder, name).write_text('#!/bin/sh\nexec cat "$0.txt"\n')
            Path(folder, name).chmod(0o755)
        os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
        took = median(seconds(lambda: run(BIN / "profiler-client", "slurm", "--json")) for _ in range(5))
        report("a snapshot", f"{took:.2f} s", "1 s", took < 1)
