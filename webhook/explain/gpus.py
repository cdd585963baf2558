"""What can be had of each GPU type. Every figure comes from the engine that judges real pods."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

from msgspec import structs

from webhook.capacity.gpu_offers import GpuOffer
from webhook.capacity.source import Limit, NodeType
from webhook.capacity.usage.occupancy import shape_of
from webhook.engine.context import Context
from webhook.engine.fit.counting import UNBOUNDED, count_pods, placement_on, pods_per_node
from webhook.engine.resolve.resolved import ResolvedDemand
from webhook.engine.resolve.workload import resolve
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import judge
from webhook.explain.allowance import allowance
from webhook.model.demand import Workload
from webhook.model.findings import Problem, Rule
from webhook.model.labels import NAP_POOL_PREFIX
from webhook.model.quantity import UNIT
from webhook.model.resources import CPU, MEMORY
from webhook.workloads.kinds import POD
from webhook.workloads.reader import read_workload

# If a pod may ask for this many, podfit does not know the size of the nodes.
_FAR_TOO_MANY = 4096
_MOST_ON_A_NODE = 16


class GpuRow(NamedTuple):
    """Amounts are whole GPUs, as a pod requests them. None means unknown, or no bound."""

    offer: GpuOffer
    most_per_pod: int | None
    free: int | None
    can_add: int | None
    allowed: int | None
    sources: Sequence[str]


def gpu_rows(snapshot: Snapshot, namespace: str, context: Context) -> list[GpuRow]:
    idle = Snapshot(
        snapshot.policy, replace(snapshot.inventory, holders=None, summary=None), earlier=snapshot
    )
    by_type: dict[str, list[_Probe]] = {}
    for offer in snapshot.gpu_offers:
        if (probe := _Probe(offer, namespace, idle, context)).can_be_had:
            by_type.setdefault(offer.type, []).append(probe)
    best = (max(by_type[name], key=lambda probe: probe.most_per_pod) for name in sorted(by_type))
    return [_row(probe, snapshot) for probe in best]


class _Probe:
    """A pod that has an offer's selector, and asks for next to nothing but its GPUs."""

    def __init__(self, offer: GpuOffer, namespace: str, idle: Snapshot, context: Context) -> None:
        self.offer, self._namespace, self._idle, self._context = offer, namespace, idle, context

    def workload(self, gpus: int) -> Workload:
        # A quota may want every container to state its CPU and memory, and a real pod would.
        limits = {self.offer.resource: gpus, CPU: "1m", MEMORY: "1Mi"}
        container = {"name": "main", "resources": {"limits": limits}}
        spec = {
            "containers": [container],
            "nodeSelector": dict(self.offer.selector) if gpus else {},
        }
        return read_workload(POD, {"spec": spec}, self._namespace)

    def _problems(self, gpus: int) -> list[Problem]:
        found = judge(self.workload(gpus), self._idle, self._context).problems
        return [problem for problem in found if problem.rule is not Rule.BUSY]

    @cached_property
    def demand(self) -> ResolvedDemand:
        return resolve(self.workload(1), self._idle, self._context).demands[0]

    @cached_property
    def node_types(self) -> dict[str, list[NodeType]]:
        """By source, the node types that hold the pod."""
        found: dict[str, list[NodeType]] = {}
        for result in self._idle.ask(self.demand.selection, estimate=True).results:
            node_types = (t for m in result.matches if m.is_schedulable for t in m.node_types)
            if own := [t for t in node_types if pods_per_node(t, self.demand.pod.requests)]:
                found[result.source] = own
        return found

    @property
    def can_be_had(self) -> bool:
        return bool(self.node_types) and not any(p.of_sources for p in self._problems(1))

    @cached_property
    def most_per_pod(self) -> int:
        # What the pod gets even without GPUs, as under a LimitRange's minimum, is beside the point.
        of_any_pod = {problem.cause for problem in self._problems(0) if not problem.of_sources}

        def fits(gpus: int) -> bool:
            return all(problem.cause in of_any_pod for problem in self._problems(gpus))

        # A LimitRange may have a minimum, so the fewest that fit need not be one.
        low = next(filter(fits, range(1, _MOST_ON_A_NODE + 1)), 0)
        high = low + 1
        while high <= _FAR_TOO_MANY and fits(high):
            low, high = high, 2 * high
        while low < _FAR_TOO_MANY and high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if fits(middle) else (low, middle)
        return low


