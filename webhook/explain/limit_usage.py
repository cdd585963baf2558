"""For each limit: what is provisioned, what running pods hold, and what workloads ask for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import chain
from math import ceil
from typing import NamedTuple

from webhook.capacity.inventory import gpu_limits
from webhook.capacity.source import Limit
from webhook.engine.context import Context
from webhook.engine.fit.totals import all_node_types
from webhook.engine.resolve.resolved import ResolvedDemand
from webhook.engine.resolve.workload import resolve
from webhook.engine.snapshot import Snapshot
from webhook.model.demand import Workload
from webhook.model.devices import CLAIMED
from webhook.model.quantity import UNIT
from webhook.model.resources import GPUS
from webhook.workloads.kinds import Kinds


class Usage(NamedTuple):
    """The use of one limit, in thousandths and by namespace. An unknown amount is None."""

    # This is None for GPUs under no limit, and for pods that may use any of several.
    limit: Limit | None
    provisioned: int | None = None
    # Bound Pods request this much, in every namespace. The usage summary names no namespace.
    running: Mapping[str, int] | None = None
    # The given workloads request this much, whether or not their pods run. Only GPUs count.
    requested: Mapping[str, int] | None = None


def usage_of(workloads: Iterable[Workload], snapshot: Snapshot, context: Context) -> list[Usage]:
    requested = _requested(workloads, snapshot, context)
    uses = snapshot.occupancy.uses() if snapshot.occupancy else ()
    found: dict[Limit | None, Usage] = {limit: Usage(limit) for limit in requested}
    found |= {u.limit: Usage(u.limit, u.provisioned, u.requested_by_namespace) for u in uses}
    if not any(limit and limit.resource in GPUS for limit in found):
        everything = _all_gpus(snapshot)
        if everything.provisioned or None in found:
            found[None] = everything
    for limit, usage in found.items():
        if limit is None or limit.resource in GPUS:
            found[limit] = usage._replace(requested=requested.get(limit, {}))
    return list(found.values())


def _all_gpus(snapshot: Snapshot) -> Usage:
    """Add up the GPUs that the Nodes advertise, for a cluster with no known GPU limit."""
    inventory = snapshot.inventory
    fleet, bound_pods = inventory.fleet, inventory.holders
    if fleet is None:
        return Usage(None)
    provisioned = sum(_gpus(fleet.shapes[at].allocatable) * n for at, n in fleet.totals.items())
    running: Counter[str] = Counter()
    for bound_pod in chain.from_iterable(snapshot.in_use.on_node.values()):
        running[bound_pod.namespace] += _gpus(bound_pod.requests)
    if bound_pods is None and inventory.summary is not None:
        running[""] = sum(s.held * UNIT for s in inventory.summary if s.group.resource in GPUS)
    return Usage(None, provisioned, +running if inventory.knows_usage else None)


def _gpus(amounts: Iterable[tuple[str, int]]) -> int:
    return sum(amount for name, amount in amounts if name in GPUS)


def _requested(
    workloads: Iterable[Workload], snapshot: Snapshot, context: Context
) -> dict[Limit | None, dict[str, int]]:
    limits = gpu_limits(snapshot.policy, snapshot.inventory)
    cards: dict[Limit | None, dict[str, Fraction]] = defaultdict(dict, {x: {} for x in limits})
    for workload in (w for w in workloads if _is_counted(w, snapshot.kinds)):
        namespace, demands = workload.ref.namespace, resolve(workload, snapshot, context).demands
        for demand in (d for d in demands if d.least and _gpus_of(d)):
            limit, shares = _limit_and_shares(demand, snapshot)
            amount = Fraction(_gpus_of(demand), shares)
            cards[limit][namespace] = cards[limit].get(namespace, 0) + amount
    # Rounding down keeps three thirds of a card, in three namespaces, from counting as two cards.
    return {limit: {n: int(amount) for n, amount in own.items()} for limit, own in cards.items()}


def _gpus_of(demand: ResolvedDemand) -> int:
    """Add up what the pods that it needs request, and the cards that they claim."""
    ask = demand.selection.ask
    claimed = sum(ask.cards(name, demand.least) for name in GPUS) if ask else 0
    return demand.least * demand.pod.gpus + claimed


def whole_cards(by_namespace: Mapping[str, int]) -> int:
    return ceil(sum(by_namespace.values()) / UNIT)


def _limit_and_shares(demand: ResolvedDemand, snapshot: Snapshot) -> tuple[Limit | None, int]:
    # Only the estimate knows which nodes have the devices that a pod claims.
    offered = snapshot.ask(demand.selection, estimate=bool(demand.selection.ask))
    devices = (*demand.pod.selection.devices, CLAIMED)
    node_types = [t for t in all_node_types(offered) if t.may_have(devices)]
    own = {next((x for x in t.limits if x.resource in GPUS), None) for t in node_types}
    limit = own.pop() if len(own) == 1 and not offered.uncertain else None
    return limit, max((node_type.shares for node_type in node_types), default=1)


def _is_counted(workload: Workload, kinds: Kinds) -> bool:
    """Whether to count its pods. They count once: with the top-level owner, or a recurring Job."""
    own, owner = kinds.traits(workload), kinds.owner_traits(workload)
    return not (
        workload.suspended
        or workload.deleting
        or own.makes_jobs
        or own.follows_nodes
        or (workload.judged_owner and not owner.makes_jobs)
    )
