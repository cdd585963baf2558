"""Pods that have no node, and what they show that their template does not."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from webhook.engine.context import Context
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import problems_where
from webhook.model.demand import Workload
from webhook.model.findings import Outlook, Problem, Rule

# Each pod of a StatefulSet has its own claims, so the samples need a cap.
_MOST_JUDGED = 32


class PendingPod(NamedTuple):
    """A Pod that has no node, and what the scheduler says of it."""

    pod: Workload
    message: str
    # This is an ISO time, or empty if it is not known.
    since: str = ""
    gated: bool = False


def samples(waiting: Sequence[PendingPod]) -> list[Workload]:
    """Pick one Pod for each distinct set of scheduling requirements."""
    sorts = {
        (d.pod.selection, tuple(d.pod.requests.items()), d.pod.needs): item.pod
        for item in reversed(waiting)
        for d in item.pod.demands
    }
    return sorted(sorts.values(), key=lambda pod: pod.ref.name)[:_MOST_JUDGED]


def binds_a_pod(problem: Problem) -> bool:
    """Whether the problem applies to an existing Pod, which has already passed ResourceQuota."""
    return problem.rule is not Rule.OVER_QUOTA or problem.of_queue


def with_template_hint(problem: Problem) -> Problem:
    """Add "delete that Pod" to the fix: a StatefulSet never replaces a Pod that is not ready."""
    if problem.outlook is not Outlook.NEVER or problem.rule is Rule.VOLUME_CONFLICT:
        return problem
    fix = f"{problem.fix} If its template has been corrected since, delete that Pod."
    return replace(problem, fix=fix.lstrip())


def problems_of(
    pods: Sequence[ResolvedWorkload], known: Collection[Rule], snapshot: Snapshot, context: Context
) -> list[tuple[Problem, ResolvedWorkload]]:
    """The first problem of each rule that is not yet known, and the Pod that has it."""
    found: dict[Rule, tuple[Problem, ResolvedWorkload]] = {}

    def is_news(problem: Problem) -> bool:
        return binds_a_pod(problem) and problem.rule not in known and problem.rule not in found

    for pod in pods:
        for problem in problems_where(is_news, pod, snapshot, context):
            found.setdefault(problem.rule, (problem.prefixed(f"for Pod {pod.ref.name}, "), pod))
    return list(found.values())
