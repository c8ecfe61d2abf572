"""The GPU benchmarks beside clpeak, in turns, on the first OpenCL device.

Usage: benches/run.sh gpu
"""

import json
import re
import time
from statistics import median

from common import BIN, report, run, run_json

ROUNDS = 3
SECTIONS = {"gpu_fp32": "Single-precision", "gpu_fp64": "Double-precision", "gpu_mem_bandwidth": "Global memory"}


def ours() -> dict[str, float]:
    command = ("profile", "--json", "--no-report", "--wait=0", "--config=/dev/null", "--only", ",".join(SECTIONS))
    start = time.perf_counter()
    profile = run_json(BIN / "profiler-client", *command, "--gpu-settings", json.dumps({"device_type": "all"}))
    took = time.perf_counter() - start
    return {metric: score["devices"][0]["value"] for metric, score in profile["scores"].items()} | {"time": took}


def clpeak() -> dict[str, float]:
    start = time.perf_counter()
    text = run("clpeak", "-p", "0", "-d", "0", "--compute-sp", "--compute-dp", "--global-bandwidth")
    figures = {"time": time.perf_counter() - start}
    for metric, heading in SECTIONS.items():
        section = text.split(heading)[1].split("\n\n")[0]
        figures[metric] = max(map(float, re.findall(r": ([\d.]+)", section)))
    figures["gpu_mem_bandwidth"] *= 1000
    return figures


def main() -> None:
    rounds = [(ours(), clpeak()) for _ in range(ROUNDS)]
    own, peer = ({key: median(pair[side][key] for pair in rounds) for key in rounds[0][side]} for side in (0, 1))
    for metric in SECTIONS:
        report(metric, f"{own[metric]:.0f} beside {peer[metric]:.0f}", "0.9", own[metric] >= 0.9 * peer[metric])
    figure = f"{own['time']:.2f} s beside {peer['time']:.1f} s; the first run {rounds[0][0]['time']:.2f} s"
    report("time", figure, "a tenth, and 3 s", own["time"] <= min(peer["time"] / 10, 3))


if __name__ == "__main__":
    main()
