"""`busy`: the pods could run, but not now. podfit says so only if it can show what is exhausted."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from webhook.capacity.source import Limit, NodeType
from webhook.capacity.usage.occupancy import Occupancy
from webhook.engine.context import Context
from webhook.engine.filters.scene import Scene, When
from webhook.engine.fit import phrases
from webhook.engine.fit.counting import node_charge, pods_per_node
from webhook.engine.resolve.admission import why_inactive
from webhook.engine.resolve.resolved import ResolvedDemand, ResolvedWorkload
from webhook.engine.rules.check import Results, budget_for_pods
from webhook.engine.rules.crowding import Exhausted, crowded, in_words
from webhook.engine.rules.placement import for_now
from webhook.engine.snapshot import Snapshot
from webhook.facts.kinds import DEVICE_CLAIM
from webhook.model.budget import OverBudgetError, spend
from webhook.model.demand import Pod
from webhook.model.findings import Problem, Rule, Unknown
from webhook.model.quantity import UNIT, format_amount
from webhook.model.resources import NODES, is_accelerator
from webhook.model.text import listing, plural

_SOURCES_SHOWN = 3


def room_is_free(workload: ResolvedWorkload, snapshot: Snapshot, context: Context) -> Results:
    """Check that each role's pods can get a node now: one that is there, or one that is added."""
    inventory = snapshot.inventory
    has_news = inventory.knows_usage or (inventory.fleet and inventory.fleet.out_of_service)
    if not has_news or context.outdated or not _asks_now(workload, snapshot):
        return
    found: list[Problem | Unknown] = []
    with suppress(OverBudgetError), budget_for_pods(snapshot):
        for demand in (demand for demand in workload.demands if demand.most):
            found += _of_role(Scene(demand, workload, snapshot, context, When.NOW))
    yield from found


def _asks_now(workload: ResolvedWorkload, snapshot: Snapshot) -> bool:
    # Bound Pods are indexed by their top-level owner, so only that owner can find its own.
    is_left_to_owner = workload.controlled and workload.ref.kind != "Pod"
    follows_nodes = snapshot.kinds.traits(workload).follows_nodes
    return not (is_left_to_owner or follows_nodes or why_inactive(workload, snapshot.policy))


def _of_role(scene: Scene) -> Results:
    demand, snapshot = scene.demand, scene.snapshot
    is_use_unread = not snapshot.inventory.facts.is_listed(DEVICE_CLAIM)
    if demand.selection.ask and is_use_unread and snapshot.in_use.has_pods_with_claims:
        yield Unknown(f"{demand.prefix}podfit has not read which devices other pods hold")
    exhausted = find_exhausted(demand, scene.workload, snapshot)
    if _is_worth_placing(scene) and (demand.pod.heeds_other_pods or not exhausted):
        for found in for_now(scene):
            # Where there is no room at all, what is exhausted says it best.
            if isinstance(found, Unknown):
                yield Unknown(demand.prefix + found.reason)
            elif not (exhausted and found.rule is Rule.BUSY):
                yield found.about(demand)
                return
    if exhausted:
        if not snapshot.policy.show_holders:
            exhausted = [one.without_names() for one in exhausted]
        yield Problem(
            Rule.BUSY,
            f"{demand.prefix}the pod could run, but not now. {in_words(exhausted)}",
            fix="Wait for other pods to end, or ask an administrator for more room.",
            role=demand.role,
            paths=demand.paths,
        )


def _is_worth_placing(scene: Scene) -> bool:
    if scene.demand.unjudged or not (node_index := scene.node_index):
        return False
    # Pods that have their nodes keep them, whatever has become of those since.
    if (scene.is_as_stored and scene.may_be_running) or _asks_no_more(scene):
        return False
    return scene.knows_pods or bool(node_index.out_of_service)


def _asks_no_more(scene: Scene) -> bool:
    """Tell whether this is an update that adds no pod, and selects the same nodes."""
    now, old = scene.demand, scene.context.old
    if old is None or why_inactive(old, scene.snapshot.policy):
        return False
    was = (demand for demand in old.demands if demand.role == now.role)
    return any(d.most >= now.most and d.pod.selection.terms == now.pod.selection.terms for d in was)


