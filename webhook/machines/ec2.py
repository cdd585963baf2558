"""EC2's instance types. ec2.csv is from Karpenter's instance reference of August 2026."""

import csv
import sys
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from webhook.machines.machine_type import MachineType
from webhook.model.label_index import LabelIndex
from webhook.model.labels import ARCH, INSTANCE_TYPE
from webhook.model.quantity import MIB, UNIT
from webhook.model.requirements import Term
from webhook.model.resources import AMD_GPU, CPU, GAUDI, MEMORY, NEURON, NVIDIA_GPU, is_extended

PREFIX = "karpenter.k8s.aws/instance-"

# Karpenter takes 7.5% off an instance's memory for the hypervisor.
_HYPERVISOR_PER_MILLE = 75
_NAMING_KEYS = {INSTANCE_TYPE} | {
    PREFIX + name
    for name in ("family", "category", "generation", "size", "gpu-name", "accelerator-name")
}
# How the names of the families with devices begin.
_DEVICES_BY_PREFIX = {
    "g": (NVIDIA_GPU, AMD_GPU),
    "p": (NVIDIA_GPU,),
    "inf": (NEURON,),
    "trn": (NEURON,),
    "dl": (GAUDI,),
}


class Size(NamedTuple):
    """The instance types that a pod and a limit cannot tell apart."""

    # Their bits in the table's index, and one of them.
    members: int
    machine: MachineType


def _machine(row: dict[str, str]) -> MachineType:
    family, _, size = row["type"].partition(".")
    named = {"family": family, "size": size, "cpu": row["vcpu"], "memory": row["memory_mib"]}
    named.update(category=row["category"], generation=row["generation"])
    if maker := row["device_maker"]:
        device = "gpu" if maker in ("nvidia", "amd") else "accelerator"
        named[f"{device}-manufacturer"] = maker
        named[f"{device}-name"] = row["device_name"]
        named[f"{device}-count"] = row["device_count"] or "0"
    labels = {sys.intern(PREFIX + name): value for name, value in named.items()}
    capacity = {CPU: int(row["vcpu"]) * UNIT, MEMORY: int(row["memory_mib"]) * MIB}
    if row["device_resource"]:
        capacity[row["device_resource"]] = int(row["device_count"] or 0) * UNIT
    overhead = {MEMORY: capacity[MEMORY] * _HYPERVISOR_PER_MILLE // 1000}
    labels |= {INSTANCE_TYPE: row["type"], ARCH: row["arch"]}
    # Karpenter counts a part of a card as none, but its node advertises one.
    fractional = maker == "nvidia" and NVIDIA_GPU not in capacity
    return MachineType(capacity, overhead, labels, uncounted=(NVIDIA_GPU,) if fractional else ())


class InstanceTable:
    def __init__(self, machines: list[MachineType]) -> None:
        self.by_name = {machine.labels[INSTANCE_TYPE]: machine for machine in machines}
        self.index = LabelIndex(machine.labels.items() for machine in machines)
        self.devices = set(filter(is_extended, {name for m in machines for name in m.capacity}))
        sizes: dict[tuple[tuple[str, int], ...], Size] = {}
        for position, machine in enumerate(machines):
            alike = sizes.get(key := tuple(machine.capacity.items()), Size(0, machine))
            sizes[key] = Size(alike.members | 1 << position, alike.machine)
        # Largest first: the search for one node that holds a pod then ends early.
        self.sizes = [sizes[key] for key in sorted(sizes, reverse=True)]

    def described(self, term: Term) -> Term:
        """The part of a term that the table can answer."""
        return tuple(pair for pair in term if pair[0] in self.index.keys)

    def matching(self, term: Term) -> int:
        return self.index.matching(self.described(term))

    def lacks_some(self, term: Term) -> bool:
        """Whether the term asks for a machine that may be newer than the table."""
        return any(
            not self.index.meeting(key, wanted)
            or (key in _NAMING_KEYS and any(n not in self.index.values(key) for n in wanted.named))
            for key, wanted in self.described(term)
            if key != ARCH
        )


@cache
def instance_table() -> InstanceTable:
    text = files(__package__).joinpath("ec2.csv").read_text(encoding="utf-8")
    return InstanceTable(list(map(_machine, csv.DictReader(text.splitlines()[1:]))))


def machine_named(name: str) -> MachineType:
    if known := instance_table().by_name.get(name):
        return known
    devices = (found for prefix, found in _DEVICES_BY_PREFIX.items() if name.startswith(prefix))
    return MachineType({}, uncounted=next(devices, ()))
