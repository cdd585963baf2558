"""With a real API server: added latency, time to take effect, and memory."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles

from benchmarks import inputs, wrk
from benchmarks.process import cpu_seconds, memory_mib
from benchmarks.report import figure, target
from benchmarks.throughput import karpenter_reviews
from harness import PODFIT, objects, wait_until
from harness.installation import Installation
from harness.objects import GPU, SPOT
from harness.plane import ControlPlane
from harness.server import Server

_NODES, _POOLS, _DEPLOYMENTS, _REQUESTS = 5000, 50, 5000, 200_000
_NODE_POOLS = "/apis/karpenter.sh/v1/nodepools"


def _seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _creation_times(installation: Installation, subject: inputs.Object) -> list[list[float]]:
    """Milliseconds in a namespace that podfit leaves alone, and in one that it does not."""
    samples: dict[str, list[float]] = {"kube-system": [], "default": []}
    for _ in range(2000):
        for namespace, times in samples.items():
            path = f"/api/v1/namespaces/{namespace}/pods?dryRun=All"
            times.append(
                1000 * _seconds(lambda p=path: installation.plane.call("POST", p, subject))
            )
    return list(samples.values())


def _added_latency(installation: Installation, replica: Server) -> None:
    cpu_before = cpu_seconds(replica)
    without, through = _creation_times(installation, objects.pod(select={SPOT: "true"}))
    for name, times in (("without podfit", without), ("through both webhooks", through)):
        figure(
            f"pod creation {name}",
            f"median {median(times):.1f} ms, p99 {quantiles(times, n=100)[98]:.1f} ms",
        )
    figure("time added to a pod creation", f"{median(through) - median(without):.1f} ms")
    figure(
        "podfit's CPU time for each",
        f"{(cpu_seconds(replica) - cpu_before) / len(through) * 1000:.1f} ms",
    )
    ordinary = objects.pod(
        meta=objects.owned_by("apps/v1", "ReplicaSet"), limits={"cpu": "1", "memory": "1Gi"}
    )
    calls_before = replica.metric("podfit_requests_total")
    without, through = _creation_times(installation, ordinary)
    ratio = median(through) / median(without)
    target("creating a controller's ordinary pod, against without podfit", ratio, most=1.25)
    target("webhook calls for it", replica.metric("podfit_requests_total") - calls_before, most=0)


def _time_to_effect(installation: Installation) -> None:
    plane, times = installation.plane, {"policy": [], "NodePool": [], "Node": []}

    def measure(kind: str, change: Callable[[], object], status: int) -> None:
        change()
        subject = objects.pod(select={"group": "trial"}, gpus=4)
        times[kind].append(
            _seconds(lambda: wait_until(lambda: installation.dry_run(subject).status == status))
        )

    pool = objects.node_pool(name="trial", labels={"group": "trial"}, limits={GPU: 1})
    lenient = objects.policy("eks", actions={"*": "warn"})
    for _ in range(5):
        measure("NodePool", lambda: plane.call("POST", _NODE_POOLS, pool), 403)
        measure(
            "Node",
            lambda: plane.call(
                "POST", "/api/v1/nodes", objects.node("trial", {"group": "trial"}, gpus=4)
            ),
            201,
        )
        measure("Node", lambda: plane.call("DELETE", "/api/v1/nodes/trial"), 403)
        measure("policy", lambda: installation.write_policy(lenient), 201)
        measure("policy", lambda: installation.write_policy(objects.policy("eks")), 403)
        measure("NodePool", lambda: plane.call("DELETE", f"{_NODE_POOLS}/trial"), 201)
    for kind, seconds in times.items():
        target(
            f"seconds until a changed {kind} counts, worst of {len(seconds)}", max(seconds), most=2
        )


def _memory(folder: Path, replica: Server) -> None:
    reviews, sent, readings = karpenter_reviews(folder, _POOLS), 0, []
    figure("memory (PSS) before any load", f"{memory_mib(replica):.0f} MiB")
    while sent < _REQUESTS:
        for path in ("/mutate", "/validate"):
            sent += wrk.run(wrk.Target(replica.port, path, reviews, 32)).requests
        readings.append((sent, memory_mib(replica)))
    for count, mib in (readings[0], readings[len(readings) // 2], readings[-1]):
        figure(f"memory (PSS) after {count:,} requests", f"{mib:.1f} MiB")
    target("memory (PSS) at its highest, MiB", max(mib for _, mib in readings), most=150)


def with_api_server(folder: Path) -> None:
    with (
        ControlPlane(folder, scheduler=False, controllers=False) as plane,
        Installation(plane) as installation,
    ):
        installation.apply_manifest()
        (replica,) = installation.start_replicas()
        installation.route_to(replica.port)
        installation.set_policy(inputs.gke_policy())
        installation.wait_in_force()
        figure("memory (PSS) in an empty cluster", f"{memory_mib(replica):.0f} MiB")
        _added_latency(installation, replica)

        installation.set_policy(objects.policy("eks"))
        plane.define("karpenter.sh", "v1", "NodePool", "nodepools", "Cluster")
        creations = [
            *(("/api/v1/nodes", node) for node in inputs.nodes(_NODES, _POOLS)),
            *(
                ("/apis/apps/v1/namespaces/kube-system/deployments", d)
                for d in inputs.deployments(_DEPLOYMENTS)
            ),
            *((_NODE_POOLS, pool) for pool in inputs.node_pools(_POOLS)),
        ]
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda creation: plane.call("POST", *creation), creations))
        installation.stop_replicas()
        replica = installation.launch(command=[*wrk.PINNED, PODFIT]).wait_ready()
        installation.route_to(replica.port)
        for source in ("nodes", "deployments.apps"):
            wait_until(lambda s=source: replica.metric("podfit_source_up", source=s))
        installation.wait_in_force()
        _time_to_effect(installation)
        _memory(folder, replica)
