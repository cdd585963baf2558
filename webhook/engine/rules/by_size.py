"""Fitting a workload's roles by sizes and limits alone, before the scheduler's filters."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from webhook.capacity.cache import SourceResults
from webhook.engine.fit import certainty, role_totals, totals
from webhook.engine.fit.one_pod import why_unschedulable
from webhook.engine.fit.quick import quick_fit, surely_run_together
from webhook.engine.fit.role_totals import RolePods
from webhook.engine.fit.rollouts import rollout_stall, surge_of
from webhook.engine.fit.unmet_claims import with_claims_named
from webhook.engine.resolve.resolved import ResolvedDemand, ResolvedWorkload
from webhook.engine.rules.check import Results
from webhook.engine.snapshot import Snapshot
from webhook.model.budget import OverBudgetError, attempt, steps_left
from webhook.model.demand import Demand
from webhook.model.devices import CLAIMED, Ask
from webhook.model.findings import GPU_RULES, OUT_OF_BUDGET, Problem, Rule, Unknown
from webhook.model.resources import is_accelerator
from webhook.model.text import listing

# Each role, with what the sources offer it.
_Roles: TypeAlias = Sequence[tuple[Demand, SourceResults]]

# Roles are compared with one another, and one thread serves all requests.
_MAX_ROLES = 32
# The fast path must leave most of the budget for proving a denial.
_QUICK_STEPS = 10_000
_BY_LIKELY_SIZE = (Rule.TOO_LARGE, Rule.PARTIAL_FIT)


def fit_by_size(workload: ResolvedWorkload, snapshot: Snapshot) -> Results:
    """Try the fast path. Failing that, look for proofs, and then for what only estimates show."""
    demands = _merged(workload.demands) if len(workload.demands) > 1 else workload.demands
    if len(demands) > _MAX_ROLES:
        yield Unknown(f"it has more than {_MAX_ROLES} roles")
        return
    if workload.gang:
        demands = _owing_to_gang(demands, workload.gang)
    for demand in demands:
        if demand.unjudged:
            yield Unknown(demand.prefix + demand.unjudged)
        elif demand.pod.unmodelled:
            yield Unknown(f"{demand.prefix}podfit does not model its {demand.pod.unmodelled}")
        for doubt in demand.claim_doubts:
            yield Unknown(demand.prefix + doubt)
    judged = [demand for demand in demands if not demand.unjudged]
    if both := _requested_and_claimed(judged):
        yield Unknown(f"its claims may take the devices that serve its {listing(sorted(both))}")
    estimates = [(d, snapshot.ask(d.with_volumes, estimate=True)) for d in judged]
    if len(judged) == 1:
        if (doubts := attempt(_QUICK_STEPS, _fits_quickly, *estimates[0], workload)) is not None:
            yield from doubts
            return
    else:
        steps = _QUICK_STEPS if _asks(estimates) else steps_left()
        if attempt(steps, surely_run_together, [(d.pod, own, d.most) for d, own in estimates]):
            return
    # A pod that is not judged may be one of the gang, and costs no known GPU.
    gang = workload.gang - sum(demand.most for demand in demands if demand.unjudged)
    problems: list[Problem] = []
    try:
        proofs = [(demand, snapshot.ask(demand.selection)) for demand in judged]
        problems.extend(_problems(proofs, workload, gang))
        if not any(map(settles_it, problems)):
            estimates = [(d, snapshot.ask(d.with_volumes, estimate=True)) for d in judged]
            estimated = list(_problems(estimates, workload, gang))
            problems = _with_estimates(problems, estimated)
            yield from _unknowns(estimates, workload, estimated)
    except OverBudgetError:
        # What was proven by then still stands.
        yield OUT_OF_BUDGET
    yield from problems


def _requested_and_claimed(demands: Sequence[ResolvedDemand]) -> set[str]:
    """Find the resources that a DeviceClass serves, and whose devices the claims may get too."""
    asking = [demand.selection for demand in demands if demand.selection.ask]
    served = (name for demand in demands for name in demand.selection.served) if asking else ()
    return {n for n in served if not is_accelerator(n) or any(n in s.claimed for s in asking)}


def _fits_quickly(
    demand: Demand, offered: SourceResults, workload: ResolvedWorkload
) -> list[Unknown] | None:
    """Give what is unknown of one node type that runs all the pods, or None if none does."""
    surge = surge_of(workload.rolling_update, demand.most)
    doubts = quick_fit(demand.pod, offered, max(1, demand.most + surge))
    return None if doubts is None else [Unknown(demand.prefix + doubt) for doubt in doubts]


def settles_it(problem: Problem) -> bool:
    return problem.rule in (*GPU_RULES, Rule.NO_MATCHING_NODE) and not problem.optional


def _with_estimates(proven: list[Problem], estimated: list[Problem]) -> list[Problem]:
    rules = {problem.rule for problem in proven}
    # Where both find the same of a role, the estimate is as certain, and has the likelier figure.
    likely = {(p.rule, p.role, p.paths): p for p in estimated if p.rule in _BY_LIKELY_SIZE}
    proven = [replace(likely.get((p.rule, p.role, p.paths), p), fitting=p.fitting) for p in proven]
    return [*proven, *(p.as_estimate() for p in estimated if p.rule not in rules)]


def _problems(roles: _Roles, workload: ResolvedWorkload, gang: int) -> Iterator[Problem]:
    """Yield each role's own problems, and then those of all roles together."""
    found: list[Problem] = []
    for demand, offered in roles:
        if _fits_quickly(demand, offered, workload) is None and not offered.uncertain:
            own = [problem.about(demand) for problem in _of_role(demand, offered, workload)]
            found += own
            yield from own
    if len(roles) > 1 and len(certain := _certain(roles)) > 1:
        gang -= sum(demand.most for demand, offered in roles if offered.uncertain)
        yield from _of_all_roles(certain, found, gang, workload.together)


