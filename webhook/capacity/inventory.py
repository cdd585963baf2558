"""What is known of the cluster besides the policy, and the sources that follow from both."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from webhook.capacity.cache import CachedSource, Sources
from webhook.capacity.devices.equipped import equipped
from webhook.capacity.devices.published import Published
from webhook.capacity.devices.selectors import accelerators_of, may_serve_parts_of_cards
from webhook.capacity.gke.compute_classes import ComputeClass, ComputeClassSource, default_class
from webhook.capacity.gke.nap import NapSource
from webhook.capacity.gke.nap_limits import NapLimits
from webhook.capacity.karpenter.node_classes import NodeClass, NodeOverlay
from webhook.capacity.karpenter.reader import AWS, KarpenterPool
from webhook.capacity.karpenter.source import KarpenterSource, lessons_from
from webhook.capacity.namespaces import Namespace
from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.nodes.observed import ObservedPool, observe
from webhook.capacity.nodes.reader import Node
from webhook.capacity.nodes.summary import UsageSummary
from webhook.capacity.pools.declared import DeclaredPoolSource
from webhook.capacity.pools.live_nodes import LiveNodeSource
from webhook.capacity.pools.unknown import OtherNodes, UndeclaredNames, UnknownSource
from webhook.capacity.source import Limit
from webhook.facts.bound_pods import BoundPod
from webhook.facts.kinds import DAEMON_SET, DEVICE_CLAIM, DEVICE_CLASS, DEVICE_SLICE
from webhook.facts.store import Fact, Facts, facts_of
from webhook.model import labels
from webhook.model.resources import GPUS
from webhook.policy import gke
from webhook.policy.policy import Policy
from webhook.policy.providers import PROVIDERS


class PodLabels(NamedTuple):
    namespace: str
    labels: tuple[tuple[str, str | None], ...]


CapacityItem: TypeAlias = (
    Node
    | KarpenterPool
    | NodeClass
    | NodeOverlay
    | ComputeClass
    | Namespace
    | Fact
    | BoundPod
    | PodLabels
)


# While one of these is unread, only Karpenter's own answers are in doubt.
_KARPENTER_EXTRAS = ("NodeOverlay", "EC2NodeClass")


@dataclass(frozen=True)
class Inventory:
    fleet: NodeIndex | None = None
    node_pools: tuple[KarpenterPool, ...] = ()
    # This is None until all ComputeClasses have been listed.
    compute_classes: tuple[ComputeClass, ...] | None = None
    # The kinds that should have been read, and never were.
    unread: tuple[str, ...] = ()
    # Each namespace's default ComputeClass.
    default_classes: Mapping[str, str] = field(default_factory=dict)
    node_classes: Mapping[str, NodeClass] = field(default_factory=dict)
    overlays: tuple[NodeOverlay, ...] = ()
    facts: Facts = field(default_factory=Facts)
    # The Pods that have a node, of every namespace. None unless all of them were listed.
    holders: Sequence[BoundPod] | None = None
    # Each namespace's labels. If a namespace is not here, its labels are unknown.
    namespace_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # The monitor's usage summary, while it is fresh.
    summary: UsageSummary | None = None
    # The labels of the Pods and pod templates in the capacity files.
    pod_labels: tuple[PodLabels, ...] = ()
    # The devices of DRA drivers. None unless all ResourceSlices were read.
    published: Published | None = None

    @property
    def has_pods(self) -> bool:
        return self.holders is not None

    @property
    def knows_usage(self) -> bool:
        return (self.has_pods or self.summary is not None) and "Node" not in self.unread

    @cached_property
    def served(self) -> frozenset[str]:
        """The resources that a DeviceClass serves."""
        return frozenset(found.serves for found in self.facts.readable(DEVICE_CLASS))

    @cached_property
    def may_divide_cards(self) -> bool:
        return may_serve_parts_of_cards(self.facts)

    def evaluate_classes(self) -> None:
        """Work out what each DeviceClass gives, so that no request waits for CEL to be loaded."""
        for name in self.facts.within(DEVICE_CLASS):
            accelerators_of(name, self.facts)

    def default_selector(self, namespace: str) -> tuple[str, str] | None:
        """Give the selector that the platform adds to a namespace's Pods. No template shows it."""
        name = self.default_classes.get(namespace)
        return (labels.GKE_COMPUTE_CLASS, name) if name else None


