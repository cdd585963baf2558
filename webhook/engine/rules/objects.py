"""The rules about the objects that a pod names: its classes and its claims."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from webhook.capacity.cache import SourceResults
from webhook.engine.context import Context
from webhook.engine.fit.counting import count_pods, placement_on
from webhook.engine.fit.one_pod import why_unschedulable
from webhook.engine.fit.quick import quick_fit
from webhook.engine.fit.rollouts import surge_of, ways_out
from webhook.engine.resolve import volumes
from webhook.engine.resolve.claims import Named, named_by
from webhook.engine.resolve.resolved import ResolvedDemand, ResolvedWorkload
from webhook.engine.rules.check import Results, RoleCheck, WorkloadCheck, for_each_role
from webhook.engine.snapshot import Snapshot
from webhook.facts import kinds
from webhook.facts.devices import DeviceClaim
from webhook.facts.store import Facts, UnreadError, WatchedKind
from webhook.facts.volumes import ANYWHERE, ONE_NODE, Volume
from webhook.model.budget import OverBudgetError, spend
from webhook.model.demand import CRITICAL_PRIORITIES, NO_NEEDS, Pod
from webhook.model.findings import ESTIMATED, Problem, Rule, Unknown
from webhook.model.fixes import Advice, renaming
from webhook.model.labels import HOSTNAME
from webhook.model.text import listing, nearest

# Objects of one kind often have long parts of their names in common.
_LIKENESS = 0.75


def _for_roles_that_name_objects(check: RoleCheck) -> WorkloadCheck:
    @for_each_role
    def run(demand: ResolvedDemand, *around: Any) -> Iterator[Problem]:
        if demand.pod.needs != NO_NEEDS:
            yield from (replace(p, optional=not demand.least) for p in check(demand, *around))

    return run


def missing(
    facts: Facts, kind: WatchedKind[Any], name: str, namespace: str, by: str
) -> Iterator[Problem]:
    """Report a named object that does not exist. `by` is what names it, such as "the pod"."""
    namespace = namespace if kind.namespaced else ""
    if not name:
        return
    if not facts.lacks(kind, name, namespace):
        # This raises if podfit should have read the object, and has not.
        facts.get(kind, name, namespace)
        return
    others = facts.within(kind, namespace)
    spend(20 + (0 if kind.namespaced else len(others)))
    close = nearest(name[:100], others, _LIKENESS) if len(others) < 50 else None
    hint = f"Did you mean {close}? " if close else ""
    if others and not (close or kind.namespaced):
        hint = f"The cluster has {listing(sorted(others))}. "
    where = f" in {namespace}" if namespace else ""
    yield Problem(
        Rule.MISSING_OBJECT,
        f"{by} names the {kind.name} {name!r:.100}, which does not exist{where}",
        fix=f"{hint}Create it, or correct the name.",
        edits=renaming(name, close),
    )


@_for_roles_that_name_objects
def missing_classes(
    demand: ResolvedDemand, workload: ResolvedWorkload, snapshot: Snapshot, _: Context
) -> Iterator[Problem]:
    needs, facts = demand.pod.needs, snapshot.inventory.facts
    if not workload.is_admitted:
        yield from missing(facts, kinds.RUNTIME_CLASS, needs.runtime_class, "", "the pod")
        # A file of PriorityClasses may well lack those that the API server makes.
        if needs.priority_class not in CRITICAL_PRIORITIES:
            yield from missing(facts, kinds.PRIORITY_CLASS, needs.priority_class, "", "the pod")


@_for_roles_that_name_objects
def missing_claims(
    demand: ResolvedDemand, workload: ResolvedWorkload, snapshot: Snapshot, context: Context
) -> Iterator[Problem]:
    needs, facts, namespace = demand.pod.needs, snapshot.inventory.facts, workload.ref.namespace
    for named in named_by(demand.pod, namespace, facts):
        if named.found is None and context.is_command:
            yield from _missing_device_claim(named, namespace, facts)
        # The scheduler wants the class of every alternative to exist.
        if isinstance(named.found, DeviceClaim) and not named.found.allocation:
            for wanted in named.found.spec.classes:
                yield from missing(facts, kinds.DEVICE_CLASS, wanted, "", named.title)
    for name in needs.claims:
        # The webhook leaves these out: they are often applied a moment later.
        if context.is_command:
            yield from missing(facts, kinds.CLAIM, name, namespace, "the pod")
        elif facts.lacks(kinds.CLAIM, name, namespace):
            raise UnreadError(f"the claim {name:.100} does not exist yet")


def _missing_device_claim(named: Named, namespace: str, facts: Facts) -> Iterator[Problem]:
    kind, other = (kinds.DEVICE_CLAIM, kinds.DEVICE_CLAIM_TEMPLATE)[
        :: -1 if named.is_template else 1
    ]
    for problem in missing(facts, kind, named.name, namespace, "the pod"):
        if named.name in facts.within(other, namespace):
            fix = f"That is a {other.name}: name it under r{other.name[1:]}Name."
            problem = replace(problem, fix=fix, edits=())
        yield problem.doubted("a controller may yet create it")


@_for_roles_that_name_objects
def missing_storage(
    demand: ResolvedDemand, workload: ResolvedWorkload, snapshot: Snapshot, _: Context
) -> Iterator[Problem]:
    facts = snapshot.inventory.facts
    for subject, name, is_stored in volumes.unbound_claims(demand, workload.ref.namespace, facts):
        gets_none = name is None and _lacks_default_class(facts, is_stored)
        if not (gets_none or (name and facts.lacks(kinds.STORAGE_CLASS, name))):
            continue
        # Volumes that are made by hand need no class, only its name.
        if _has_free_volume(facts, name or ""):
            continue
        found = missing(facts, kinds.STORAGE_CLASS, name, "", subject) if name else ()
        for problem in [_no_default_class(subject, facts)] if gets_none else found:
            yield replace(problem, doubt="a volume of that class may yet be made by hand")


def _has_free_volume(facts: Facts, storage_class: str) -> bool:
    listed = facts.within(kinds.VOLUME)
    spend(len(listed) // 8)
    own = {
        n for n, v in listed.items() if isinstance(v, Volume) and v.storage_class == storage_class
    }
    spend(len(listed) // 8 if own else 0)
    return bool(own and own - {claim.volume for claim in facts.readable(kinds.CLAIM)})


def _lacks_default_class(facts: Facts, is_stored: bool) -> bool:
    is_known = is_stored or facts.is_listed(kinds.STORAGE_CLASS)
    return is_known and not any(found.is_default for _, found in facts.each(kinds.STORAGE_CLASS))


def _no_default_class(subject: str, facts: Facts) -> Problem:
    names = listing(sorted(facts.within(kinds.STORAGE_CLASS)), "or")
    return Problem.of(
        Rule.MISSING_OBJECT,
        f"{subject} names no StorageClass, and the cluster has no default one",
        # Neither a claim nor a StatefulSet's template of one can be given a class later.
        Advice(
            f"create it with {f'the storageClassName {names}' if names else 'a storageClassName'}"
        ),
        Advice("ask an administrator for a default StorageClass"),
    )


@_for_roles_that_name_objects
def volume_conflict(
    demand: ResolvedDemand, workload: ResolvedWorkload, snapshot: Snapshot, _: Context
) -> Iterator[Problem]:
    pod = demand.pod
    if not (pod.needs.claims or pod.needs.claim_templates) or demand.unjudged:
        return
    if demand.lacks_volumes:
        raise OverBudgetError
    found = volumes.topologies(demand, workload.ref.namespace, snapshot.inventory.facts)
    if not (topologies := [topology for topology in found if topology.terms != ANYWHERE]):
        return
    if not _never(pod, snapshot.ask(demand.with_volumes, estimate=True)):
        return
    if _never(pod, snapshot.ask(demand.selection, estimate=True)):
        return
    keys = {key for topology in topologies for term in topology.terms for key, _ in term}
    is_certain = all(map(volumes.is_standard, keys)) and all(t.is_bound for t in topologies)
    is_proven = is_certain and _never(pod, snapshot.ask(demand.with_volumes))
    needs = listing(f"{t.subject} needs {_in_words(t)}" for t in dict.fromkeys(topologies))
    yield Problem(
        Rule.VOLUME_CONFLICT,
        f"{needs}, and no node that could run the pod meets that",
        fix="Keep its volumes and nodes in one place: change the selectors, or use a new claim.",
        doubt="" if is_proven else ESTIMATED,
    )


def shared_disks(workload: ResolvedWorkload, snapshot: Snapshot, _: Context) -> Results:
    """Check the ReadWriteOnce claims that several pods use. No filter keeps those on one node."""
    update = workload.rolling_update
    for demand in (d for d in workload.demands if d.pod.needs.claims and not d.unjudged):
        if demand.most + surge_of(update, demand.most) < 2:
            continue
        name = next(
            volumes.one_node_claims(demand, workload.ref.namespace, snapshot.inventory.facts), ""
        )
        if not name or _has_one_node(demand, snapshot):
            continue
        subject = f"the {ONE_NODE} claim {name:.100}"
        if update and demand.most == 1:
            yield Problem.of(
                Rule.ROLLOUT_STALL,
                f"{update.strategy} starts a pod while the old one has {subject}, and on another "
                "node it cannot attach that",
                *ways_out(update),
                fitting=1,
                paths=demand.paths,
            ).as_estimate()
        else:
            yield Unknown(f"{demand.prefix}its pods share {subject}, so they run only on one node")


def _has_one_node(demand: ResolvedDemand, snapshot: Snapshot) -> bool:
    if any(term.topology_key == HOSTNAME for term in demand.pod.affinities):
        return True
    offered = snapshot.ask(demand.with_volumes, estimate=True)
    node_types = [node_type for match in offered.schedulable for node_type in match.node_types]
    nodes = count_pods(placement_on(t, demand.pod.requests, per_node=1) for t in node_types)
    return nodes.pods <= 1 and not offered.uncertain


def _never(pod: Pod, offered: SourceResults) -> bool:
    if not any(all(wanted.possible for _, wanted in term) for term in offered.selection.terms):
        return True
    if quick_fit(pod, offered, 1) is not None or offered.uncertain:
        return False
    return bool(why_unschedulable(pod, offered.selection, offered.results))


def _in_words(topology: volumes.VolumeTopology) -> str:
    spelled = (", ".join(wanted.spell(key) for key, wanted in term) for term in topology.terms)
    return listing(spelled, "or")
