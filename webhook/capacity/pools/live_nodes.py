"""The live Nodes as a node source, grouped by shape."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence, Set
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from webhook.capacity.daemons import less, tolerates
from webhook.capacity.gke.nap_limits import NapLimits
from webhook.capacity.karpenter.reader import KarpenterPool
from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.nodes.observed import never_started, no_devices_yet
from webhook.capacity.nodes.reader import NodeShape
from webhook.capacity.pools.declared import node_limit
from webhook.capacity.source import (
    Limit,
    Match,
    Mismatch,
    NodeType,
    SourceResult,
    best_equipped,
    gather,
    untolerated,
)
from webhook.facts.daemons import Daemon
from webhook.machines.catalogue import machine_named
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.devices import NO_DEVICES
from webhook.model.quantity import UNIT
from webhook.model.requirements import Term
from webhook.model.resources import NODES, NVIDIA_GPU
from webhook.model.taints import Taint
from webhook.policy.policy import Pool

# Nodes are grouped by their permanent taints, their overdue devices and their stuck startup taints.
_Group: TypeAlias = tuple[tuple[Taint, ...], tuple[str, ...], tuple[Taint, ...]]

_NAME = "live Nodes"


class LiveKey(NamedTuple):
    # The position of a shape, and the Nodes that the index found if they are not all of that shape.
    shape: int
    found: int = 0


def limits_by_shape(
    node_index: NodeIndex,
    nap: NapLimits,
    pools: Sequence[Pool],
    node_pools: Sequence[KarpenterPool],
) -> list[tuple[Limit, ...]]:
    declared = {pool.name: node_limit(pool) for pool in pools}
    launched = {pool.name: pool.limits for pool in node_pools}
    return [
        nap.on_existing(s.gpu_type) + declared.get(s.pool, ()) + launched.get(s.karpenter_pool, ())
        for s in node_index.shapes
    ]


class LiveNodeSource:
    def __init__(
        self,
        node_index: NodeIndex,
        nap: NapLimits,
        pools: Sequence[Pool],
        node_pools: Sequence[KarpenterPool],
        daemons: Sequence[Daemon],
        by_slices: bool,
        undeclared: Container[str] = (),
        stuck_taints: Mapping[str, tuple[Taint, ...]] = MappingProxyType({}),
    ) -> None:
        """Build the source. `stuck_taints` has the startup taints that stay, by pool.

        With `by_slices` a Node has the devices that its ResourceSlices publish, and no others.
        """
        self._node_index, self._index = node_index, node_index.index
        self._shapes = [s if by_slices else s.as_reported or s for s in node_index.shapes]
        declared = {pool.name: pool.startup_taints for pool in pools}
        launched = {pool.name: pool.startup_taints for pool in node_pools}
        # Each DaemonSet comes with the Nodes that it selects, and the shapes where it misses one.
        self._daemons = [
            (daemon, mask, node_index.tally(node_index.index.everything & ~mask).keys())
            for daemon in daemons
            if (mask := node_index.matching(daemon.terms))
        ]
        # These hold each shape's group, and its node type before and after subtracting DaemonSets.
        self._groups: list[_Group] = []
        self._bare: list[NodeType] = []
        for number, limits in enumerate(limits_by_shape(node_index, nap, pools, node_pools)):
            shape = self._shapes[number]
            startup = (*declared.get(shape.pool, ()), *launched.get(shape.karpenter_pool, ()))
            lasting = tuple(taint for taint in shape.taints if taint not in startup)
            self._groups.append((lasting, shape.overdue, stuck_taints.get(shape.owner, ())))
            node_type = _node_type(number, shape, limits, node_index.totals[number])
            if by_slices:
                node_type = replace(node_type, devices=shape.known_devices)
            if shape.pool in undeclared and not shape.karpenter_pool:
                node_type = replace(node_type, undeclared_pool=shape.pool)
            self._bare.append(node_type)
        self._whole = [self._less(number, -1) for number in range(len(self._bare))]

    def _less(self, number: int, found: int) -> NodeType:
        """Subtract the DaemonSets that run on all the Nodes of a shape, or on all those found."""
        spend(3 * len(self._daemons))
        room = self._bare[number].allocatable
        running = [
            daemon
            for daemon, mask, missed in self._daemons
            if (number not in missed or not found & ~mask)
            and tolerates(daemon, self._groups[number][0])
            and all(amount <= room.get(name, amount) for name, amount in daemon.requests.items())
        ]
        return less([self._bare[number]], running)[0]

    def ask(self, selection: Selection) -> SourceResult:
        if not (found := self._node_index.matching(selection.terms)):
            return gather(_NAME, map(self._mismatches, selection.terms))
        tally = self._node_index.tally(found)
        spend(len(tally) * (4 + len(selection.devices)))
        advertised = tuple(name for name in selection.devices if name not in selection.served)
        by_group: defaultdict[_Group, list[NodeType]] = defaultdict(list)
        for number, count in tally.items():
            # Where its devices are known, what a class serves is among its resources already.
            served = () if self._bare[number].devices is None else selection.served
            node_type = self._some(number, count, found, (*advertised, *served))
            # Without the slices nothing tells how many parts or shares of a card a class serves.
            if unseen := set(self._shapes[number].awaited).intersection(selection.served):
                counted = {n: x for n, x in node_type.allocatable.items() if n not in unseen}
                node_type = replace(node_type, allocatable=counted)
            if selection.ask and _cannot_have(self._shapes[number], selection.ask.accelerators):
                node_type = replace(node_type, devices=node_type.devices or NO_DEVICES)
            by_group[self._groups[number]].append(node_type)
        matches = (
            Match(
                best_equipped(node_types, selection.devices),
                untolerated(taints, selection),
                no_devices_yet(overdue, selection) + never_started(stuck, selection),
                assumed=tuple(name for name in overdue if name in selection.served),
            )
            for (taints, overdue, stuck), node_types in by_group.items()
        )
        return SourceResult(_NAME, tuple(matches))

    def _some(self, number: int, count: int, found: int, devices: tuple[str, ...]) -> NodeType:
        """Make a node type for `count` Nodes of one shape, with 0 of each unadvertised device."""
        node_type, uncounted = self._whole[number], self._shapes[number].uncounted
        if count < node_type.existing_nodes:
            node_type = self._less(number, found) if self._daemons else node_type
            node_type = replace(node_type, key=LiveKey(number, found), existing_nodes=count)
        if lacking := [n for n in devices if n not in node_type.allocatable and n not in uncounted]:
            allocatable = {**node_type.allocatable, **dict.fromkeys(lacking, 0)}
            node_type = replace(node_type, allocatable=allocatable)
        return node_type

    def _mismatches(self, term: Term) -> list[Mismatch]:
        index = self._index
        mismatches = [Mismatch(key, wanted, index.values(key), index.keys) for key, wanted in term]
        # If some node meets each requirement, it is their combination that none meets.
        return [m for m in mismatches if not index.meeting(m.key, m.wanted)] or mismatches


def _cannot_have(shape: NodeShape, accelerators: Set[str]) -> bool:
    """Tell whether its machine type lacks one of these, whatever the slices might say."""
    has = {*dict(shape.allocatable), *shape.awaited}
    return bool(accelerators - has and machine_named(shape.machine[-1]).capacity)


def _node_type(number: int, shape: NodeShape, limits: tuple[Limit, ...], count: int) -> NodeType:
    allocatable = {name: n for name, n in shape.allocatable if name not in shape.uncounted}
    cost = {**allocatable, NODES: UNIT}
    if NVIDIA_GPU not in shape.uncounted:
        cost[NVIDIA_GPU] = shape.cards * UNIT
    gpus = allocatable.get(NVIDIA_GPU)
    shares = -(-gpus // cost[NVIDIA_GPU]) if shape.cards and gpus else 1
    return NodeType(LiveKey(number), allocatable, cost, limits, shares, count, cannot_grow=True)
