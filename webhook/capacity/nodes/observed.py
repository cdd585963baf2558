"""What a pool's running Nodes show of the nodes that it will add."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct

from webhook.capacity.nodes.reader import MACHINE_KEYS, NodeShape
from webhook.model.demand import Selection
from webhook.model.devices import NO_DEVICES, Devices
from webhook.model.findings import Problem, Rule
from webhook.model.resources import CPU, MEMORY, STORAGE, is_accelerator
from webhook.model.taints import Taint, tolerated
from webhook.model.text import listing


class ObservedPool(Struct, frozen=True):
    has_nodes: bool = False
    # The values that they have of OS, architecture and machine type.
    labels: dict[str, frozenset[str]] = {}
    # The most CPU, memory and storage that one of them offers.
    allocatable: dict[str, int] = {}
    # The devices that not one of them offers, long after its start.
    overdue: tuple[str, ...] = ()
    # True if one of them advertises an accelerator, so that a device plugin must run there.
    offers_devices: bool = False
    # The startup taints that they all still have, one of them long after its start.
    stuck_taints: tuple[Taint, ...] = ()
    # By machine type: the resources that its Nodes offer, if one of them started long ago.
    offered: dict[str, frozenset[str]] = {}
    # By machine type: the least memory that one of its Nodes has, before any is reserved.
    memory: dict[str, int] = {}
    # By machine type: the most devices that DRA drivers publish on one of its Nodes.
    devices: dict[str, Devices] = {}


def observe(
    shapes: Sequence[NodeShape], startup_taints: Collection[Taint], knows_devices: bool
) -> ObservedPool:
    if not shapes:
        return ObservedPool()
    values = zip(MACHINE_KEYS, zip(*(shape.machine for shape in shapes), strict=True), strict=False)
    sizes = [dict(shape.allocatable) for shape in shapes]
    common = [name for name in (CPU, MEMORY, STORAGE) if all(name in one for one in sizes)]
    by_type: dict[str, list[NodeShape]] = {}
    for shape in shapes:
        by_type.setdefault(shape.machine[-1], []).append(shape)
    memory = {
        name: [n for shape in own for resource, n in shape.limit_cost if resource == MEMORY]
        for name, own in by_type.items()
    }
    known = [shape for shape in shapes if knows_devices and shape.known_devices is not None]
    most_last = sorted(known, key=lambda shape: sum(count for _, count in shape.devices or ()))
    return ObservedPool(
        has_nodes=True,
        labels={key: frozenset(found) for key, found in values if all(found)},
        allocatable={name: max(one[name] for one in sizes) for name in common},
        overdue=shapes[0].overdue if all(shape.overdue for shape in shapes) else (),
        offers_devices=any(map(is_accelerator, _offered(shapes))),
        stuck_taints=tuple(t for t in startup_taints if _is_stuck(t, shapes)),
        offered={n: _offered(own) for n, own in by_type.items() if any(s.is_old for s in own)},
        memory={name: min(amounts) for name, amounts in memory.items() if name and amounts},
        devices={shape.machine[-1]: shape.devices or NO_DEVICES for shape in most_last},
    )


def _offered(shapes: Iterable[NodeShape]) -> frozenset[str]:
    # A young Node's awaited devices are among its allocatable.
    return frozenset(
        name
        for shape in shapes
        for name, amount in shape.allocatable
        if amount and name not in shape.overdue
    ).union(name for shape in shapes for name in shape.uncounted if name not in shape.overdue)


def _is_stuck(taint: Taint, shapes: Sequence[NodeShape]) -> bool:
    return all(taint in shape.taints for shape in shapes) and any(s.is_old for s in shapes)


def no_devices_yet(overdue: Iterable[str], selection: Selection) -> tuple[Problem, ...]:
    """Report the devices that the pod needs and that these Nodes are overdue to advertise."""
    needed = [n for n in overdue if n in selection.devices and n not in selection.served]
    if not needed:
        return ()
    cause = f"only Nodes that offer no {listing(needed)}, long after their start, could run the pod"
    fix = "Check their driver and device plugin. If they use DRA instead, make a claim."
    return (Problem(Rule.SOURCE_NOT_READY, cause, fix=fix),)


def never_started(stuck_taints: Iterable[Taint], selection: Selection) -> tuple[Problem, ...]:
    """Report the startup taints that stay on these Nodes, unless the pod tolerates them."""
    blocking = listing(str(t) for t in stuck_taints if not tolerated(t, selection.tolerations))
    if not blocking:
        return ()
    cause = f"only Nodes that keep the startup taint {blocking}, long after their start, could "
    fix = "Ask an administrator to mend what should remove it, or to take it off the pool."
    return (Problem(Rule.SOURCE_NOT_READY, f"{cause}run the pod", fix=fix),)
