"""What weekly tests cost a full Slurm cluster, in a model of the rule in profiler-client/src/slurm/room/plan.rs.

Usage: benches/run.sh room

The queue is endless, so CPUs that a job frees get the next job at once. Ahead of a reservation they get the first of
20 queued jobs that fits, if any does. A job runs for five minutes to a week, evenly on a logarithmic scale, and asks
for up to three times as long.
"""

import math
import random
from dataclasses import dataclass

from common import report

MINUTE, WEEK = 60.0, 7 * 86400.0
NODES, WEEKS = 200, 6
MOST_WAITING_SHARE, ROUTINE_SHARE, INCUMBENT_FACTOR = 0.02, 0.004, 2.0
SHORTEST_BACKFILL, TEST_SECONDS, JOBS_TRIED = 60 * MINUTE, 30.0, 20
# The real collector looks every 30 s, and so finds more chances.
ROUND_SECONDS = 5 * MINUTE


@dataclass
class Job:
    ends_at: float
    limit_at: float


@dataclass(eq=False)
class Node:
    # Each job has an equal share of the node's CPUs.
    jobs: list[Job]
    tested_at: float
    reserved_from: float = math.inf
    unfilled: float = 0.0
    passed_over_until: float = 0.0

    def allowance(self, now: float) -> float:
        return ROUTINE_SHARE * (now - self.tested_at)

    def offer(self, now: float) -> tuple[float, float]:
        """Its rank, and when its reservation would begin."""
        left = [job.limit_at - now if job.ends_at > now else 0.0 for job in self.jobs]
        wait, favour = max(left), INCUMBENT_FACTOR if self.reserved_from < math.inf else 1.0
        idle = (wait - sum(left) / len(left)) / favour
        return wait / favour, now if idle <= min(self.allowance(now), SHORTEST_BACKFILL) else now + wait


def new_job(chance: random.Random, at: float) -> Job:
    seconds = math.exp(chance.uniform(math.log(5 * MINUTE), math.log(WEEK)))
    return Job(at + seconds, at + min(WEEK, seconds * chance.uniform(1, 3)))


def advance(node: Node, now: float, chance: random.Random) -> tuple[float, bool]:
    """Plays the round that ends now. Returns the node's idle seconds, and whether it was tested."""
    start, idle, until = now - ROUND_SECONDS, 0.0, now
    free_at = max(start, node.reserved_from, *(job.ends_at for job in node.jobs)) + TEST_SECONDS
    is_tested = free_at <= now
    if is_tested:
        until = free_at
    for index in range(len(node.jobs)):
        while (at := max(start, node.jobs[index].ends_at)) < until:
            queued = (new_job(chance, at) for _ in range(JOBS_TRIED))
            job = next((job for job in queued if job.limit_at <= node.reserved_from), None)
            if job is None:
                idle += (until - at) / len(node.jobs)
                break
            node.jobs[index] = job
    node.unfilled += idle if node.reserved_from > now else 0.0
    if is_tested:
        node.jobs, node.tested_at = [new_job(chance, free_at) for _ in node.jobs], free_at
    elif node.unfilled > node.allowance(now):
        node.passed_over_until = 2 * now - node.tested_at
    return idle, is_tested


def play(jobs_a_node: int) -> tuple[float, float]:
    """The share of the core time that tests cost, and the tests of each node in a week. The first week is left out."""
    chance, idle, tests = random.Random(1), 0.0, 0
    nodes = [Node([new_job(chance, 0) for _ in range(jobs_a_node)], chance.uniform(-WEEK, 0)) for _ in range(NODES)]
    for step in range(1, int((WEEKS + 1) * WEEK / ROUND_SECONDS)):
        now = step * ROUND_SECONDS
        active = (node for node in nodes if node.reserved_from < math.inf or any(j.ends_at < now for j in node.jobs))
        outcomes = [advance(node, now, chance) for node in active]
        if now > WEEK:
            idle += sum(seconds for seconds, _ in outcomes)
            tests += sum(is_tested for _, is_tested in outcomes)
        due = (node for node in nodes if now - node.tested_at >= WEEK and now >= node.passed_over_until)
        offers = {node: node.offer(now) for node in due}
        chosen = sorted(offers, key=offers.__getitem__)[: int(MOST_WAITING_SHARE * NODES)]
        for node in nodes:
            node.reserved_from, node.unfilled = (offers[node][1], node.unfilled) if node in chosen else (math.inf, 0.0)
    return idle / (NODES * WEEKS * WEEK), tests / (NODES * WEEKS)


if __name__ == "__main__":
    for sharing in (1, 2, 8):
        cost, tests_a_week = play(sharing)
        found = f"{cost:.4%} of the core time, for {tests_a_week:.3f} tests of each node a week"
        report(f"{sharing} at a time on a node", found, "0.5%", cost < 0.005)
