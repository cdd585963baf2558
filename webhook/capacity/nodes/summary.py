"""The summary of accelerator usage, for those who may not read Pods.

Similar Nodes are counted together, so it stays small however many of them there are.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from msgspec import Struct

from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.nodes.reader import NodeShape
from webhook.facts.bound_pods import BoundPod, requested, requests_by_owner
from webhook.model.demand import Workload
from webhook.model.quantity import UNIT
from webhook.model.resources import NVIDIA_GPU, is_accelerator

_MOST_OWNERS = 100
_MARK_LENGTH = 8


class NodeGroup(Struct, frozen=True, order=True, rename="camel"):
    """The Nodes of one pool and machine type that have one kind of accelerator."""

    resource: str
    # How a message names the devices.
    device: str
    pool: str
    machine_type: str
    per_node: int


class AcceleratorUsage(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """How much of a group's accelerator is in use. Amounts are whole devices."""

    group: NodeGroup
    nodes: int
    held: int
    # For each priority, lowest first: the most that one Node has free without the pods below it.
    most_free: tuple[tuple[int, int], ...]
    namespaces: int
    # A prefix of each owner's UID, which only that owner recognises. None if there are too many.
    owners: frozenset[str] | None
    # The owners of the bound Pods, in words. It is set only under `showHolders`.
    holders: str = ""

    def most_free_for(self, priority: int) -> int:
        ladder = (free for lowest, free in self.most_free if lowest >= priority)
        return next(ladder, self.group.per_node)

    def may_be_held_by(self, workload: Workload) -> bool:
        if self.owners is None:
            # A new object has no pods yet, and neither has a Pod.
            return bool(workload.resource_version) and not workload.is_admitted
        return workload.uid[:_MARK_LENGTH] in self.owners


UsageSummary: TypeAlias = tuple[AcceleratorUsage, ...]


def may_hold_accelerators(bound_pod: BoundPod) -> bool:
    return bound_pod.has_claims or _has_accelerator(bound_pod.requests)


@lru_cache(maxsize=4096)
def _has_accelerator(requests: tuple[tuple[str, int], ...]) -> bool:
    return any(is_accelerator(name) for name, _ in requests)


def summarise(
    node_index: NodeIndex, bound_pods: Iterable[BoundPod], *, show_holders: bool
) -> UsageSummary:
    on_node: defaultdict[str, list[BoundPod]] = defaultdict(list)
    for bound_pod in bound_pods:
        on_node[bound_pod.node].append(bound_pod)
    groups = [list(_groups(shape)) for shape in node_index.shapes]
    members: defaultdict[NodeGroup, list[list[BoundPod]]] = defaultdict(list)
    for name, number in node_index.members(node_index.index.everything):
        for group in groups[number]:
            members[group].append([h for h in on_node[name] if requested(h, group.resource)])
    return tuple(_usage_of(group, members[group], show_holders) for group in sorted(members))


def by_shape(
    node_index: NodeIndex, summary: UsageSummary
) -> Mapping[int, Sequence[AcceleratorUsage]]:
    """Index the usage by Node shape, dropping groups that have since gained or lost a Node."""
    groups = [list(_groups(shape)) for shape in node_index.shapes]
    nodes: Counter[NodeGroup] = Counter()
    for number, own in enumerate(groups):
        nodes.update(dict.fromkeys(own, node_index.totals[number]))
    current = {usage.group: usage for usage in summary if usage.nodes == nodes[usage.group]}
    return {at: [current[g] for g in own if g in current] for at, own in enumerate(groups)}


def _groups(shape: NodeShape) -> Iterator[NodeGroup]:
    for resource, amount in shape.allocatable:
        if amount and is_accelerator(resource):
            is_card = resource == NVIDIA_GPU and amount == shape.cards * UNIT
            device = shape.gpu_type if is_card and shape.gpu_type else resource
            yield NodeGroup(resource, device, shape.owner, shape.machine[-1], amount // UNIT)


def _usage_of(
    group: NodeGroup, nodes: Sequence[Sequence[BoundPod]], show_holders: bool
) -> AcceleratorUsage:
    def taken(bound_pods: Iterable[BoundPod], lowest: int) -> int:
        return sum(requested(h, group.resource) for h in bound_pods if h.priority >= lowest) // UNIT

    bound_pods = [bound_pod for on_node in nodes for bound_pod in on_node]
    priorities = sorted({bound_pod.priority for bound_pod in bound_pods})
    most_free = ((p, max(0, group.per_node - min(taken(n, p) for n in nodes))) for p in priorities)
    owners = frozenset(bound_pod.uid[:_MARK_LENGTH] for bound_pod in bound_pods)
    return AcceleratorUsage(
        group=group,
        nodes=len(nodes),
        held=sum(requested(bound_pod, group.resource) for bound_pod in bound_pods) // UNIT,
        most_free=tuple(most_free),
        namespaces=len({bound_pod.namespace for bound_pod in bound_pods}),
        owners=owners if len(owners) <= _MOST_OWNERS else None,
        holders=requests_by_owner(bound_pods, group.resource) if show_holders else "",
    )
