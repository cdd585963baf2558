"""The Nodes that exist now, folded by shape."""

from collections.abc import Sequence

from msgspec.structs import replace

from webhook.capacity.declared_pools import node_limit
from webhook.capacity.fleet import Fleet
from webhook.capacity.karpenter_reader import KarpenterPool
from webhook.capacity.nap_limits import NapLimits
from webhook.capacity.node_reader import NodeShape
from webhook.capacity.source import Match, Mismatch, NodeType, SourceResult, gather, untolerated
from webhook.model.demand import Selection
from webhook.model.labels import ZONE
from webhook.model.quantity import UNIT
from webhook.model.requirements import Term
from webhook.model.resources import NODES, NVIDIA_GPU
from webhook.model.taints import Taint
from webhook.policy.policy import Pool

_NAME = "live Nodes"


class LiveNodeSource:
    def __init__(
        self,
        fleet: Fleet,
        nap: NapLimits,
        pools: Sequence[Pool],
        node_pools: Sequence[KarpenterPool],
    ) -> None:
        self._index = fleet.index
        declared = {pool.name: pool for pool in pools}
        launched = {pool.name: pool for pool in node_pools}
        self._shapes: list[tuple[int, NodeShape, tuple[Taint, ...], NodeType]] = []
        for shape, members in fleet.members.items():
            limits, startup = nap.on_existing(shape.gpu_type), set[Taint]()
            if pool := declared.get(shape.pool):
                limits += node_limit(pool)
                startup.update(pool.startup_taints)
            if node_pool := launched.get(shape.karpenter_pool):
                limits += node_pool.limits
                startup.update(node_pool.startup_taints)
            taints = tuple(taint for taint in shape.taints if taint not in startup)
            self._shapes.append((members, shape, taints, replace(_node_type(shape), limits=limits)))

    def ask(self, selection: Selection) -> SourceResult:
        found = 0
        for term in selection.terms:
            found |= self._index.matching(term)
        if not found:
            return gather(_NAME, map(self._mismatches, selection.terms))
        matches = []
        for members, shape, taints, node_type in self._shapes:
            if chosen := members & found:
                room = {name: 0 for name in selection.devices if name not in shape.uncounted}
                room.update(node_type.room)
                node_type = replace(node_type, key=chosen, room=room, standing=chosen.bit_count())
                blocked = untolerated(taints, selection)
                matches.append(Match((node_type,), blocked, zones=self._zones(chosen)))
        return SourceResult(_NAME, tuple(matches))

    def _zones(self, chosen: int) -> frozenset[str] | None:
        zones = {zone: mask & chosen for zone, mask in self._index.values(ZONE).items()}
        all_have_one = sum(zones.values()) == chosen
        return frozenset(zone for zone, mask in zones.items() if mask) if all_have_one else None

    def _mismatches(self, term: Term) -> list[Mismatch]:
        index = self._index
        mismatches = [
            Mismatch(key, wanted, index.values(key).keys(), index.keys) for key, wanted in term
        ]
        # If some node meets each requirement, it is their combination that none meets.
        return [
            mismatch for mismatch in mismatches if not index.meeting(mismatch.key, mismatch.wanted)
        ] or mismatches


def _node_type(shape: NodeShape) -> NodeType:
    room = {name: amount for name, amount in shape.allocatable if name not in shape.uncounted}
    size = {**room, NODES: UNIT}
    if NVIDIA_GPU not in shape.uncounted:
        size[NVIDIA_GPU] = shape.cards * UNIT
    shares = -(-room[NVIDIA_GPU] // size[NVIDIA_GPU]) if shape.cards else 1
    return NodeType(None, room, size, shares=shares, fixed=True)
