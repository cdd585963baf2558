"""Reading a live Node into its labels and a shape, which all similar Nodes share."""

import sys
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from msgspec import Struct

from webhook.capacity.nodes.device_signs import machine_of, splits_gpus, suspected_devices
from webhook.capacity.source import STARTING_TAINTS, passing_taints, permanent_taints
from webhook.documents.field import Field
from webhook.machines.gce import by_gpu_type
from webhook.machines.gce_accelerators import shares_per_card
from webhook.machines.machine_type import MachineType
from webhook.model import labels
from webhook.model.devices import NO_DEVICES, Devices
from webhook.model.quantity import MIB, UNIT
from webhook.model.resources import CPU, MEMORY, NVIDIA_GPU, is_accelerator, is_extended
from webhook.model.taints import Taint
from webhook.policy.providers import PROVIDERS

_POOL_LABELS = PROVIDERS["none"].pool_labels
MACHINE_KEYS = (labels.OS, labels.ARCH, labels.INSTANCE_TYPE)

# A GPU driver takes minutes to install. The kubelet reports every five, so a Node is read again.
_START = timedelta(minutes=30)
_DRA_LABELS = ("cloud.google.com/gke-nvidia-gpu-dra-driver", "cloud.google.com/gke-tpu-dra-driver")


class NodeShape(Struct, frozen=True, cache_hash=True):
    allocatable: tuple[tuple[str, int], ...]
    taints: tuple[Taint, ...]
    pool: str
    karpenter_pool: str
    gpu_type: str
    # Physical NVIDIA cards.
    cards: int
    # The devices that it seems to have, but neither advertises nor counts.
    uncounted: tuple[str, ...]
    # The values of MACHINE_KEYS, each empty if it lacks the label.
    machine: tuple[str, ...] = ()
    # The devices that it still does not advertise, long after its start.
    overdue: tuple[str, ...] = ()
    # The CPUs and memory that it counts against limits, if its status gives them.
    limit_cost: tuple[tuple[str, int], ...] = ()
    # True if it started so long ago that all that runs at a node's start should be done.
    is_old: bool = False
    # All the devices that it seems to have and does not advertise, counted or not.
    awaited: tuple[str, ...] = ()
    # True if a pool has just added it, so that a driver for those may be on its way.
    is_new: bool = False
    # What DRA drivers publish on it; None while one is writing its slices.
    devices: Devices | None = NO_DEVICES
    # Its shape without all that the slices add. They come and go, so a proof rests on this.
    as_reported: "NodeShape | None" = None

    @property
    def known_devices(self) -> Devices | None:
        return None if self.is_new and self.awaited else self.devices

    @property
    def owner(self) -> str:
        """The name of its pool, of either sort."""
        return self.karpenter_pool or self.pool


class OutOfService(Struct, frozen=True):
    """Why a Node takes no pods for now."""

    is_cordoned: bool
    # The taints that come and go with its state.
    taints: tuple[Taint, ...]
    # True if a pool has just added it, and it has only the taints of a node that is starting.
    is_starting: bool


class Node(Struct, frozen=True):
    shape: NodeShape
    # Each key is followed by its value: flat and interned, thousands of nodes stay small.
    flat_labels: tuple[str, ...]
    name: str = ""
    service: OutOfService | None = None

    @property
    def labels(self) -> "zip[tuple[str, str]]":
        return zip(self.flat_labels[::2], self.flat_labels[1::2], strict=True)


@lru_cache(maxsize=1024)
def _interned(shape: NodeShape) -> NodeShape:
    return shape