def take_inventory(
    items: Iterable[CapacityItem], *, classes_listed: bool = False, unread: Iterable[str] = ()
) -> Inventory:
    found = list(items)
    nodes = [item for item in found if isinstance(item, Node)]
    classes = tuple(item for item in found if isinstance(item, ComputeClass))
    labelled = {item.name: item.labels for item in found if isinstance(item, Namespace)}
    facts = facts_of(item for item in found if isinstance(item, Fact))
    published, bound_pods = published_in(facts), [i for i in found if isinstance(i, BoundPod)]
    # An allocated claim shows what is in use, as a bound Pod does.
    shows_usage = bound_pods or any(claim.allocation for claim in facts.readable(DEVICE_CLAIM))
    return Inventory(
        fleet=fleet_of(nodes, published, facts),
        published=published,
        node_pools=tuple(item for item in found if isinstance(item, KarpenterPool)),
        compute_classes=classes if classes or classes_listed else None,
        # Namespaces bear on capacity only through their default classes.
        unread=tuple(kind for kind in unread if kind != "Namespace" or classes),
        default_classes={n: name for n, own in labelled.items() if (name := default_class(own))},
        namespace_labels=labelled,
        node_classes={item.name: item for item in found if isinstance(item, NodeClass)},
        overlays=tuple(item for item in found if isinstance(item, NodeOverlay)),
        facts=facts,
        holders=bound_pods if shows_usage else None,
        pod_labels=tuple(item for item in found if isinstance(item, PodLabels)),
    )


def published_in(facts: Facts) -> Published | None:
    slices = list(facts.readable(DEVICE_SLICE))
    has_all = facts.is_listed(DEVICE_SLICE) and len(slices) == len(facts.within(DEVICE_SLICE))
    return Published(slices) if has_all else None


def fleet_of(nodes: Sequence[Node], published: Published | None, facts: Facts) -> NodeIndex | None:
    if published:
        nodes = equipped(nodes, published, facts)
    return NodeIndex(nodes) if nodes else None


def is_described(policy: Policy, inventory: Inventory) -> bool:
    """Tell whether podfit knows how the cluster can grow. Nodes and ComputeClasses do not say."""
    is_fixed = policy.fixed_nodes and inventory.fleet
    return bool(policy.nap or policy.pools or inventory.node_pools or is_fixed)


def gpu_limits(policy: Policy, inventory: Inventory) -> list[Limit]:
    own = (x for pool in inventory.node_pools for x in pool.limits if x.resource in GPUS)
    return [*NapLimits.of(policy.nap).by_gpu_type.values(), *own]


