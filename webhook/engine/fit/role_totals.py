"""Whether roles that fit one by one also fit together.

Pods of different roles can run on one node, so this counts single GPUs, cores and bytes, not pods.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from webhook.capacity.source import Limit, NodeType
from webhook.engine.fit import phrases
from webhook.engine.fit.counting import Count, count_pods, placement_on, pods_per_node
from webhook.engine.fit.totals import capacity_within, holds_somewhere
from webhook.model.budget import spend
from webhook.model.demand import Demand
from webhook.model.findings import Problem, Rule, Shortage
from webhook.model.fixes import Advice, RaiseLimit
from webhook.model.quantity import UNIT, format_amount
from webhook.model.resources import CPU, GPUS, MEMORY
from webhook.model.text import listing


class RolePods(NamedTuple):
    """One role's pods, and the node types that they may use."""

    demand: Demand
    pods: int
    node_types: Sequence[NodeType]

    @property
    def limits(self) -> frozenset[Limit]:
        return frozenset(limit for node_type in self.node_types for limit in node_type.limits)


class _JointShortage(NamedTuple):
    names: str
    resource: str
    needed: int
    supply: int
    held: Count


def joint_gpu_total(roles: Sequence[RolePods]) -> Problem | None:
    for names, resource, needed, supply, count in _shortages(roles, sorted(GPUS), proof=True):
        limits = phrases.limits_of(count)
        if needed <= sum(limit.maximum for limit in count.limits if limit.resource == resource):
            limits += ", and limits count whole nodes"
        name = phrases.gpu_name((role.demand.pod for role in roles), count.limits, resource)
        return Problem.of(
            Rule.GPU_TOTAL,
            f"{names} together need {needed // UNIT} {name}, but {limits}",
            Advice("run fewer pods"),
            Advice("request fewer GPUs"),
            RaiseLimit(),
            **_figures(roles, Shortage(resource, needed, supply)),
        )
    return None


def gang_gpu_total(roles: Sequence[RolePods], gang: int) -> Problem | None:
    """Report a gang whose smallest pods already need more GPUs than all the roles' sources have."""
    if gang <= 0 or not all(holds_somewhere(r.demand.pod, r.node_types) for r in roles):
        return None
    for resource in GPUS.intersection(n for r in roles for n in r.demand.pod.requests):
        needed, left = 0, gang
        sizes = ((r.demand.pod.requests.get(resource, 0), r.demand.most) for r in roles)
        for each, most in sorted(sizes):
            needed, left = needed + each // UNIT * min(most, left), max(0, left - most)
        users = (role for role in roles if resource in role.demand.pod.requests)
        node_types = [node_type for role in users for node_type in role.node_types]
        supply = _count_grains(node_types, resource, UNIT, proof=True)
        if supply.pods < needed:
            name = phrases.gpu_name((role.demand.pod for role in roles), supply.limits, resource)
            return Problem.of(
                Rule.GPU_TOTAL,
                f"a gang of {gang} pods needs {needed} {name}, but {phrases.limits_of(supply)}",
                Advice("lower minAvailable"),
                RaiseLimit(),
                **_figures(roles, Shortage(resource, needed * UNIT, supply.pods * UNIT)),
            )
    return None


def joint_partial_fit(roles: Sequence[RolePods], more: Sequence[str] = ()) -> Problem | None:
    """Compare the roles' sums of GPUs, CPU, memory and these resources with what there can be."""
    resources = [*more, *sorted(GPUS), CPU, MEMORY]
    for names, resource, needed, supply, count in _shortages(roles, resources, proof=False):
        capacity = capacity_within(count)
        return Problem.of(
            Rule.PARTIAL_FIT,
            f"at full size {names} together need {phrases.amount(resource, needed)}, but only "
            f"{format_amount(resource, supply)} can run at once: {listing(capacity.causes)}",
            Advice("run fewer pods"),
            capacity.remedy,
            **_figures(roles, Shortage(resource, needed, supply)),
        )
    return None


def _figures(roles: Sequence[RolePods], shortage: Shortage) -> dict[str, Any]:
    return {
        "fitting": shortage.available / shortage.needed,
        "shortages": (shortage,),
        "paths": tuple(path for role in roles for path in role.demand.paths),
    }


def _shortages(
    roles: Sequence[RolePods], resources: list[str], proof: bool
) -> Iterator[_JointShortage]:
    spend(sum(len(role.node_types) for role in roles))
    usable = [
        role._replace(
            node_types=[t for t in role.node_types if pods_per_node(t, role.demand.pod.requests)]
        )
        for role in roles
        if role.pods and not role.demand.alone
    ]
    for resource in resources:
        grain = 1 if resource in (CPU, MEMORY) else UNIT
        for rivals in _rivalries([r for r in usable if resource in r.demand.pod.requests]):
            needed = sum(role.pods * role.demand.pod.requests[resource] for role in rivals)
            node_types = [node_type for role in rivals for node_type in role.node_types]
            count = _count_grains(node_types, resource, grain, proof=proof)
            if count.pods * grain < needed:
                names = listing(role.demand.role for role in rivals)
                yield _JointShortage(names, resource, needed, count.pods * grain, count)


def _count_grains(
    node_types: Sequence[NodeType], resource: str, grain: int, *, proof: bool
) -> Count:
    return count_pods(
        placement_on(_only(t, resource), {resource: grain}, proof=proof) for t in node_types
    )


def _only(node_type: NodeType, resource: str) -> NodeType:
    amount = node_type.allocatable.get(resource)
    return replace(node_type, allocatable={} if amount is None else {resource: amount})


def _rivalries(roles: list[RolePods]) -> Iterator[list[RolePods]]:
    """Yield the groups that compete: the roles within each role's limits, and then all roles."""
    spend(sum(len(role.node_types) for role in roles) // 2)
    limits = [role.limits for role in roles]
    for bound in dict.fromkeys([*limits, frozenset().union(*limits)]):
        rivals = [role for role, own in zip(roles, limits, strict=True) if own <= bound]
        if len(rivals) > 1:
            yield rivals
