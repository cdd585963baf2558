"""What the selectors of a class or of a request select."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from webhook.capacity.devices.expressions import Answer, evaluate, evaluate_for_driver, words_in
from webhook.facts.devices import DeviceClass
from webhook.facts.kinds import DEVICE_CLASS
from webhook.facts.store import Facts
from webhook.model.budget import ENDLESS, Budget, Memo, Space, spend
from webhook.model.devices import ACCELERATOR_DRIVERS, Device, Devices, Property, Selected
from webhook.model.quantity import UNIT
from webhook.model.resources import NVIDIA_GPU

# What the drivers' own classes give, for where podfit was not shown them.
_WELL_KNOWN = {**ACCELERATOR_DRIVERS, "mig.nvidia.com": NVIDIA_GPU}
_NO_DRIVER = ""
_WHOLE, _PART = (
    Device("gpu.nvidia.com", (Property("attributes", "gpu.nvidia.com", "type", name),))
    for name in ("gpu", "mig")
)
_SPACE = Space(4 * 2**20)

_answer = Memo[tuple[str, Device], Answer](
    lambda key: evaluate(*key), lambda key, _: (len(key[0]) + 400, 200), _SPACE
)


def narrowed(among: Selected, selectors: Sequence[str]) -> Selected:
    """Keep the devices for which all these selectors hold, or may."""
    for expression in selectors:
        among = _narrowed((among, expression))
    return among


def _narrow(among: Selected, expression: str) -> Selected:
    spend(5 + len(expression) // 16 + 2 * len(among.possible))
    words, sure, unsure, missing = words_in(expression), set(), set(), set(among.missing)
    # Devices that differ in nothing that the expression names get the same answer.
    alike: dict[Device, list[Device]] = {}
    for device in among.possible:
        named = tuple(one for one in device.properties if one.name in words)
        # An expression may also ask whether the device has a domain at all.
        domains = {(one.section, one.domain) for one in device.properties} if "in" in words else ()
        named += tuple(Property(*domain, "", "0") for domain in sorted(domains))
        sort = Device(device.driver, named, allows_sharing=device.allows_sharing)
        alike.setdefault(sort, []).append(device)
    for sort, devices in alike.items():
        answer = _answer((expression, sort))
        if answer.holds is None:
            unsure.update(devices)
        elif answer.holds:
            sure.update(devices)
        elif answer.missing:
            missing.add(answer.missing)
    return Selected(among.sure & sure, frozenset(unsure | sure & among.unsure), frozenset(missing))


_narrowed = Memo[tuple[Selected, str], Selected](
    lambda key: _narrow(*key),
    lambda key, found: (len(key[1]) + 60 * len(key[0].possible), 700 + 60 * len(found.possible)),
    _SPACE,
)


def served_by_classes(everything: Selected, facts: Facts) -> dict[str, Selected]:
    """Give the devices that serve a plain request for each extended resource."""
    newest_last = sorted(facts.readable(DEVICE_CLASS), key=lambda found: found.created)
    serving = {found.serves: found.selectors for found in newest_last if found.serves}
    with Budget(ENDLESS):
        return {name: narrowed(everything, own) for name, own in serving.items()}


def served_among(devices: Devices, served: Mapping[str, Selected]) -> dict[str, int]:
    """Count the devices that serve each resource, in thousandths. An unsure count is left out."""

    def is_sure(device: Device, own: Selected) -> bool:
        return not (device in own.unsure or (device in own.sure and device.is_special))

    return {
        name: UNIT * sum(count for device, count in devices if device in own.sure)
        for name, own in served.items()
        if not own.missing and all(is_sure(device, own) for device, _ in devices)
    }


def may_serve_parts_of_cards(facts: Facts) -> bool:
    """Tell whether a class may serve `nvidia.com/gpu` with MIG devices in place of whole cards."""
    whole, part = (
        served_by_classes(Selected(frozenset({device})), facts).get(NVIDIA_GPU)
        for device in (_WHOLE, _PART)
    )
    # A real MIG device has more attributes than this one, such as its profile.
    return bool(whole and part and not whole.sure and (part.possible or part.missing))


def accelerators_of(device_class: str, facts: Facts) -> tuple[str, ...]:
    """Give the accelerators that a class gives. This needs no Node to have one yet."""
    found = facts.within(DEVICE_CLASS).get(device_class)
    if isinstance(found, DeviceClass):
        return _accelerators(found.selectors)
    return (_WELL_KNOWN[device_class],) if device_class in _WELL_KNOWN else ()


@lru_cache(maxsize=4096)
def _accelerators(selectors: tuple[str, ...]) -> tuple[str, ...]:
    def allows(driver: str) -> bool:
        return all(evaluate_for_driver(one, driver) is not False for one in selectors)

    # An administrator wrote these, and a toleration must not depend on a review's budget.
    with Budget(ENDLESS):
        # A class that rules no driver out is for the one whose attributes it reads.
        is_open = allows(_NO_DRIVER)
        return tuple(
            resource
            for driver, resource in ACCELERATOR_DRIVERS.items()
            if allows(driver) and (not is_open or any(driver in one for one in selectors))
        )
