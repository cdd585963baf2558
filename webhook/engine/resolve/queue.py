"""A workload as Kueue will change it: with a default queue, and with its flavors' labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from msgspec.structs import replace

from webhook.engine.context import Context
from webhook.engine.queueing.assignment import Assignment, Choice, as_given, foresee
from webhook.engine.queueing.pod_sets import PodSet, pod_set_of
from webhook.engine.resolve.admission import narrowed
from webhook.engine.resolve.resolved import InFlavors, ResolvedDemand, ResolvedWorkload
from webhook.engine.snapshot import Snapshot
from webhook.facts.kinds import LOCAL_QUEUE
from webhook.model.budget import attempt, spend
from webhook.model.demand import Demand, Pod, Queueing, Selection, Workload
from webhook.model.findings import OF_SOME_VERSIONS, OUT_OF_BUDGET, Problem, Unknown
from webhook.model.fixes import Tolerate

_DEFAULT_QUEUE = "default"
# The queue must leave most of the budget for the capacity rules.
_STEPS = 15_000
# About how many bytes one label or toleration adds to a selection.
_WEIGHT_OF_EACH = 300


def with_default_queue(workload: Workload, snapshot: Snapshot, context: Context) -> Workload:
    """Queue a new workload that names no queue, if its namespace has a LocalQueue `default`."""
    if _DEFAULT_QUEUE not in snapshot.inventory.facts.within(LOCAL_QUEUE, workload.ref.namespace):
        return workload
    traits = snapshot.kinds.traits(workload)
    is_new = not (workload.queue or workload.resource_version or workload.controlled)
    if not (is_new and snapshot.policy.kueue) or workload.peak or traits.follows_nodes:
        return workload
    # Kueue's webhook runs before podfit's, so in a review it has not queued the object itself.
    if not (context.is_command or traits.makes_jobs):
        return replace(workload, has_default_queue=True)
    return replace(workload, queued=True, queue=_DEFAULT_QUEUE, has_default_queue=True)


def is_let_through(workload: Workload, snapshot: Snapshot, context: Context) -> bool:
    """Tell whether Kueue has given the workload its quota, so that its queue no longer matters."""
    if context.old or not workload.resource_version:
        return False
    has_flavors = bool(context.accepted.get(workload.uid))
    if workload.is_admitted:
        return has_flavors or not any(demand.pod.needs.gated for demand in workload.demands)
    is_running = not (workload.suspended or snapshot.kinds.traits(workload).makes_jobs)
    is_resumed = is_running and workload.queueing is Queueing.OBJECT
    return is_resumed or (has_flavors and not workload.admitted_apart)


def through_queue(
    workload: ResolvedWorkload,
    as_read: Workload,
    snapshot: Snapshot,
    context: Context,
    inject: bool,
) -> ResolvedWorkload:
    """Add what Kueue will make of it. `as_read` has the templates, which Kueue goes by."""
    queue = _Queue(workload, snapshot, context, inject)
    demands, results = queue.assign(workload.demands, as_read.demands)
    others: tuple[ResolvedDemand, ...] = ()
    if workload.other_demands:
        others, agreed = queue.assign(workload.other_demands, as_read.other_demands)
        results = tuple(
            one if isinstance(one, Unknown) or one in agreed else one.doubted(OF_SOME_VERSIONS)
            for one in results
        )
    # A toleration is not promised to pods that Kueue refuses for the lack of it.
    fixes = (fix for one in results if isinstance(one, Problem) for fix in one.fixes)
    lacking = {taint.key for fix in fixes if isinstance(fix, Tolerate) for taint in fix.taints}
    is_patched = workload.queueing is Queueing.POD
    injected = tuple(t for t in workload.injected if is_patched or t.key not in lacking)
    has_claims = any(demand.pod.has_claims for demand in demands)
    return replace(
        workload,
        demands=demands,
        other_demands=others,
        injected=injected,
        queue_results=results,
        queue_unmodelled=workload.queue_unmodelled
        or "its DRA claims, in ways that podfit does not model" * has_claims,
    )


@dataclass(frozen=True)
class _Queue:
    workload: Workload
    snapshot: Snapshot
    context: Context
    inject: bool

    def assign(
        self, demands: Sequence[ResolvedDemand], templates: Sequence[Demand]
    ) -> tuple[tuple[ResolvedDemand, ...], tuple[Problem | Unknown, ...]]:
        """Give the demands in the flavors that they can get, and what keeps them from any."""
        pod_sets = {
            pod_set_of(demand, template.pod.selection, demand.selection, self.workload): demand
            for demand, template in zip(demands, templates, strict=True)
        }
        choices, results = self._assignment(list(pod_sets))
        # Where the label softens no denial, a flavor's labels must not lead to one.
        choices = choices if self.snapshot.policy.kueue else {}
        return tuple(self._bound(d, choices.get(s, ())) for s, d in pod_sets.items()), results

    def _assignment(self, pod_sets: Sequence[PodSet]) -> Assignment:
        workload, facts = self.workload, self.snapshot.inventory.facts
        if not is_let_through(workload, self.snapshot, self.context):
            found = attempt(_STEPS, foresee, workload, pod_sets, facts)
            return found or Assignment(results=(OUT_OF_BUDGET,))
        if given := self.context.accepted.get(workload.uid):
            return as_given(pod_sets, given, facts)
        # A Pod that has lost its gate has all that its flavors add.
        return Assignment({s: (Choice((), s.pods),) for s in pod_sets if workload.is_admitted})

    def _bound(self, demand: ResolvedDemand, choices: Sequence[Choice]) -> ResolvedDemand:
        if not choices or demand.unjudged:
            return demand
        each = [
            replace(
                demand,
                selection=self._scheduled(demand.selection, demand.pod, choice),
                with_volumes=self._scheduled(demand.with_volumes, demand.pod, choice),
            )
            for choice in choices
        ]
        return replace(
            demand,
            selection=_any_of([one.selection for one in each]),
            with_volumes=_any_of([one.with_volumes for one in each]),
            in_flavors=tuple(map(InFlavors, choices, each)),
        )

    def _scheduled(self, selection: Selection, pod: Pod, choice: Choice) -> Selection:
        """Give what the scheduler will see of a pod that has been given these flavors."""
        labels = [flavor.labels for flavor in choice.flavors]
        tolerations = [found for flavor in choice.flavors for found in flavor.tolerations]
        added = len(tolerations) + len(selection.terms) * sum(map(len, labels))
        spend(20 + added + len(selection.tolerations))
        bound = replace(
            reduce(narrowed, labels, selection),
            tolerations=(*selection.tolerations, *tolerations),
            more_tolerations_possible=pod.selection.more_tolerations_possible,
            weight=selection.weight + _WEIGHT_OF_EACH * added,
        )
        if self.workload.queueing is not Queueing.OBJECT:
            return bound
        # Its pods are made once the labels are in the template, so those imply tolerations too.
        made, namespace = replace(pod, selection=bound), self.workload.ref.namespace
        taints = self.snapshot.injected(made, namespace) if self.inject else ()
        return self.snapshot.injector.as_scheduled((bound, taints))


def _any_of(selections: Sequence[Selection]) -> Selection:
    """Join selections of one pod into one that accepts every node that any of them does."""
    return replace(
        selections[0],
        terms=tuple(dict.fromkeys(term for one in selections for term in one.terms)),
        names=frozenset().union(*(one.names for one in selections)),
        tolerations=tuple(dict.fromkeys(t for one in selections for t in one.tolerations)),
        weight=sum(one.weight for one in selections),
    )
