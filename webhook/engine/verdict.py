"""The one function that the webhook, the monitor and every command call."""

from collections.abc import Callable

from webhook.engine.advice.advise import advised
from webhook.engine.assessment import assess, cannot_fit
from webhook.engine.context import Context
from webhook.engine.enforcement.findings import findings_of
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.resolve.workload import injected, resolve
from webhook.engine.snapshot import Snapshot
from webhook.model.budget import Budget, OverBudgetError, attempt, steps_left
from webhook.model.demand import Workload
from webhook.model.findings import OUT_OF_BUDGET, Problem, Verdict

__all__ = ["Context", "judge"]

# The budget of one review, for reading and judging together.
_STEPS = 40_000
_MORE_FOR_ADVICE = 5_000
_DELETED = Verdict(unknown=("it is being deleted",))
_ALONE = Context()


def judge(workload: Workload, snapshot: Snapshot, context: Context = _ALONE) -> Verdict:
    """Resolve the workload, run the rules on it, and give each problem its action."""
    if workload.deleting:
        return _DELETED
    for_reading = workload.steps + (context.old.steps if context.old else 0)
    try:
        with Budget(_STEPS - for_reading):
            new = resolve(workload, snapshot, context)
            found = assess(new, snapshot, context)
            problems = found.problems
            if problems:
                # Advice comes last, and takes nothing from the proofs or from the old object's.
                with Budget(max(0, steps_left()) + _MORE_FOR_ADVICE):
                    problems = advised(problems, new, snapshot, context)
            # The rules may have used up the budget, and a denial needs the old object.
            with Budget(_STEPS // 2):
                old = resolve(context.old, snapshot, context) if problems and context.old else None
            findings = findings_of(problems, new, old, snapshot, context) if problems else ()
    except OverBudgetError:
        taints = injected(workload, snapshot)
        return Verdict((), taints, unknown=(OUT_OF_BUDGET.reason,), over_budget=True)
    if not (problems or found.unknown):
        return Verdict(injected=new.injected)
    # Once the pods are known not to fit, the other unknowns are not worth reporting.
    unknown = () if cannot_fit(problems) else dict.fromkeys(u.reason for u in found.unknown)
    return Verdict(findings, new.injected, tuple(problems), tuple(unknown), found.is_over_budget)


def problems_where(
    is_wanted: Callable[[Problem], bool],
    workload: ResolvedWorkload,
    snapshot: Snapshot,
    context: Context,
) -> list[Problem]:
    """Give some of `judge`'s problems. Advice is costly, so it is skipped if none is wanted."""
    with Budget(_STEPS - workload.steps):
        found = attempt(steps_left(), assess, workload, snapshot, context)
    if not (found and any(map(is_wanted, found.problems))):
        return []
    return list(filter(is_wanted, judge(workload, snapshot, context).problems))
