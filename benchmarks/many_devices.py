"""The webhook and the monitor on 5,000 Nodes whose GPUs are all given out through DRA."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.process import cpu_seconds, memory_mib, peak_mib
from benchmarks.report import figure, target
from harness import devices, objects, wait_until
from harness.installation import Installation
from harness.plane import ControlPlane

_NODES, _EACH, _NAMESPACES, _REVIEWS = 5000, 8, 100, 200
_DRA = f"/apis/{devices.API}"


def _add_node(plane: ControlPlane, namespace: str, number: int) -> None:
    """Each of its GPUs is held by a claim of its own, for a Pod of its own."""
    name, model = f"node-{number}", sorted(devices.CARDS)[number % len(devices.CARDS)]
    plane.call("POST", "/api/v1/nodes", objects.node(name))
    plane.call("POST", f"{_DRA}/resourceslices", devices.resource_slice(name, *[model] * _EACH))
    claims = f"{_DRA}/namespaces/{namespace}/resourceclaims"
    for position in range(_EACH):
        user = f"train-{number}-{position}"
        claim = devices.allocated(name, position, name=f"{user}-gpu", user=user)
        plane.call("POST", claims, claim)
        plane.call("PATCH", f"{claims}/{user}-gpu/status", {"status": claim["status"]})
        pod = objects.pod(user, nodeName=name, **devices.claiming(shared=[f"{user}-gpu"]))
        plane.call("POST", f"/api/v1/namespaces/{namespace}/pods", pod)


def many_devices(folder: Path) -> None:
    with (
        ControlPlane(folder, scheduler=False, controllers=False) as plane,
        Installation(plane) as installation,
    ):
        with ThreadPoolExecutor(8) as pool:
            # In rounds, or the API server would close this thread's idle connection.
            for first in range(_NAMESPACES):
                add = partial(_add_node, plane, plane.new_namespace())
                list(pool.map(add, range(first, _NODES, _NAMESPACES)))
        large = devices.claim_template(devices.request(2, devices.at_least("30Gi")))
        waiting = objects.pod("waits", **devices.claiming("gpu"))
        plane.apply(devices.device_class(extendedResourceName=objects.GPU), large, waiting)
        installation.apply_manifest()
        (replica,) = installation.start_replicas()
        installation.set_policy(objects.policy("none", fixedNodes=True))
        wait_until(installation.has_read_facts, "the facts", seconds=300)
        started = time.monotonic()
        monitor = installation.launch_monitor().wait_ready(seconds=300)
        wait_until(lambda: monitor.metric("podfit_stuck_pods", rule="busy"), seconds=300)
        figure("seconds until the monitor has explained a pod", f"{time.monotonic() - started:.0f}")
        subject = objects.pod(**devices.claiming("gpu"))
        wait_until(lambda: "busy" in installation.dry_run(subject).warnings, "the summary")
        before = cpu_seconds(replica), cpu_seconds(monitor), time.monotonic()
        for _ in range(_REVIEWS):
            installation.dry_run(subject)
        each = (cpu_seconds(replica) - before[0]) / _REVIEWS
        figure("the webhook's CPU time for a pod with a claim", f"{each * 1000:.1f} ms")
        time.sleep(60)
        share = (cpu_seconds(monitor) - before[1]) / (time.monotonic() - before[2])
        figure("the monitor's share of a core", f"{share:.2f}")
        target("the webhook's memory (PSS), MiB", memory_mib(replica), most=200)
        target("the monitor's memory at the peak, MiB", peak_mib(monitor), most=300)
