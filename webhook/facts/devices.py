"""The objects of Dynamic Resource Allocation: DeviceClasses, claims and ResourceSlices."""

import re
import sys
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TypeVar, cast

from msgspec import Struct

from webhook.documents.bearing import Fields
from webhook.documents.field import Field, Object
from webhook.model.devices import (
    ACCELERATOR_DRIVERS,
    MOST_IN_A_CLAIM,
    Device,
    Property,
    Request,
    Value,
)
from webhook.model.quantity import parse_quantity
from webhook.workloads.pod import wire

T = TypeVar("T", bound=Hashable)

# A test holds these tables against the API server's own schema. `v1beta1` has the fields of
# `exactly` on the request itself, and those of a device under `basic`.
_OF_A_REQUEST = "adminAccess allocationMode count deviceClassName selectors"
_REQUEST = Fields(modelled=_OF_A_REQUEST, no_bearing="name tolerations", unknown="capacity")
CLAIM_FIELDS = Fields(
    no_bearing="config",
    unknown="constraints",
    parts={
        "requests": Fields(
            modelled=_OF_A_REQUEST,
            no_bearing="name tolerations",
            unknown="capacity",
            parts={"exactly": _REQUEST, "firstAvailable": _REQUEST},
        )
    },
)
DEVICE_FIELDS = Fields(
    modelled="attributes capacity name",
    no_bearing="bindingFailureConditions bindsToNode",
    unknown="allNodes allowMultipleAllocations bindingConditions consumesCounters nodeName "
    "nodeSelector taints",
)
# These attributes differ for every device, so keeping them would make each a sort of its own.
_IDENTITY = re.compile(r".*(uuid|guid|serial).*|mac|ipv[46]", re.IGNORECASE)
_FOR_A_REQUEST = "resource.kubernetes.io/extended-resource-claim"
_RELEASE = re.compile(r"([0-9]{1,18})\.([0-9]{1,18})\.([0-9]{1,18})(\+.*)?")
# The values of the attribute `type` for a card that is not divided.
_WHOLE = (None, "gpu", "amdgpu")


class DeviceClass(Struct, frozen=True):
    selectors: tuple[str, ...]
    # The extended resource that it serves. Of two classes with one, the newer serves it.
    serves: str
    created: str


class ClaimSpec(Struct, frozen=True, cache_hash=True, gc=False):
    # Each request is a tuple of alternatives.
    requests: tuple[tuple[Request, ...], ...]
    # The fields that podfit does not model.
    unmodelled: tuple[str, ...]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(one.device_class for own in self.requests for one in own))


class Allocation(Struct, frozen=True, gc=False):
    # The driver, pool and name of each device that it keeps from other claims.
    devices: tuple[tuple[str, str, str], ...]
    # The one Node on which it can be used. That is "" if any will do, and None if labels decide.
    node: str | None
    # The first of the Pods that use it.
    user: str
    # True if the scheduler made its claim for that Pod's plain request.
    is_for_a_request: bool


class DeviceClaim(Struct, frozen=True, gc=False):
    """A ResourceClaim, or a template of one."""

    spec: ClaimSpec
    allocation: Allocation | None = None


class Slice(Struct, frozen=True, gc=False):
    driver: str
    pool: str
    generation: int
    # How many slices its pool has.
    of: int
    # This is empty if its devices are not one Node's own.
    node: str
    names: tuple[str, ...]
    devices: tuple[Device, ...]


@lru_cache(maxsize=8192)
def _remembered(value: Hashable) -> Hashable:
    return value


def _interned(value: T) -> T:
    """Give an equal value that is in memory already. Thousands of objects have the same parts."""
    return cast(T, _remembered(value))


def _selectors(owner: Field) -> tuple[str, ...]:
    return tuple(one["cel"]["expression"].required().text() for one in owner["selectors"].items())


def read_device_class(root: Field) -> DeviceClass:
    serves, created = root["spec"]["extendedResourceName"], root["metadata"]["creationTimestamp"]
    return DeviceClass(_selectors(root["spec"]), serves.text(), created.text())


def read_device_claim(root: Field) -> DeviceClaim:
    is_template = root["spec"]["spec"] or root["kind"].text().endswith("Template")
    devices = (root["spec"]["spec"].required() if is_template else root["spec"])["devices"]
    version = root["apiVersion"].text().rpartition("/")[2]
    requests = tuple(
        tuple(map(_request, entry["firstAvailable"].items() or [_exactly(entry, version)]))
        for entry in devices["requests"].items()
    )
    unmodelled = [*CLAIM_FIELDS.unknown_in(devices.value), *_rare_cases(requests)]
    spec = ClaimSpec(requests, tuple(dict.fromkeys(unmodelled)))
    return DeviceClaim(_interned(spec), _allocation(root) if root["status"]["allocation"] else None)


