"""Changing a manifest in place. An edit that finds nothing to change leaves it as it is."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from webhook.documents.field import Field, Object
from webhook.model.demand import Container, TemplatePath
from webhook.model.fixes import Rename, Reselect
from webhook.model.quantity import as_request, format_amount
from webhook.model.taints import Taint
from webhook.workloads.pod.selectors import REQUIRED

# A group's `size` is left out: fewer pods in a group would change how a model is divided.
_COUNTS = (
    *("parallelism", "replicas", "instances", "numNodes", "minAvailable"),
    *("minReplicas", "maxReplicas", "minReplicaCount", "maxReplicaCount"),
)
_WHOLE_NUMBER = re.compile(r"[0-9]{1,10}")
# A near miss is corrected only in these, and never in a command or a variable.
_NAMING = (
    *("nodeSelector", "affinity", "tolerations", "resourceClaims"),
    *("schedulerName", "runtimeClassName", "priorityClassName"),
)
_RESOURCES = ("resources", "resourcesPerNode")
_QUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def _at(data: Any, *path: str | int) -> Any:
    for key in path:
        is_there = isinstance(data, dict) or (isinstance(data, list) and isinstance(key, int))
        data = (data.get(key) if isinstance(data, dict) else data[key]) if is_there else None
    return data


def has_object(data: Object, path: TemplatePath) -> bool:
    return isinstance(_at(data, *path), dict)


def _outwards(data: Object, path: TemplatePath) -> list[Object]:
    """List the object at a path and those around it, which may set a field for all their pods."""
    found = (_at(data, *path[:depth]) for depth in range(len(path), -1, -1))
    return [owner for owner in found if isinstance(owner, dict)]


def _nearest_with(key: str, data: Object, spec: TemplatePath) -> Object:
    return next((owner for owner in _outwards(data, spec) if owner.get(key)), _at(data, *spec))


def _listed(owner: Object, key: str) -> list[Any]:
    return [item.value for item in Field(owner)[key].items()]


def _containers(spec: Object) -> list[Object]:
    return _listed(spec, "containers") + _listed(spec, "initContainers")


def lower_counts(
    data: Object, template: TemplatePath, is_low_enough: Callable[[], bool], kept: Collection[str]
) -> None:
    """Lower the counts around a template, the nearest first, and no further than it takes."""
    for owner in _outwards(data, template):
        counts = {k: n for k in _COUNTS if k not in kept and type(n := owner.get(k)) is int}
        if not counts:
            continue

        def is_too_high(cap: int, owner: Object = owner, counts: Object = counts) -> bool:
            owner.update({key: min(count, cap) for key, count in counts.items()})
            return not is_low_enough()

        caps = range(1, max(counts.values()) + 1)
        if not is_too_high(max(1, bisect_right(caps, False, key=is_too_high))):
            return


def cap_count(data: Object, dotted: str, most: int) -> None:
    """Lower a count, which stays a string if it is one."""
    *path, key = dotted.split(".")
    if _WHOLE_NUMBER.fullmatch(str(count := _at(data, *path, key))) and int(count) > most:
        _at(data, *path)[key] = type(count)(most)


def set_resources(
    data: Object, template: TemplatePath, old: Sequence[Container], new: Sequence[Container]
) -> None:
    """Write the amounts that differ. The containers are in the order in which they were read."""
    changes = list(zip(old, new, strict=True))
    if spec := _at(data, *template, "spec"):
        own = (entry.get("resources") for entry in (*_containers(spec), spec))
        found: Iterable[tuple[Any, tuple[Container, Container]]] = zip(own, changes, strict=False)
    else:
        # An operator builds these containers, so only an amount tells whose it is.
        found = product(_resources_within(_at(data, *template)), changes)
    for resources, (before, after) in found:
        _set_amounts(_at(resources, "requests"), before.requests, after.requests)
        _set_amounts(_at(resources, "limits"), before.limits, after.limits)


def _resources_within(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from (value[key] for key in _RESOURCES if key in value)
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from _resources_within(part)


def _set_amounts(written: Object, was: Mapping[str, int], now: Mapping[str, int]) -> None:
    lowered = {k: v for k, v in Field(written).mapping().items() if was.get(k) != now.get(k)}
    for name, amount in Field(lowered).quantities().items():
        if amount == was.get(name):
            figure = format_amount(name, as_request(name, now[name]))
            is_number = type(written[name]) is int and figure.isdecimal()
            written[name] = int(figure) if is_number else figure


def tolerate(data: Object, spec: TemplatePath, taints: Iterable[Taint]) -> None:
    # A pod's own list replaces the one that it would inherit.
    kept = _listed(_nearest_with("tolerations", data, spec), "tolerations")
    _at(data, *spec)["tolerations"] = [*kept, *(taint.toleration().as_json() for taint in taints)]


def rename(data: Object, spec: TemplatePath, fix: Rename) -> None:
    def renamed(value: Any, label: object = "") -> Any:
        if isinstance(value, dict):
            # An expression or a toleration names its label, and in a selector the key is one.
            return {renamed(k): renamed(part, value.get("key", k)) for k, part in value.items()}
        if isinstance(value, list):
            return [renamed(part, label) for part in value]
        return fix.new if value == fix.old and fix.label in ("", label) else value

    owners = _outwards(data, spec)
    parts = [(owner, key) for owner in owners for key in _NAMING]
    parts += [(_at(owner, "metadata", "labels"), _QUEUE_LABEL) for owner in owners]
    # A volume often has its claim's name, and the containers mount it by that.
    parts += [(volume, "persistentVolumeClaim") for volume in _listed(owners[0], "volumes")]
    parts += [(container, "resources") for container in _containers(owners[0])]
    for owner, key in (part for part in parts if _at(*part)):
        owner[key] = renamed(owner[key])


def reselect(data: Object, spec: TemplatePath, fix: Reselect) -> None:
    owner = _nearest_with("nodeSelector", data, spec)
    given = Field(owner)["nodeSelector"].mapping()
    # A shared selector holds for roles without GPUs too, so it changes only if it has the fault.
    if owner is _at(data, *spec) or not fix.keys.isdisjoint(given):
        kept = {key: value for key, value in given.items() if key not in fix.keys}
        owner["nodeSelector"] = kept | dict(fix.selector)
    (key, value), *_ = fix.selector
    # A term with no expression matches no node, so the new label takes the old one's place.
    required = _required(_nearest_with("affinity", data, spec))
    for expression in (one for one in required if one.get("key") in fix.keys):
        expression.update(key=key, operator="In", values=[value])


def _required(spec: Object) -> Iterator[Object]:
    for term in _at(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or ():
        yield from _at(term, "matchExpressions") or ()
