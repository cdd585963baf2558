"""Where the live GPU Nodes show that the policy is out of date, and so may deny wrongly."""

from collections import Counter
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from webhook.capacity.inventory import Inventory, is_described
from webhook.capacity.nodes.device_signs import machine_of, suspected_devices
from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.nodes.reader import NodeShape
from webhook.model import labels
from webhook.model.quantity import UNIT
from webhook.model.requirements import one_of
from webhook.model.resources import GPUS, NVIDIA_GPU
from webhook.model.text import plural
from webhook.policy.policy import Policy, Pool
from webhook.policy.providers import PROVIDERS

_POOL_LABELS = PROVIDERS["none"].pool_labels


class StaleCause(StrEnum):
    OVER_NAP_LIMIT = "over NAP limit"
    OVER_MAX_NODES = "over maxNodes"
    OVER_POOL_CAPACITY = "over pool capacity"
    UNKNOWN_SOURCE = "unknown source"


class Staleness(NamedTuple):
    cause: StaleCause
    # A GPU type or a pool; empty for Nodes that name no pool.
    subject: str
    live: int
    declared: int
    detail: str
    fix: str

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}. {self.fix}."


def staleness(policy: Policy, inventory: Inventory) -> list[Staleness]:
    if (node_index := inventory.fleet) is None:
        return []
    found = list(_over_nap_limits(policy, node_index))
    members = [_members(pool, node_index) for pool in policy.pools]
    claimed = contested = 0
    for nodes in members:
        contested |= claimed & nodes
        claimed |= nodes
    for pool, nodes in zip(policy.pools, members, strict=True):
        # A Node that fits several pools counts against none.
        found += _over_pool(pool, _gpu_shapes(node_index, nodes & ~contested))
    if is_described(policy, inventory) and not policy.fixed_nodes:
        claimed |= _with_any(node_index, labels.GKE_COMPUTE_CLASS)
        others = _gpu_shapes(node_index, node_index.index.everything & ~claimed)
        found += _without_source(policy, inventory, others)
    return found


def _gpus(shape: NodeShape, resource: str) -> int:
    """Count a Node's physical cards. Limits count those, and not their shares."""
    if resource == NVIDIA_GPU:
        return shape.cards
    return dict(shape.allocatable).get(resource, 0) // UNIT


def _gpu_shapes(node_index: NodeIndex, nodes: int) -> dict[NodeShape, int]:
    counts = {node_index.shapes[number]: count for number, count in node_index.tally(nodes).items()}
    return {shape: n for shape, n in counts.items() if any(_gpus(shape, name) for name in GPUS)}


def _with_any(node_index: NodeIndex, *keys: str) -> int:
    nodes = 0
    for key in keys:
        nodes |= node_index.index.meeting(key, one_of(*node_index.index.values(key)))
    return nodes


def _members(pool: Pool, node_index: NodeIndex) -> int:
    """Find the Nodes that name the pool, and those that name no pool but have all its labels."""
    index = node_index.index
    nodes = index.matching(tuple((key, one_of(value)) for key, value in pool.labels.items()))
    nodes &= ~_with_any(
        node_index, *_POOL_LABELS, labels.KARPENTER_NODE_POOL, labels.KARPENTER_PROVISIONER
    )
    for key in _POOL_LABELS:
        nodes |= index.meeting(key, one_of(pool.labels.get(key, pool.name)))
    return nodes


def _over_nap_limits(policy: Policy, node_index: NodeIndex) -> Iterator[Staleness]:
    limits = policy.nap.limits if policy.nap else {}
    cards = Counter[str]()
    for number, shape in enumerate(node_index.shapes):
        cards[shape.gpu_type] += shape.cards * node_index.totals[number]
    for name, live in sorted(cards.items()):
        if name in limits and live > (limit := limits[name] // UNIT):
            detail = f"the Nodes have {live} {name}, but the policy's NAP limit is {limit}"
            fix = "If the cluster's limit is higher, put it in the policy's nap.resourceLimits"
            yield Staleness(StaleCause.OVER_NAP_LIMIT, name, live, limit, detail, fix)


def _over_pool(pool: Pool, shapes: Mapping[NodeShape, int]) -> Iterator[Staleness]:
    nodes, most = sum(shapes.values()), pool.max_nodes
    if most is not None and nodes > most:
        detail = f"pool {pool.name} has {plural(nodes, 'GPU Node')}, but its maxNodes is {most}"
        fix = f"Set maxNodes in the policy to the pool's real maximum, at least {nodes}"
        yield Staleness(StaleCause.OVER_MAX_NODES, pool.name, nodes, most, detail, fix)
    implied = suspected_devices(pool.labels, pool.taints, machine_of(pool.labels))
    for name in sorted(GPUS):
        # The policy gives no figure that could be out of date.
        if name not in pool.capacity and (pool.machine_types or name in implied):
            continue
        live = max((_gpus(shape, name) for shape in shapes), default=0)
        if live > (each := pool.capacity.get(name, 0) // UNIT):
            detail = f"a Node of pool {pool.name} has {live} {name}, but the policy gives it {each}"
            fix = f"Set {name} to {live} in the pool's capacity"
            yield Staleness(StaleCause.OVER_POOL_CAPACITY, pool.name, live, each, detail, fix)


def _has_autoscaler(policy: Policy, inventory: Inventory, shape: NodeShape) -> bool:
    if shape.karpenter_pool:
        unread = not {"NodePool", "Provisioner"}.isdisjoint(inventory.unread)
        return unread or any(pool.name == shape.karpenter_pool for pool in inventory.node_pools)
    return policy.nap is not None and shape.pool.startswith(labels.NAP_POOL_PREFIX)


def _without_source(
    policy: Policy, inventory: Inventory, shapes: Mapping[NodeShape, int]
) -> Iterator[Staleness]:
    pools = Counter[str]()
    for shape, count in shapes.items():
        if not _has_autoscaler(policy, inventory, shape):
            pools[shape.owner] += count
    for name, count in sorted(pools.items()):
        where = f"of pool {name}" if name else "without a pool label"
        detail = f"no known source accounts for {plural(count, 'GPU Node')} {where}"
        fix = "Declare the pool under `pools`, or podfit cannot tell whether it can grow"
        if name.startswith(labels.NAP_POOL_PREFIX) and policy.nap is None:
            fix = "If NAP is on, give the policy its `nap`; else declare the pool under `pools`"
        yield Staleness(StaleCause.UNKNOWN_SOURCE, name, count, 0, detail, fix)