def _certain(roles: _Roles) -> _Roles:
    return [(demand, offered) for demand, offered in roles if not offered.uncertain]


def _of_role(demand: Demand, offered: SourceResults, workload: ResolvedWorkload) -> list[Problem]:
    pod, update = demand.pod, workload.rolling_update
    problems = why_unschedulable(pod, offered.selection, offered.results)
    rules = {problem.rule for problem in problems}
    if rules & {Rule.GPU_LIMIT, Rule.TOO_LARGE, Rule.NO_MATCHING_NODE, Rule.NO_MATCHING_DEVICE}:
        return problems
    if workload.together and demand.least > 1 and pod.gpus:
        total = totals.gpu_total(pod, totals.all_node_types(offered), demand.least)
        problems += [total] if total else []
    if problems:
        return problems
    capacity = totals.capacity_for(pod, offered.schedulable)
    if ask := offered.selection.ask:
        capacity = with_claims_named(capacity, ask, pod, offered)
    if capacity.pods < demand.most:
        return [totals.partial_fit(demand.most, capacity)]
    if update and capacity.pods < demand.most + surge_of(update, demand.most):
        return [rollout_stall(update, demand.most, capacity)]
    return []


def _of_all_roles(
    roles: _Roles, found: Sequence[Problem], gang: int, together: bool
) -> Iterator[Problem]:
    if any(problem.rule in GPU_RULES and not problem.optional for problem in found):
        return
    least = [RolePods(d, d.least, totals.all_node_types(offered)) for d, offered in roles]
    # A role that no machine holds has its own warning, and says nothing about the limits.
    placeable = [r for r in least if totals.holds_somewhere(r.demand.pod, r.node_types)]
    if together and (
        total := role_totals.joint_gpu_total(placeable) or role_totals.gang_gpu_total(least, gang)
    ):
        yield total
    elif not found:
        # Only where the roles' claims are alike is the room for one role's pod room for another's.
        more = [CLAIMED] * (len(set(_asks(roles))) == 1)
        yield from filter(None, [role_totals.joint_partial_fit(_at_full_size(roles), more)])


def _asks(roles: _Roles) -> list[Ask]:
    asking = (offered.selection.ask for demand, offered in roles if not demand.alone)
    return [ask.nameless for ask in asking if ask]


def _at_full_size(roles: _Roles) -> list[RolePods]:
    return [
        RolePods(d, d.most, [t for match in offered.schedulable for t in match.node_types])
        for d, offered in roles
    ]


def _unknowns(
    roles: _Roles, workload: ResolvedWorkload, problems: Sequence[Problem]
) -> Iterator[Unknown]:
    """Say why the roles that have no problem may still not fit."""
    troubled = {problem.role for problem in problems if problem.rule.outlook}
    for demand, offered in roles:
        if (doubts := _fits_quickly(demand, offered, workload)) is not None:
            yield from doubts
        elif demand.role not in troubled:
            reasons = certainty.why_unsure(demand.pod, offered, demand.most)
            yield from (Unknown(demand.prefix + reason) for reason in reasons)
    if not problems and len(asks := set(_asks(roles))) > 1:
        sorts = [ask.devices for ask in asks]
        if sum(map(len, sorts)) > len(frozenset().union(*sorts)):
            yield Unknown("its roles have different claims on the same devices")
    if not problems and len(roles) > 1 and len(certain := _certain(roles)) > 1:
        growth = list(certainty.unknown_growth((d.pod, offered) for d, offered in certain))
        without_growth = (
            role._replace(node_types=[*map(certainty.without_growth, role.node_types)])
            for role in _at_full_size(certain)
        )
        if growth and role_totals.joint_partial_fit(list(without_growth)):
            yield from map(Unknown, growth)


def _merged(demands: tuple[ResolvedDemand, ...]) -> tuple[ResolvedDemand, ...]:
    """Count the roles whose pods are alike as one, which is exact."""
    merged: dict[object, ResolvedDemand] = {}
    for position, demand in enumerate(demands):
        pod = demand.pod
        apart = demand.alone or pod.heeds_other_pods or pod.unmodelled or demand.unjudged
        requests = frozenset(pod.requests.items())
        likeness = demand.selection, requests, pod.wants_injection, demand.claim_doubts
        key = position if apart else likeness
        if (other := merged.get(key)) is not None:
            demand = replace(
                other,
                least=other.least + demand.least,
                most=other.most + demand.most,
                role=f"{other.role} + {demand.role}",
                paths=other.paths + demand.paths,
            )
        merged[key] = demand
    return tuple(merged.values())


def _owing_to_gang(demands: tuple[ResolvedDemand, ...], gang: int) -> tuple[ResolvedDemand, ...]:
    """Raise each role's minimum to as many pods as the other roles cannot make up.

    A gang of 6 from roles of 2 and 5 pods has 1 to spare, so they must run at least 1 and 4.
    """
    spare = max(0, sum(demand.most for demand in demands) - gang)
    return tuple(replace(d, least=max(d.least, d.most - spare)) for d in demands)