def read_node(root: Field) -> Node:
    found = root["metadata"]["labels"].text_map()
    status = root["status"]
    allocatable = (status["allocatable"] or status["capacity"]).quantities()
    # A device that is out of order now is left out of allocatable, and comes back.
    capacity = status["capacity"].quantities()
    for name, amount in capacity.items():
        if is_extended(name):
            allocatable[name] = max(amount, allocatable.get(name, 0))
    machine, taints = machine_of(found), read_taints(root["spec"]["taints"])
    age = _age(root["metadata"])
    is_old = age is not None and age > _START and not any(key in found for key in _DRA_LABELS)
    awaited = _awaited_devices(found, taints, machine, allocatable)
    allocatable |= {name: amount for name, amount in awaited.items() if amount}
    # A device plugin that is gone leaves its zero behind.
    allocatable = {name: n for name, n in allocatable.items() if n or not is_extended(name)}
    for name in (MEMORY, "ephemeral-storage"):
        if name in allocatable:
            # Machines of one type differ by a few KiB; rounding up gives them one shape.
            allocatable[name] += -allocatable[name] % MIB
    pool = next((found[key] for key in _POOL_LABELS if key in found), "")
    launcher = found.get(labels.KARPENTER_NODE_POOL) or found.get(labels.KARPENTER_PROVISIONER, "")
    is_new = bool(pool or launcher) and age is not None and age <= _START
    shape = NodeShape(
        allocatable=tuple(sorted(allocatable.items())),
        taints=taints,
        pool=pool,
        karpenter_pool=launcher,
        gpu_type=found.get(labels.GKE_ACCELERATOR) or found.get(labels.GKE_TPU_ACCELERATOR, ""),
        cards=_cards(found, machine, allocatable),
        uncounted=tuple(name for name, amount in awaited.items() if not amount),
        machine=tuple(found.get(key, "") for key in MACHINE_KEYS),
        overdue=tuple(awaited) if is_old else (),
        limit_cost=tuple(
            (n, capacity[n] - (n == MEMORY) * (capacity[n] % MIB))
            for n in (CPU, MEMORY)
            if n in capacity
        ),
        is_old=is_old,
        awaited=tuple(awaited),
        # Other Nodes need no shape of their own for being new.
        is_new=is_new and bool(awaited),
    )
    flat = tuple(sys.intern(text) for pair in sorted(found.items()) for text in pair)
    service = _out_of_service(root["spec"], is_new)
    return Node(_interned(shape), flat, sys.intern(root["metadata"]["name"].text()), service)


def read_taints(taints: Field) -> tuple[Taint, ...]:
    return permanent_taints(_all_taints(taints))


def _all_taints(taints: Field) -> list[Taint]:
    return [
        Taint(taint["key"].required().text(), taint["value"].text(), taint["effect"].text())
        for taint in taints.items()
    ]


def _out_of_service(spec: Field, is_new: bool) -> OutOfService | None:
    is_cordoned, taints = spec["unschedulable"].flag(), passing_taints(_all_taints(spec["taints"]))
    if not (is_cordoned or taints):
        return None
    is_starting = is_new and all(taint.key.startswith(STARTING_TAINTS) for taint in taints)
    return OutOfService(is_cordoned, taints, is_starting and not is_cordoned)


def _age(metadata: Field) -> timedelta | None:
    if not metadata["creationTimestamp"]:
        return None
    created = metadata["creationTimestamp"].parsed(datetime.fromisoformat)
    return datetime.now(UTC) - created.replace(tzinfo=created.tzinfo or UTC)


def _awaited_devices(
    found: dict[str, str],
    taints: tuple[Taint, ...],
    machine: MachineType,
    allocatable: dict[str, int],
) -> dict[str, int]:
    """Find a Node's unadvertised devices: their driver is starting, or DRA manages them.

    Each maps to its highest possible amount, or 0 if that is not known.
    """
    if any(amount and is_accelerator(name) for name, amount in allocatable.items()):
        return {}
    counts = dict.fromkeys(sorted(suspected_devices(found, taints, machine)), 0)
    counts |= {name: amount for name, amount in machine.capacity.items() if is_extended(name)}
    if NVIDIA_GPU in counts:
        shares = shares_per_card(found.get(labels.GKE_ACCELERATOR, ""), found)
        expected = (counts[NVIDIA_GPU] or _most_cards(found)) * shares
        counts[NVIDIA_GPU] = 0 if splits_gpus(found) else expected
    return counts


def _most_cards(found: dict[str, str]) -> int:
    """Give the most cards on any machine with the Node's GKE GPU type, or 0 if it is unknown."""
    gpu_type = found.get(labels.GKE_ACCELERATOR, "")
    if not (machines := by_gpu_type().get(gpu_type) if gpu_type else None):
        return 0
    return max(machine.capacity[NVIDIA_GPU] for machine in machines)


def _cards(found: dict[str, str], machine: MachineType, allocatable: dict[str, int]) -> int:
    if not (advertised := allocatable.get(NVIDIA_GPU, 0) // UNIT):
        return 0
    shares = shares_per_card(found.get(labels.GKE_ACCELERATOR, ""), found)
    counts = [-(-advertised // shares)]
    if (counted := found.get("nvidia.com/gpu.count", "")).isdecimal():
        counts.append(int(counted))
    if NVIDIA_GPU in machine.capacity:
        counts.append(machine.capacity[NVIDIA_GPU] // UNIT)
    return max(1, min(counts))
