"""The nodes that Karpenter would launch for one NodePool."""

from collections.abc import Container, Hashable, Iterator
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from webhook.capacity.karpenter.machines import PoolMachines
from webhook.capacity.karpenter.node_classes import NodeClass, NodeOverlay
from webhook.capacity.karpenter.reader import (
    ALIASES,
    AUTO_MODE,
    AWS,
    AZURE,
    KarpenterPool,
    on_cloud,
    without_aliases,
)
from webhook.capacity.karpenter.restricted import doubts_about, ignored_for
from webhook.capacity.nodes.observed import ObservedPool, never_started, no_devices_yet
from webhook.capacity.source import (
    Match,
    Mismatch,
    PlannedNodes,
    SourceResult,
    assumed_of,
    best_equipped,
    gather,
    mismatches_of,
    narrowed,
    untolerated,
    zones_of,
)
from webhook.model import labels
from webhook.model.demand import Selection
from webhook.model.findings import Problem, Rule
from webhook.model.requirements import (
    ABSENT,
    ANYTHING,
    Requirement,
    Term,
    one_of,
    term_of,
    wanted_for,
)
from webhook.model.resources import CPU, MEMORY, NODES, NVIDIA_GPU, PODS, is_accelerator, maker_of
from webhook.model.taints import Taint
from webhook.model.text import listing
from webhook.policy.provider import Provider

_RESERVED = "reserved"
# A flag of Karpenter's decides whether it launches a node all the same.
_MIN_VALUES = "policy for an unmet minValues"
_IGNORES_CLAIMS = "Karpenter launches no node for a pod with claims, unless its DRA support is on"
_MACHINE_PREFIXES = (f"{AWS}/instance-", f"{AUTO_MODE}/instance-", f"{AZURE}/sku-")
_CORE_LABELS = {
    labels.KARPENTER_CAPACITY_TYPE: one_of("spot", "on-demand", _RESERVED),
    labels.ARCH: one_of("amd64", "arm64"),
    labels.OS: one_of("linux", "windows"),
    # Karpenter sets these on each node once it is up.
    "karpenter.sh/initialized": one_of("true"),
    "karpenter.sh/registered": one_of("true"),
    "k8s.io/cloud-provider-aws": ANYTHING,
    labels.ZONE: ANYTHING,
    labels.INSTANCE_TYPE: ANYTHING,
    labels.REGION: ANYTHING,
    "node.kubernetes.io/windows-build": ANYTHING,
}
# Whole domains count as well known, so that a label newer than podfit rules nothing out.
_CLOUD_DOMAINS = {
    AWS: ("k8s.aws",),
    AZURE: (AZURE, "kubernetes.azure.com"),
    AUTO_MODE: (AUTO_MODE, "topology.k8s.aws"),
}
# Its nodes have these labels, but Karpenter launches none for a pod that selects one.
_NO_LAUNCH = {AWS: (f"{AWS}/ec2nodeclass",), AZURE: (labels.AKS_ACCELERATOR,)}


class Lessons(NamedTuple):
    """What a pool's Nodes show that bears on its next one. It changes less often than they do."""

    memory: dict[str, int]
    # By machine type, the accelerators that its old Nodes offer.
    offered: dict[str, frozenset[str]]
    offers_devices: bool
    stuck_taints: tuple[Taint, ...]


def lessons_from(observed: ObservedPool) -> Lessons:
    offered = {
        name: frozenset(filter(is_accelerator, own)) for name, own in observed.offered.items()
    }
    return Lessons(observed.memory, offered, observed.offers_devices, observed.stuck_taints)


