"""Compute Engine's machines and GPU types. The figures are in gce.json."""

import re
from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files

import msgspec
from msgspec.structs import replace

from webhook.machines.machine_type import MachineType
from webhook.model.labels import GKE_PARTITION, GKE_SHARED_CLIENTS, GKE_SHARING, GKE_TPU_ACCELERATOR
from webhook.model.quantity import MIB, UNIT, parse_quantity
from webhook.model.resources import CPU, MEMORY, NVIDIA_GPU, TPU
from webhook.model.text import nearest

MAX_SHARED_CLIENTS = 48
MAX_PARTITIONS = 7
DEFAULT_SHARED_CLIENTS = 2

_N1_SIZES = (1, 2, 4, 8, 16, 32, 64, 96)
_GPU_FAMILIES = re.compile(r"[ag][2-9]x?-")
_PREDEFINED = re.compile(r"([a-z0-9]+)-([a-z]+)-([0-9]{1,4})([gt]?)(?:-[a-z]+)*")
_CUSTOM = re.compile(r"(?:[a-z0-9]+-)?custom-([0-9]{1,4})-([0-9]{1,9})(?:-ext)?")


def _capacity(cpus: int, memory_gib: float) -> dict[str, int]:
    return {CPU: cpus * UNIT, MEMORY: parse_quantity(f"{memory_gib:g}Gi")}


def with_cards(machine: MachineType, cards: int) -> MachineType:
    # The operating system keeps up to 0.15 GiB and 1.6% from what a node reports.
    overhead = {MEMORY: 150 * MIB + machine.capacity[MEMORY] * 16 // 1000}
    return replace(machine, capacity={**machine.capacity, NVIDIA_GPU: cards}, overhead=overhead)


class GpuType(msgspec.Struct, frozen=True, dict=True, rename="camel"):
    # The cards, vCPUs and GiB of each machine that comes with it.
    sizes: tuple[tuple[int, int, float], ...] = ()
    # The names of machines with a part of one card. How limits count them is not known.
    fractional_machines: tuple[str, ...] = ()
    # N1 machines come in many sizes: by the number of cards, the most vCPUs.
    n1_max_cpus: dict[int, int] = {}
    # By MIG partition size, the partitions of one card.
    partitions: dict[str, int] = {}
    arm: bool = False
    # The day on which Google Cloud stopped offering it.
    retired: str = ""

    @cached_property
    def machines(self) -> list[MachineType]:
        """The largest first."""
        n1_sizes = [
            (cards, cpus, cpus * _TABLES.gib_per_cpu["n1"]["highmem"])
            for cards, most in self.n1_max_cpus.items()
            for cpus in (*(size for size in _N1_SIZES if size < most), most)
        ]
        adjustable = (MEMORY,) if n1_sizes else ()
        return [
            with_cards(MachineType(_capacity(cpus, gib), adjustable=adjustable), cards * UNIT)
            for cards, cpus, gib in reversed(n1_sizes or self.sizes)
        ]

    def partitions_of(self, size: str) -> int | None:
        if size.endswith((".me", ".me.all")):
            return 1
        return self.partitions.get(size.removesuffix(".gfx").removesuffix("-me"))


class _Tables(msgspec.Struct, rename="camel"):
    gpus: dict[str, GpuType]
    # Both by machine family.
    tpus: dict[str, str]
    gib_per_cpu: dict[str, dict[str, float]]


_TABLES = msgspec.json.decode(files(__package__).joinpath("gce.json").read_bytes(), type=_Tables)
GPU_TYPES = _TABLES.gpus


def machine_named(name: str) -> MachineType:
    machine = _read_name(name)
    return replace(machine, uncounted=(NVIDIA_GPU,)) if _GPU_FAMILIES.match(name) else machine


def _read_name(name: str) -> MachineType:
    if custom := _CUSTOM.fullmatch(name):
        return MachineType({CPU: int(custom[1]) * UNIT, MEMORY: int(custom[2]) * MIB})
    predefined = _PREDEFINED.fullmatch(name)
    if predefined is None or predefined[4] == "g":
        return MachineType({})
    family, style, number, counts_tpus = predefined.groups()
    if counts_tpus:
        labels = {GKE_TPU_ACCELERATOR: _TABLES.tpus[family]} if family in _TABLES.tpus else {}
        return MachineType({TPU: int(number) * UNIT}, labels=labels)
    if ratio := _TABLES.gib_per_cpu.get(family, {}).get(style):
        return MachineType(_capacity(int(number), int(number) * ratio))
    return MachineType({CPU: int(number) * UNIT})


def is_gpu_type(name: str) -> bool:
    return name.startswith("nvidia-")


def nearest_gpu_type(name: str) -> str | None:
    """The model decides: `nvidia-t4` is a T4, although it is spelled more like `nvidia-l4`."""
    model = name.lower().removeprefix("nvidia-").removeprefix("tesla-")
    same_model = [known for known in GPU_TYPES if f"-{model}-" in f"{known}-"]
    return nearest(name, same_model, cutoff=0) or nearest(name, GPU_TYPES)


def shares_per_card(gpu_type: str, labels: Mapping[str, str]) -> int:
    """How many `nvidia.com/gpu` one card of a node with these labels stands for.

    Where a label's meaning is not known, this is the most that it could be.
    """
    clients = labels.get(GKE_SHARED_CLIENTS)
    if clients is None:
        shares = DEFAULT_SHARED_CLIENTS if GKE_SHARING in labels else 1
    else:
        shares = max(1, int(clients)) if clients.isdecimal() else MAX_SHARED_CLIENTS
    if GKE_PARTITION in labels:
        known = GPU_TYPES.get(gpu_type, GpuType())
        shares *= known.partitions_of(labels[GKE_PARTITION]) or MAX_PARTITIONS
    return shares
