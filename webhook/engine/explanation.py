"""A verdict with its workings: each source's own fit, the conclusion, and the fix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from webhook.engine.context import Context
from webhook.engine.snapshot import Snapshot
from webhook.engine.source_fits import Fit, SourceFit, cannot_tell, overall, source_fits
from webhook.engine.verdict import injected, judge
from webhook.model.demand import Workload
from webhook.model.findings import Outlook, Problem, Verdict
from webhook.model.taints import Taint
from webhook.model.text import listing


class Waiting(NamedTuple):
    """A Pod that has no node, and what the scheduler says of it."""

    pod: Workload
    message: str


@dataclass(frozen=True)
class Explanation:
    workload: Workload
    verdict: Verdict
    roles: list[tuple[str, list[SourceFit]]]
    # True if it is an autoscaler, and no source can run its target.
    target_is_hopeless: bool
    waiting: Sequence[Waiting]
    # Tolerations that its waiting pods should have been given, and were not.
    uninjected: tuple[Taint, ...]

    @property
    def ignored(self) -> list[Problem]:
        found = {finding.rule for finding in self.verdict.findings}
        return [problem for problem in self.verdict.problems if problem.rule not in found]

    @property
    def state(self) -> str:
        workload = self.workload
        if workload.ref.kind == "Pod" and not self.waiting and workload.demands[0].pod.pinned:
            return "placed"
        outlooks = _outlooks(self.verdict) | ({Outlook.NEVER} if self.target_is_hopeless else set())
        for outlook in Outlook:
            if outlook in outlooks:
                return outlook.value
        # To ignore a problem is not to say that the pods fit.
        doubted = any(problem.rule.outlook for problem in self.ignored)
        if (
            doubted
            or self.verdict.unknown
            or any(overall(fits) is not Fit.FITS for _, fits in self.roles)
        ):
            return "unknown"
        return "waiting" if self.waiting else "fits"

    @property
    def is_stuck(self) -> bool:
        return self.state in (Outlook.NEVER, Outlook.PARTIAL)

    @property
    def fixes(self) -> list[str]:
        ignored = self.ignored
        fixes = [problem.message for problem in self.verdict.problems if problem not in ignored]
        if self.uninjected and self.state != "waiting":
            taints = listing(map(str, self.uninjected), most=8)
            fixes.append(
                f"its pods lack a toleration for {taints}. podfit adds that to new pods, so with "
                "podfit in force (see `podfit doctor`) it is enough to make them again."
            )
        return fixes


def explain(
    workload: Workload, snapshot: Snapshot, context: Context, waiting: Sequence[Waiting] = ()
) -> Explanation:
    # The webhook lets a workload go that is being deleted, but its pods are no nearer to a node.
    workload = replace(workload, deleting=False)
    uninjected = tuple(dict.fromkeys(t for pod, _ in waiting for t in injected(pod, snapshot)))
    if uninjected:
        # These pods were made without podfit, so they are judged as they are.
        as_they_are = (
            replace(d, pod=replace(d.pod, wants_injection=False)) for d in workload.demands
        )
        workload = replace(workload, demands=tuple(as_they_are))
    target = context.find(workload.peak.target) if workload.peak and workload.peak.target else None
    judged = target or workload
    if snapshot.kinds.traits(workload).follows_nodes:
        roles = [("", cannot_tell(f"a {workload.ref.kind} follows the nodes"))]
    elif not judged.demands:
        roles = [("", cannot_tell(workload.unjudged or "no pod template was read"))]
    else:
        roles = [(d.role, source_fits(judged, d, snapshot)) for d in judged.demands]
    hopeless = (
        target is not None
        and any(overall(fits) is Fit.NEVER for _, fits in roles)
        and Outlook.NEVER in _outlooks(judge(target, snapshot, context))
    )
    verdict = judge(workload, snapshot, context)
    return Explanation(workload, verdict, roles, hopeless, waiting, uninjected)


def _outlooks(verdict: Verdict) -> set[Outlook | None]:
    return {finding.rule.outlook for finding in verdict.findings}
