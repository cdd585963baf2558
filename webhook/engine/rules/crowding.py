"""Whether the Nodes that could hold a pod have room for it now: by their Pods, or by a summary."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from webhook.capacity.nodes.summary import AcceleratorUsage
from webhook.capacity.source import Limit, NodeType
from webhook.capacity.usage.occupancy import NodeShortage, Occupancy, shape_of
from webhook.engine.filters.scene import Scene
from webhook.engine.fit.counting import UNBOUNDED
from webhook.facts.bound_pods import requested, requests_by_owner
from webhook.model.demand import Pod, Selection, Workload
from webhook.model.devices import CLAIMED, Ask
from webhook.model.quantity import UNIT, format_amount
from webhook.model.resources import CPU, GPUS, MEMORY
from webhook.model.text import plural

_SHOWN = 3


class Exhausted(NamedTuple):
    source: str
    # What is exhausted, and the owners of the bound Pods that use it.
    amounts: str
    holders: str = ""
    # How many namespaces use it, for readers who may not see the owners' names.
    holder_count: str = ""
    # The limits that are exhausted.
    limits: tuple[Limit, ...] = ()

    @property
    def text(self) -> str:
        who = self.holders or self.holder_count
        return f"{self.amounts} ({who})" if who else self.amounts

    def without_names(self) -> "Exhausted":
        return self._replace(holders="")


def in_words(exhausted: Iterable[Exhausted]) -> str:
    return "; ".join(f"{x.source}: {x.text}" for x in exhausted)


def crowded(
    scene: Scene, selection: Selection, live: Sequence[NodeType], occupancy: Occupancy
) -> list[Exhausted] | None:
    """List what these Nodes lack now, or return None if one of them has, or may have, room."""
    pod, workload, rank = scene.pod, scene.workload, scene.rank
    shapes = {shape for shape in map(shape_of, live) if shape is not None}
    if occupancy.usages is not None:
        usages = _used_up(pod, selection.ask, workload, rank, shapes, occupancy.usages)
        if usages is None:
            return None
        return [*map(_of_usage, usages[:_SHOWN]), *_more(sum(s.nodes for s in usages[_SHOWN:]))]
    found = occupancy.shortages(shapes, selection, pod.requests, rank)
    if found is None:
        return None
    for node, shape, *_ in (found[node] for node in scene.own_nodes if node in found):
        free = occupancy.free(node, shape, selection.ask, scene.stays)
        if not occupancy.shortage(node, shape, pod.requests, free):
            return None
    shortages = list(found.values())
    shown = (_of_node(shortage, scene, occupancy) for shortage in shortages[:_SHOWN])
    return [*shown, *_more(len(shortages[_SHOWN:]))]


def _used_up(
    pod: Pod,
    ask: Ask | None,
    workload: Workload,
    rank: int,
    shapes: set[int],
    usages: Mapping[int, Sequence[AcceleratorUsage]],
) -> list[AcceleratorUsage] | None:
    def needed(resource: str) -> int:
        return pod.requests.get(resource, 0) + (ask.cards(resource) if ask else 0)

    found = {}
    for shape in sorted(shapes):
        short = (
            usage
            for usage in usages[shape]
            if usage.most_free_for(rank) * UNIT < needed(usage.group.resource)
        )
        usage = next(short, None)
        if usage is None or usage.may_be_held_by(workload):
            return None
        found[usage.group] = usage
    return list(found.values())


def _of_node(shortage: NodeShortage, scene: Scene, occupancy: Occupancy) -> Exhausted:
    resource = shortage.resource
    pods = [pod for pod in occupancy.on_node[shortage.node] if requested(pod, resource)]
    nouns = {CPU: "CPUs", MEMORY: "of memory"}
    noun = "GPUs" if resource in GPUS else nouns.get(resource, resource)
    amounts = shortage.free, shortage.allocatable
    if resource == CLAIMED and (ask := scene.demand.selection.ask) and scene.node_index:
        sorts, noun = ask.devices, "matching devices"
        pods = [replace(pod, devices=tuple(d for d in pod.devices if d in sorts)) for pod in pods]
        pods = [pod for pod in pods if pod.devices]
        there = sum(
            n for d, n in scene.node_index.shapes[shortage.shape].devices or () if d in sorts
        )
        amounts = (there - sum(len(pod.devices) for pod in pods)) * UNIT, there * UNIT
    free, total = (format_amount(resource, n) for n in amounts)
    return Exhausted(
        source=f"Node {shortage.node}",
        amounts=f"{free} of {total} {noun} free",
        holders=requests_by_owner(pods, resource),
        holder_count=f"held by {plural(len({pod.namespace for pod in pods}), 'namespace')}",
    )


def _of_usage(usage: AcceleratorUsage) -> Exhausted:
    group = usage.group
    total = usage.nodes * group.per_node
    amounts = f"all {total} {group.device} are held"
    if usage.held < total:
        most = usage.most_free_for(-UNBOUNDED)
        amounts = f"none has over {most} free, as {usage.held} of {total} {group.device} are held"
    return Exhausted(
        source=plural(usage.nodes, "Node") + (f" of pool {group.pool}" if group.pool else ""),
        amounts=amounts,
        holders=usage.holders,
        holder_count=f"by {plural(usage.namespaces, 'namespace')}",
    )


def _more(nodes: int) -> list[Exhausted]:
    return [Exhausted(plural(nodes, "more Node"), "no room either")] if nodes else []
