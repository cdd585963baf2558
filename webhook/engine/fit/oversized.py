"""The problems of a pod that is over a limit or a machine's size, with the numbers and the fix."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from webhook.capacity.source import Limit, MissingLimit, NodeType
from webhook.engine.fit import phrases
from webhook.engine.fit.counting import pods_per_node
from webhook.model.demand import Pod
from webhook.model.findings import Problem, Rule, Shortage
from webhook.model.fixes import Advice, Fix, RaiseLimit, Rename, RequestAtMost, renaming
from webhook.model.quantity import UNIT, as_request, format_at_most, parse_quantity
from webhook.model.resources import CPU, MEMORY, is_accelerator, is_extended
from webhook.model.text import listing, plural

_LARGER = Advice("ask an administrator to allow larger machines")
_LESS = Advice("request less")


class ExceededLimit(NamedTuple):
    limit: Limit
    # What a node that holds the pod counts against the limit; None if none holds it.
    needed: int | None
    shares: int = 1


def gpu_limit(
    pod: Pod, exceeded: Sequence[ExceededLimit], node_types: Sequence[NodeType]
) -> Problem:
    def distance(over: ExceededLimit) -> tuple[bool, bool, int]:
        excess = (over.needed or 0) - over.limit.maximum
        return over.limit.missing is not None, over.needed is None, excess

    ranked = sorted(exceeded, key=distance)
    limit = ranked[0].limit
    if limit.missing:
        return _no_limit(pod, limit.missing, [over.limit for over in ranked], node_types)
    cause, fixes = _over_limit(pod, ranked[0], [t for t in node_types if limit in t.limits])
    others = [over.limit for over in ranked if over.limit != limit and not over.limit.missing]
    elsewhere = phrases.limits_are(others)
    needed = ranked[0].needed or pod.requests[limit.resource]
    return Problem.of(
        Rule.GPU_LIMIT,
        cause,
        *fixes,
        note=f"No other source has room: {elsewhere}." if others else "",
        fitting=limit.maximum / needed - 1,
        shortages=(Shortage(limit.resource, needed, limit.maximum),),
    )


def _no_limit(
    pod: Pod, missing: MissingLimit, limits: Sequence[Limit], node_types: Sequence[NodeType]
) -> Problem:
    resource, autoscaler = limits[0].resource, missing.autoscaler
    types = listing((limit.gpu_type for limit in limits), "or")
    existing = [t for t in node_types if not any(other.missing for other in t.limits)]
    most = max((t.allocatable.get(resource, 0) for t in existing), default=0) // UNIT
    fix = f"Select another GPU type, or ask an administrator to add a {autoscaler} limit, or to "
    fix += "declare the pool that has these GPUs in podfit's policy."
    if most:
        fix = f"The known pools' nodes have up to {most}, and none holds it. "
        fix += f"Request less, or ask an administrator to add a {autoscaler} limit, or to "
        fix += "declare a larger pool."
    named, meant = limits[0].gpu_type, missing.meant or ""
    subject = "that type" if types else "any GPU type that it accepts"
    return Problem(
        Rule.GPU_LIMIT,
        f"the pod requests {pod.requests[resource] // UNIT} {types or resource}, but no limit is "
        f"set for {subject}, so {autoscaler} creates 0",
        fix=f"Did you mean {meant}? {fix}" if meant else fix,
        shortages=(Shortage(resource, pod.requests[resource], 0),),
        edits=(Rename(named, meant),) if missing.is_same_gpu else renaming(named, meant),
    )


def _over_limit(
    pod: Pod, over: ExceededLimit, node_types: Sequence[NodeType]
) -> tuple[str, list[Fix]]:
    """Give the cause, and the fixes."""
    limit, resource = over.limit, over.limit.resource
    asked, maximum = pod.requests[resource], limit.maximum // UNIT
    figure = f"{plural(asked // UNIT, 'share')} of" if over.shares > 1 else asked // UNIT
    name = phrases.gpu_name([pod], [limit], resource)
    what = f"{figure} {name}"
    within = [
        t for t in node_types if t.existing_nodes or t.limit_cost.get(resource, 0) <= limit.maximum
    ]

    def most_on(nodes: Iterable[NodeType]) -> int:
        amounts = (t.allocatable.get(resource, limit.maximum * t.shares) for t in nodes)
        return max(amounts, default=0)

    rest = {name: amount for name, amount in pod.requests.items() if name != resource}
    most = most_on(node_type for node_type in within if pods_per_node(node_type, rest))
    most = most or most_on(within)
    needed = None if over.needed is None else -(-over.needed // UNIT)
    need = "needs" if asked == UNIT else "need"
    fixes: list[Fix] = []
    if most_on(within) >= asked:
        sizes = {name: pod.requests[name] for name in (CPU, MEMORY) if name in pod.requests}
        cause = f"{what} with {listing(phrases.amounts(sizes))} {need} {_node_of(needed)}"
        holding = (t.allocatable for t in within if t.allocatable.get(resource, asked) >= asked)
        room = max(
            holding, key=lambda own: min((own.get(n, x) / x for n, x in sizes.items()), default=1)
        )
        less = {
            name: room[name] for name, amount in sizes.items() if room.get(name, amount) < amount
        }
        fixes.append(at_most(less) if less else Advice("request less CPU or memory"))
    elif needed is None or needed * UNIT * over.shares == asked:
        cause = f"the pod requests {what}"
    else:
        cause = f"{what} {need} {_node_of(needed)}"
    if UNIT <= most < asked:
        fixes.append(RequestAtMost(((resource, most - most % UNIT),), str(most // UNIT)))
    if needed is not None or not fixes:
        fixes.append(RaiseLimit(to=needed, limit=limit))
    counted = "" if name == phrases.counted(limit) else f" {limit.gpu_type}"
    return f"{cause}, but {limit.title} is {maximum}{counted}", fixes


def at_most(amounts: Mapping[str, int]) -> RequestAtMost:
    spelled = {name: as_request(name, amount) for name, amount in amounts.items()}
    return RequestAtMost(tuple(spelled.items()), listing(phrases.amounts(spelled)))


def _node_of(cards: int | None) -> str:
    return f"{'an' if cards in (8, 11, 18) else 'a'} {cards}-GPU node" if cards else "a larger node"


def resource_limit(by_candidate: Sequence[Sequence[ExceededLimit]]) -> Problem:
    closest = min(
        by_candidate,
        key=lambda exceeded: sum((x.needed or 0) / (x.limit.maximum + 1) for x in exceeded),
    )
    needs = listing(phrases.amount(over.limit.resource, over.needed or 0) for over in closest)
    limits = phrases.limits_are(over.limit for over in closest)
    return Problem.of(
        Rule.RESOURCE_LIMIT,
        f"the smallest node that holds the pod counts {needs}, but {limits}",
        _LESS,
        RaiseLimit(),
        shortages=tuple(
            Shortage(x.limit.resource, x.needed or 0, x.limit.maximum) for x in closest
        ),
    )


def too_large(pod: Pod, node_types: Sequence[NodeType]) -> Problem:
    if not any(pods_per_node(node_type, {}) for node_type in node_types):
        daemons = len(node_types[0].daemons)
        why = f", once {plural(daemons, 'DaemonSet')} have theirs" if daemons else ""
        cause = f"no allowed machine has room for more pods under its maxPods{why}"
        return Problem.of(Rule.TOO_LARGE, cause, RaiseLimit("maxPods"))
    largest = {
        resource: max(node_type.allocatable.get(resource, asked) for node_type in node_types)
        for resource, asked in pod.requests.items()
    }
    short = {name: most for name, most in largest.items() if most < pod.requests[name]}
    if absent := [name for name, most in short.items() if not most and name not in (CPU, MEMORY)]:
        offered = {name for t in node_types for name, have in t.allocatable.items() if have}
        others = sorted(filter(is_accelerator, offered))
        text = f"no allowed machine has {listing(absent)}"
        text += f" (they have {listing(others)})" if others else ""
        return Problem(
            Rule.TOO_LARGE,
            text,
            fix="Drop the request, or ask an administrator to allow machines that have it.",
            shortages=tuple(Shortage(name, pod.requests[name], 0) for name in absent),
        )
    if not short:
        # Some machine has enough of each resource, but none has enough of all.
        short = {
            name: asked
            for name, asked in pod.requests.items()
            if not all(pods_per_node(node_type, {name: asked}) for node_type in node_types)
        }
        text = f"no one allowed machine has {listing(phrases.amounts(short)) or 'room for a pod'}"
        return Problem.of(Rule.TOO_LARGE, text, _LESS, _LARGER)
    rest = {name: amount for name, amount in pod.requests.items() if name not in short}
    holding = [t for t in node_types if pods_per_node(t, rest)] or node_types
    best = max(
        holding,
        key=lambda t: min(t.allocatable.get(name, 0) / pod.requests[name] for name in short),
    )
    most = {
        name: format_at_most(name, min(best.allocatable.get(name, 0), pod.requests[name]))
        for name in short
    }
    asked = listing(phrases.amount(name, pod.requests[name]) for name in short)
    remark = "" if all(map(is_extended, short)) else best.remark
    cause = f"the pod requests {asked}, but the largest allowed machine has "
    cause += f"{listing(most.values())} {remark}"
    amounts = {name: parse_quantity(figure) for name, figure in most.items()}
    return Problem.of(
        Rule.TOO_LARGE,
        cause.rstrip(),
        at_most(amounts),
        _LARGER,
        shortages=tuple(Shortage(name, pod.requests[name], amounts[name]) for name in short),
    )
