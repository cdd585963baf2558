"""GKE ComputeClasses. Each of a class's rules is NAP with some of a node's labels fixed."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from webhook.capacity.gke.nap import NapSource, Priority, without_claimed_gpus
from webhook.capacity.gke.nap_limits import NapLimits
from webhook.capacity.source import Match, Mismatch, NodeType, SourceResult, gather
from webhook.documents.field import Field
from webhook.machines import gce
from webhook.model import labels
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.findings import Problem, Rule
from webhook.model.labels import GKE_COMPUTE_CLASS
from webhook.model.quantity import GIB
from webhook.model.requirements import ABSENT, Requirement, Term, one_of, term_of, wanted_for
from webhook.model.text import listing
from webhook.policy.policy import Nap

# GKE applies the class of this name to pods that select none.
_DEFAULT = "default"
_NAMESPACE_LABELS = (
    "cloud.google.com/default-compute-class",
    "cloud.google.com/default-compute-class-non-daemonset",
)
_AUTOPILOT_ONLY = ("Accelerator", "Balanced", "Performance", "Scale-Out")
_BUILT_IN = (*_AUTOPILOT_ONLY, "general-purpose")
_BUILT_IN_PREFIXES = ("autopilot", "gke")
_ACCELERATOR_KEYS = (labels.GKE_ACCELERATOR, labels.GKE_TPU_ACCELERATOR)
_SHARING_KEYS = (labels.GKE_SHARING, labels.GKE_SHARED_CLIENTS, labels.GKE_PARTITION)


class ComputeClass(Struct, frozen=True):
    name: str
    creates_pools: bool
    priorities: tuple[Priority, ...]
    # True if, after its rules, NAP treats the pod like any other.
    falls_back: bool
    # Why podfit cannot tell its machines; empty if it can.
    unknown: str


def default_class(namespace_labels: Mapping[str, str]) -> str:
    return next(filter(None, map(namespace_labels.get, _NAMESPACE_LABELS)), "")


def read_compute_class(root: Field) -> ComputeClass:
    spec, unknown = root["spec"], ""
    rules, is_autopilot = spec["priorities"].items(), spec["autopilot"]["enabled"].flag()
    if is_autopilot or any(rule["podFamily"] for rule in rules):
        unknown = "Autopilot chooses its machines"
    elif any(rule["nodepools"] for rule in rules):
        unknown = "it names pools, which the policy may lack"
    return ComputeClass(
        name=root["metadata"]["name"].text(),
        creates_pools=spec["nodePoolAutoCreation"]["enabled"].flag() or is_autopilot,
        priorities=tuple(map(_priority, rules)),
        # The default depends on GKE's version.
        falls_back=spec["whenUnsatisfiable"].text() != "DoNotScaleUp" or not rules,
        unknown=unknown,
    )


def _priority(rule: Field) -> Priority:
    gpu, sharing, storage = rule["gpu"], rule["gpu"]["gpuSharing"], rule["storage"]
    machine_type = rule["machineType"].text()
    strategy = sharing["sharingStrategy"].text().lower().replace("_", "-")
    given = {
        labels.INSTANCE_TYPE: machine_type,
        labels.GKE_MACHINE_FAMILY: rule["machineFamily"].text(),
        labels.GKE_ACCELERATOR: gpu["type"].text(),
        labels.GKE_SHARING: strategy,
        labels.GKE_SHARED_CLIENTS: sharing["maxSharedClientsPerGPU"].text(),
        labels.GKE_PARTITION: sharing["gpuPartitionSize"].text(),
        labels.GKE_TPU_ACCELERATOR: rule["tpu"]["type"].text(),
        labels.GKE_TPU_TOPOLOGY: rule["tpu"]["topology"].text(),
    }
    fixed = {**gce.machine_named(machine_type).labels, **{k: v for k, v in given.items() if v}}
    term = {key: one_of(value) for key, value in fixed.items()}
    term[labels.GKE_SPOT] = one_of("true") if rule["spot"].flag() else ABSENT
    if rule["flexStart"]["enabled"].flag():
        term[labels.GKE_FLEX_START] = Requirement(frozenset({"true"}), may_be_absent=True)
    # Some families' machines all come with an accelerator.
    family = gce.families().get(fixed.get(labels.GKE_MACHINE_FAMILY, ""), ())
    for key in _ACCELERATOR_KEYS:
        if key not in term and (types := {m.labels[key] for m in family if key in m.labels}):
            term[key] = one_of(*types)
    disk = storage["bootDiskSize"].count(0) * GIB
    return Priority(
        term_of(term.items()), gpu["count"].count(0), disk, bool(storage["localSSDCount"])
    )


class ComputeClassSource:
    def __init__(
        self,
        classes: Sequence[ComputeClass] | None,
        nap: Nap | None,
        is_standard: bool,
        estimate: bool,
    ) -> None:
        """Take all the cluster's ComputeClasses, or None if they were not read."""
        self._listed, self._is_standard, self._estimate = classes is not None, is_standard, estimate
        self._classes = {found.name: found for found in classes or ()}
        # With NAP off a class still creates pools, and no limit binds them.
        self._nap = NapSource(nap or Nap({}), NapLimits.of(nap), estimate) if classes else None

    def ask(self, selection: Selection) -> SourceResult | None:
        chosen = [(name, term) for term in selection.terms for name in self._names(term)]
        if not chosen:
            return None
        source = f"ComputeClass {listing((name for name, _ in chosen), 'or')}"
        by_term: list[list[Match] | list[Mismatch]] = []
        for name, term in chosen:
            found = self._classes.get(name)
            if self._estimate and (problem := self._why_no_pools(name, found)):
                by_term.append([Match((NodeType(name, {}, {}),), problems=(problem,))])
            elif found is None and self._is_known_missing(name):
                wanted = wanted_for(term, GKE_COMPUTE_CLASS)
                by_term.append([Mismatch(GKE_COMPUTE_CLASS, wanted, (*self._classes, *_BUILT_IN))])
            elif found is None or self._nap is None:
                return SourceResult(source, unknown="podfit has not read its machines")
            elif found.unknown or not found.creates_pools:
                reason = found.unknown or "podfit does not know its pools"
                return SourceResult(source, unknown=reason)
            else:
                own = tuple(pair for pair in term if pair[0] != GKE_COMPUTE_CLASS)
                by_term += self._by_rule(self._nap, found, own, selection)
        return without_claimed_gpus(gather(source, by_term), selection)

    def _why_no_pools(self, name: str, found: ComputeClass | None) -> Problem | None:
        if found is None and name in _AUTOPILOT_ONLY and self._is_standard:
            fix = "Drop the selector, or make a ComputeClass of your own."
            return Problem(Rule.NO_MATCHING_NODE, f"only Autopilot has the class {name}", fix=fix)
        if found and not (found.creates_pools or found.unknown):
            cause = f"the ComputeClass {name} creates no pools, and has no known one that fits"
            fix = "Enable its nodePoolAutoCreation, or declare its pools in podfit's policy."
            return Problem(Rule.NO_MATCHING_NODE, cause, fix=fix)
        return None

    def _by_rule(
        self, nap: NapSource, found: ComputeClass, term: Term, selection: Selection
    ) -> Iterator[list[Match] | list[Mismatch]]:
        for rule in found.priorities:
            spend(30)
            asked = dict(term)
            conflicts = {
                key: fixed
                for key, fixed in rule.labels
                if not (fixed & asked.get(key, fixed)).possible
            }
            # A conflict on any label but an accelerator's excludes the rule only in an estimate.
            if stopping := [k for k in conflicts if self._estimate or k in _ACCELERATOR_KEYS]:
                yield [Mismatch(key, asked[key], conflicts[key].named) for key in stopping]
                continue
            both = dict(term_of([*term, *rule.labels]))
            both |= {key: _either(key, fixed, asked[key]) for key, fixed in conflicts.items()}
            if both[labels.GKE_SPOT] == ABSENT and not self._estimate:
                del both[labels.GKE_SPOT]
            yield nap.match(term_of(both.items()), selection, rule)
        if found.falls_back:
            yield nap.match(term, selection)

    def _names(self, term: Term) -> list[str]:
        wanted = wanted_for(term, GKE_COMPUTE_CLASS)
        if not wanted.may_be_absent:
            return sorted(wanted.named) or ["autopilot"]
        default = self._classes.get(_DEFAULT)
        return [_DEFAULT] if default and default.creates_pools else []

    def _is_known_missing(self, name: str) -> bool:
        return self._listed and name not in _BUILT_IN and not name.startswith(_BUILT_IN_PREFIXES)


def _either(key: str, fixed: Requirement, asked: Requirement) -> Requirement:
    """Settle a conflict: the rule wins, but for GPU sharing the value with more shares does."""
    return one_of(*fixed.named, *asked.named) if key in _SHARING_KEYS else fixed
