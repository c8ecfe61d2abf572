"""Where the real scheduler puts Pods: unmodified ones under steering, and those with the exported affinity.

Usage: benches/run.sh placement
"""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from common import BIN, background, fetch, report, run, run_json, server
from control_plane import KUBECONFIG, LABELLING, await_labelled, kube

PODS = "/api/v1/namespaces/default/pods"
OWNERS = {
    "Job": "/apis/batch/v1/namespaces/default/jobs",
    "Deployment": "/apis/apps/v1/namespaces/default/deployments",
}
POD_CPUS = 2
LOADS = (0.1, 0.3, 0.5)


class Kind(NamedTuple):
    nodes: int
    cpus: int
    speed: float
    gpus: int = 0


KINDS = (Kind(8, 64, 1.0), Kind(8, 48, 1.35), Kind(6, 32, 1.8), Kind(4, 8, 2.1), Kind(2, 8, 1.15), Kind(2, 64, 1.55, 4))
Fleet = dict[str, Kind]


def profile(name: str, kind: Kind) -> dict[str, Any]:
    scores = {"cpu_single": {"value": 1000 * kind.speed}, "cpu_multi": {"value": 1000 * kind.speed * kind.cpus}}
    inventory = {
        "cpu": {"model": f"model {kind.speed}", "logical": kind.cpus},
        "gpus": [{"model": "a GPU"}] * kind.gpus,
    }
    return {"node": name, "suite": "bench", "scores": scores, "inventory": inventory}


def add_nodes(copies: int) -> Fleet:
    """A kind at a time, which is the worst order for a scheduler that scores a sample."""
    kinds = (kind for kind in KINDS for _ in range(kind.nodes * copies))
    fleet = {f"n{index:03}": kind for index, kind in enumerate(kinds)}
    for name, kind in fleet.items():
        room = {"cpu": str(kind.cpus), "memory": f"{4 * kind.cpus}Gi", "pods": "110"}
        metadata = {"name": name, "labels": {"kubernetes.io/hostname": name}}
        kube("POST", "", {"metadata": metadata, "status": {"capacity": room, "allocatable": room}})
        kube("PATCH", f"/{name}", {"spec": {"taints": None}})
    return fleet


@contextmanager
def labelled(fleet: Fleet, steer: bool) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "server.toml")
        settings.write_text(f"labels.steer = {json.dumps(steer)}")
        with server("--config", settings, *LABELLING) as (url, _):
            fetch(f"{url}/api/v1/imports", {"profiles": [profile(*node) for node in fleet.items()]})
            await_labelled(url, len(fleet))
            os.environ["PROFILER_SERVER"] = url
            yield


def template(cpus: int = POD_CPUS, **spec: object) -> dict[str, Any]:
    requests = {"cpu": str(cpus), "memory": f"{4 * cpus}Gi"}
    containers = [{"name": "work", "image": "none", "resources": {"requests": requests}}]
    return {"metadata": {"labels": {"app": "work"}}, "spec": {"containers": containers, **spec}}


def grow(form: str, pod: dict[str, Any], before: int, count: int) -> None:
    if form == "bare Pods":
        for index in range(before, count):
            kube("POST", "", pod | {"metadata": pod["metadata"] | {"name": f"work{index}"}}, PODS)
        return
    size = {"parallelism" if form == "Job" else "replicas": count}
    if before:
        kube("PATCH", "/work", {"spec": size}, OWNERS[form])
    elif form == "Job":
        pod = pod | {"spec": pod["spec"] | {"restartPolicy": "Never"}}
        kube("POST", "", {"metadata": {"name": "work"}, "spec": size | {"template": pod}}, OWNERS[form])
    else:
        spec = size | {"template": pod, "selector": {"matchLabels": {"app": "work"}}}
        kube("POST", "", {"metadata": {"name": "work"}, "spec": spec}, OWNERS[form])


