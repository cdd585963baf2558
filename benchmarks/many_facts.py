"""The webhook's memory in a large cluster with many claims and volumes."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from uuid import UUID

from benchmarks import inputs
from benchmarks.process import memory_mib
from benchmarks.report import figure, target
from harness import objects, wait_until
from harness.installation import Installation
from harness.plane import ControlPlane

_CLAIMS, _NAMESPACES, _NODES, _POOLS = 20_000, 100, 5000, 50


def _create_pair(plane: ControlPlane, namespace: str, number: int) -> None:
    name = f"pvc-{UUID(int=number)}"
    claim = objects.claim(f"data-database-{number}", name)
    plane.call("POST", "/api/v1/persistentvolumes", objects.volume(name, f"zone-{number % 3}"))
    plane.call("POST", f"/api/v1/namespaces/{namespace}/persistentvolumeclaims", claim)


def many_facts(folder: Path) -> None:
    with (
        ControlPlane(folder, scheduler=False, controllers=False) as plane,
        Installation(plane) as installation,
    ):
        plane.define("karpenter.sh", "v1", "NodePool", "nodepools", "Cluster")
        plane.apply(*inputs.node_pools(_POOLS))
        nodes = list(inputs.nodes(_NODES, _POOLS))
        with ThreadPoolExecutor(8) as pool:
            # In rounds, or the API server would close this thread's idle connection.
            for first in range(_NAMESPACES):
                create = partial(_create_pair, plane, plane.new_namespace())
                list(pool.map(create, range(first, _CLAIMS, _NAMESPACES)))
                add = partial(plane.call, "POST", "/api/v1/nodes")
                list(pool.map(add, nodes[first::_NAMESPACES]))
        installation.apply_manifest()
        (replica,) = installation.start_replicas()
        installation.set_policy(objects.policy("eks"))
        wait_until(lambda: replica.metric("podfit_source_up", source="nodes"), "the Nodes")
        wait_until(installation.has_read_facts, "the facts", seconds=300)
        figure("claims, volumes and Nodes", f"{_CLAIMS:,}, {_CLAIMS:,} and {_NODES:,}")
        target("memory (PSS) once all are read, MiB", memory_mib(replica), most=150)
