"""A fix keeps its figure only if, with that figure, nothing lasting is in the workload's way."""

from typing import NamedTuple

from msgspec.structs import replace

from webhook.capacity.source import Limit
from webhook.engine.advice.changes import in_whole_replicas
from webhook.engine.advice.trials import Trials
from webhook.engine.fit.oversized import at_most
from webhook.model.budget import attempt, steps_left
from webhook.model.findings import Problem
from webhook.model.fixes import Fix, RaiseLimit, RequestAtMost, RunAtMost

_MOST_TRIES = 4


class _Judged(NamedTuple):
    # This is None if no figure was found that will do.
    fix: Fix | None = None
    # What was in the way of the first figure.
    obstacle: Problem | None = None


def with_judged_figures(problem: Problem, trials: Trials) -> Problem:
    judged = {
        fix: attempt(steps_left(), _judged, fix, problem, trials) or _Judged()
        for fix in problem.fixes
        if fix.without_figure != fix
    }
    if all(found.fix == fix for fix, found in judged.items()):
        return problem
    fixes = (
        (judged[fix].fix or fix.without_figure) if fix in judged else fix for fix in problem.fixes
    )
    found = problem.with_fixes(tuple(dict.fromkeys(fixes)), _note(problem, judged, trials))
    # A patch can make several changes, and so mend what was in a figure's way too.
    in_the_way = (obstacle for fix, obstacle in judged.values() if obstacle and not fix)
    more = (fix for one in in_the_way for fix in (*one.edits, *one.fixes))
    withheld = (fix for fix in judged if isinstance(fix, RequestAtMost) and not judged[fix].fix)
    edits = (fix for fix in (*withheld, *more) if not isinstance(fix, RunAtMost))
    return replace(found, edits=(*problem.edits, *edits))


def _judged(fix: Fix, problem: Problem, trials: Trials) -> _Judged:
    """Try the figure, and then the one that each obstacle points to."""
    trying: Fix | None = fix
    first = None
    for _ in range(_MOST_TRIES):
        if trying is None or (outcome := trials.run(problem, trying)) is None:
            break
        if not outcome.obstacles:
            # A count says that so many will run, which takes more than the lack of a finding.
            is_earned = outcome.is_known or not isinstance(trying, RunAtMost)
            whole = in_whole_replicas(trials.workload.given, problem, trying)
            return _Judged(whole if is_earned else None, first)
        first = first or outcome.obstacles[0]
        trying = _next(trying, outcome.obstacles[0]) if len(outcome.obstacles) == 1 else None
    return _Judged(None, first)


def _next(fix: Fix, obstacle: Problem) -> Fix | None:
    for other in obstacle.fixes:
        match fix, other:
            case RequestAtMost(), RequestAtMost():
                both = dict(fix.amounts) | dict(other.amounts)
                return other if len(both) == len(other.amounts) else at_most(both)
            case RaiseLimit(limit=Limit() as own), RaiseLimit(limit=Limit() as raised) if other.to:
                is_same = replace(raised, maximum=own.maximum) == own
                return replace(other, limit=own) if is_same else None
    return fix.further(obstacle.fitting) if 0 < obstacle.fitting < 1 else None


def _note(problem: Problem, judged: dict[Fix, _Judged], trials: Trials) -> str:
    """Say what else is wrong, where no other finding does."""
    has_figure = any(found.fix for found in judged.values())
    for fix, (better, obstacle) in judged.items():
        if obstacle is None or trials.is_reported(obstacle, problem):
            continue
        if isinstance(fix, RunAtMost) and better:
            return f"Even with {fix.pods}, {obstacle.cause}."
        if better and obstacle.fitting > 0 and problem.fitting < 0:
            return "That is with all its pods running at once."
        if isinstance(fix, RequestAtMost) and better and obstacle.rule is not problem.rule:
            return f"A larger request would not run: {obstacle.cause}."
        if not has_figure:
            return f"That alone is not enough: {obstacle.cause}."
    return ""
