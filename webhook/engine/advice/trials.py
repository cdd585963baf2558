"""Judging a workload with a fix made, to see what would still be in its way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.capacity.source import Limit
from webhook.engine import rules
from webhook.engine.advice.changes import changed
from webhook.engine.assessment import assess
from webhook.engine.context import Context
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.resolve.workload import resolve
from webhook.engine.snapshot import Snapshot
from webhook.model.budget import OverBudgetError
from webhook.model.findings import Action, Outlook, Problem, Rule
from webhook.model.fixes import Fix, RaiseLimit, RunAtMost
from webhook.model.quantity import UNIT


class Outcome(NamedTuple):
    obstacles: list[Problem]
    # False if podfit cannot tell whether something else is in the way.
    is_known: bool


@dataclass(frozen=True)
class Trials:
    workload: ResolvedWorkload
    problems: Sequence[Problem]
    snapshot: Snapshot
    context: Context

    def prepare(self, problem: Problem, fix: Fix) -> tuple[ResolvedWorkload, Snapshot] | None:
        """Give the workload and the snapshot with the fix made, if it can be."""
        if isinstance(fix, RaiseLimit) and fix.to and isinstance(fix.limit, Limit):
            return self.workload, self.snapshot.with_limit(fix.limit, fix.to * UNIT)
        if (found := changed(self.workload, problem, fix)) is None:
            return None
        # An autoscaler does not give up an idle Node to make room under a limit at once.
        snapshot = self.snapshot.with_nodes_kept() if isinstance(fix, RunAtMost) else self.snapshot
        return resolve(found, self.snapshot, self.context), snapshot

    def run(self, problem: Problem, fix: Fix, *, now: bool = False) -> Outcome | None:
        """Judge it with the fix made. With `now`, what is in use at the moment counts too."""
        if isinstance(fix, RaiseLimit) and fix.limit is None:
            # No source has this limit, such as the cloud's quota, so only its own rule goes by it.
            return Outcome(self._left(self.problems, problem, now, but=problem), is_known=False)
        if (prepared := self.prepare(problem, fix)) is None:
            return None
        found = assess(*prepared, self.context, rules.CHECKS if now else rules.LASTING)
        if found.is_over_budget:
            raise OverBudgetError
        return Outcome(self._left(found.problems, problem, now), not found.unknown)

    def _left(
        self, found: Sequence[Problem], mended: Problem, now: bool, but: Problem | None = None
    ) -> list[Problem]:
        return [
            other
            for other in found
            if other is not but
            and self.is_heeded(other)
            and other.rule is not Rule.ROLLOUT_STALL
            and (now or other.outlook is not Outlook.WAITING)
            and not self._is_another_role_s(other, mended)
        ]

    def is_heeded(self, problem: Problem) -> bool:
        local = self.snapshot.policy_in(self.workload.ref.namespace)
        return local.action_for(problem.rule) is not Action.IGNORE

    def is_reported(self, found: Problem, but: Problem) -> bool:
        others = (other for other in self.problems if other is not but)
        return any((other.rule, other.paths) == (found.rule, found.paths) for other in others)

    def _is_another_role_s(self, found: Problem, mended: Problem) -> bool:
        """Tell whether it is about other pods, and has a finding with advice of its own."""
        is_apart = found.paths and mended.paths and set(found.paths).isdisjoint(mended.paths)
        return bool(is_apart) and self.is_reported(found, mended)
