"""The machines that one Karpenter pool can launch, on its cloud."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from webhook.capacity.karpenter.reader import AUTO_MODE, AWS, AZURE, KarpenterPool
from webhook.capacity.source import SYSTEM_SHARE, Mismatch, NodeType
from webhook.machines import azure, ec2
from webhook.machines.machine_type import MachineType
from webhook.machines.table import MachineTable
from webhook.model.budget import spend
from webhook.model.label_index import chosen
from webhook.model.labels import INSTANCE_TYPE
from webhook.model.quantity import UNIT
from webhook.model.requirements import ABSENT, Requirement, Term, one_of, term_of, wanted_for
from webhook.model.resources import CPU, GPUS, MEMORY, NODES, PODS

# Machines of one size: their bitmask, their allocatable, and what each counts against limits.
_Group: TypeAlias = tuple[int, Mapping[str, int], Mapping[str, int]]


class _Cloud(NamedTuple):
    table: Callable[[], MachineTable]
    # How its pools' machine labels begin, and how the table's do.
    prefix: str
    table_prefix: str
    allocatable: Callable[[MachineType, ec2.NodeSetup], dict[str, int]]
    is_misspelt: Callable[[str, str], bool]
    # The labels that name a machine exactly. They are set only if the table lacks some machines.
    exact_keys: tuple[str, ...] = ()

    def table_key(self, key: str) -> str:
        return key.replace(self.prefix, self.table_prefix)

    def table_term(self, term: Term) -> Term:
        if self.prefix == self.table_prefix:
            return term
        return term_of((self.table_key(key), wanted) for key, wanted in term)


def _auto_mode_allocatable(machine: MachineType, _: ec2.NodeSetup) -> dict[str, int]:
    # Auto Mode runs Bottlerocket with at most 110 pods.
    max_pods = min(110, machine.extras.get(PODS, 0) // UNIT)
    return ec2.allocatable(machine, ec2.NodeSetup(max_pods=max_pods, reserves_by_pods=True))


_CLOUDS = {
    AWS: _Cloud(ec2.table, ec2.PREFIX, ec2.PREFIX, ec2.allocatable, ec2.is_misspelt),
    AUTO_MODE: _Cloud(
        ec2.table, f"{AUTO_MODE}/instance-", ec2.PREFIX, _auto_mode_allocatable, ec2.is_misspelt
    ),
    AZURE: _Cloud(
        azure.table,
        azure.PREFIX,
        azure.PREFIX,
        lambda machine, _: azure.allocatable(machine, by_karpenter=True),
        azure.is_misspelt,
        azure.NAME_KEYS,
    ),
}
# Karpenter knows nothing else that a node could have, but for Windows' addresses.
_UNLISTED_RESOURCES = ("vpc.amazonaws.com/PrivateIPv4Address",)


class PoolMachines:
    def __init__(
        self, pool: KarpenterPool, setup: ec2.NodeSetup, memory: Mapping[str, int] | None
    ) -> None:
        """List the machines. `memory` is that of the types with a Node, or None for a proof."""
        estimate = memory is not None
        self._pool, self._estimate, self._cloud = pool, estimate, _CLOUDS.get(pool.cloud)
        self._listed: list[tuple[int, NodeType]] = []
        if self._cloud:
            self._own = self._cloud.table().matching(self._cloud.table_term(pool.requirements))
            remark = SYSTEM_SHARE if estimate else ""
            listed = (
                (members, NodeType((pool, number), allocatable, cost, pool.limits, remark=remark))
                for number, (members, allocatable, cost) in enumerate(
                    _as_seen(pool.cloud, setup, memory)
                    if memory is not None
                    else _sizes(pool.cloud, None)
                )
                if members & self._own
            )
            # Those within the limits come first, so that the search for a fit ends early.
            self._listed = sorted(listed, key=lambda entry: _exceeds_a_limit(entry[1]))
        self._node_types = [node_type for _, node_type in self._listed]

    def knows(self, key: str) -> bool:
        cloud = self._cloud
        return cloud is not None and cloud.table_key(key) in cloud.table().index.keys

    def matching(self, both: Term, devices: tuple[str, ...]) -> list[NodeType]:
        """Find the node types that meet `both`: the pool's requirements joined with the pod's."""
        if (cloud := self._cloud) is None:
            return [NodeType(self._pool, {}, {NODES: UNIT}, self._pool.limits)]
        table, term = cloud.table(), cloud.table_term(both)
        found = table.matching(term)
        spend(10 + len(self._listed) // 20)
        if found & self._own == self._own:
            # Most pods rule out none of the pool's machines.
            node_types = self._node_types
        else:
            node_types = [node_type for members, node_type in self._listed if members & found]
        if counts := _numbers(wanted_for(term, cloud.table_prefix + "gpu-count")):
            # The label bounds the cards of a machine whose row does not count them.
            most = dict.fromkeys(GPUS, max(counts) * UNIT)
            node_types = [
                t
                if t.allocatable.keys() >= most.keys()
                else replace(t, allocatable={**most, **t.allocatable})
                for t in node_types
            ]
        if self._estimate and node_types:
            known = {*table.devices, *node_types[0].allocatable, *_UNLISTED_RESOURCES}
            if foreign := dict.fromkeys((name for name in devices if name not in known), 0):
                first = node_types[0]
                node_types = [replace(first, allocatable={**first.allocatable, **foreign})]
        unlisted = table.unlisted(term)
        if self._estimate:
            is_new = any(
                not names or not all(cloud.is_misspelt(key, name) for name in names)
                for key, names in unlisted.items()
            )
        else:
            is_named = any(wanted_for(term, key).named for key in cloud.exact_keys)
            is_open = cloud.exact_keys and not is_named
            is_new = bool(unlisted or is_open)
            unlisted = {} if is_open else unlisted
        return node_types + self._unlisted(cloud, term, unlisted) if is_new else node_types

    def meeting(self, both: Term, term: Term) -> set[Hashable]:
        """Give the keys of the node types whose machines under `both` all meet the term."""
        if (cloud := self._cloud) is None or not all(self.knows(key) for key, _ in term):
            return set()
        found = cloud.table().matching(cloud.table_term(both))
        others = found & ~cloud.table().matching(cloud.table_term(term))
        spend(len(self._listed) // 10)
        return {t.key for members, t in self._listed if members & found and not members & others}

    def too_rare(self, both: Term, node_types: Sequence[NodeType]) -> set[Hashable]:
        """Give the keys of the largest types, which are too few to meet the pool's `minValues`."""
        if (cloud := self._cloud) is None:
            return set()
        table, rare = cloud.table(), set[Hashable]()
        found = table.matching(cloud.table_term(both))
        members_of = {node_type.key: members for members, node_type in self._listed}
        spend(len(members_of) // 4)
        for key, fewest in (pair for pair in self._pool.min_values if self.knows(pair[0])):
            column, values = table.index.column(cloud.table_key(key)), set[str | None]()
            for node_type in sorted(node_types, key=_size, reverse=True):
                values.update(chosen(column, members_of.get(node_type.key, 0) & found))
                if len(values) >= fewest:
                    break
                rare.add(node_type.key)
        return rare

    def mismatches(self, term: Term) -> list[Mismatch]:
        """Say why no machine meets the requirements of both the pool and the pod."""
        if (cloud := self._cloud) is None:
            return []
        index = cloud.table().index
        known = [(key, cloud.table_key(key), wanted) for key, wanted in term if self.knows(key)]
        alone = [entry for entry in known if not index.meeting(*entry[1:]) & self._own]
        return [
            Mismatch(key, wanted, index.values_among(own, self._own))
            for key, own, wanted in alone or known
        ]

    def _unlisted(self, cloud: _Cloud, term: Term, unlisted: dict[str, set[str]]) -> list[NodeType]:
        """Make node types for machines that the table lacks, from what their labels tell."""
        table, prefix = cloud.table(), cloud.table_prefix
        allocatable = dict.fromkeys(table.devices - table.possible_devices(term, unlisted), 0)
        cost = {**allocatable, NODES: UNIT}
        if cpus := _numbers(wanted_for(term, prefix + "cpu")):
            allocatable[CPU], cost[CPU] = max(cpus) * UNIT, min(cpus) * UNIT
        count = wanted_for(term, prefix + "gpu-count")
        gpu_sizes: list[dict[str, int]] = [
            {name: cards * UNIT for name in GPUS if name not in allocatable}
            for cards in ([0] if count == ABSENT else _numbers(count))
        ]
        return [
            NodeType(
                (self._pool, term, position), allocatable | gpus, cost | gpus, self._pool.limits
            )
            for position, gpus in enumerate(gpu_sizes or [{}])
        ]


def gpu_labels_of(pool: KarpenterPool, maker: str) -> list[dict[str, str]]:
    """Give the label that names each of a maker's GPUs among a pool's machines."""
    if (cloud := _CLOUDS.get(pool.cloud)) is None:
        return []
    table, own = cloud.table(), cloud.table_term(pool.requirements)
    found = table.matching((*own, (cloud.table_prefix + "gpu-manufacturer", one_of(maker))))
    names = table.index.values_among(cloud.table_prefix + "gpu-name", found)
    return [{cloud.prefix + "gpu-name": name} for name in sorted(names)]


def _as_seen(cloud_name: str, setup: ec2.NodeSetup, memory: Mapping[str, int]) -> list[_Group]:
    """Estimate the sizes. On AWS, Karpenter takes a Node's memory over its guess for the type."""
    cloud, groups = _CLOUDS[cloud_name], _sizes(cloud_name, setup)
    table = cloud.table()
    for name in sorted(memory.keys() & table.by_name.keys()) if cloud_name == AWS else ():
        machine, own = table.by_name[name], table.index.meeting(INSTANCE_TYPE, one_of(name))
        seen = replace(machine, overhead={MEMORY: machine.capacity[MEMORY] - memory[name]})
        others = [(members & ~own, size, cost) for members, size, cost in groups]
        groups = [*others, (own, *_size_of(seen, cloud, setup))]
    return sorted(groups, key=_largest_first)


@lru_cache(maxsize=16)
def _sizes(cloud_name: str, setup: ec2.NodeSetup | None) -> list[_Group]:
    """Group the machines that pods and limits see as equal.

    With a setup, allocatable is an estimate, and without one it is the whole machine.
    """
    cloud = _CLOUDS[cloud_name]
    alike: dict[object, _Group] = {}
    for position, machine in enumerate(cloud.table().machines):
        allocatable, cost = _size_of(machine, cloud, setup)
        key = *allocatable.items(), cost[MEMORY]
        members, shared_allocatable, shared_cost = alike.get(key, (0, allocatable, cost))
        alike[key] = members | 1 << position, shared_allocatable, shared_cost
    return sorted(alike.values(), key=_largest_first)


def _size_of(
    machine: MachineType, cloud: _Cloud, setup: ec2.NodeSetup | None
) -> tuple[Mapping[str, int], Mapping[str, int]]:
    # Karpenter launches a machine for a device only if its own table counts some.
    uncounted = machine.uncounted if cloud.exact_keys else ()
    none = dict.fromkeys(cloud.table().devices.difference(uncounted), 0)
    allocatable = {**none, **(cloud.allocatable(machine, setup) if setup else machine.capacity)}
    cost = {**none, **machine.charged, NODES: UNIT}
    if PODS in allocatable:
        cost[PODS] = allocatable[PODS]
    return allocatable, cost


def _largest_first(group: _Group) -> tuple[int, int]:
    """The search for one node that holds a pod then ends early."""
    return -group[1][CPU], -group[1][MEMORY]


def _size(node_type: NodeType) -> tuple[int, int]:
    return node_type.allocatable.get(CPU, 0), node_type.allocatable.get(MEMORY, 0)


def _exceeds_a_limit(node_type: NodeType) -> bool:
    return any(node_type.limit_cost.get(x.resource, 0) > x.maximum for x in node_type.limits)


def _numbers(wanted: Requirement) -> list[int]:
    named = sorted(wanted.named)
    return [int(value) for value in named] if all(map(str.isdecimal, named)) else []