def _row(probe: _Probe, snapshot: Snapshot) -> GpuRow:
    resource = probe.offer.resource
    return GpuRow(
        offer=probe.offer,
        most_per_pod=probe.most_per_pod if probe.most_per_pod < _FAR_TOO_MANY else None,
        free=_whole(_free(probe, resource, snapshot)),
        can_add=_can_add(probe.node_types.values(), resource, snapshot),
        allowed=_whole(allowance(probe.workload(1), probe.demand.selection, resource, snapshot)),
        sources=list(probe.node_types),
    )


def _whole(thousandths: int | None) -> int | None:
    return None if thousandths is None else max(0, thousandths) // UNIT


def _nodes_of(probe: _Probe, snapshot: Snapshot) -> Iterator[tuple[str, int]]:
    if fleet := snapshot.inventory.fleet:
        shapes = {shape_of(t) for own in probe.node_types.values() for t in own}
        members = fleet.members(fleet.matching(probe.demand.selection.terms))
        yield from (member for member in members if member[1] in shapes)


def _free(probe: _Probe, resource: str, snapshot: Snapshot) -> int | None:
    fleet, in_use = snapshot.inventory.fleet, snapshot.occupancy
    nodes = set(_nodes_of(probe, snapshot))
    if not (fleet and nodes):
        return 0 if fleet or in_use else None
    if in_use is None or any(resource in fleet.shapes[shape].uncounted for _, shape in nodes):
        return None
    if in_use.usages is None:
        working = (member for member in nodes if member[0] not in fleet.out_of_service)
        return sum(in_use.free(*one, None, lambda _: True).get(resource, 0) for one in working)
    # The summary tells only of whole groups of Nodes, so these Nodes must make up whole groups.
    found = (u for _, shape in nodes for u in in_use.usages[shape] if u.group.resource == resource)
    usages = set(found)
    if sum(u.nodes for u in usages) != len(nodes) or any(
        n in fleet.out_of_service for n, _ in nodes
    ):
        return None
    return UNIT * sum(usage.nodes * usage.group.per_node - usage.held for usage in usages)


def _can_add(
    by_source: Collection[list[NodeType]], resource: str, snapshot: Snapshot
) -> int | None:
    new = [t for own in by_source for t in own if not t.cannot_grow]
    undeclared = {t.undeclared_pool for own in by_source for t in own} - {""}
    # NAP's own pools grow within its limits, as its new ones do.
    may_grow = any(not (snapshot.policy.nap and p.startswith(NAP_POOL_PREFIX)) for p in undeclared)
    if may_grow or any(resource not in t.allocatable for t in new):
        return None

    @cache
    def left_of(limit: Limit) -> Limit:
        # A pool's minNodes count against its limits, even where no Node was read.
        under = ([t for t in own if limit in t.limits and not t.cannot_grow] for own in by_source)
        costs = (
            [t.existing_nodes * t.limit_cost.get(limit.resource, 0) for t in own] for own in under
        )
        return limit.less(snapshot.in_use.provisioned[limit] + sum(map(max, filter(None, costs))))

    def as_added(node_type: NodeType) -> NodeType:
        limits = map(left_of, node_type.limits)
        own = {resource: node_type.allocatable[resource]}
        return structs.replace(node_type, allocatable=own, limits=tuple(limits), existing_nodes=0)

    count = count_pods(placement_on(as_added(t), {resource: UNIT}) for t in new).pods
    return count if count < UNBOUNDED else None
