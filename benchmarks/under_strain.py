"""Costly workloads, many selections, and Nodes that come and go."""

import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import wrk
from benchmarks.process import cpu_seconds, memory_mib
from benchmarks.report import figure, target
from benchmarks.throughput import write
from harness import objects, wait_until
from harness.costly import open_pools, tolerating, varied_nodes, workloads
from harness.installation import Installation
from harness.objects import GPU
from harness.plane import ControlPlane
from harness.server import Server

_NODES, _POOLS = 5000, 50
_NODE_POOLS = "/apis/karpenter.sh/v1/nodepools"
_serials = itertools.count(_NODES)


class _Churn:
    """Two new Nodes a second, for ten minutes at the most."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane, self._stop = plane, threading.Event()
        self._thread = threading.Thread(target=self._run)

    def _run(self) -> None:
        for _ in range(1200):
            if self._stop.wait(0.5):
                return
            self._plane.call("POST", "/api/v1/nodes", objects.node(f"node-{next(_serials)}"))

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()


def _gpu_pod(number: int) -> dict[str, object]:
    return objects.pod(gpus=1, tolerations=tolerating(number % 100))


def _costliest_reviews(replica: Server) -> None:
    """No workload has been seen before, so nothing of it is remembered."""
    costs = {}
    with closing(replica.connect()) as connection:
        connection.connect()
        for name, subject in workloads().items():
            body = json.dumps(objects.review(subject), separators=(",", ":"))
            cut_short, before = replica.metric("podfit_over_budget_total"), cpu_seconds(replica)
            connection.request("POST", "/validate", body, {"Content-Type": "application/json"})
            connection.getresponse().read()
            costs[name] = 1000 * (cpu_seconds(replica) - before)
            ending = ", over budget" * (replica.metric("podfit_over_budget_total") > cut_short)
            figure(name, f"{costs[name]:.1f} ms of CPU, {len(body) // 1000} kB{ending}")
    target("the costliest review, ms of CPU", max(costs.values()), most=50)


def _cpu_under_churn(folder: Path, plane: ControlPlane, replica: Server) -> None:
    reviews = write(
        folder / "gpu.jsonl", (json.dumps(objects.review(_gpu_pod(n))) for n in range(100))
    )

    def each() -> float:
        before = cpu_seconds(replica)
        requests = wrk.run(wrk.Target(replica.port, "/validate", reviews, 32)).requests
        return (cpu_seconds(replica) - before) / requests

    still, churning = [], []
    for _ in range(3):
        still.append(each())
        with _Churn(plane):
            churning.append(each())
        time.sleep(1)
    figure(
        "CPU for each review, without and with churn",
        f"{median(still) * 1e6:.0f} and {median(churning) * 1e6:.0f} µs",
    )
    target(
        "CPU for each review, with churn over without", median(churning) / median(still), most=1.5
    )


def _unpatched(installation: Installation) -> None:
    def lacks_toleration(number: int) -> bool:
        reply = installation.dry_run(_gpu_pod(number))
        if reply.status != 201:
            raise RuntimeError(reply.body)
        return all(toleration["key"] != GPU for toleration in reply.body["spec"]["tolerations"])

    with _Churn(installation.plane), ThreadPoolExecutor(200) as pool:
        count = sum(pool.map(lacks_toleration, range(1500)))
    target("unpatched of 1,500 GPU pods, 200 connections, with churn", count, most=0)


def _memory(replica: Server) -> None:
    # Only the live Nodes have this label, so every source is asked.
    some, highest = {"example.com/feature-0": "value-0"}, 0.0
    for number in range(512):
        subject = objects.pod(select=some, tolerations=tolerating(number))
        replica.ask("/validate", objects.review(subject))
        highest = max(highest, memory_mib(replica)) if number % 16 == 15 else highest
    target("memory (PSS) over 512 sets of tolerations, MiB", highest, most=200)


def under_strain(folder: Path) -> None:
    with (
        ControlPlane(folder, scheduler=False, controllers=False) as plane,
        Installation(plane) as installation,
    ):
        installation.apply_manifest("Ignore")
        plane.define("karpenter.sh", "v1", "NodePool", "nodepools", "Cluster")
        creations = [
            *(("/api/v1/nodes", node) for node in varied_nodes(_NODES)),
            *((_NODE_POOLS, pool) for pool in open_pools(_POOLS, **{GPU: 8})),
        ]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda creation: plane.call("POST", *creation), creations))
        (replica,) = installation.start_replicas()
        installation.route_to(replica.port)
        installation.set_policy(objects.policy("eks"))
        too_many = objects.pod(gpus=16)
        wait_until(lambda: installation.dry_run(too_many).status == 403, "the capacity to be read")
        _costliest_reviews(replica)
        _unpatched(installation)
        _cpu_under_churn(folder, plane, replica)
        _memory(replica)
