"""How messages spell amounts and limits."""

from collections.abc import Iterable, Mapping

from webhook.capacity.source import Limit
from webhook.engine.fit.counting import Count
from webhook.model.demand import Pod
from webhook.model.quantity import UNIT, format_amount
from webhook.model.resources import CPU, MEMORY, NODES
from webhook.model.text import listing


def amount(resource: str, thousandths: int) -> str:
    figure = format_amount(resource, thousandths)
    if resource in (CPU, NODES):
        noun = "CPU" if resource == CPU else "node"
        return f"{figure} {noun}" if thousandths == UNIT else f"{figure} {noun}s"
    return f"{figure} of {resource}" if resource == MEMORY else f"{figure} {resource}"


def amounts(by_resource: Mapping[str, int]) -> list[str]:
    return [amount(resource, thousandths) for resource, thousandths in by_resource.items()]


def counted(limit: Limit) -> str:
    return limit.gpu_type or limit.resource


def size_of(limit: Limit) -> str:
    if limit.gpu_type:
        return f"{limit.maximum // UNIT} {limit.gpu_type}"
    return amount(limit.resource, limit.maximum)


def limits_are(limits: Iterable[Limit], remarks: Mapping[Limit, str] = {}) -> str:
    """Say what these limits are, in one clause however many they are."""
    sizes = {limit: size_of(limit) + remarks.get(limit, "") for limit in limits}
    if len(titles := {limit.title for limit in sizes}) < 2:
        return f"{titles.pop()} is {listing(sizes.values())}" if titles else ""
    by_owner: dict[str, list[str]] = {}
    for limit, size in sizes.items():
        by_owner.setdefault(limit.owner, []).append(size)
    owned = listing(f"{' with '.join(own)} for {owner}" for owner, own in by_owner.items())
    return f"the limits {'leave' if any(limit.is_rest for limit in sizes) else 'are'} {owned}"


def limits_of(count: Count) -> str:
    """Say what the limits are that keep a count low."""
    over = {x: n for x in count.limits if (n := count.used_by_existing.get(x, 0)) > x.maximum}
    there = {
        x: f" (the nodes that are there have {format_amount(x.resource, over[x])})" for x in over
    }
    return limits_are(count.limits, there)


def gpu_name(pods: Iterable[Pod], limits: Iterable[Limit], resource: str) -> str:
    """Name the GPU type if the limits count just one and the pods select it, else the resource."""
    types = {limit.gpu_type for limit in limits}
    named = {value for pod in pods for _, value in pod.selection.names if value}
    return types.pop() if len(types) == 1 and types <= named else resource
