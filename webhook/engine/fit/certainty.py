"""Whether "it fits" is known. A source offers more than there may be, so a fit can be a guess."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from webhook.capacity.cache import SourceResults
from webhook.capacity.source import Match, NodeType, SourceResult
from webhook.engine.fit.counting import pods_per_node
from webhook.engine.fit.totals import capacity_for
from webhook.model.demand import Pod
from webhook.model.devices import CLAIMED
from webhook.model.text import listing

_BY_CHOICE = "which devices the first pods get"


def unknown_properties(pod: Pod, match: Match, node_type: NodeType) -> list[str]:
    """List what the pod needs and podfit does not know about these nodes."""
    allocatable, doubtful = node_type.allocatable, node_type.doubtful or {}
    if allocatable.keys() >= pod.requests.keys() and not (
        match.assumed or match.maybe_tolerated or doubtful
    ):
        return []
    names = [*(name for name in pod.requests if name not in allocatable), *match.assumed]
    taints = [f"whether {taint} gets tolerated" for taint in match.maybe_tolerated]
    counted_on = [
        _BY_CHOICE if name == CLAIMED else f"whether its autoscaler counts on enough {name}"
        for name, amount in pod.requests.items()
        if name in allocatable and amount > allocatable[name] - doubtful.get(name, 0)
    ]
    return [f"its {name}" for name in names] + taints + counted_on


def in_words(found: list[str]) -> str:
    return f"podfit does not know {listing(found, 'or')}"


def unknown_about(pod: Pod, result: SourceResult) -> tuple[str, ...]:
    """Say what is unknown about a source's fit. Say nothing if it surely fits, or does not fit."""
    found = list(_gaps_by_node_type(pod, result))
    return (in_words(min(found, key=len)),) if found and all(found) else ()


def why_unsure(pod: Pod, offered: SourceResults, count: int) -> list[str]:
    """Say why podfit does not know that this many pods fit. The list is empty if it does know."""
    if capacity_for(pod, _certain_matches(pod, offered)).pods < max(1, count):
        return list(_unknown_reasons(pod, offered))
    return []


def _unknown_reasons(pod: Pod, offered: SourceResults) -> Iterator[str]:
    for result in offered.results:
        found = [name for names in _gaps_by_node_type(pod, result) for name in names]
        if reason := result.unknown or (found and in_words(found)):
            yield f"{result.source}: {reason}"
    yield from unknown_growth([(pod, offered)])


def unknown_growth(roles: Iterable[tuple[Pod, SourceResults]]) -> Iterator[str]:
    pools = {
        node_type.undeclared_pool
        for pod, offered in roles
        for match in offered.schedulable
        for node_type in match.node_types
        if node_type.undeclared_pool and pods_per_node(node_type, pod.requests)
    }
    if pools:
        yield growth_doubt(pools)


def growth_doubt(pools: Iterable[str]) -> str:
    return f"the policy does not say whether pool {listing(sorted(pools), 'or')} can grow"


def without_growth(node_type: NodeType) -> NodeType:
    """Leave out the nodes that an undeclared pool may add."""
    return replace(node_type, undeclared_pool="") if node_type.undeclared_pool else node_type


def _certain_matches(pod: Pod, offered: SourceResults) -> list[Match]:
    matches = []
    for match in offered.schedulable:
        known = (t for t in match.node_types if not unknown_properties(pod, match, t))
        matches.append(replace(match, node_types=tuple(map(without_growth, known))))
    return matches


def _gaps_by_node_type(pod: Pod, result: SourceResult) -> Iterator[list[str]]:
    for match in result.matches:
        for node_type in match.node_types if match.is_schedulable else ():
            if pods_per_node(node_type, pod.requests):
                yield unknown_properties(pod, match, node_type)
