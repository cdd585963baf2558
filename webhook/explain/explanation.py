"""Explains a workload: each node source's fit, the conclusion, and the fix."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from webhook.engine.context import Context
from webhook.engine.fit.rollouts import ways_out
from webhook.engine.resolve.workload import injected, resolve
from webhook.engine.snapshot import Snapshot
from webhook.explain.conclusion import Conclusion, PodState, conclude
from webhook.explain.event_notes import (
    CLAIM_FAILURE,
    EventNote,
    autoscaler_news,
    is_of_a_claim,
    refusal,
)
from webhook.explain.observations import Observations
from webhook.explain.pending_pods import PendingPod, samples
from webhook.explain.queueing.backlog import Turn
from webhook.explain.scheduler_message import without_preemption
from webhook.explain.source_fits import SourceFit
from webhook.model.demand import Workload
from webhook.model.findings import Problem, Rule
from webhook.model.fixes import in_words
from webhook.model.text import listing, printable


@dataclasses.dataclass(frozen=True)
class Explanation(Observations):
    """Adds the conclusion to the observations, with the fixes and notes that go with it."""

    # Where it stands in its queue, and Kueue's own words.
    queue_notes: Sequence[str] = ()

    @cached_property
    def roles(self) -> list[tuple[str, list[SourceFit]]]:
        """The fits to show: its templates', or a Pending Pod's if only that shows the cause."""
        rule = self.conclusion.rule
        is_own = any(problem.rule is rule for problem in self.verdict.problems)
        pods = (pod for problem, pod in self.pod_problems if problem.rule is rule and not is_own)
        pod = next(pods, None)
        return self.fits_of(pod) if pod else self.template_fits

    @cached_property
    def conclusion(self) -> Conclusion:
        return conclude(self)

    @property
    def state(self) -> PodState:
        return self.conclusion.state

    @property
    def rule(self) -> str | None:
        return self.conclusion.rule.value if self.conclusion.rule else None

    @property
    def message(self) -> str:
        parts = self.conclusion.message, self._missed, *self.queue_notes
        return printable("; ".join(filter(None, parts)))

    @property
    def is_stuck(self) -> bool:
        return self.state in (PodState.NEVER, PodState.PARTIAL)

    @property
    def fixes(self) -> list[str]:
        fixes = [problem.message for problem in self.heeded if self._is_to_the_point(problem)]
        if self.conclusion.fix:
            fixes.append(f"{self.conclusion.rule}: {self.conclusion.fix}")
        update = self.workload.rolling_update
        if update and self.state is PodState.WAITING and self.awaits_a_spare_pod:
            fixes.append(
                f"Its update keeps all the old pods meanwhile. {in_words(ways_out(update))}"
            )
        if self._missed and any(d.in_flavors for d in self.workload.demands):
            fixes.append(f"{self._missed}. Add it to the template, or to the flavor's tolerations.")
        elif self._missed:
            fixes.append(
                f"{self._missed}. Make them again, if `podfit doctor -n "
                f"{self.workload.ref.namespace}` finds podfit in force there; else add it yourself."
            )
        return fixes

    @property
    def fix(self) -> str:
        """The fix for the concluded cause."""
        own = (problem.fix for problem in self.heeded if problem.rule is self.conclusion.rule)
        return self.conclusion.fix or next(own, "")

    @property
    def names_a_pod(self) -> bool:
        """Whether the explanation includes a problem that only one of the pods has."""
        own = {problem.rule for problem in self.verdict.problems}
        return any(problem.rule not in own for problem, _ in self.pod_problems)

    @property
    def since(self) -> str:
        return min((item.since for item in self.waiting if item.since), default="")

    @property
    def notes(self) -> list[str]:
        """What else is known, besides the concluded cause."""
        said = next((item.message for item in self.waiting if item.message), "")
        refused = "pods' claims" if is_of_a_claim(self.events) else "pods"
        quoted = (
            ("the policy ignores ", listing(problem.rule for problem in self.ignored)),
            *(("", note) for note in self.queue_notes),
            (f"the API server refuses its {refused}: ", refusal(self.events)),
            *(("", news) for news in autoscaler_news(self.events)),
            ("the scheduler says: ", without_preemption(said)),
        )
        return [who + words for who, words in quoted if words not in self.conclusion.message]

    def _is_to_the_point(self, problem: Problem) -> bool:
        # These would send the reader the wrong way if the cause is another.
        is_aside = problem.rule in (Rule.ROLLOUT_STALL, Rule.BUSY) or problem.is_passing
        return not is_aside or problem.rule is self.conclusion.rule or self.state is PodState.FITS

    @property
    def _missed(self) -> str:
        if not self.uninjected or self.state in (PodState.WAITING, PodState.HELD):
            return ""
        return f"its pods lack a toleration for {listing(map(str, self.uninjected), most=8)}"


def explain(
    workload: Workload,
    snapshot: Snapshot,
    context: Context,
    waiting: Sequence[PendingPod] = (),
    events: Sequence[EventNote] = (),
    turn: Turn | None = None,
    queue_notes: Sequence[str] = (),
) -> Explanation:
    """Explain a workload. `events` are its own, its waiting pods', and their owners'."""
    pods = samples(waiting)
    # The scheduler speaks of a pod only once its claims exist.
    if all(item.message for item in waiting):
        events = [note for note in events if note.reason != CLAIM_FAILURE]
    # Whoever runs a command could list the Pods themselves.
    context = dataclasses.replace(context, shows_holders=not context.is_published)
    uninjected = tuple(dict.fromkeys(t for pod in pods for t in injected(pod, snapshot)))
    # The webhook skips an object that is being deleted, but its pods are still Pending.
    # Pods that were made without podfit are judged as they are.
    own, *sampled = (
        resolve(replace(each, deleting=False), snapshot, context, inject=not uninjected)
        for each in (workload, *pods)
    )
    reason = turn.reason if turn else None
    return Explanation(
        own, snapshot, context, waiting, events, sampled, uninjected, reason, queue_notes
    )
