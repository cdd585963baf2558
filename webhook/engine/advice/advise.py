"""Giving each problem the advice that has been judged to work."""

from collections.abc import Sequence

from webhook.engine.advice.figures import with_judged_figures
from webhook.engine.advice.gpu_types import with_gpu_types
from webhook.engine.advice.trials import Trials
from webhook.engine.context import Context
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.snapshot import Snapshot
from webhook.model.budget import attempt, steps_left
from webhook.model.findings import Problem


def advised(
    problems: Sequence[Problem], workload: ResolvedWorkload, snapshot: Snapshot, context: Context
) -> list[Problem]:
    """Where the budget does not reach, a fix loses its figure and no other type is named."""
    trials = Trials(workload, problems, snapshot, context)
    judged = [with_judged_figures(problem, trials) for problem in problems]
    return [attempt(steps_left(), with_gpu_types, problem, trials) or problem for problem in judged]
