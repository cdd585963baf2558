"""The Nodes that exist now, folded by shape."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from msgspec.structs import replace

from webhook.capacity.declared_pools import node_limit
from webhook.capacity.fleet import Fleet
from webhook.capacity.karpenter_reader import KarpenterPool
from webhook.capacity.nap_limits import NapLimits
from webhook.capacity.node_reader import NodeShape
from webhook.capacity.source import (
    Limit,
    Match,
    Mismatch,
    NodeType,
    SourceResult,
    best_equipped,
    gather,
    no_devices_yet,
    untolerated,
)
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.quantity import UNIT
from webhook.model.requirements import Term
from webhook.model.resources import NODES, NVIDIA_GPU
from webhook.model.taints import Taint
from webhook.policy.policy import Pool

# Lasting taints, and the devices that are overdue.
_Group: TypeAlias = tuple[tuple[Taint, ...], tuple[str, ...]]

_NAME = "live Nodes"


class LiveNodeSource:
    def __init__(
        self,
        fleet: Fleet,
        nap: NapLimits,
        pools: Sequence[Pool],
        node_pools: Sequence[KarpenterPool],
    ) -> None:
        self._fleet, self._index = fleet, fleet.index
        declared = {pool.name: pool for pool in pools}
        launched = {pool.name: pool for pool in node_pools}
        # For each shape, its group and all its Nodes.
        self._groups: list[_Group] = []
        self._whole: list[NodeType] = []
        for number, shape in enumerate(fleet.shapes):
            limits, startup = nap.on_existing(shape.gpu_type), set[Taint]()
            if pool := declared.get(shape.pool):
                limits += node_limit(pool)
                startup.update(pool.startup_taints)
            if node_pool := launched.get(shape.karpenter_pool):
                limits += node_pool.limits
                startup.update(node_pool.startup_taints)
            self._groups.append((tuple(t for t in shape.taints if t not in startup), shape.overdue))
            self._whole.append(_node_type(shape, limits, fleet.totals[number]))

    def ask(self, selection: Selection) -> SourceResult:
        found = 0
        for term in selection.terms:
            found |= self._index.matching(term)
        if not found:
            return gather(_NAME, map(self._mismatches, selection.terms))
        tally = self._fleet.tally(found)
        spend(len(tally) * (3 + len(selection.devices)))
        by_group: defaultdict[_Group, list[NodeType]] = defaultdict(list)
        for number, count in tally.items():
            node_type = self._some(number, count, found, selection.devices)
            by_group[self._groups[number]].append(node_type)
        zones: defaultdict[_Group, set[str]] = defaultdict(set)
        for number, zone in self._fleet.places(found):
            zones[self._groups[number]].add(zone)
        spend(5 * len(by_group))
        matches = (
            Match(
                best_equipped(node_types, selection.devices),
                untolerated(taints, selection),
                no_devices_yet(overdue, selection),
                zones=None if "" in zones[taints, overdue] else frozenset(zones[taints, overdue]),
            )
            for (taints, overdue), node_types in by_group.items()
        )
        return SourceResult(_NAME, tuple(matches))

    def _some(self, number: int, count: int, found: int, devices: tuple[str, ...]) -> NodeType:
        """`count` Nodes of one shape, without the devices that they do not advertise."""
        node_type, uncounted = self._whole[number], self._fleet.shapes[number].uncounted
        if count < node_type.standing:
            node_type = replace(node_type, key=(number, found), standing=count)
        if lacking := [
            name for name in devices if not (name in node_type.room or name in uncounted)
        ]:
            node_type = replace(node_type, room={**node_type.room, **dict.fromkeys(lacking, 0)})
        return node_type

    def _mismatches(self, term: Term) -> list[Mismatch]:
        index = self._index
        mismatches = [Mismatch(key, wanted, index.values(key), index.keys) for key, wanted in term]
        # If some node meets each requirement, it is their combination that none meets.
        return [
            mismatch for mismatch in mismatches if not index.meeting(mismatch.key, mismatch.wanted)
        ] or mismatches


def _node_type(shape: NodeShape, limits: tuple[Limit, ...], count: int) -> NodeType:
    room = {name: amount for name, amount in shape.allocatable if name not in shape.uncounted}
    size = {**room, NODES: UNIT}
    if NVIDIA_GPU not in shape.uncounted:
        size[NVIDIA_GPU] = shape.cards * UNIT
    shares = -(-room[NVIDIA_GPU] // size[NVIDIA_GPU]) if shape.cards else 1
    return NodeType(shape, room, size, limits, shares, count, fixed=True)
