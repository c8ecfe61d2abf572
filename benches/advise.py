"""`profiler advise` on a made-up trace of 100,000 tasks: 40 processes, 2,500 samples and 200 hosts."""

import random
import tempfile
from pathlib import Path
from statistics import median

from common import BIN, report, run, seconds

HEADER = "name\tstatus\texit\thostname\tcpus\tmemory\tsubmit\tduration\trealtime\t%cpu\tpeak_rss"


def rows() -> list[str]:
    lines = [HEADER]
    for sample in range(2500):
        now = 1_767_225_600_000 + 10_000 * sample
        for process in range(40):
            took, host = random.randrange(10_000, 600_000), random.randrange(200)
            task = f"P{process} (s{sample})\tCOMPLETED\t0\tn{host}\t4\t16 GB"
            lines.append(f"{task}\t{now}\t{took + 2000}\t{took}\t{random.uniform(90, 200):.1f}%\t2.5 GB")
            now += took + 3000
    return lines


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        trace, fleet = Path(folder, "trace.txt"), Path(folder, "fleet.csv")
        trace.write_text("\n".join(rows()))
        fleet.write_text("node,cpu_single\n" + "".join(f"n{host},{100 + 50 * (host % 3)}\n" for host in range(200)))
        took = median(seconds(lambda: run(BIN / "profiler", "advise", trace, "--fleet", fleet)) for _ in range(3))
        report("100,000 tasks", f"{took:.2f} s", "2 s", took <= 2)
