"""Turning a workload's problems into findings, and softening the denials that have an excuse."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from webhook.engine.assessment import assess
from webhook.engine.context import Context
from webhook.engine.enforcement import updates
from webhook.engine.enforcement.actions import finding_of, is_denied
from webhook.engine.resolve.admission import why_inactive
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.snapshot import Snapshot
from webhook.model.findings import Action, Finding, Outlook, Problem, Rule
from webhook.model.text import spelled_out

_IMPORTANCE = {rule: rank for rank, rule in enumerate(Rule)}
# podfit fits at most this many roles, so each role can have its own finding.
_MOST_OF_A_RULE = 32
_NO_WORSE = "this update makes nothing worse"


def findings_of(
    problems: Sequence[Problem],
    workload: ResolvedWorkload,
    old: ResolvedWorkload | None,
    snapshot: Snapshot,
    context: Context,
) -> tuple[Finding, ...]:
    """Give the findings that the policy does not ignore: denials first, then by importance."""
    # A pod may have a problem for each of its labels, and every finding is logged.
    ranks: defaultdict[Rule, Iterator[int]] = defaultdict(count)
    problems = [problem for problem in problems if next(ranks[problem.rule]) < _MOST_OF_A_RULE]
    denials = _denials(workload, problems, snapshot, context)
    excuse = queue_excuse = _excuse(workload, old, denials, snapshot, context)
    if any(problem.of_queue for problem in problems):
        started = _as_started(workload), old and _as_started(old)
        queue_excuse = _excuse(*started, denials, snapshot, context)
    findings = []
    for problem in sorted(problems, key=lambda problem: _IMPORTANCE[problem.rule]):
        reason = (queue_excuse if problem.of_queue else excuse) or _own_excuse(problem, workload)
        finding = finding_of(problem, workload.ref, snapshot, context, reason)
        if context.has_readers:
            finding = replace(finding, message=spelled_out(finding.message))
        if finding.action is not Action.IGNORE:
            findings.append(finding)
    return tuple(sorted(findings, key=lambda finding: finding.action is not Action.DENY))


def _as_started(workload: ResolvedWorkload) -> ResolvedWorkload:
    return replace(workload, queued=False, suspended=False)


def _denials(
    workload: ResolvedWorkload, problems: Sequence[Problem], snapshot: Snapshot, context: Context
) -> list[Problem]:
    denied = (p for p in problems if is_denied(p.rule, workload.ref, snapshot, context.today))
    return [problem for problem in denied if not _own_excuse(problem, workload)]


def _own_excuse(problem: Problem, workload: ResolvedWorkload) -> str:
    """Say why this one problem only warns, if it does."""
    if problem.optional:
        return "it can run without these pods"
    if workload.controlled and problem.outlook is not Outlook.NEVER:
        return "its controller would otherwise get none of the pods that fit"
    return problem.doubt


def _excuse(
    workload: ResolvedWorkload,
    old: ResolvedWorkload | None,
    denials: Sequence[Problem],
    snapshot: Snapshot,
    context: Context,
) -> str:
    """Say why this request is not refused for any of its problems, if it is not."""
    if workload.peak:
        return "an autoscaler may never reach its peak"
    traits = snapshot.kinds.traits(workload)
    if traits.follows_nodes:
        return f"a {workload.ref.kind} is never refused"
    if traits.only_warns:
        return traits.only_warns
    if workload.judged_owner:
        return f"its {workload.judged_owner} is judged instead"
    if reason := context.spared or why_inactive(workload, snapshot.policy):
        return reason
    if workload.has_default_queue:
        return "its namespace's default LocalQueue may hold its pods"
    if old and workload.controlled:
        return "its controller must be free to change it"
    if old and old.unjudged:
        return "podfit cannot tell whether this update makes it worse"
    if not (denials and old) or why_inactive(old, snapshot.policy):
        return ""
    if updates.only_shrinks(workload, old):
        return _NO_WORSE
    if updates.has_grown(workload, denials, old):
        return ""
    before = assess(old, snapshot, context)
    if before.is_over_budget:
        return "it has not grown"
    old_denials = _denials(old, before.problems, snapshot, context)
    return _NO_WORSE if updates.fits_as_well(workload, denials, old, old_denials) else ""
