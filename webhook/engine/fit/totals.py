"""Whether all the pods of one template can run at once."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from webhook.capacity.cache import SourceResults
from webhook.capacity.source import Limit, Match, NodeType
from webhook.engine.fit import phrases
from webhook.engine.fit.counting import (
    Count,
    Placement,
    count_pods,
    node_charge,
    placement_on,
    pod_charge,
    pods_per_node,
)
from webhook.model.budget import OverBudgetError
from webhook.model.demand import Pod
from webhook.model.findings import Problem, Rule, Shortage
from webhook.model.fixes import Advice, Fix, RaiseLimit, RunAtMost
from webhook.model.quantity import UNIT
from webhook.model.resources import GPUS, NODES, PODS
from webhook.model.text import listing, plural

# This is far above any real limit, and small enough to search.
_HIGHEST_SUGGESTION = 2**40


class PodCapacity(NamedTuple):
    """How many pods fit, and what keeps it from being more."""

    pods: int
    causes: tuple[str, ...]
    remedy: Fix

    def short_of(self, pods: int) -> tuple[Shortage]:
        return (Shortage(PODS, pods * UNIT, self.pods * UNIT),)


def all_node_types(offered: SourceResults) -> list[NodeType]:
    matches = (match for result in offered.results for match in result.matches)
    return list({t.key: t for match in matches for t in match.node_types}.values())


def holds_somewhere(pod: Pod, node_types: Sequence[NodeType]) -> bool:
    return any(pods_per_node(node_type, pod.requests) for node_type in node_types)


def capacity_for(pod: Pod, matches: Sequence[Match]) -> PodCapacity:
    node_types = (node_type for match in matches for node_type in match.node_types)
    return capacity_within(count_pods(placement_on(t, pod.requests) for t in node_types))


def capacity_within(count: Count) -> PodCapacity:
    if count.limits:
        return PodCapacity(count.pods, (phrases.limits_of(count),), RaiseLimit())
    remedy = Advice("ask an administrator to declare the pool if it can grow")
    return PodCapacity(count.pods, ("no known source adds more nodes",), remedy)


def partial_fit(count: int, capacity: PodCapacity) -> Problem:
    return Problem.of(
        Rule.PARTIAL_FIT,
        f"only {capacity.pods} of {count} pods can run at once: {listing(capacity.causes)}",
        RunAtMost(capacity.pods),
        capacity.remedy,
        fitting=capacity.pods / count,
        shortages=capacity.short_of(count),
    )


def gpu_total(pod: Pod, node_types: Sequence[NodeType], count: int) -> Problem | None:
    placements = [placement_on(node_type, pod.requests, proof=True) for node_type in node_types]
    supply = count_pods(placements)
    if supply.pods >= count:
        return None
    resource = next(name for name in pod.requests if name in GPUS)
    fixes: list[Fix] = [RunAtMost(supply.pods)] if supply.pods else []
    raised = RaiseLimit("a limit")
    if len(supply.limits) == 1:
        enough = _enough(supply.limits[0], pod, placements, count)
        name = "maxNodes" if supply.limits[0].resource == NODES else "the limit"
        raised = RaiseLimit(name, enough, supply.limits[0]) if enough else RaiseLimit("the limits")
    in_shares = any(node_type.shares > 1 for node_type in node_types)
    limits = phrases.limits_of(supply)
    return Problem.of(
        Rule.GPU_TOTAL,
        f"{count} pods need {count * pod.requests[resource] // UNIT} {'shares of ' * in_shares}"
        f"{phrases.gpu_name([pod], supply.limits, resource)}, but {limits}, "
        f"so only {supply.pods} can run",
        *fixes,
        raised,
        hint=_waste(placements, supply.limits, resource, count),
        fitting=supply.pods / count,
        shortages=(Shortage(PODS, count * UNIT, supply.pods * UNIT),),
    )


def _waste(
    placements: Sequence[Placement], limits: Sequence[Limit], resource: str, count: int
) -> str:
    """Say why the pods do not fit even though the sum of their GPUs would."""
    usable = [placement for placement in placements if placement.per_node]
    if not usable:
        return ""
    requests = usable[0].requests
    if any(limit.resource == NODES for limit in limits):
        most = max(usable, key=lambda placement: placement.per_node)
        by_gpus = pods_per_node(most.node_type, {resource: requests[resource]})
        idle = most.per_node < by_gpus
        return f"A node holds at most {most.per_node} of these pods." if idle else ""
    needed = count * min(pod_charge(p.node_type, resource, requests) for p in usable)
    if needed > sum(limit.maximum for limit in limits):
        return ""
    cards = min(node_charge(p.node_type, resource, requests) for p in usable) // UNIT
    smallest = plural(cards, "GPU")
    return f"Limits count whole nodes, and one that holds such a pod has at least {smallest}."


def _enough(limit: Limit, pod: Pod, placements: Sequence[Placement], count: int) -> int | None:
    """Find the lowest value of this limit that fits all the pods, if raising it alone will do."""

    def fits_at(maximum: int) -> bool:
        raised = replace(limit, maximum=maximum * UNIT)
        changed = [
            s._replace(limits=tuple(raised if x == limit else x for x in s.limits))
            for s in placements
        ]
        return count_pods(changed).pods >= count

    largest = max(p.node_type.limit_cost.get(limit.resource, pod.gpus) for p in placements) // UNIT
    highest = min(limit.maximum // UNIT + count * max(1, largest), _HIGHEST_SUGGESTION)
    try:
        lowest = bisect_left(range(highest + 1), True, key=fits_at)
    except OverBudgetError:
        # The denial is proven already, and stands without the figure.
        return None
    return lowest if lowest <= highest else None
