"""What the bound Pods use now, of each Node and of each limit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from webhook.capacity.devices.allocation import room_for
from webhook.capacity.devices.holders import holders_of
from webhook.capacity.gke.nap_limits import NapLimits
from webhook.capacity.inventory import Inventory, gpu_limits
from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.nodes.reader import NodeShape
from webhook.capacity.nodes.summary import AcceleratorUsage, NodeGroup, by_shape
from webhook.capacity.pools.live_nodes import LiveKey, limits_by_shape
from webhook.capacity.source import Limit, NodeType
from webhook.facts.bound_pods import BoundPod, requested
from webhook.model.demand import Selection
from webhook.model.devices import CLAIMED, Ask, counted
from webhook.model.placement import PodAffinity, Presence
from webhook.model.quantity import UNIT
from webhook.model.resources import NODES, NVIDIA_GPU, PODS, is_accelerator
from webhook.policy.policy import Policy


class LimitUse(NamedTuple):
    """How much of one limit is in use. Amounts are in thousandths, and GPUs in cards."""

    limit: Limit
    provisioned: int
    # The summary names no namespace, so its whole figure is under the empty name.
    requested_by_namespace: Mapping[str, int]


class NodeShortage(NamedTuple):
    node: str
    # The position of the Node's shape.
    shape: int
    resource: str
    free: int
    allocatable: int


class Occupancy:
    def __init__(self, policy: Policy, inventory: Inventory) -> None:
        self._node_index = node_index = inventory.fleet or NodeIndex(())
        nap = NapLimits.of(policy.nap)
        self._limits = limits_by_shape(node_index, nap, policy.pools, inventory.node_pools)
        self._allocatable = [dict(shape.allocatable) for shape in node_index.shapes]
        self.on_node: defaultdict[str, list[BoundPod]] = defaultdict(list)
        # This is filled at once, since the monitor limits the time of each later answer.
        self._owners: defaultdict[str, dict[tuple[str, str], list[str]]] = defaultdict(dict)
        # This caches the scan for one pod, which also serves all similar pods.
        self._scanned: dict[object, dict[str, NodeShortage] | None] = {}
        # Where the Pods were not read, the summary stands in for them.
        self.usages = (
            by_shape(node_index, inventory.summary or ()) if inventory.holders is None else None
        )
        self._free: dict[tuple[str, int, Ask | None], dict[str, int]] = {}
        self._bound_pods = inventory.holders or ()
        self._knows_devices = inventory.published is not None
        for bound_pod in self._bound_pods:
            self.on_node[bound_pod.node].append(bound_pod)
            owner = bound_pod.kind, bound_pod.name
            self._owners[bound_pod.namespace].setdefault(owner, []).append(bound_pod.node)
        for holder in (
            holders_of(inventory.published, inventory.facts, self._bound_pods)
            if inventory.has_pods
            else ()
        ):
            self.on_node[holder.node].append(holder)
            # Its Pod may not be bound yet, or not be among the files.
            self._owners[holder.namespace].setdefault((holder.kind, holder.name), [holder.node])
        pools = (limit for pool in inventory.node_pools for limit in pool.limits)
        known = [*gpu_limits(policy, inventory), *nap.by_tpu_type.values(), *nap.general, *pools]
        self.provisioned = Counter(dict.fromkeys(known, 0))
        for number, shape in enumerate(node_index.shapes):
            for limit in self._limits[number]:
                self.provisioned[limit] += node_index.totals[number] * _size(shape, limit.resource)

    def uses(self) -> list[LimitUse]:
        return self._uses_by_pods() if self.usages is None else self._uses_by_summary(self.usages)

    def _uses_by_summary(self, usages: Mapping[int, Sequence[AcceleratorUsage]]) -> list[LimitUse]:
        """Give the use of each accelerator limit whose Nodes are all in the usage summary."""
        held_of: dict[Limit, dict[NodeGroup, int]] = {
            limit: {} for limit in self.provisioned if is_accelerator(limit.resource)
        }
        for number, shape in enumerate(self._node_index.shapes):
            own = {usage.group.resource: usage for usage in usages[number]}
            for limit in self._limits[number]:
                if limit not in held_of or not (size := _size(shape, limit.resource)):
                    continue
                if usage := own.get(limit.resource):
                    held_of[limit][usage.group] = usage.held * size // usage.group.per_node
                else:
                    del held_of[limit]
        totals = {limit: +Counter({"": sum(own.values())}) for limit, own in held_of.items()}
        return [LimitUse(limit, self.provisioned[limit], own) for limit, own in totals.items()]

    def _uses_by_pods(self) -> list[LimitUse]:
        by_limit: dict[Limit, Counter[str]] = {limit: Counter() for limit in self.provisioned}
        for name, number in self._node_index.members(self._node_index.index.everything):
            cards = self._node_index.shapes[number].cards * UNIT
            allocatable = self._allocatable[number]
            for bound_pod in self.on_node.get(name, ()):
                for limit in self._limits[number]:
                    amount = requested(bound_pod, limit.resource)
                    if limit.resource == NVIDIA_GPU and cards:
                        amount = amount * cards // allocatable.get(NVIDIA_GPU, cards)
                    by_limit[limit][bound_pod.namespace] += amount
        return [LimitUse(x, size, +by_limit[x]) for x, size in self.provisioned.items()]

    def owners_in(self, namespace: str) -> Mapping[tuple[str, str], Sequence[str]]:
        """Map each owner's kind and name to the Nodes that run its pods."""
        return self._owners.get(namespace, {})

    def shortages(
        self, shapes: set[int], selection: Selection, requests: Mapping[str, int], rank: int
    ) -> Mapping[str, NodeShortage] | None:
        """Find what each selected Node of these shapes lacks, beside pods of this rank or higher.

        The result is None if one of the Nodes has room for the pod.
        """
        # Pods of many sizes wait for the same few amounts of devices, so those are tried first.
        devices = {n: x for n, x in requests.items() if n in selection.devices or n == CLAIMED}
        for wanted in (devices, requests) if devices else (requests,):
            key = frozenset(shapes), selection, frozenset(wanted.items()), rank
            if key not in self._scanned:
                self._scanned[key] = self._scan(shapes, selection, wanted, rank)
            if (found := self._scanned[key]) is not None:
                return found
        return None

    def _scan(
        self, shapes: set[int], selection: Selection, requests: Mapping[str, int], rank: int
    ) -> dict[str, NodeShortage] | None:
        found = {}
        node_index = self._node_index
        members = node_index.members(node_index.matching(selection.terms)) if shapes else ()
        for node, shape in (member for member in members if member[1] in shapes):
            free = self.free(node, shape, selection.ask, lambda pod: pod.priority >= rank)
            shortage = self.shortage(node, shape, requests, free)
            if shortage is None:
                return None
            found[node] = shortage
        return found

    def shortage(
        self, node: str, shape: int, requests: Mapping[str, int], free: Mapping[str, int]
    ) -> NodeShortage | None:
        """Find the first resource that the Node has too little of."""
        # Devices come first, because they are what people wait for.
        for name in (*sorted(requests, key=lambda name: "/" not in name and name != CLAIMED), PODS):
            if name in free and free[name] < requests.get(name, UNIT):
                whole = self._allocatable[shape].get(name, 0)
                return NodeShortage(node, shape, name, free[name], whole)
        return None

    def free(
        self, node: str, shape: int, ask: Ask | None, stays: Callable[[BoundPod], bool]
    ) -> dict[str, int]:
        """Work out what is left of a Node's allocatable, beside the pods that stay."""
        free = dict(self._allocatable[shape])
        for name in self._node_index.shapes[shape].uncounted:
            free.pop(name, None)
        staying = list(filter(stays, self.on_node.get(node, ())))
        for bound_pod in staying:
            for name, amount in (*bound_pod.requests, (PODS, 0 if bound_pod.devices else UNIT)):
                if name in free:
                    free[name] = max(0, free[name] - amount)
        devices = self._node_index.shapes[shape].known_devices
        if ask and self._knows_devices and devices is not None:
            held = counted(device for holder in staying for device in holder.devices)
            if room := room_for(ask, devices, held):
                free[CLAIMED] = room.most * ask.size
        return free

    def free_above(self, node: str, shape: int, ask: Ask | None, rank: int) -> dict[str, int]:
        """The same, beside the pods of this rank or higher. Many pods ask this of every Node."""
        if (key := (node, rank, ask)) not in self._free:
            self._free[key] = self.free(node, shape, ask, lambda pod: pod.priority >= rank)
        return self._free[key]

    @cached_property
    def alike(self) -> Mapping[str, Mapping[Presence, Sequence[BoundPod]]]:
        """The bound Pods, by namespace and by what they mean to other pods."""
        found: defaultdict[str, dict[Presence, list[BoundPod]]] = defaultdict(dict)
        for bound_pod in self._bound_pods:
            found[bound_pod.namespace].setdefault(bound_pod.presence, []).append(bound_pod)
        return found

    @cached_property
    def has_pods_with_claims(self) -> bool:
        return any(bound_pod.has_claims for bound_pod in self._bound_pods)

    @cached_property
    def with_host_ports(self) -> Sequence[BoundPod]:
        return [bound_pod for bound_pod in self._bound_pods if bound_pod.presence.host_ports]

    @cached_property
    def repelling(self) -> Mapping[tuple[str, PodAffinity], Sequence[BoundPod]]:
        """The bound Pods with anti-affinity, by their namespace and by each of their terms."""
        found: dict[tuple[str, PodAffinity], list[BoundPod]] = {}
        for bound_pod in self._bound_pods:
            for term in bound_pod.presence.anti_affinities:
                found.setdefault((bound_pod.namespace, term), []).append(bound_pod)
        return found


def shape_of(node_type: NodeType) -> int | None:
    """Give the position of the shape behind a node type, or None if it is not of live Nodes."""
    return node_type.key.shape if isinstance(node_type.key, LiveKey) else None


def _size(shape: NodeShape, resource: str) -> int:
    own = {NODES: UNIT, NVIDIA_GPU: shape.cards * UNIT}
    return {**dict(shape.allocatable), **dict(shape.limit_cost), **own}.get(resource, 0)