def find_exhausted(
    demand: ResolvedDemand, workload: ResolvedWorkload, snapshot: Snapshot, *, may_grow: bool = True
) -> list[Exhausted]:
    """List what is exhausted, if a pod could run but no Node has room and none may be added.

    `may_grow` says whether undeclared pools count as able to add one.
    """
    inventory = snapshot.inventory
    # The usage summary covers only accelerators.
    own = demand.pod.selection
    if not (inventory.has_pods or own.claimed or any(map(is_accelerator, own.devices))):
        return []
    occupancy = snapshot.occupancy
    if occupancy is None or demand.unjudged:
        return []
    pod, offered = demand.pod, snapshot.ask(demand.with_volumes, estimate=True)
    exhausted: list[Exhausted] = []
    live: list[NodeType] = []
    for result in offered:
        if result.unknown:
            return []
        usable = (t for match in result.matches if match.is_schedulable for t in match.node_types)
        blocked: list[dict[Limit, int]] = []
        for node_type in usable:
            spend(6)
            if not pods_per_node(node_type, pod.requests):
                continue
            if node_type.cannot_grow:
                live.append(node_type)
            has_more = not node_type.cannot_grow or (may_grow and node_type.undeclared_pool)
            if has_more and _may_be_added(node_type, pod, occupancy, blocked):
                return []
        used_up = _in_the_way(blocked)
        if live:
            # The live Nodes come last, so earlier sources may have named their limits already.
            used_up = {
                x: n for x, n in used_up.items() if not any(x in f.limits for f in exhausted)
            }
        if used_up:
            words = _used_up(used_up, occupancy)
            exhausted.append(Exhausted(result.source, words, limits=tuple(used_up)))
    scene = Scene(demand, workload, snapshot, Context(), When.NOW)
    nodes = crowded(scene, offered.selection, live, occupancy)
    if more := exhausted[_SOURCES_SHOWN:]:
        source = plural(len(more), "more source")
        limits = tuple(limit for one in more for limit in one.limits)
        exhausted[_SOURCES_SHOWN:] = [Exhausted(source, "no new node either", limits=limits)]
    return [] if nodes is None else exhausted + nodes


def _may_be_added(
    node_type: NodeType, pod: Pod, occupancy: Occupancy, blocked: list[dict[Limit, int]]
) -> bool:
    """Tell whether such a node may be added now.

    If not, its exhausted limits go in `blocked`, each with what the node needs of it.
    """
    charges = {x: node_charge(node_type, x.resource, pod.requests) for x in node_type.limits}
    if any(charge > limit.maximum for limit, charge in charges.items()):
        return False
    if over := {x: n for x, n in charges.items() if n and occupancy.provisioned[x] + n > x.maximum}:
        blocked.append(over)
        return False
    # A pool's minNodes exist, even if their labels do not name the pool.
    return not any(
        x.resource == NODES and node_type.existing_nodes * UNIT >= x.maximum for x in charges
    )


def _in_the_way(blocked: Sequence[Mapping[Limit, int]]) -> dict[Limit, int]:
    """Give the limits that stop every node, or else all, with the least that a node needs."""
    limits = dict.fromkeys(limit for over in blocked for limit in over)
    # That larger machines are over further limits too is not the cause.
    common = [limit for limit in limits if all(limit in over for over in blocked)]
    return {x: min(over[x] for over in blocked if x in over) for x in common or limits}


def _used_up(needed: Mapping[Limit, int], occupancy: Occupancy) -> str:
    """Say which limits have no room for one more node, which needs so much of each."""
    left = {limit: limit.maximum - occupancy.provisioned[limit] for limit in needed}
    reached = listing(phrases.size_of(limit) for limit in needed if left[limit] <= 0)
    short = listing(
        f"{format_amount(x.resource, left[x])} of {phrases.size_of(x)} "
        f"(a node for it needs {format_amount(x.resource, needed[x])})"
        for x in needed
        if left[x] > 0
    )
    clauses = (
        f"the limit of {reached} is reached" if reached else "",
        short and f"the limit leaves only {short}",
    )
    return ", and ".join(filter(None, clauses))
