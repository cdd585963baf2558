"""Giving Nodes the devices that their slices publish."""

from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from webhook.capacity.devices.published import Published
from webhook.capacity.devices.selectors import served_among, served_by_classes
from webhook.capacity.nodes.reader import Node, NodeShape
from webhook.facts.store import Facts
from webhook.model.devices import ACCELERATOR_DRIVERS, NO_DEVICES, Devices, Selected, cards_among
from webhook.model.quantity import UNIT
from webhook.model.resources import NVIDIA_GPU


def equipped(nodes: Sequence[Node], published: Published, facts: Facts) -> Sequence[Node]:
    if not published.on_node:
        return nodes
    served = served_by_classes(published.everything, facts)
    shape_of = cache(lambda shape, devices: _with_devices(shape, devices, served))
    found = []
    for node in nodes:
        if node.name in published.incomplete:
            node = replace(node, shape=replace(node.shape, devices=None))
        elif devices := published.on_node.get(node.name, NO_DEVICES):
            node = replace(node, shape=shape_of(node.shape, devices))
        found.append(node)
    return found


def _with_devices(shape: NodeShape, devices: Devices, served: Mapping[str, Selected]) -> NodeShape:
    """Count the devices among the shape's resources, unless a device plugin advertises those."""
    advertised = {name for name, _ in shape.allocatable if name not in shape.awaited}
    plain = served_among(devices, served)
    unsure = served.keys() - plain.keys() - advertised
    counts = {**cards_among(devices), **{name: n for name, n in plain.items() if n}}
    counts = {name: amount for name, amount in counts.items() if name not in advertised}
    accelerators = {ACCELERATOR_DRIVERS.get(device.driver, "") for device, _ in devices} - {""}
    # The Node has no whole card of these, and their class serves none of its other devices.
    lacking = {name for name in accelerators - advertised - counts.keys() if name in plain}
    # Unless a class serves them, only a claim can get these.
    only_claimed = {name for name in accelerators - advertised - lacking if not plain.get(name)}
    kept = {name: amount for name, amount in shape.allocatable if name not in lacking}
    cards = shape.cards
    if NVIDIA_GPU in counts:
        whole = cards_among(devices).get(NVIDIA_GPU, 0) // UNIT
        is_divided = any(d.driver in ACCELERATOR_DRIVERS and not d.card for d, _ in devices)
        cards = max(whole, cards if is_divided else 0, 1)
    return replace(
        shape,
        allocatable=tuple(sorted((kept | counts).items())),
        cards=cards,
        uncounted=tuple(sorted({*shape.uncounted, *unsure} - counts.keys() - lacking)),
        overdue=tuple(sorted(set(shape.overdue) - counts.keys() - lacking | only_claimed)),
        awaited=tuple(name for name in shape.awaited if name not in accelerators),
        devices=devices,
        as_reported=shape,
    )
