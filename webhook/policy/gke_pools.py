"""A node pool as GKE's API describes it, to a pool of the policy."""

from dataclasses import dataclass, field

from webhook.documents.field import Field
from webhook.machines.gce import by_gpu_type, machine_named
from webhook.machines.gce_accelerators import shares_per_card
from webhook.model import labels
from webhook.model.quantity import UNIT
from webhook.model.resources import CPU, NVIDIA_GPU
from webhook.model.taints import Taint

_EFFECTS = {
    "NO_SCHEDULE": "NoSchedule",
    "PREFER_NO_SCHEDULE": "PreferNoSchedule",
    "NO_EXECUTE": "NoExecute",
}


@dataclass
class GkePool:
    name: str
    machine_type: str
    made_by_nap: bool
    zones: list[str]
    min_nodes: int
    max_nodes: int | None
    # How the counts came about.
    remark: str
    labels: dict[str, str] = field(default_factory=dict)
    taints: list[Taint] = field(default_factory=list)
    # In thousandths.
    capacity: dict[str, int] = field(default_factory=dict)


def read_pool(pool: Field, cluster_zones: list[str]) -> GkePool:
    config, zones = pool["config"], pool["locations"].texts() or cluster_zones
    result = GkePool(
        pool["name"].required().text(),
        config["machineType"].text(),
        # A hand-made pool can be handed to NAP too, but keeps a name of its own.
        pool["autoscaling"]["autoprovisioned"].flag() and pool["name"].text().startswith("nap-"),
        zones,
        *_counts(pool, max(1, len(zones))),
        labels=config["labels"].text_map(),
        taints=[
            Taint(
                taint["key"].text(),
                taint["value"].text(),
                _EFFECTS[taint["effect"].choice(_EFFECTS)],
            )
            for taint in config["taints"].items()
        ],
    )
    for flag, label in (("spot", labels.GKE_SPOT), ("preemptible", labels.GKE_PREEMPTIBLE)):
        if config[flag].flag():
            result.labels[label] = "true"
    if config["flexStart"].flag():
        result.labels[labels.GKE_PROVISIONING] = "flex-start"
    if topology := pool["placementPolicy"]["tpuTopology"].text():
        result.labels[labels.GKE_TPU_TOPOLOGY] = topology
    if len(zones) == 1:
        result.labels[labels.ZONE] = zones[0]
    if result.machine_type:
        # What the name does not tell stays unbounded, which can never cause a denial.
        machine = machine_named(result.machine_type)
        result.labels |= {labels.INSTANCE_TYPE: result.machine_type, **machine.labels}
        result.capacity |= machine.capacity
    for accelerator in config["accelerators"].items():
        _add_gpus(result, accelerator)
    return result


def _counts(pool: Field, zones: int) -> tuple[int, int | None, str]:
    scaling = pool["autoscaling"]
    each = f" in each of {zones} zones" if zones > 1 else ""
    if not scaling["enabled"].flag():
        size = pool["initialNodeCount"].count(0)
        # A pool at zero may be one that is resized by hand when it is needed.
        return size * zones, size * zones or None, f"not autoscaled: {size}{each}"
    if scaling["totalMaxNodeCount"]:
        return (
            scaling["totalMinNodeCount"].count(0),
            scaling["totalMaxNodeCount"].count(0),
            "autoscaled",
        )
    least, most = scaling["minNodeCount"].count(0), scaling["maxNodeCount"].count(0)
    return least * zones, most * zones or None, f"autoscaled: {least} to {most}{each}"


def _add_gpus(pool: GkePool, accelerator: Field) -> None:
    gpu_type = accelerator["acceleratorType"].required().text()
    cards = accelerator["acceleratorCount"].required().count(0)
    pool.labels[labels.GKE_ACCELERATOR] = gpu_type
    sharing = accelerator["gpuSharingConfig"]
    if size := accelerator["gpuPartitionSize"].text():
        pool.labels[labels.GKE_PARTITION] = size
    if clients := sharing["maxSharedClientsPerGpu"].count(0):
        is_mps = sharing["gpuSharingStrategy"].text() == "MPS"
        pool.labels[labels.GKE_SHARING] = "mps" if is_mps else "time-sharing"
        pool.labels[labels.GKE_SHARED_CLIENTS] = str(clients)
    machines = [
        m for m in by_gpu_type().get(gpu_type, ()) if m.capacity[NVIDIA_GPU] == cards * UNIT
    ]
    if len(machines) == 1 and CPU not in pool.capacity:
        pool.capacity |= machines[0].capacity
    pool.capacity[NVIDIA_GPU] = cards * UNIT * shares_per_card(gpu_type, pool.labels)
