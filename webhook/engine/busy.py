"""`busy`: the pods could run, but not now. It is said only where podfit can show what is full."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from webhook.capacity.occupancy import Occupancy, Shortage, held
from webhook.capacity.source import Limit, NodeType
from webhook.engine import phrases
from webhook.engine.counting import UNBOUNDED, node_charge, pods_per_node
from webhook.engine.resolve import admitted_role
from webhook.engine.snapshot import Snapshot
from webhook.facts.classes import PriorityClass
from webhook.facts.holders import Holder
from webhook.facts.kinds import PRIORITY_CLASS
from webhook.facts.store import Facts
from webhook.model.demand import Demand, Pod, Selection, Workload
from webhook.model.findings import Problem, Rule
from webhook.model.quantity import UNIT, format_amount
from webhook.model.resources import CPU, GPUS, MEMORY, NODES
from webhook.model.text import listing, plural

_NODES_SHOWN = 3


class Full(NamedTuple):
    source: str
    # What is full, and who holds it.
    amounts: str
    holders: str = ""
    # The same, without their names.
    holder_count: str = ""

    @property
    def text(self) -> str:
        return f"{self.amounts}; {self.holders}" if self.holders else self.amounts


def busy_problems(workload: Workload, snapshot: Snapshot) -> Iterator[Problem]:
    for demand in (demand for demand in workload.demands if demand.most):
        if full := what_is_full(demand, workload, snapshot):
            shows = snapshot.policy.show_holders
            parts = (
                f"{x.source}: {x.amounts}"
                + (f" ({x.holders if shows else x.holder_count})" if x.holders else "")
                for x in full
            )
            yield Problem(
                Rule.BUSY,
                f"{demand.prefix}the pod could run, but not now. {'; '.join(parts)}",
                fix="Wait for other pods to end, or ask an administrator for more room.",
            )


def what_is_full(demand: Demand, workload: Workload, snapshot: Snapshot) -> list[Full]:
    """Empty unless one pod could run, no source may add a node for it, and no Node has the room."""
    occupancy, facts = snapshot.occupancy, snapshot.inventory.facts
    if occupancy is None or snapshot.why_unjudged(demand.pod):
        return []
    demand = admitted_role(demand, workload, facts)
    pod, survey = demand.pod, snapshot.likely_survey(demand, workload)
    full: list[Full] = []
    live: list[NodeType] = []
    for result in survey:
        if result.unknown:
            return []
        clear = (t for match in result.matches if match.clear for t in match.node_types)
        used_up: dict[Limit, int] = {}
        for node_type in (t for t in clear if pods_per_node(t, pod.requests)):
            if node_type.fixed:
                live.append(node_type)
            elif _may_be_added(node_type, pod, occupancy, used_up):
                return []
        texts = (_used_up(limit, need, occupancy) for limit, need in used_up.items())
        full += [Full(result.source, listing(texts))] if used_up else []
    shortages = _shortages(pod, workload, survey.selection, live, occupancy, snapshot)
    if shortages is None:
        return []
    full += [_crowded(shortage, occupancy) for shortage in shortages[:_NODES_SHOWN]]
    if more := shortages[_NODES_SHOWN:]:
        full.append(Full(plural(len(more), "more Node"), "no room either"))
    return full


def _may_be_added(
    node_type: NodeType, pod: Pod, occupancy: Occupancy, used_up: dict[Limit, int]
) -> bool:
    """If a limit is used up for now, that goes in `used_up`, with the least that a node needs."""
    charges = {x: node_charge(node_type, x.resource, pod.requests) for x in node_type.limits}
    if any(charge > limit.maximum for limit, charge in charges.items()):
        return False
    for limit, charge in charges.items():
        if charge and occupancy.provisioned[limit] + charge > limit.maximum:
            used_up[limit] = min(charge, used_up.get(limit, charge))
            return False
    # A pool's least number of nodes is there, even where their labels do not name the pool.
    return not any(x.resource == NODES and node_type.standing * UNIT >= x.maximum for x in charges)


def _used_up(limit: Limit, needed: int, occupancy: Occupancy) -> str:
    used, resource = occupancy.provisioned[limit], limit.resource
    size = phrases.amount(resource, limit.maximum).replace(resource, phrases.counted(limit))
    if used >= limit.maximum:
        return f"all {size} of the limit are provisioned"
    there, more = format_amount(resource, used), format_amount(resource, needed)
    return f"{there} of the limit's {size} are provisioned, and a node for it needs {more}"


def _shortages(
    pod: Pod,
    workload: Workload,
    selection: Selection,
    live: Sequence[NodeType],
    occupancy: Occupancy,
    snapshot: Snapshot,
) -> list[Shortage] | None:
    """What each Node that could hold the pod lacks now; None if one of them has the room."""
    rank = _rank(pod, snapshot.inventory.facts)
    key = selection, frozenset(pod.requests.items()), rank
    if key not in occupancy.crowded:
        occupancy.crowded[key] = _scan(occupancy, live, selection, pod, rank)
    if (found := occupancy.crowded[key]) is None:
        return None
    is_own = _ownership(workload, snapshot)
    for node in occupancy.nodes_in.get(workload.ref.namespace, set()) & found.keys():
        if not any(map(is_own, occupancy.on_node[node])):
            continue
        if not occupancy.shortage(
            node, found[node].shape, pod.requests, lambda h: h.priority >= rank and not is_own(h)
        ):
            return None
    return list(found.values())


def _scan(
    occupancy: Occupancy, live: Sequence[NodeType], selection: Selection, pod: Pod, rank: int
) -> dict[str, Shortage] | None:
    found = {}
    for node, shape in occupancy.nodes(live, selection):
        shortage = occupancy.shortage(node, shape, pod.requests, lambda h: h.priority >= rank)
        if shortage is None:
            return None
        found[node] = shortage
    return found


def _ownership(workload: Workload, snapshot: Snapshot) -> Callable[[Holder], bool]:
    _, kind, namespace, name = workload.ref
    makes_jobs = snapshot.kinds.traits(workload).makes_jobs

    def is_own(holder: Holder) -> bool:
        its_job = makes_jobs and holder.kind == "Job" and holder.name.startswith(f"{name}-")
        return holder.namespace == namespace and (
            its_job or (holder.kind, holder.name) == (kind, name)
        )

    return is_own


def _rank(pod: Pod, facts: Facts) -> int:
    """The pod may preempt those of a lower priority than this."""
    needs = pod.needs
    named = facts.within(PRIORITY_CLASS).get(needs.priority_class)
    if not needs.priority_class:
        named = next((found for found in facts.readable(PRIORITY_CLASS) if found.is_default), None)
    own = named if isinstance(named, PriorityClass) else None
    if not needs.preempts or (own and needs.priority is None and not own.preempts):
        return -UNBOUNDED
    if needs.priority is not None:
        return needs.priority
    return own.value if own else UNBOUNDED if needs.priority_class else 0


def _crowded(shortage: Shortage, occupancy: Occupancy) -> Full:
    resource, by_owner = shortage.resource, Counter[tuple[str, str, str]]()
    for holder in occupancy.on_node[shortage.node]:
        by_owner[holder.namespace, holder.kind, holder.name] += held(holder, resource)
    by_owner = +by_owner
    noun = (
        "GPUs" if resource in GPUS else {CPU: "CPUs", MEMORY: "of memory"}.get(resource, resource)
    )
    free, total = (format_amount(resource, n) for n in (shortage.free, shortage.allocatable))
    owners = (
        f"{'/'.join(o)} holds {format_amount(resource, n)}" for o, n in by_owner.most_common()
    )
    namespaces = plural(len({namespace for namespace, _, _ in by_owner}), "namespace")
    return Full(
        f"Node {shortage.node}",
        f"{free} of {total} {noun} free",
        listing(owners),
        f"held by {namespaces}",
    )
