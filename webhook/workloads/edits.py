"""Changing a manifest in place. An edit that finds nothing to change leaves it as it is."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from webhook.documents.field import Field, Object
from webhook.model.demand import Container, TemplatePath
from webhook.model.fixes import Rename, Reselect
from webhook.model.quantity import as_request, format_amount
from webhook.model.taints import Taint
from webhook.workloads.kind import Kind
from webhook.workloads.pod.selectors import REQUIRED
from webhook.workloads.roles import descend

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


class PodSpec(NamedTuple):
    """Where a manifest has the fields of one role's pods."""

    own: Object
    # The workload's spec, and those of its fields that a role inherits unless it has its own.
    shared: Object
    inherited: Collection[str]
    labels: Sequence[Object | None]

    def holder_of(self, key: str) -> Object:
        is_inherited = key in self.inherited and self.shared.get(key) and not self.own.get(key)
        return self.shared if is_inherited else self.own


def pod_spec(data: Object, kind: Kind, template: TemplatePath) -> PodSpec | None:
    own = _at(data, *template) if kind.inlines_pod_spec else _at(data, *template, "spec")
    labels = [_at(data, *path, "metadata", "labels") for path in ((), template)]
    shared = descend(Field(data), kind.at).mapping() if kind.inherited else {}
    return None if own is None else PodSpec(own, shared, kind.inherited, labels)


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
    changes = list(zip(old, new, strict=True))
    if spec := _at(data, *template, "spec"):
        containers = (*(spec.get("containers") or ()), *(spec.get("initContainers") or ()), spec)
        found = list(zip((entry.get("resources") for entry in containers), changes, strict=False))
    else:
        # An operator builds these containers, so only their amounts tell which is which.
        written = _resources_within(_at(data, *template))
        found = [(one, pair) for one in written for pair in changes if _is_of(one, pair[0])]
    for resources, (before, after) in found:
        _set_amounts(_at(resources, "requests") or {}, before.requests, after.requests)
        _set_amounts(_at(resources, "limits") or {}, before.limits, after.limits)


def _resources_within(value: Any) -> Iterator[Object]:
    if isinstance(value, dict):
        yield from (value[key] for key in _RESOURCES if isinstance(value.get(key), dict))
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from _resources_within(part)


def _is_of(resources: Object, container: Container) -> bool:
    sides = ("requests", container.requests), ("limits", container.limits)
    return all(Field(resources)[side].quantities().items() <= own.items() for side, own in sides)


def _set_amounts(written: Object, was: Mapping[str, int], now: Mapping[str, int]) -> None:
    for name in (name for name in written if was.get(name) != now.get(name)):
        figure = format_amount(name, as_request(name, now[name]))
        is_number = type(written[name]) is int and figure.isdecimal()
        written[name] = int(figure) if is_number else figure


def tolerate(spec: PodSpec, taints: Iterable[Taint]) -> None:
    # A role's own list replaces the one that it would inherit.
    kept = spec.holder_of("tolerations").get("tolerations") or ()
    spec.own["tolerations"] = [*kept, *(taint.toleration().as_json() for taint in taints)]


def rename(spec: PodSpec, fix: Rename) -> None:
    def renamed(value: Any, label: object = "") -> Any:
        if isinstance(value, dict):
            # An expression or a toleration names its label, and in a selector the key is one.
            return {renamed(k): renamed(part, value.get("key", k)) for k, part in value.items()}
        if isinstance(value, list):
            return [renamed(part, label) for part in value]
        return fix.new if value == fix.old and fix.label in ("", label) else value

    parts: list[tuple[Any, str]] = [(spec.holder_of(key), key) for key in _NAMING]
    # A volume often has its claim's name, and the containers mount it by that.
    parts += [(one.value, "persistentVolumeClaim") for one in Field(spec.own)["volumes"].items()]
    parts += [(resources, key) for resources in _resources_within(spec.own) for key in resources]
    parts += [(labels, _QUEUE_LABEL) for labels in spec.labels]
    for owner, key in (part for part in parts if _at(*part)):
        owner[key] = renamed(owner[key])


def reselect(spec: PodSpec, fix: Reselect) -> None:
    # What is inherited stays, since roles that need no GPU have it too.
    if spec.holder_of("nodeSelector") is spec.own:
        kept = {k: v for k, v in (spec.own.get("nodeSelector") or {}).items() if k not in fix.keys}
        spec.own["nodeSelector"] = kept | dict(fix.selector)
    (key, value), *_ = fix.selector
    # A term with no expression matches no node, so the new label takes the old one's place.
    for expression in (one for one in _required(spec.own) if one.get("key") in fix.keys):
        expression.update(key=key, operator="In", values=[value])


def _required(spec: Object) -> Iterator[Object]:
    for term in _at(spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or ():
        yield from _at(term, "matchExpressions") or ()
