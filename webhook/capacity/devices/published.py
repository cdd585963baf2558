"""The devices that the ResourceSlices publish, by Node."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from webhook.facts.devices import Slice
from webhook.model.devices import Device, Devices, Selected, counted

# Nodes with other devices have another shape, and every review pays for each shape.
_MOST_SORTS_OF_NODE = 128
# Until there are so few, podfit forgets the properties that have more values than each of these.
_MOST_VALUES = (64, 8, 0)


class Published:
    def __init__(self, slices: Iterable[Slice]) -> None:
        self._pools = _current(slices)
        local: defaultdict[str, list[Device]] = defaultdict(list)
        remote: set[Device] = set()
        for one in (one for pool in self._pools.values() for one in pool):
            if one.node:
                local[one.node] += one.devices
            else:
                remote.update(one.devices)
        # A driver is still writing the slices of these Nodes.
        self.incomplete = {
            one.node for pool in self._pools.values() for one in pool if len(pool) < one.of
        }
        lists = {tuple(devices) for devices in local.values()}
        self._sort_of = _sorts(lists, remote)
        by_list = {own: counted(map(self._sort_of.__getitem__, own)) for own in lists}
        self.on_node: Mapping[str, Devices] = {n: by_list[tuple(own)] for n, own in local.items()}
        self.everything = Selected(frozenset(self._sort_of.values()))
        # These are not one Node's own. podfit does not model where they can be used.
        self.remote = frozenset(map(self._sort_of.__getitem__, remote))

    def find(self, driver: str, pool: str, name: str) -> tuple[str, Device] | None:
        """Give the Node and the sort of an allocated device, if it is still published."""
        for one in self._pools.get((driver, pool), ()):
            if one.node and name in one.names:
                return one.node, self._sort_of[one.devices[one.names.index(name)]]
        return None


def _current(slices: Iterable[Slice]) -> dict[tuple[str, str], Sequence[Slice]]:
    """Group the slices by pool. Only a pool's highest generation counts."""
    pools: defaultdict[tuple[str, str], list[Slice]] = defaultdict(list)
    for one in slices:
        pools[one.driver, one.pool].append(one)
    newest = {key: max(one.generation for one in own) for key, own in pools.items()}
    return {key: [s for s in own if s.generation == newest[key]] for key, own in pools.items()}


def _sorts(lists: set[tuple[Device, ...]], remote: set[Device]) -> dict[Device, Device]:
    """Map each device to its sort: itself, or what is left once its rarest values are forgotten."""
    sort_of = {device: device for own in (*lists, remote) for device in own}
    for most in _MOST_VALUES:
        if len({counted(map(sort_of.__getitem__, own)) for own in lists}) <= _MOST_SORTS_OF_NODE:
            break
        values: defaultdict[tuple[str, str], set[object]] = defaultdict(set)
        for device in sort_of:
            for one in device.properties:
                values[device.driver, one.name].add(one.value)
        varied = {key for key, own in values.items() if len(own) > most}
        sort_of = {device: _without(device, varied) for device in sort_of}
    return sort_of


def _without(device: Device, varied: set[tuple[str, str]]) -> Device:
    kept = (
        replace(one, value=None) if (device.driver, one.name) in varied else one
        for one in device.properties
    )
    return replace(device, properties=tuple(kept))
