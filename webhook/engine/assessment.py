"""Running the rules on a workload, and reconciling what they find."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from webhook.engine import rules
from webhook.engine.context import Context
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.rules.check import Check
from webhook.engine.snapshot import Snapshot
from webhook.facts.store import UnreadError
from webhook.model.budget import OverBudgetError
from webhook.model.findings import (
    GPU_RULES,
    OF_SOME_VERSIONS,
    OUT_OF_BUDGET,
    Problem,
    Rule,
    Unknown,
)
from webhook.model.labels import GPU_TYPE_LABELS

# An unread runtime may add selectors, tolerations and requests, but none of that fixes these.
_OF_ONE_POD = (Rule.GPU_LIMIT, Rule.TOO_LARGE, Rule.GPU_RETIRED, Rule.BUSY)
_TOTALS = (Rule.GPU_TOTAL, Rule.PARTIAL_FIT)


class Assessment(NamedTuple):
    problems: list[Problem]
    unknown: list[Unknown]

    @property
    def is_over_budget(self) -> bool:
        return any(unknown.over_budget for unknown in self.unknown)


def cannot_fit(problems: Iterable[Problem]) -> bool:
    """Tell whether some pods that the workload needs are known never to get a node."""
    return any(problem.is_lasting and not problem.optional for problem in problems)


def assess(
    workload: ResolvedWorkload,
    snapshot: Snapshot,
    context: Context,
    checks: Sequence[Check] = (),
) -> Assessment:
    """Find the workload's problems, and the reasons why podfit cannot tell of more.

    It runs every rule, unless `checks` names some.
    """
    if workload.unjudged:
        return Assessment([], [Unknown(workload.unjudged, workload.over_budget)])
    found = _run_checks(workload, snapshot, context, checks)
    if workload.lacks:
        unknown = [Unknown(f"podfit does not know {workload.lacks}")]
        return Assessment(_proven_alone(workload, found.problems), unknown)
    if workload.other_demands:
        others = replace(workload, demands=workload.other_demands)
        other = _run_checks(others, snapshot, context, checks)
        return Assessment(_agreed(found.problems, other.problems), found.unknown + other.unknown)
    return found


def _run_checks(
    workload: ResolvedWorkload, snapshot: Snapshot, context: Context, checks: Sequence[Check]
) -> Assessment:
    facts = snapshot.inventory.facts
    has_facts = facts.tables or facts.unread
    unknown = list(map(Unknown, filter(None, (*workload.unknown_roles, context.outdated))))
    of_sources: list[Problem] = []
    own: list[Problem] = []
    for check in checks or rules.CHECKS:
        if (check.reads_facts and not has_facts) or (
            check.only_if_they_may_fit and cannot_fit(of_sources + own)
        ):
            continue
        try:
            for result in check.run(workload, snapshot, context):
                if isinstance(result, Unknown):
                    unknown.append(result)
                else:
                    (of_sources if check.asks_sources else own).append(result)
        except UnreadError as error:
            unknown.append(Unknown(str(error)))
        except OverBudgetError:
            unknown.append(OUT_OF_BUDGET)
    return Assessment(_reconciled(of_sources, own, context) if of_sources or own else [], unknown)


def _reconciled(of_sources: list[Problem], own: list[Problem], context: Context) -> list[Problem]:
    # A source may raise the same rule, but the pod's own problem says it better.
    raised = {problem.rule for problem in own}
    kept = [problem for problem in of_sources if problem.rule not in raised]
    if any(problem.rule is Rule.VOLUME_CONFLICT for problem in kept):
        # The estimates were narrowed to the volumes, so they only repeat that conflict.
        kept = [p for p in kept if p.rule is Rule.VOLUME_CONFLICT or not p.is_estimate]
    kept = [replace(problem.doubted(context.outdated), of_sources=True) for problem in kept]
    return _distinct([*kept, *own])


def _distinct(problems: Iterable[Problem]) -> list[Problem]:
    """Join the problems that several roles have alike."""
    found: dict[Problem, Problem] = {}
    for problem in problems:
        earlier = found.get(key := replace(problem, paths=()), key)
        found[key] = replace(problem, paths=earlier.paths + problem.paths)
    return list(found.values())


def _proven_alone(workload: ResolvedWorkload, problems: Iterable[Problem]) -> list[Problem]:
    """Keep the problems that hold whatever the unread object, such as a runtime, may add."""
    names = (demand.pod.selection.names for demand in workload.demands if demand.pod.gpus)
    is_typed = all(any(key in GPU_TYPE_LABELS for key, _ in named) for named in names)
    return [
        problem
        if is_typed and problem.rule is Rule.GPU_LIMIT
        else problem.doubted(f"podfit does not know {workload.lacks}")
        for problem in problems
        if problem.rule in _OF_ONE_POD or problem.of_queue or (is_typed and problem.rule in _TOTALS)
    ]


def _agreed(problems: Sequence[Problem], others: Sequence[Problem]) -> list[Problem]:
    """Join the problems of two versions of an operator. Only what stops both is a proof."""

    def sort(problem: Problem) -> object:
        return GPU_RULES if problem.rule in GPU_RULES else problem.rule

    proven = {sort(problem) for problem in others if not (problem.doubt or problem.optional)}
    raised = set(map(sort, problems))
    return [
        *(p if sort(p) in proven else p.doubted(OF_SOME_VERSIONS) for p in problems),
        *(p.doubted(OF_SOME_VERSIONS) for p in others if sort(p) not in raised),
    ]
