"""The one signature that every rule has."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from webhook.engine.context import Context
from webhook.engine.resolve.resolved import ResolvedDemand, ResolvedWorkload
from webhook.engine.snapshot import Snapshot
from webhook.facts.store import UnreadError
from webhook.model.budget import Budget
from webhook.model.findings import Problem, Unknown

# This is enough to look at every Pod of a large cluster, and keeps one odd workload from stalling.
_STEPS_WITH_PODS = 2_000_000

Results: TypeAlias = Iterator[Problem | Unknown]
WorkloadCheck: TypeAlias = Callable[[ResolvedWorkload, Snapshot, Context], Results]
RoleCheck: TypeAlias = Callable[
    [ResolvedDemand, ResolvedWorkload, Snapshot, Context], Iterator[Problem]
]


class Check(NamedTuple):
    """A row of the list of rules."""

    run: WorkloadCheck
    # Its problems rest on the node sources, so they only warn while those may be out of date.
    asks_sources: bool = False
    # The rule is skipped if no facts were given.
    reads_facts: bool = False
    # The rule is skipped once the pods are known not to fit.
    only_if_they_may_fit: bool = False
    # The rule is about what is in use at the moment, so advice is not held to it.
    is_of_now: bool = False


def budget_for_pods(snapshot: Snapshot) -> AbstractContextManager[object]:
    """Give a far larger budget where the Pods were read. No review has them."""
    return Budget(_STEPS_WITH_PODS) if snapshot.inventory.has_pods else nullcontext()


def for_each_role(check: RoleCheck) -> WorkloadCheck:
    """Run a check on each pod template that is not pinned to a node."""

    @wraps(check)
    def run(workload: ResolvedWorkload, snapshot: Snapshot, context: Context) -> Results:
        for demand in workload.demands:
            if demand.pod.pinned:
                continue
            try:
                for found in check(demand, workload, snapshot, context):
                    yield replace(found, paths=demand.paths)
            except UnreadError as error:
                yield Unknown(str(error))

    return run
