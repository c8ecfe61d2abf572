"""The client beside sysbench, likwid-bench and fio, in turns. Needs root and a quiet machine.

Usage: benches/run.sh client [peers] [bandwidth] [repeatability] [limits] [duration]
"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any

from common import BIN, report, run, run_json, seconds

ROUNDS, REPEATS = 5, 45
# On a shared host the memory and the disk change speed by half within seconds, so these need more turns.
ROUNDS_WITH_PEERS = 15
CPUS = len(os.sched_getaffinity(0))
WIDEST = "avx512" if "avx512f" in Path("/proc/cpuinfo").read_text() else "avx"
CGROUPS = Path("/sys/fs/cgroup")
PROFILE = (str(BIN / "profiler-client"), "profile", "--json", "--no-report", "--config", "/dev/null")


def profile(scratch: str, *more: str, inside: tuple[str, ...] = ()) -> Any:
    return run_json(*inside, *PROFILE, "--scratch", scratch, *more)


def score(scratch: str, metric: str, inside: tuple[str, ...] = ()) -> float:
    return float(profile(scratch, "--only", metric, inside=inside)["scores"][metric]["value"])


def figure(label: str, text: str) -> float:
    return float(re.findall(re.escape(label) + r"\s+([\d.]+)", text)[0])


def likwid(test: str, size: str, label: str, options: str = "") -> float:
    return figure(label, run("sh", "-c", f"likwid-bench -t {test} -W N:{size}:{CPUS} {options} 2>/dev/null"))


def fio(scratch: str, *options: str) -> Any:
    common = ("--name=peer", f"--directory={scratch}", "--direct=1", "--time_based", "--output-format=json")
    # Huge pages for fio's buffers too: on a virtual disk they double the rate of large blocks.
    return run_json("env", "GLIBC_TUNABLES=glibc.malloc.hugetlb=1", "fio", *common, *options)["jobs"][0]


def fio_score(scratch: str, pattern: str) -> float:
    random = pattern.startswith("rand")
    shape = ("--bs=4k", "--iodepth=32") if random else ("--bs=1M", "--iodepth=16")
    job = fio(scratch, f"--rw={pattern}", *shape, "--size=512M", "--runtime=2", "--ioengine=io_uring")
    side = job[pattern.removeprefix("rand")]
    return float(side["iops"] if random else side["bw_bytes"] / 1e6)


def sysbench_cpu(threads: int) -> float:
    text = run("sysbench", "cpu", "--cpu-max-prime=20000", f"--threads={threads}", "run")
    return figure("events per second:", text)


def peers(scratch: str) -> None:
    others: dict[str, Callable[[], float]] = {
        "cpu_flops": lambda: likwid(f"peakflops_{WIDEST}_fma", f"{16 * CPUS}kB", "MFlops/s:") / 1e3,
        "seq_read": partial(fio_score, scratch, "read"),
        "seq_write": partial(fio_score, scratch, "write"),
        "rand_read": partial(fio_score, scratch, "randread"),
        "rand_write": partial(fio_score, scratch, "randwrite"),
    }
    for metric, other in others.items():
        pairs = [(score(scratch, metric), other()) for _ in range(ROUNDS_WITH_PEERS)]
        ours, theirs = (median(side) for side in zip(*pairs, strict=True))
        report(metric, f"{ours:.0f} beside {theirs:.0f}: {ours / theirs:.2f}", "0.95", ours >= 0.95 * theirs)


def bandwidth(scratch: str) -> None:
    """Ours runs before and after the peer, so that a drift of the host favours neither."""
    theirs = partial(likwid, f"stream_mem_{WIDEST}", "2GB", "MByte/s:", "-i 40")
    ours = partial(score, scratch, "mem_bandwidth")
    rounds = [(ours(), theirs(), ours()) for _ in range(ROUNDS_WITH_PEERS)]
    before, peer, after = (median(side) for side in zip(*rounds, strict=True))
    ratio = (before + after) / 2 / peer
    each = sorted((first + last) / 2 / other for first, other, last in rounds)
    report("mem_bandwidth", f"{(before + after) / 2:.0f} beside {peer:.0f}: {ratio:.2f}", "0.95", ratio >= 0.95)
    own, other = (stdev(side) / mean(side) for side in ([it[0] for it in rounds], [it[1] for it in rounds]))
    print(f"Single rounds gave {each[0]:.2f} to {each[-1]:.2f}. Ours varies by {own:.1%}, and the peer by {other:.1%}.")


def repeatability(scratch: str) -> None:
    """One machine under three names, in turns with sysbench."""
    runs, peer = [], []
    for index in range(REPEATS):
        runs.append(profile(scratch, "--node", f"n{index % 3}"))
        peer.append(sysbench_cpu(1))
    own = [each["scores"]["cpu_single"]["value"] for each in runs]
    ours, theirs = (stdev(side) / mean(side) for side in (own, peer))
    report("variation of cpu_single", f"{ours:.2%} beside sysbench's {theirs:.2%}", "no more", ours <= theirs)

    file = Path(scratch, "runs.json")
    file.write_text(json.dumps({"profiles": runs}))
    result = run_json(BIN / "profiler", "group", "--json", "--config", "/dev/null", file)
    groups, changes = len(result["groups"]), len(result["changes"])
    of_scores = sum(change["label"].endswith("-score") for change in result["changes"])
    found = f"{groups} groups, {of_scores} changes of a score, {changes - of_scores} others"
    report(f"{REPEATS} runs under three names", found, "1, 5, 0", groups == 1 and changes == of_scores <= 5)


@contextmanager
def limited(controller: str, settings: dict[str, str]) -> Iterator[tuple[str, ...]]:
    """A cgroup with those of the settings that its version has, and a prefix that runs inside it."""
    parent = CGROUPS / controller if (CGROUPS / controller).is_dir() else CGROUPS
    group = parent / f"profiler-bench-{os.getpid()}"
    group.mkdir()
    try:
        for name, value in settings.items():
            if (group / name).exists():
                (group / name).write_text(value)
        yield ("sh", "-c", 'echo $$ >"$0/cgroup.procs"; exec "$@"', str(group))
    finally:
        group.rmdir()


def limits(scratch: str) -> None:
    with limited("cpu", {"cpu.cfs_quota_us": "50000", "cpu.max": "50000"}) as inside:
        share = median(score(scratch, "cpu_single", inside) / score(scratch, "cpu_single") for _ in range(ROUNDS))
    report("cpu_single at a 50% quota", f"{share:.1%}", "45 to 55%", 0.45 <= share <= 0.55)
    name = profile(scratch, "--only", "cpu_flops")["inventory"]["scratch"]["disks"][0]
    disk, rate = Path(f"/sys/block/{name}/dev").read_text().strip(), 80 << 20
    settings = {f"blkio.throttle.{way}_bps_device": f"{disk} {rate}" for way in ("read", "write")}
    with limited("blkio", settings | {"io.max": f"{disk} rbps={rate} wbps={rate}"}) as inside:
        for metric in ("seq_read", "seq_write"):
            mib = median(score(scratch, metric, inside) for _ in range(ROUNDS)) * 1e6 / 2**20
            report(f"{metric} at 80 MiB/s", f"{mib:.1f} MiB/s", "72 to 88", 72 <= mib <= 88)


def usual_recipe(scratch: str) -> None:
    sysbench_cpu(1)
    sysbench_cpu(CPUS)
    run("sysbench", "memory", "--memory-block-size=1M", "--memory-total-size=100G", "run")
    for pattern, block in (("readwrite", "128k"), ("randrw", "4k")):
        shape = (f"--rw={pattern}", f"--bs={block}", f"--filename={pattern}", "--iodepth=64")
        fio(scratch, *shape, "--size=4G", "--runtime=20", "--ioengine=libaio")


def duration(scratch: str) -> None:
    before = [seconds(lambda: profile(scratch)) for _ in range(2)]
    theirs = seconds(lambda: usual_recipe(scratch))
    ours = median(before + [seconds(lambda: profile(scratch)) for _ in range(3)])
    met = ours <= theirs / 12
    report("a whole profile", f"{ours:.1f} s beside {theirs:.0f} s: {theirs / ours:.1f} times", "12 times", met)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, bandwidth, repeatability, limits, duration)}
    for chosen in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            parts[chosen](folder)