def _exactly(entry: Field, version: str) -> Field:
    # The items of a list from the API server do not say their version.
    is_flat = version == "v1beta1" or not (version or entry["exactly"])
    return entry if is_flat else entry["exactly"].required()


def template_made_for(data: Object) -> Object | None:
    """Give the ResourceClaimTemplate that NVIDIA's controller will make for a ComputeDomain."""
    root = Field(data, lenient=True)
    if root["kind"].value != "ComputeDomain":
        return None
    name = root["spec"]["channel"]["resourceClaimTemplate"]["name"].text()
    request = {"exactly": {"deviceClassName": "compute-domain-default-channel.nvidia.com"}}
    metadata = {**root["metadata"].mapping(), "name": name}
    return {"metadata": metadata, "spec": {"spec": {"devices": {"requests": [request]}}}}


def _rare_cases(requests: Sequence[Sequence[Request]]) -> Iterator[str]:
    if sum(max(one.least for one in own) for own in requests) > MOST_IN_A_CLAIM:
        yield f"more than {MOST_IN_A_CLAIM} devices"
    # No two requests of one claim get the same device, even with admin access.
    if len(requests) > 1 and any(one.is_admin for own in requests for one in own):
        yield "adminAccess beside other requests"


def _request(entry: Field) -> Request:
    mode = entry["allocationMode"]
    wants_all = bool(mode.text()) and mode.choice(("All", "ExactCount")) == "All"
    return Request(
        device_class=entry["deviceClassName"].required().text(),
        selectors=_selectors(entry),
        count=None if wants_all else entry["count"].count(1) or 1,
        is_admin=entry["adminAccess"].flag(),
    )


def _allocation(root: Field) -> Allocation:
    status = root["status"]
    results = status["allocation"]["devices"]["results"].items()
    devices = tuple(
        (_name(one["driver"]), _name(one["pool"]), _name(one["device"]))
        for one in results
        if not one["adminAccess"].flag()
    )
    terms = status["allocation"]["nodeSelector"]["nodeSelectorTerms"].items()
    # The scheduler writes one term, which names the Node if any of the devices is that Node's own.
    named = (name for t in terms for f in t["matchFields"].items() for name in f["values"].items())
    node = next(map(_name, named), None) if terms else ""
    user = next((one["name"].text() for one in status["reservedFor"].items()), "")
    return Allocation(devices, node, user, bool(root["metadata"]["annotations"][_FOR_A_REQUEST]))


def _name(field: Field) -> str:
    return sys.intern(field.text())


def read_slice(root: Field) -> Slice:
    spec = root["spec"]
    driver, pool, listed = _name(spec["driver"].required()), spec["pool"], spec["devices"].items()
    return Slice(
        driver=driver,
        pool=_name(pool["name"]),
        generation=pool["generation"].count(0),
        of=pool["resourceSliceCount"].count(1),
        node=_name(spec["nodeName"]),
        names=_interned(tuple(one["name"].text() for one in listed)),
        devices=_interned(tuple(_device(one["basic"] or one, driver) for one in listed)),
    )


def _device(entry: Field, driver: str) -> Device:
    properties = tuple(map(_interned, _properties(entry, driver)))
    kind = next((one.value for one in properties if one.name == "type"), None)
    device = Device(
        driver=driver,
        properties=properties,
        card=ACCELERATOR_DRIVERS.get(driver, "") if kind in _WHOLE else "",
        is_special=any(DEVICE_FIELDS.unknown_in(entry.value)),
        allows_sharing=entry["allowMultipleAllocations"].flag(),
    )
    return _interned(device)


def _properties(entry: Field, driver: str) -> Iterator[Property]:
    for section in ("attributes", "capacity"):
        for key, given in entry[section].entries():
            domain, _, name = key.rpartition("/")
            value = None if _IDENTITY.fullmatch(name) else _value(given)
            yield Property(section, domain or driver, name, value)


def _value(given: Field) -> Value:
    """Read a property's value, or give None for one that podfit cannot compare, such as a list."""
    match next(iter(given.mapping()), ""):
        case "string":
            return given["string"].text()
        case "int":
            return wire.convert(given["int"], int)
        case "bool":
            return given["bool"].flag()
        case "version":
            return release_of(given["version"].text())
        case _ if given["value"]:
            with suppress(ValueError):
                parse_quantity(figure := given["value"].text())
                return figure
    return None


def release_of(version: str) -> tuple[int, ...] | None:
    """Give a semantic version's three numbers, or None for a pre-release or for other text."""
    found = _RELEASE.fullmatch(version)
    return tuple(map(int, found.groups()[:3])) if found else None