def bound(fleet: Fleet, count: int) -> list[Kind]:
    """The kinds of the Pods' Nodes, once so many are bound or no more have been for a time."""
    nodes, progress_at = list[str](), time.monotonic()
    while len(nodes) < count and time.monotonic() - progress_at < 20:
        time.sleep(1 + count / 500)
        pods = json.loads(kube("GET", "?fieldSelector=spec.nodeName!%3D", None, PODS))["items"]
        if len(pods) > len(nodes):
            nodes, progress_at = [pod["spec"]["nodeName"] for pod in pods], time.monotonic()
    return [fleet[node] for node in nodes]


def clear() -> None:
    for collection in (*OWNERS.values(), "/apis/apps/v1/namespaces/default/replicasets", PODS):
        kube("DELETE", "?gracePeriodSeconds=0&propagationPolicy=Background", None, collection)
    while json.loads(kube("GET", "?limit=1", None, PODS))["items"]:
        time.sleep(1)


def measure_gain(fleet: Fleet, form: str, target: float) -> None:
    # The ideal leaves the Nodes with GPUs for last, as steering means to.
    kinds = sorted(fleet.values(), key=lambda kind: (kind.gpus, -kind.speed))
    places = [kind.speed for kind in kinds for _ in range(kind.cpus // POD_CPUS)]
    blind, before = mean(places), 0
    for load in LOADS:
        count = round(load * len(places))
        grow(form, template(), before, count)
        got, before = bound(fleet, count), count
        speed = mean(kind.speed for kind in got)
        share, of_any = ((speed - blind) / (mean(order[:count]) - blind) for order in (places, sorted(places)[::-1]))
        figure = f"{share:.0%} of the ideal gain ({of_any:.0%} of one that uses GPU Nodes), speed {speed:.2f}, {sum(kind.gpus > 0 for kind in got)} on GPU Nodes"
        report(
            f"{len(fleet)} Nodes, {form}, {load:.0%}", figure, f"{target:.0%}", share >= target and len(got) == count
        )


def measure_steering(fleet: Fleet) -> None:
    print(run(BIN / "profiler", "labels").split("\n\n", 3)[-1])
    measure_gain(fleet, "bare Pods", 0.85)
    room = sum(kind.cpus // POD_CPUS for kind in fleet.values())
    grow("bare Pods", template(), round(LOADS[-1] * room), room)
    pending = room - len(bound(fleet, room))
    report("a full cluster", f"{pending} of {room} Pods pending", "none", pending == 0)
    for form, target in (("Job", 0.85), ("Deployment", 0.7)):
        clear()
        measure_gain(fleet, form, target)
    clear()


def measure_affinity(fleet: Fleet) -> None:
    def place(form: str, count: int, cpus: int, *options: str) -> list[float]:
        grow(form, template(cpus, **run_json(BIN / "profiler", "export", "affinity", "--json", *options)), 0, count)
        speeds = [kind.speed for kind in bound(fleet, count)]
        clear()
        return speeds

    print(f"        63 Pods, --for cpu_multi: speed {mean(place('bare Pods', 63, POD_CPUS, '--for', 'cpu_multi')):.2f}")
    slowest = sum(speed <= 1.15 for speed in place("Deployment", 40, POD_CPUS))
    report("a Deployment with the affinity", f"{slowest} of 40 Pods on tier 1", "none", slowest == 0)
    for cpus in (4, 8, 16):
        ranks = place("Job", 8, cpus, "--together", "app=work")
        figure = f"{len(ranks)} bound, on the speeds {sorted(set(ranks))}"
        report(f"a gang of 8 ranks of {cpus} CPUs", figure, "1.8 or more", len(ranks) == 8 and min(ranks) >= 1.8)


def main() -> None:
    controllers = ("--controllers=deployment,replicaset,job", "--leader-elect=false", "--secure-port=0")
    with background("kube-controller-manager", f"--kubeconfig={KUBECONFIG}", "--kube-api-qps=200", *controllers):
        fleet = add_nodes(1)
        with labelled(fleet, steer=True):
            measure_steering(fleet)
        with labelled(fleet, steer=False):
            measure_affinity(fleet)
    kube("DELETE", "")
    fleet = add_nodes(10)
    with labelled(fleet, steer=True):
        measure_gain(fleet, "bare Pods", 0.7)


if __name__ == "__main__":
    main()
