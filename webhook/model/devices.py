"""Devices that DRA drivers publish, and what a pod's claims ask of them."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from webhook.model.quantity import UNIT
from webhook.model.resources import AMD_GPU, GPUS, NVIDIA_GPU, TPU

# The resource that a pod's claims become. No manifest can name it, since it has a space.
CLAIMED = "claimed devices"
# The drivers of accelerators, with the resource as which their devices count and are tainted.
ACCELERATOR_DRIVERS = {"gpu.nvidia.com": NVIDIA_GPU, "gpu.amd.com": AMD_GPU, "tpu.google.com": TPU}
# A claim gets no more devices than this, and a quota counts a request for all as so many.
MOST_IN_A_CLAIM = 32

# A version is its three numbers. None stands for a value that podfit does not keep.
Value: TypeAlias = str | int | bool | tuple[int, ...] | None


class Property(Struct, frozen=True, cache_hash=True, gc=False):
    """One of a device's attributes or capacities."""

    # The field of CEL's `device` that has it: "attributes" or "capacity".
    section: str
    domain: str
    name: str
    value: Value


class Device(Struct, frozen=True, cache_hash=True, gc=False):
    """A sort of device. Those that differ only in their names are equal."""

    driver: str
    properties: tuple[Property, ...] = ()
    # The accelerator of which it is one whole card, if it is one.
    card: str = ""
    # True if it has a field that podfit does not model, as a partition or a tainted device does.
    is_special: bool = False
    allows_sharing: bool = False


# One Node's devices: each sort, with how many there are.
Devices: TypeAlias = frozenset[tuple[Device, int]]
NO_DEVICES: Devices = frozenset()


def counted(devices: Iterable[Device]) -> Devices:
    return frozenset(Counter(devices).items())


def cards_among(devices: Devices) -> dict[str, int]:
    """Add up the whole cards of each accelerator, in thousandths."""
    cards: Counter[str] = Counter()
    for device, count in devices:
        if device.card:
            cards[device.card] += count * UNIT
    return cards


class Request(Struct, frozen=True, cache_hash=True, gc=False):
    """An `exactly` request, or one of the alternatives under `firstAvailable`."""

    device_class: str
    selectors: tuple[str, ...] = ()
    # None asks for all of a Node's matching devices.
    count: int | None = 1
    is_admin: bool = False

    @property
    def least(self) -> int:
        return self.count or 1


class Selected(Struct, frozen=True):
    """The sorts of device for which some selectors hold, and those for which they may."""

    sure: frozenset[Device]
    unsure: frozenset[Device] = frozenset()
    # The names that they read and that a device lacks. For the scheduler that is an error.
    missing: frozenset[str] = frozenset()

    @property
    def possible(self) -> frozenset[Device]:
        return self.sure | self.unsure


class Option(Struct, frozen=True):
    """A request, with the devices that it could be given."""

    request: Request
    # Those of its class, and those that its own selectors leave.
    of_class: frozenset[Device]
    selected: Selected


class Want(Struct, frozen=True):
    """One entry of a claim's `requests`. The first of its options that fits is taken."""

    # How a message names its claim.
    claim: str
    options: tuple[Option, ...]
    # The name of its ResourceClaim, whose devices all the pods use. A template's has none.
    shared_as: str = ""
    # True if podfit can tell only that a Node's devices are too few, and not that they will do.
    is_unsure: bool = False


class Ask(Struct, frozen=True, cache_hash=True):
    """What a pod's unallocated claims ask of one node."""

    wants: tuple[Want, ...]
    # The accelerators that it cannot do without.
    accelerators: frozenset[str] = frozenset()

    @property
    def size(self) -> int:
        """How much of CLAIMED one pod requests."""
        return UNIT * sum(want.options[0].request.least for want in self.wants)

    @property
    def nameless(self) -> "Ask":
        """The same, equal for templates that differ only in their names."""
        return replace(self, wants=tuple(replace(want, claim="") for want in self.wants))

    @property
    def needs_gpus(self) -> bool:
        return not GPUS.isdisjoint(self.accelerators)

    @property
    def devices(self) -> frozenset[Device]:
        """The sorts that it may be given."""
        options = (option for want in self.wants for option in want.options)
        return frozenset().union(*(option.selected.possible for option in options))

    def cards(self, resource: str, pods: int = 1) -> int:
        """Give the fewest whole cards that so many pods take up, in thousandths."""

        def taken(option: Option) -> int:
            sorts = option.selected.possible
            is_whole = sorts and all(d.card == resource and not d.allows_sharing for d in sorts)
            return option.request.least if is_whole and not option.request.is_admin else 0

        each = (min(map(taken, w.options)) * (1 if w.shared_as else pods) for w in self.wants)
        return UNIT * sum(each)
