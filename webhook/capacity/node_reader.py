"""A live Node, reduced to its labels and to a shape, which is one object for all its like."""

import sys
from functools import lru_cache
from typing import Any

from msgspec import Struct

from webhook.capacity.karpenter_reader import read_taints
from webhook.documents.field import Field
from webhook.machines.ec2 import instance_table
from webhook.machines.gce import GPU_TYPES, shares_per_card
from webhook.model import labels
from webhook.model.quantity import MIB, UNIT
from webhook.model.resources import MEMORY, NVIDIA_GPU
from webhook.model.taints import Taint
from webhook.policy.providers import PROVIDERS

_POOL_LABELS = PROVIDERS["none"].pool_labels
_GPU_LABELS = (
    labels.GKE_ACCELERATOR,
    labels.AKS_ACCELERATOR,
    "nvidia.com/gpu.present",
    "nvidia.com/gpu.product",
)


class NodeShape(Struct, frozen=True, cache_hash=True):
    allocatable: tuple[tuple[str, int], ...]
    taints: tuple[Taint, ...]
    pool: str
    karpenter_pool: str
    gpu_type: str
    # Physical NVIDIA cards; None if it has some, but neither advertises nor names them.
    cards: int | None


class Node(Struct, frozen=True):
    shape: NodeShape
    # Each key is followed by its value: flat and interned, thousands of nodes stay small.
    flat_labels: tuple[str, ...]

    @property
    def labels(self) -> "zip[tuple[str, str]]":
        return zip(self.flat_labels[::2], self.flat_labels[1::2], strict=True)


@lru_cache(maxsize=1024)
def _interned(shape: NodeShape) -> NodeShape:
    return shape


def read_node(data: dict[str, Any]) -> Node:
    root = Field(data, lenient=True)
    found = root["metadata"]["labels"].text_map()
    status = root["status"]
    allocatable = (status["allocatable"] or status["capacity"]).quantities()
    if _awaits_gpus(found, allocatable) and (expected := _expected_gpus(found)):
        allocatable[NVIDIA_GPU] = expected * UNIT
    for name in (MEMORY, "ephemeral-storage"):
        if name in allocatable:
            # Machines of one type differ by a few KiB; rounding up gives them one shape.
            allocatable[name] += -allocatable[name] % MIB
    shape = NodeShape(
        allocatable=tuple(sorted(allocatable.items())),
        taints=read_taints(root["spec"]["taints"]),
        pool=next((found[key] for key in _POOL_LABELS if key in found), ""),
        karpenter_pool=found.get(labels.KARPENTER_NODE_POOL)
        or found.get(labels.KARPENTER_PROVISIONER, ""),
        gpu_type=found.get(labels.GKE_ACCELERATOR, ""),
        cards=None if _awaits_gpus(found, allocatable) else _cards(found, allocatable),
    )
    flat = tuple(sys.intern(text) for pair in sorted(found.items()) for text in pair)
    return Node(_interned(shape), flat)


def _awaits_gpus(found: dict[str, str], allocatable: dict[str, int]) -> bool:
    """Whether it has GPUs that it does not advertise: the driver is starting, or DRA has them."""
    labelled = any(found.get(key, "false") != "false" for key in _GPU_LABELS)
    return labelled and not any(n.startswith("nvidia.com/") and v for n, v in allocatable.items())


def _expected_gpus(found: dict[str, str]) -> int:
    """The most that a GKE node with these labels can come to advertise; 0 if that is not known."""
    gpu_type = found.get(labels.GKE_ACCELERATOR, "")
    if (known := GPU_TYPES.get(gpu_type)) is None:
        return 0
    cards = max(machine.capacity[NVIDIA_GPU] for machine in known.machines) // UNIT
    return cards * shares_per_card(gpu_type, found)


def _cards(found: dict[str, str], allocatable: dict[str, int]) -> int:
    if not (advertised := allocatable.get(NVIDIA_GPU, 0) // UNIT):
        return 0
    shares = shares_per_card(found.get(labels.GKE_ACCELERATOR, ""), found)
    counts = [-(-advertised // shares)]
    if (counted := found.get("nvidia.com/gpu.count", "")).isdecimal():
        counts.append(int(counted))
    if "." in (instance_type := found.get(labels.INSTANCE_TYPE, "")):
        machine = instance_table().by_name.get(instance_type)
        if machine and NVIDIA_GPU in machine.capacity:
            counts.append(machine.capacity[NVIDIA_GPU] // UNIT)
    return max(1, min(counts))