def build_sources(
    policy: Policy, inventory: Inventory, earlier: Sequence[CachedSource], *, estimate: bool
) -> tuple[CachedSource, ...]:
    """Build the node sources. Each gets only what it needs, so a new Node leaves most unchanged.

    With `estimate` they answer with estimates, and without it with all that could be.
    """
    limits, provider, node_index = NapLimits.of(policy.nap), policy.provider, inventory.fleet
    splitting = node_index.pools_that_split if node_index else set()
    pool_names = {pool.name for pool in policy.pools} | {pool.name for pool in inventory.node_pools}
    if pool_names and inventory.may_divide_cards:
        splitting = splitting | pool_names
    daemons = tuple(inventory.facts.readable(DAEMON_SET)) if estimate else ()
    by_slices = estimate and inventory.published is not None
    sources = Sources(earlier, daemons)
    for kind in inventory.unread:
        if kind not in _KARPENTER_EXTRAS:
            sources.add(UnknownSource, f"{kind} objects", "podfit has not been able to read them")
    if policy.fixed_nodes and node_index:
        sources.add(LiveNodeSource, node_index, NapLimits.of(None), (), (), daemons, by_slices)
        return tuple(sources.added)
    # Autopilot sizes its nodes to the pod, by rules of its own.
    is_standard = provider is gke.STANDARD
    estimate_nap = estimate and provider is not gke.AUTOPILOT
    sources.add(UndeclaredNames, _known_names(policy, inventory))
    sources.add(
        ComputeClassSource, inventory.compute_classes, policy.nap, is_standard, estimate_nap
    )
    if policy.nap:
        sources.add(NapSource, policy.nap, limits, estimate_nap)
    seen = _observed(policy, inventory) if estimate else {}
    for pool in policy.pools:
        counted_in = node_index if pool.min_nodes else None
        splits, observed = pool.name in splitting, seen.get(("", pool.name))
        sources.add(DeclaredPoolSource, pool, provider, limits, counted_in, splits, observed)
    overlays = None if "NodeOverlay" in inventory.unread else inventory.overlays
    for node_pool in inventory.node_pools:
        node_class = _node_class(node_pool, inventory, node_pool.name in splitting)
        observed = seen.get((node_pool.kind, node_pool.name))
        lessons = lessons_from(observed) if observed else None
        sources.add(KarpenterSource, node_pool, provider, node_class, overlays, lessons)
    if node_index:
        pools, node_pools = policy.pools, inventory.node_pools
        undeclared = _undeclared_pools(policy, node_index)
        stuck = {name: one.stuck_taints for (_, name), one in seen.items() if one.stuck_taints}
        sources.add(
            LiveNodeSource,
            node_index,
            limits,
            pools,
            node_pools,
            daemons,
            by_slices,
            undeclared,
            stuck,
        )
    elif inventory.node_pools and not policy.pools:
        sources.add(OtherNodes)
    if not is_described(policy, inventory):
        reason = "the policy has no `nap` or `pools`, and there is no Karpenter pool"
        sources.add(UnknownSource, "new nodes", reason)
    return tuple(sources.added)


def _observed(policy: Policy, inventory: Inventory) -> dict[tuple[str, str], ObservedPool]:
    """Observe each pool's Nodes. The key is its kind, which a declared pool lacks, and its name."""
    shapes = inventory.fleet.shapes if inventory.fleet else ()
    knows_devices = inventory.published is not None
    declared = {
        ("", pool.name): observe(
            [s for s in shapes if s.pool == pool.name], pool.startup_taints, knows_devices
        )
        for pool in policy.pools
    }
    return declared | {
        (pool.kind, pool.name): observe(
            [s for s in shapes if s.karpenter_pool == pool.name], pool.startup_taints, knows_devices
        )
        for pool in inventory.node_pools
    }


def _undeclared_pools(policy: Policy, node_index: NodeIndex) -> set[str]:
    keys = PROVIDERS["none"].pool_labels
    declared = {pool.labels.get(key, pool.name) for pool in policy.pools for key in keys}
    return {shape.pool for shape in node_index.shapes if shape.pool} - declared


def _node_class(pool: KarpenterPool, inventory: Inventory, splits: bool) -> NodeClass | None:
    if "EC2NodeClass" in inventory.unread:
        return None
    classes = inventory.node_classes
    found = classes.get(pool.node_class) if pool.cloud in ("", AWS) else None
    found = found or NodeClass(pool.node_class, is_missing=pool.cloud == AWS and bool(classes))
    return replace(found, splits_gpus=True) if splits else found


def _known_names(policy: Policy, inventory: Inventory) -> dict[str, Collection[str]]:
    keys = [*policy.provider.pool_labels]
    if not inventory.node_pools:
        keys += [labels.KARPENTER_NODE_POOL, labels.KARPENTER_PROVISIONER]
    if not inventory.fleet:
        keys.append(labels.HOSTNAME)
    return {key: {pool.labels.get(key, pool.name) for pool in policy.pools} for key in keys}
