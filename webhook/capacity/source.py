"""What a node source is asked, and what it answers.

A source knows labels and taints. Sizes, limits and counts are left to the engine, so a
result depends on the selection alone, and serves every pod with that selection.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from webhook.facts.daemons import Daemon
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.devices import Devices
from webhook.model.findings import Problem
from webhook.model.labels import LEGACY_ZONE, OS_KEYS, ZONE
from webhook.model.requirements import ANYTHING, Requirement, Term, wanted_for
from webhook.model.taints import PREFER_NO_SCHEDULE, Taint, tolerated

# A node has these taints until it has started.
STARTING_TAINTS = (
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/network-unavailable",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/unregistered",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
)
# These taints come and go with a node's state, so no proof rests on them.
_PASSING_TAINTS = (
    *STARTING_TAINTS,
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/pid-pressure",
    "cloud.google.com/impending-node-termination",
    "karpenter.sh/disrupt",
    "ToBeDeletedByClusterAutoscaler",
    "status-taint.cluster-autoscaler.kubernetes.io/",
)


class MissingLimit(Struct, frozen=True):
    """This autoscaler creates none of a GPU type, because nobody has set a limit for it."""

    autoscaler: str
    # The real type that the name looks like a misspelling of.
    meant: str | None = None
    # True if both names are of one model, and differ only in how they spell it.
    is_same_gpu: bool = False


class Limit(Struct, frozen=True, cache_hash=True):
    """A ceiling on whole nodes' resources. Node types with an equal Limit compete for it."""

    # How a message names it, such as "the NAP limit".
    title: str
    resource: str
    maximum: int
    # The GPU type that it counts, if it counts only one.
    gpu_type: str = ""
    # True if `gpu-total` may rest on it. A limit of 4 L4s, or of 2 nodes with 2 each, proves that
    # 5 are never there. A limit of 16 CPUs may allow only 4 as well, but is left to `partial-fit`.
    bounds_gpus: bool = False
    missing: MissingLimit | None = None
    # Whose it is, such as "NodePool gpu", for a message that names several.
    owner: str = "NAP"
    # True if this is only what the Nodes leave of a limit.
    is_rest: bool = False

    def less(self, used: int) -> "Limit":
        title, rest = f"what is left of {self.title}", max(0, self.maximum - used)
        return replace(self, title=title, maximum=rest, is_rest=True) if used else self


def left_of(used: Mapping[Limit, int], limits: Iterable[Limit]) -> tuple[Limit, ...]:
    return tuple(limit.less(used.get(limit, 0)) for limit in limits)


class NodeType(Struct, frozen=True, gc=False):
    """One kind of node. Amounts are in thousandths."""

    # Node types with one key are counted once. If both of a pod's affinity terms match a pool
    # of 3 nodes, one key gives 3 nodes and two keys give 6, which can only cost a warning. But one
    # key for two such pools would give 3 in place of 6, and a wrong denial.
    key: Hashable
    # What pods can use. A resource that is left out is unbounded.
    allocatable: Mapping[str, int]
    # What one node counts against limits. Where it is left out, its pods' requests count.
    limit_cost: Mapping[str, int]
    limits: tuple[Limit, ...] = ()
    # How many allocatable GPUs each physical card in `limit_cost` is shared into.
    shares: int = 1
    # How many of these nodes exist, whatever the limits say.
    existing_nodes: int = 0
    # True if nothing is known to add more of them. That supports a warning, never a denial.
    cannot_grow: bool = False
    # Why allocatable is not higher, for a message: "less the system's share".
    remark: str = ""
    # The pool of these nodes, if the policy does not say whether it can grow.
    undeclared_pool: str = ""
    # The DaemonSets that run on it. Their requests are already off `allocatable`.
    daemons: tuple[Daemon, ...] = ()
    # The part of `allocatable` that its autoscaler may not count on.
    doubtful: Mapping[str, int] | None = None
    # What DRA drivers publish on it; None if that is not known.
    devices: Devices | None = None

    def may_have(self, devices: Iterable[str]) -> bool:
        return all(self.allocatable.get(name) != 0 for name in devices)


class Match(Struct, frozen=True):
    """Node types that meet the selectors, and what else stands in the pod's way on them."""

    node_types: tuple[NodeType, ...]
    untolerated: tuple[Taint, ...] = ()
    problems: tuple[Problem, ...] = ()
    # The zones of these nodes; None if they are not known.
    zones: frozenset[str] | None = None
    # The required labels and devices that these nodes are only assumed to have.
    assumed: tuple[str, ...] = ()
    # The taints that only a toleration which may be added later would cover.
    maybe_tolerated: tuple[Taint, ...] = ()
    # All their taints, and the states that each label can be in; None if they are not known.
    taints: tuple[Taint, ...] | None = None
    has: Callable[[str], Requirement] | None = None
    # Gives the keys of the node types whose machines all meet a term, where their labels differ.
    machines_with: Callable[[Term], set[Hashable]] | None = None
    # The labels by which its autoscaler may charge a DaemonSet to a node that it does not run on.
    charges_by: Callable[[str], Requirement] | None = None
    # True if these nodes offer a device only once a DaemonSet's plugin runs on them.
    needs_plugin: bool = False
    # True if the cloud chooses a new node's zone, so that a pod cannot count on the one it needs.
    has_chance_zone: bool = False

    @property
    def is_schedulable(self) -> bool:
        return not (self.untolerated or self.problems)


