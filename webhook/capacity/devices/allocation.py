"""How many pods a Node's devices are enough for.

The scheduler serves one pod after another, and takes the first devices that will do. podfit does
not know their order, so it follows every choice. That gives the most pods, and the fewest.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from webhook.model.budget import Budget, Memo, Space, attempt, spend
from webhook.model.devices import MOST_IN_A_CLAIM, NO_DEVICES, Ask, Devices, Option, Want

# How many devices are free in each group. The options cannot tell a group's devices apart.
_Free: TypeAlias = tuple[int, ...]

# No node runs this many pods.
_ANY_NUMBER = 4096
_SEARCH_STEPS = 3000


class Room(NamedTuple):
    most: int
    fewest: int


class _Take(NamedTuple):
    """An option on one Node: so many devices, from the groups at these positions."""

    devices: int
    groups: tuple[int, ...]


_NONE = Room(0, 0)


def room_for(ask: Ask, devices: Devices, held: Devices = NO_DEVICES) -> Room | None:
    """Count the pods that can get their devices beside the `held` ones, or give None if unknown."""
    return _room((ask, devices, held))


def matching(option: Option, devices: Devices) -> int:
    """Count the devices that the option may be given."""
    sure, unsure = option.selected.sure, option.selected.unsure
    return sum(count for device, count in devices if device in sure or device in unsure)


def may_meet(want: Want, devices: Devices) -> bool:
    """Tell whether the devices may be enough for this one request."""
    shared = [device for device, _ in devices if device.allows_sharing]
    return any(
        matching(option, devices) >= option.request.least
        or not option.selected.possible.isdisjoint(shared)
        for option in want.options
    )


def _count(ask: Ask, devices: Devices, held: Devices) -> Room | None:
    options = [option for want in ask.wants for option in want.options]
    spend(10 + len(options) * (5 + len(devices)))
    if not all(may_meet(want, devices) for want in ask.wants):
        return _NONE
    if any(want.is_unsure for want in ask.wants) or any(_is_unsure(o, devices) for o in options):
        return None
    taken, left = dict(held), Counter[tuple[bool, ...]]()
    for device, count in devices:
        left[tuple(device in o.selected.sure for o in options)] += count - taken.get(device, 0)
    takes = {
        option: _Take(
            devices=0 if option.request.is_admin else option.request.count or max(1, there),
            groups=tuple(at for at, group in enumerate(left) if group[position]),
        )
        for position, option in enumerate(options)
        if (there := matching(option, devices)) >= option.request.least
    }
    first, later = (
        [[takes[o] for o in want.options if o in takes] for want in wants]
        for wants in (ask.wants, [want for want in ask.wants if not want.shared_as])
    )
    # The search has a budget of its own, since callers outside a review have none.
    with Budget(_SEARCH_STEPS) as budget:
        room = attempt(_SEARCH_STEPS, _fill, tuple(left.values()), first, later)
    spend(_SEARCH_STEPS - budget.left)
    return room


_room = Memo[tuple[Ask, Devices, Devices], Room | None](
    lambda key: _count(*key), lambda key, _: (1000 + 500 * len(key[0].wants), 200), Space(4 * 2**20)
)


def _is_unsure(option: Option, devices: Devices) -> bool:
    sure, unsure = option.selected.sure, option.selected.unsure
    if option.request.count is None and matching(option, devices) > MOST_IN_A_CLAIM:
        return True
    return any(device in unsure or (device.is_special and device in sure) for device, _ in devices)


def _fill(free: _Free, first: Sequence[Sequence[_Take]], later: Sequence[Sequence[_Take]]) -> Room:
    """Add pods until no choice leaves room for another. Only the first needs the shared devices."""
    states, pods, fewest = {free}, 0, _ANY_NUMBER
    while True:
        outcomes = [_served(state, later if pods else first) for state in states]
        if not all(outcomes):
            fewest = min(fewest, pods)
        if not any(outcomes):
            return Room(pods, fewest)
        before, states = states, set[_Free]().union(*outcomes)
        if pods and states == before:
            # These pods use nothing up.
            return Room(_ANY_NUMBER, fewest)
        pods += 1


def _served(free: _Free, wants: Sequence[Sequence[_Take]]) -> set[_Free]:
    """Give all that may be left once one pod is served. The set is empty if it cannot be."""
    spend(4)
    if not wants:
        return {free}
    for take in wants[0]:
        if found := {end for left in _less(free, *take) for end in _served(left, wants[1:])}:
            return found
    return set()


def _less(free: _Free, count: int, groups: Sequence[int]) -> Iterator[_Free]:
    """Yield what is left after each way to take so many devices from these groups."""
    spend(2)
    if not count:
        yield free
    elif groups:
        at, others = groups[0], groups[1:]
        for taken in range(max(0, count - sum(free[g] for g in others)), min(count, free[at]) + 1):
            yield from _less((*free[:at], free[at] - taken, *free[at + 1 :]), count - taken, others)
