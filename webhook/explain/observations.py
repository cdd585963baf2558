"""What podfit can find out about a workload and its pods, before it concludes anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from webhook.engine.context import Context
from webhook.engine.fit.rollouts import surge_of
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.resolve.workload import resolve
from webhook.engine.rules.busy import find_exhausted
from webhook.engine.rules.crowding import Exhausted
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import judge
from webhook.explain.event_notes import EventNote
from webhook.explain.pending_pods import PendingPod, binds_a_pod, problems_of, with_template_hint
from webhook.explain.queueing.reasons import Reason
from webhook.explain.source_fits import (
    Fit,
    SourceFit,
    cannot_tell,
    of_daemon_set,
    overall,
    source_fits,
)
from webhook.facts.bound_pods import BoundPod
from webhook.model.findings import Action, Outlook, Problem, Rule, Verdict
from webhook.model.taints import Taint


@dataclass(frozen=True)
class Observations:
    """The evidence about one workload. It is computed lazily: `audit` needs only the conclusion."""

    workload: ResolvedWorkload
    snapshot: Snapshot
    context: Context
    waiting: Sequence[PendingPod]
    events: Sequence[EventNote]
    # This has one Pending Pod for each distinct set of scheduling requirements.
    samples: Sequence[ResolvedWorkload]
    # Its Pending pods should have got tolerations for these taints, and did not.
    uninjected: tuple[Taint, ...]
    # Why Kueue has not admitted it, or some of its pods.
    queue_reason: Reason | None = None

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.workload, self.snapshot, self.context)

    @cached_property
    def template_fits(self) -> list[tuple[str, list[SourceFit]]]:
        """Each node source's fit for each pod template. An autoscaler uses its target's."""
        return self.fits_of(self._target or self.workload)

    def fits_of(self, judged: ResolvedWorkload) -> list[tuple[str, list[SourceFit]]]:
        workload = self.workload
        if self.snapshot.kinds.traits(workload).follows_nodes:
            return [("", of_daemon_set(self.verdict))]
        if not judged.demands:
            return [("", cannot_tell(workload.unjudged or "no pod template was read"))]
        return [(d.role, source_fits(judged, d, self.snapshot)) for d in judged.demands]

    @property
    def ignored(self) -> list[Problem]:
        return [problem for problem in self._problems if problem not in self.heeded]

    @cached_property
    def _target(self) -> ResolvedWorkload | None:
        peak = self.workload.peak
        found = self.context.find(peak.target) if peak and peak.target else None
        return resolve(found, self.snapshot, self.context) if found else None

    @cached_property
    def _own_problems(self) -> list[Problem]:
        own = sorted(self.verdict.problems, key=lambda problem: list(Rule).index(problem.rule))
        if self.workload.ref.kind == "Pod":
            return list(filter(binds_a_pod, own)) if self.waiting else own
        # Pods that have their claims no longer need the templates.
        if self.samples and all(d.pod.made_claims for pod in self.samples for d in pod.demands):
            return [problem for problem in own if problem.rule is not Rule.MISSING_OBJECT]
        return own

    @cached_property
    def pod_problems(self) -> list[tuple[Problem, ResolvedWorkload]]:
        """The problems that only its Pending Pods show."""
        pods = [pod for pod in self.samples if pod.ref != self.workload.ref]
        raised = {problem.rule for problem in self._own_problems}
        return problems_of(pods, raised, self.snapshot, self.context)

    @cached_property
    def _problems(self) -> list[Problem]:
        """The workload's own problems, then those that only its pods or its target show."""
        own, others = self._own_problems, [problem for problem, _ in self.pod_problems]
        if self.workload.ref.kind != "Pod":
            others = list(map(with_template_hint, others))
        target = self._target
        if target and any(overall(fits) is Fit.NEVER for _, fits in self.template_fits):
            found = judge(target, self.snapshot, self.context).problems
            raised = {problem.rule for problem in own}
            others += [p for p in found if p.outlook is Outlook.NEVER and p.rule not in raised]
        return own + others

    @cached_property
    def heeded(self) -> list[Problem]:
        """The problems that the policy does not ignore, the most important first."""
        action_for = self.snapshot.policy_in(self.workload.ref.namespace).action_for
        return [p for p in self._problems if action_for(p.rule) is not Action.IGNORE]

    def doubt(self) -> str:
        """Return why podfit cannot say that a node source could run the pods, or "" if it can."""
        # To ignore a problem is not to say that the pods fit.
        ignored = (f"{p.cause}, which the policy ignores" for p in self.ignored if p.outlook)
        unseen = (
            "podfit cannot see a node for it"
            for _, fits in self.template_fits
            if overall(fits) is not Fit.FITS
        )
        return next(iter([*ignored, *self.verdict.unknown, *unseen]), "")

    def able_sources(self) -> list[str]:
        answers = (found for _, fits in self.template_fits for found in fits)
        return list(dict.fromkeys(found.source for found in answers if found.fit is Fit.FITS))

    def find_exhausted(self, may_grow: bool) -> list[Exhausted]:
        """List what is exhausted, if that explains every Pending pod: one may never fit."""
        # `may_grow` says whether a pool that the policy does not declare may get more nodes.
        # A workload's own pods count as room for it, but not for one more of them.
        subjects = self.samples or [self.workload]
        roles = ((demand, w) for w in subjects for demand in w.demands if demand.most)
        found = [find_exhausted(d, w, self.snapshot, may_grow=may_grow) for d, w in roles]
        if self.samples and not all(found):
            return []
        exhausted = (each for listed in found for each in listed)
        hides = self.context.is_published and not self.snapshot.policy.show_holders
        return list(dict.fromkeys(map(Exhausted.without_names, exhausted) if hides else exhausted))

    @cached_property
    def _own_pods(self) -> list[BoundPod]:
        bound_pods, ref = self.snapshot.inventory.holders or (), self.workload.ref
        return [pod for pod in bound_pods if (pod.kind, pod.namespace, pod.name) == ref[1:]]

    @property
    def awaits_a_spare_pod(self) -> bool:
        """Whether all its replicas have a node, and its update removes none before it adds one."""
        replicas = sum(demand.least for demand in self.workload.demands)
        surge = surge_of(self.workload.rolling_update, replicas)
        return bool(surge) and len(self._own_pods) >= replicas

    @cached_property
    def is_in_its_own_way(self) -> bool | None:
        """Whether only its own bound Pods keep its Pending ones out, or None if unknown."""
        workload, snapshot = self.workload, self.snapshot
        # If there is no room even with its own pods gone, other workloads hold the room.
        if any(find_exhausted(demand, workload, snapshot) for demand in workload.demands):
            return False
        if not snapshot.inventory.has_pods:
            return None
        if not (self.samples and self.awaits_a_spare_pod):
            return False
        alone = snapshot.with_bound_pods(self._own_pods)
        found = (judge(pod, alone, self.context).problems for pod in self.samples)
        return all(any(map(_is_by_other_pods, problems)) for problems in found)


def _is_by_other_pods(problem: Problem) -> bool:
    return problem.rule in (Rule.BUSY, Rule.POD_CONFLICT) and problem.outlook is Outlook.WAITING