class KarpenterSource:
    def __init__(
        self,
        pool: KarpenterPool,
        provider: Provider,
        node_class: NodeClass | None,
        overlays: tuple[NodeOverlay, ...] | None,
        lessons: Lessons | None,
    ) -> None:
        """Build the source. `node_class` and `overlays` are None if podfit could not read them.

        With `lessons` it answers with estimates, and without them with all that could be.
        """
        self._node_class, self._overlays, self._lessons = node_class, overlays, lessons
        self._pool = pool = on_cloud(pool, provider.name)
        self._name = f"{pool.kind} {pool.name}"
        self._own = dict(pool.requirements)
        every_domain = (*(d for ds in _CLOUD_DOMAINS.values() for d in ds), *provider.domains)
        self._domains = _CLOUD_DOMAINS.get(pool.cloud, (pool.cloud, *every_domain))
        self._keys = (*self._own, *_CORE_LABELS)
        node_class = node_class or NodeClass("")
        self._machines = PoolMachines(pool, node_class.setup, lessons.memory if lessons else None)
        self._problems = tuple(self._narrow(node_class)) if lessons else ()
        is_missing = lessons and node_class.is_missing
        lacks = f"names the EC2NodeClass {pool.node_class:.100}, which does not exist"
        if fault := lacks if is_missing else pool.out_of_order:
            cause = f"only {self._name} could run the pod, and it {fault}"
            fix = f"See: kubectl describe {pool.kind.lower()} {pool.name}."
            self._problems += (Problem(Rule.SOURCE_NOT_READY, cause, fix=fix),)
        self._unknown = (*self._unknown_of_pool(), *node_class.unknown_fields)
        self._has_plugin = node_class.has_plugin or pool.cloud != AWS

    def ask(self, selection: Selection) -> SourceResult:
        terms = [without_aliases(term) for term in selection.terms]
        result = gather(self._name, (self._match(term, selection) for term in terms))
        if selection.ask:
            return replace(result, ignores_claim=_IGNORES_CLAIMS)
        may_use_devices = result.matches and selection.devices
        if may_use_devices and (doubt := self._doubt(terms, selection, result)):
            return SourceResult(self._name, unknown=doubt)
        if self._problems:
            return result
        return replace(result, planned=PlannedNodes(self._has, self._pool.taints))

    def _doubt(self, terms: list[Term], selection: Selection, result: SourceResult) -> str:
        """Say what could give the nodes other devices than their machines have, if anything."""
        if self._overlays is None:
            return "podfit has not been able to read the NodeOverlays"
        for overlay in self._overlays:
            changed = [name for name in overlay.resources if name in selection.devices]
            if changed and any(self._meets((*term, *overlay.requirements)) for term in terms):
                return f"the NodeOverlay {overlay.name} sets its {listing(changed)}"
        has_gpus = (t.may_have([NVIDIA_GPU]) for match in result.matches for t in match.node_types)
        if maker_of(NVIDIA_GPU) not in map(maker_of, selection.devices) or not any(has_gpus):
            return ""
        if self._pool.cloud == AWS and self._node_class is None:
            return "podfit has not been able to read its EC2NodeClass"
        splits = self._node_class and self._node_class.splits_gpus
        if splits or any(key in self._own for key in labels.NVIDIA_SHARING):
            return "its GPUs may be split into shares after launch"
        return ""

    def _meets(self, pairs: Term) -> bool:
        term = term_of(pairs)
        if mismatches_of(term, self._has, ()):
            return False
        both = term_of(self._pool.requirements + term)
        return bool(self._machines.matching(both, ()))

    def _has(self, key: str) -> Requirement:
        return self._own[key] if key in self._own else self._by_default(key)

    def _as_written(self, key: str) -> Requirement:
        """Give a label's states by the pool alone, as Karpenter up to 1.13 matches DaemonSets."""
        own = wanted_for(self._pool.requirements, key)
        return self._by_default(key) if own is ANYTHING else own

    def _by_default(self, key: str) -> Requirement:
        if key in _CORE_LABELS:
            return _CORE_LABELS[key]
        return ANYTHING if key in ALIASES or labels.in_domains(key, self._domains) else ABSENT

    def _match(self, term: Term, selection: Selection) -> list[Match] | list[Mismatch]:
        if mismatches := mismatches_of(term, self._has, self._keys):
            return mismatches
        both = term_of([*self._own.items(), *term])
        if not (node_types := self._machines.matching(both, selection.devices)):
            return self._machines.mismatches(term)
        assumed = tuple(k for k in assumed_of(term, self._has) if not self._machines.knows(k))
        match = Match(
            untolerated=untolerated(self._pool.taints, selection),
            zones=zones_of(term, self._has(labels.ZONE)),
            node_types=best_equipped(node_types, selection.devices),
            problems=self._problems,
            assumed=assumed,
            taints=self._pool.taints,
            has=narrowed(self._has, term),
        )
        return self._estimated(match, both, selection, self._lessons) if self._lessons else [match]

    def _estimated(
        self, match: Match, both: Term, selection: Selection, lessons: Lessons
    ) -> list[Match]:
        """Add what only an estimate rests on. That may set some of the node types apart."""
        keys = [key for term in selection.terms for key, _ in term]
        unknown = [*match.assumed, *doubts_about(keys), *self._unknown, *self._left_open(both)]
        # Karpenter heeds a preference, and finds out only at launch that it has no such image.
        preferred = (value for key, value in selection.names if key == labels.ARCH and value)
        unknown += [f"image for {a}" for a in sorted(preferred) if self._lacks_image(a)]
        match = replace(
            match,
            problems=match.problems
            + ignored_for(keys)
            + never_started(lessons.stuck_taints, selection),
            assumed=tuple(dict.fromkeys(unknown)),
            machines_with=partial(self._machines.meeting, both),
            charges_by=self._as_written,
            needs_plugin=not (self._has_plugin or lessons.offers_devices),
        )
        matches = [match]
        if self._pool.min_values:
            rare = self._machines.too_rare(both, match.node_types)
            matches = _set_apart(matches, rare, assumed=(*match.assumed, _MIN_VALUES))
        for device in filter(is_accelerator, selection.devices):
            if types := [name for name, own in lessons.offered.items() if device not in own]:
                lacking = self._machines.meeting(both, ((labels.INSTANCE_TYPE, one_of(*types)),))
                problems = match.problems + no_devices_yet([device], selection)
                matches = _set_apart(matches, lacking, problems=problems)
        return matches

    def _lacks_image(self, architecture: str) -> bool:
        is_allowed = self._as_written(labels.ARCH).allows(architecture)
        return is_allowed and not self._has(labels.ARCH).allows(architecture)

    def _unknown_of_pool(self) -> Iterator[str]:
        """Yield what the pool itself sets, and podfit cannot follow."""
        pool = self._pool
        for key, _ in pool.requirements:
            if key.startswith(_MACHINE_PREFIXES) and not self._machines.knows(key):
                yield key
        for limit in pool.limits:
            if limit.resource not in (CPU, MEMORY, NODES, PODS) and "/" not in limit.resource:
                yield f"use of the limit on {limit.resource}"
        yield from pool.unknown_fields

    def _left_open(self, both: Term) -> Iterator[str]:
        """Yield what the pod's requirements leave in doubt, besides the machines."""
        has = narrowed(self._has, both)
        if has(labels.KARPENTER_CAPACITY_TYPE).named == {_RESERVED}:
            yield "capacity reservations"
        for key, fewest in self._pool.min_values:
            if (
                not (self._machines.knows(key) or has(key).inverted)
                and len(has(key).named) < fewest
            ):
                yield _MIN_VALUES

    def _narrow(self, node_class: NodeClass) -> Iterator[Problem]:
        """Narrow the pool's labels to an estimate of what its cloud and node class allow."""
        for key in _NO_LAUNCH.get(self._pool.cloud, ()):
            self._own[key] = ABSENT
        os = "linux" if self._pool.cloud in (AZURE, AUTO_MODE) else node_class.os
        is_unreserved = node_class.has_reservations is False
        for key, values in (
            (labels.OS, (os,) if os else ()),
            (labels.ZONE, node_class.zones),
            (labels.ARCH, node_class.architectures),
            (labels.KARPENTER_CAPACITY_TYPE, ("on-demand", "spot") if is_unreserved else ()),
        ):
            if not values:
                continue
            allowed = self._has(key)
            if (allowed & one_of(*values)).possible:
                self._own[key] = allowed & one_of(*values)
            else:
                cause = f"{self._name} needs {allowed.spell(key)}, but its node class has only "
                cause += listing(values)
                yield Problem(Rule.NO_MATCHING_NODE, cause, fix="Change one of the two.")


def _set_apart(matches: list[Match], keys: Container[Hashable], **changes: Any) -> list[Match]:
    """Move the node types with these keys into matches of their own, which get the changes."""
    parts = []
    for match in matches:
        apart = tuple(t for t in match.node_types if t.key in keys)
        rest = tuple(t for t in match.node_types if t.key not in keys)
        parts += [replace(match, node_types=rest), replace(match, node_types=apart, **changes)]
    return [part for part in parts if part.node_types]
