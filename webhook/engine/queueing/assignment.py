"""Takes a workload through its ClusterQueue's resource groups, as Kueue's flavor assigner does."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from webhook.engine.queueing.cohorts import CohortTree
from webhook.engine.queueing.pod_sets import PodSet
from webhook.engine.queueing.refusals import Refusals
from webhook.engine.queueing.resource_groups import GroupAssignment, Option
from webhook.facts.kinds import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE
from webhook.facts.queues import ClusterQueue, Flavor
from webhook.facts.store import Facts, UnreadError
from webhook.model.budget import spend
from webhook.model.demand import Workload
from webhook.model.devices import CLAIMED
from webhook.model.findings import Problem, Rule, Unknown
from webhook.model.text import listing

# Each choice repeats the pod's terms, and each is fitted by itself.
_MOST_TERMS = 32


class Choice(NamedTuple):
    """Flavors that a pod set can be given together: one of each resource group that it uses."""

    flavors: tuple[Flavor, ...]
    # How many of its pods their quota holds.
    pods: int
    # True if Kueue gives it these while no quota is in use.
    is_first: bool = True


class Assignment(NamedTuple):
    # A pod set has no choices if it can be given nothing, or if podfit cannot tell what.
    choices: Mapping[PodSet, tuple[Choice, ...]] = {}
    results: tuple[Problem | Unknown, ...] = ()


def cluster_queue_of(workload: Workload, facts: Facts) -> tuple[str, ClusterQueue | None]:
    local = facts.get(LOCAL_QUEUE, workload.queue, workload.ref.namespace)
    name = local.cluster_queue if local else ""
    return name, facts.get(CLUSTER_QUEUE, name) if name else None


def foresee(workload: Workload, pod_sets: Sequence[PodSet], facts: Facts) -> Assignment:
    try:
        name, queue = cluster_queue_of(workload, facts)
        return _assign(workload, pod_sets, name, queue, facts) if queue else Assignment()
    except UnreadError as error:
        return Assignment(results=(Unknown(str(error)),))


def as_given(
    pod_sets: Sequence[PodSet], names: Mapping[str, Sequence[str]], facts: Facts
) -> Assignment:
    """Take the flavors that Kueue has given, by the name of each pod set."""
    choices = {}
    for pod_set in pod_sets:
        # A lone role may have no name, or another than Kueue's.
        own = next(iter(names)) if len(pod_sets) == 1 else pod_set.demand.role.lower()
        found = [facts.within(FLAVOR).get(name) for name in names.get(own, ())]
        flavors = tuple(flavor for flavor in found if isinstance(flavor, Flavor))
        if own in names and len(flavors) == len(found):
            choices[pod_set] = (Choice(flavors, pod_set.pods),)
    return Assignment(choices)


def _assign(
    workload: Workload, pod_sets: Sequence[PodSet], name: str, queue: ClusterQueue, facts: Facts
) -> Assignment:
    tree, refusals = CohortTree(queue, facts), Refusals(name, bool(queue.parent))
    spend(len(queue.shares) + 20 * len(queue.groups))
    named = {n: facts.within(FLAVOR).get(n) for group in queue.groups for n in group.flavors}
    read = {n: flavor for n, flavor in named.items() if isinstance(flavor, Flavor)}
    # A flavor that was not read may suit any pod.
    listed = [
        (g, [read.get(n) or Flavor(n, {}) for n in g.flavors]) for g in queue.groups if g.flavors
    ]
    groups = [GroupAssignment(workload, pod_sets, *pair, tree, refusals) for pair in listed]
    problems = [*_uncovered(pod_sets, queue, refusals), *(p for g in groups for p in g.problems)]
    if not tree.is_known:
        lenders = "a Cohort may have more to lend"
        problems = [p.doubted(lenders) if p.rule is Rule.OVER_QUOTA else p for p in problems]
    if unknown := _why_unknown(queue, read, [n for n in named if n not in read]):
        return Assignment({}, (*problems, Unknown(unknown)))
    if any(group.is_undecided for group in groups):
        return Assignment({}, (*problems, Unknown("its roles compete for their flavors' quota")))
    choices = {}
    for pod_set in (pod_set for pod_set in pod_sets if pod_set.count):
        options = [group.options[pod_set] for group in groups if pod_set in group.options]
        if prod(map(len, options)) * len(pod_set.scheduled.terms) > _MOST_TERMS:
            return Assignment({}, (*problems, Unknown("it can be given too many flavors to fit")))
        choices[pod_set] = tuple(_joined(found, pod_set) for found in product(*options))
    return Assignment(choices, tuple(problems))


def _uncovered(
    pod_sets: Sequence[PodSet], queue: ClusterQueue, refusals: Refusals
) -> Iterator[Problem]:
    covered = {key.resource for key in queue.shares}
    for pod_set in (pod_set for pod_set in pod_sets if pod_set.count):
        if lacking := sorted(pod_set.demand.pod.requests.keys() - covered - {CLAIMED}):
            yield pod_set.has(refusals.uncovered(lacking))


def _why_unknown(queue: ClusterQueue, flavors: Mapping[str, Flavor], unread: Sequence[str]) -> str:
    """Say why podfit cannot tell which nodes the queue's pods will get, if it cannot."""
    if queue.has_admission_checks:
        return "its queue has admission checks, which may refuse it or send it to another cluster"
    if any(flavor.has_topology for flavor in flavors.values()):
        return "podfit does not model its queue's topology-aware scheduling"
    return f"podfit has not read the ResourceFlavor {listing(unread)}" if unread else ""


def _joined(options: Sequence[Option], pod_set: PodSet) -> Choice:
    pods = min((option.pods for option in options), default=pod_set.pods)
    return Choice(tuple(o.flavor for o in options), pods, all(o.is_first for o in options))
