"""The real kube-apiserver that run.sh has started."""

import http.client
import json
import os
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from common import fetch

IN_FLIGHT = 16
KUBECONFIG = Path(os.environ["PROFILER_TEST_KUBECONFIG"])
(ADDRESS,) = re.findall(r'https://([^"]+)', KUBECONFIG.read_text())
(ADMIN,) = re.findall(r'token: "([^"]+)', KUBECONFIG.read_text())
TRUST = ssl.create_default_context(cafile=KUBECONFIG.with_name("ca.crt"))
LABELLING = ("--kube-labels", "--kubeconfig", str(KUBECONFIG))
own = threading.local()


def kube(method: str, path: str, body: object = None, collection: str = "/api/v1/nodes") -> bytes:
    if not hasattr(own, "connection"):
        own.connection = http.client.HTTPSConnection(ADDRESS, context=TRUST)
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {ADMIN}", "Content-Type": kind}
    own.connection.request(method, collection + path, None if body is None else json.dumps(body), headers)
    reply = own.connection.getresponse()
    text = bytes(reply.read())
    assert reply.status < 300, text
    return text


def for_each_node(action: Callable[[str], object], count: int) -> None:
    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        list(pool.map(action, (f"n{index}" for index in range(count))))


def create(name: str) -> None:
    kube("POST", "", {"metadata": {"name": name, "labels": {"node.kubernetes.io/instance-type": "bench"}}})


@contextmanager
def cluster(count: int) -> Iterator[None]:
    """Nodes named n0, n1 and so on, for the length of the block."""
    for_each_node(create, count)
    yield
    for_each_node(lambda name: kube("DELETE", f"/{name}"), count)


def await_labelled(url: str, count: int, pause: float = 1) -> None:
    while json.loads(fetch(f"{url}/api/v1/labels?limit=1"))["kubernetes"]["labelled"] < count:
        time.sleep(pause)