class Mismatch(Struct, frozen=True, gc=False):
    """A requirement that a source cannot meet, with what it has instead."""

    key: str
    wanted: Requirement
    values: Collection[str] = ()
    keys: Collection[str] = ()


class PlannedNodes(Struct, frozen=True):
    """Nodes whose topology domains their autoscaler counts for a spread, before any exists."""

    has: Callable[[str], Requirement]
    taints: tuple[Taint, ...]


class SourceResult(Struct, frozen=True):
    source: str
    matches: tuple[Match, ...] = ()
    mismatches: tuple[Mismatch, ...] = ()
    # Why the source cannot tell; empty if it can.
    unknown: str = ""
    planned: PlannedNodes | None = None
    # Why its autoscaler adds no node for the pod's claims; empty if it may add one.
    ignores_claim: str = ""


class Source(Protocol):
    def ask(self, selection: Selection) -> SourceResult | None:
        """Find the node types that match the selection. A source that does not apply gives None."""


SYSTEM_SHARE = "once the system has taken its part"


def permanent_taints(taints: Iterable[Taint]) -> tuple[Taint, ...]:
    """Keep the taints that block a pod permanently."""
    return tuple(
        taint
        for taint in taints
        if taint.effect != PREFER_NO_SCHEDULE and not taint.key.startswith(_PASSING_TAINTS)
    )


def passing_taints(taints: Iterable[Taint]) -> tuple[Taint, ...]:
    """Keep the taints that block a pod while its node is in some state."""
    blocking = (taint for taint in taints if taint.effect != PREFER_NO_SCHEDULE)
    return tuple(taint for taint in blocking if taint.key.startswith(_PASSING_TAINTS))


def untolerated(taints: Collection[Taint], selection: Selection) -> tuple[Taint, ...]:
    spend(len(taints) * (2 + len(selection.tolerations) // 4))
    return tuple(taint for taint in taints if not tolerated(taint, selection.tolerations))


def mismatches_of(
    term: Term, has: Callable[[str], Requirement], keys: Collection[str]
) -> list[Mismatch]:
    """Find the requirements that a source cannot meet. `has` gives a label's possible states."""
    return [
        Mismatch(key, wanted, has(key).named, keys)
        for key, wanted in term
        if not (wanted & has(key)).possible
    ]


def best_equipped(node_types: list[NodeType], devices: Sequence[str]) -> tuple[NodeType, ...]:
    """Keep the node types that may have the devices. If none may, keep all, to report that."""
    equipped = node_types
    for name in devices:
        equipped = [t for t in equipped if t.allocatable.get(name) != 0]
    return tuple(equipped or node_types)


def assumed_of(term: Term, has: Callable[[str], Requirement]) -> tuple[str, ...]:
    """List the required labels of which the source knows nothing. Linux is taken for granted."""
    return tuple(
        key
        for key, wanted in term
        if has(key) is ANYTHING
        and not (wanted.may_be_absent or (key in OS_KEYS and wanted.allows("linux")))
    )


def narrowed(has: Callable[[str], Requirement], term: Term) -> Callable[[str], Requirement]:
    """Narrow a source's labels to those of its nodes that meet the term."""
    return lambda key: has(key) & wanted_for(term, key)


def zones_of(term: Term, offered: Requirement) -> frozenset[str] | None:
    zones = offered & wanted_for(term, ZONE) & wanted_for(term, LEGACY_ZONE)
    return None if zones.inverted or zones.may_be_absent else zones.values


def gather(source: str, by_term: Iterable[list[Match] | list[Mismatch]]) -> SourceResult:
    """Join the results of alternative terms. Of the failures, the nearest one is kept."""
    matches: list[Match] = []
    failures: list[tuple[Mismatch, ...]] = []
    for found in by_term:
        matches += [item for item in found if isinstance(item, Match)]
        spend(10 + sum(15 if isinstance(item, Match) else 5 for item in found))
        if mismatches := tuple(item for item in found if isinstance(item, Mismatch)):
            failures.append(mismatches)
    return SourceResult(
        source, tuple(matches), () if matches else min(failures, key=len, default=())
    )
