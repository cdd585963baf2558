"""Turning a source's devices into an amount of the resource that a pod's claims request."""

from functools import cache, partial

from msgspec.structs import replace

from webhook.capacity.devices.allocation import Room, room_for
from webhook.capacity.source import NodeType, SourceResult
from webhook.model.budget import spend
from webhook.model.devices import CLAIMED, NO_DEVICES, Ask, cards_among


def with_claimed(result: SourceResult, ask: Ask) -> SourceResult:
    if result.ignores_claim:
        # One node type is enough to show that none will do.
        matches = tuple(
            replace(match, node_types=(replace(match.node_types[0], devices=NO_DEVICES),))
            for match in result.matches
        )
        result = replace(result, matches=matches, planned=None)
    room_on = cache(partial(room_for, ask))
    found = []
    for match in result.matches:
        spend(3 * len(match.node_types))
        node_types = (
            t if t.devices is None else _with_room(t, room_on(t.devices), ask)
            for t in match.node_types
        )
        found.append(replace(match, node_types=tuple(node_types)))
    return replace(result, matches=tuple(found))


def _with_room(node_type: NodeType, room: Room | None, ask: Ask) -> NodeType:
    if room is None:
        return node_type
    cost, doubtful = node_type.limit_cost, node_type.doubtful or {}
    cards = cards_among(node_type.devices or NO_DEVICES)
    return replace(
        node_type,
        allocatable={**node_type.allocatable, CLAIMED: room.most * ask.size},
        # A pool's cards count against the limits even if only its Nodes show them.
        limit_cost={**cost, **{name: max(n, cost.get(name, 0)) for name, n in cards.items()}},
        doubtful={**doubtful, CLAIMED: room.most * ask.size}
        if room.fewest < room.most
        else doubtful,
    )
