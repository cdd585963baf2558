"""Changing a manifest in place. An edit that finds nothing to change leaves it as it is."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from webhook.documents.field import Object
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
_QUEUE_LABEL = "kueue.x-k8s.io/queue-name"


def _at(data: Any, *path: str | int) -> Any:
    for key in path:
        is_there = isinstance(data, dict) or (isinstance(data, list) and isinstance(key, int))
        data = (data.get(key) if isinstance(data, dict) else data[key]) if is_there else None
    return data


def _spec(data: Object, template: TemplatePath) -> Object:
    return _at(data, *template, "spec") or {}


def _containers(spec: Object) -> list[Object]:
    return [*(spec.get("containers") or ()), *(spec.get("initContainers") or ())]


def lower_counts(
    data: Object, template: TemplatePath, is_low_enough: Callable[[], bool], kept: Collection[str]
) -> None:
    """Lower the counts around a template, the nearest first, and no further than it takes."""
    for owner in (_at(data, *template[:depth]) for depth in range(len(template), 0, -1)):
        counts = {k: n for k in _COUNTS if k not in kept and type(n := _at(owner, k)) is int}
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
    spec = _spec(data, template)
    own = [entry.get("resources") for entry in (*_containers(spec), spec)]
    # A TrainJob has no template of its own, only this field.
    found = own if spec else [_at(data, *template, "resourcesPerNode")] * len(old)
    for resources, before, after in zip(found, old, new, strict=False):
        sides = (
            ("requests", before.requests, after.requests),
            ("limits", before.limits, after.limits),
        )
        for side, was, now in sides:
            written = _at(resources, side) or {}
            for name in (name for name in written if was.get(name) != now.get(name)):
                figure = format_amount(name, as_request(name, now[name]))
                is_number = type(written[name]) is int and figure.isdecimal()
                written[name] = int(figure) if is_number else figure


def tolerate(data: Object, template: TemplatePath, taints: Iterable[Taint]) -> None:
    spec = _spec(data, template)
    added = [taint.toleration().as_json() for taint in taints]
    spec["tolerations"] = [*(spec.get("tolerations") or ()), *added]


def rename(data: Object, template: TemplatePath, fix: Rename) -> None:
    def renamed(value: Any, label: object = "") -> Any:
        if isinstance(value, dict):
            # An expression or a toleration names its label, and in a selector the key is one.
            return {renamed(k): renamed(part, value.get("key", k)) for k, part in value.items()}
        if isinstance(value, list):
            return [renamed(part, label) for part in value]
        return fix.new if value == fix.old and fix.label in ("", label) else value

    spec = _spec(data, template)
    spec.update({key: renamed(spec[key]) for key in _NAMING if key in spec})
    # A volume often has its claim's name, and the containers mount it by that.
    parts = [(volume, "persistentVolumeClaim") for volume in spec.get("volumes") or ()]
    parts += [(container, "resources") for container in _containers(spec)]
    parts += [(_at(data, *path, "metadata", "labels"), _QUEUE_LABEL) for path in ((), template)]
    for owner, key in (part for part in parts if _at(*part)):
        owner[key] = renamed(owner[key])


def reselect(data: Object, template: TemplatePath, fix: Reselect) -> None:
    spec = _spec(data, template)
    kept = {k: v for k, v in (spec.get("nodeSelector") or {}).items() if k not in fix.keys}
    spec["nodeSelector"] = kept | dict(fix.selector)
    (key, value), *_ = fix.selector
    # A term with no expression matches no node, so the new label takes the old one's place.
    for expression in (one for one in _required(spec) if one.get("key") in fix.keys):
        expression.update(key=key, operator="In", values=[value])


def _required(spec: Object) -> Iterator[Object]:
    for term in _at(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or ():
        yield from _at(term, "matchExpressions") or ()
