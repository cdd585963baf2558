"""The node pools that the policy declares."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from webhook.capacity.gke.nap_limits import NapLimits
from webhook.capacity.gke.nap_machines import shares_asked
from webhook.capacity.nodes.device_signs import machine_of, splits_gpus, suspected_devices
from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.nodes.observed import ObservedPool, never_started, no_devices_yet
from webhook.capacity.pools.sizes import estimated_allocatable, size_of
from webhook.capacity.pools.templates import template_of
from webhook.capacity.source import (
    SYSTEM_SHARE,
    Limit,
    Match,
    Mismatch,
    NodeType,
    SourceResult,
    assumed_of,
    gather,
    mismatches_of,
    narrowed,
    permanent_taints,
    untolerated,
    zones_of,
)
from webhook.machines.catalogue import machine_named
from webhook.machines.gce_accelerators import shares_per_card
from webhook.machines.machine_type import MachineType
from webhook.model import labels
from webhook.model.demand import Selection
from webhook.model.devices import NO_DEVICES
from webhook.model.quantity import UNIT
from webhook.model.requirements import ABSENT, ANYTHING, Requirement, Term, one_of
from webhook.model.resources import NEURON, NODES, NVIDIA_GPU, TPU, maker_of
from webhook.policy.policy import Pool
from webhook.policy.provider import Provider


def _absent_or(value: str) -> Requirement:
    return Requirement(frozenset({value}), may_be_absent=True)


# These platform labels are never unknown: a pool that omits one is an ordinary pool.
_ORDINARY = {
    labels.GKE_SPOT: ABSENT,
    labels.GKE_PREEMPTIBLE: ABSENT,
    labels.GKE_PROVISIONING: _absent_or("standard"),
    labels.GKE_GPU: ABSENT,
    labels.GKE_ACCELERATOR: ABSENT,
    labels.GKE_TPU_ACCELERATOR: ABSENT,
    labels.GKE_COMPUTE_CLASS: ABSENT,
    labels.AKS_SCALE_SET_PRIORITY: _absent_or("regular"),
    labels.AKS_PRIORITY: _absent_or("regular"),
    labels.AKS_ACCELERATOR: ABSENT,
    labels.EKS_CAPACITY_TYPE: _absent_or("ON_DEMAND"),
    labels.AWS_GPU_NAME: ABSENT,
    labels.AUTO_MODE_GPU_NAME: ABSENT,
}
# GKE gives these to every node that has the device, so there a pool that omits one is unknown.
_DEVICE_LABELS = {labels.GKE_ACCELERATOR: NVIDIA_GPU, labels.GKE_TPU_ACCELERATOR: TPU}
# A node that has one label of a pair has the other.
_SYNONYMS = (
    ((labels.GKE_SPOT, "true"), (labels.GKE_PROVISIONING, "spot")),
    ((labels.GKE_PREEMPTIBLE, "true"), (labels.GKE_PROVISIONING, "preemptible")),
    ((labels.AKS_SCALE_SET_PRIORITY, "spot"), (labels.AKS_PRIORITY, "spot")),
)


def node_limit(pool: Pool) -> tuple[Limit, ...]:
    if pool.max_nodes is None:
        return ()
    owner, most = f"pool {pool.name}", pool.max_nodes * UNIT
    return (Limit(f"maxNodes of {owner}", NODES, most, bounds_gpus=True, owner=owner),)


def _all_labels(
    name: str, own: Mapping[str, str], provider: Provider, has_gpus: bool
) -> dict[str, str]:
    implied = dict.fromkeys(provider.pool_labels, name)
    for pair in _SYNONYMS:
        if any(own.get(key) == value for key, value in pair):
            implied.update(pair)
    if labels.GKE_ACCELERATOR in own:
        implied[labels.GKE_GPU] = "true"
    if has_gpus:
        implied.update(provider.gpu_labels)
    return {**implied, **own}


class _Surroundings(NamedTuple):
    """What is the same for all of a pool's machine types."""

    provider: Provider
    nap: NapLimits
    node_index: NodeIndex | None
    splits: bool
    observed: ObservedPool | None


class DeclaredPoolSource:
    def __init__(
        self,
        pool: Pool,
        provider: Provider,
        nap: NapLimits,
        node_index: NodeIndex | None,
        splits: bool,
        observed: ObservedPool | None,
    ) -> None:
        """Build the source. `splits` says that one of its Nodes advertises more GPUs than it has.

        With `observed` it answers with estimates, and without it with all that could be.
        """
        self._name = f"pool {pool.name}"
        typed = [{labels.INSTANCE_TYPE: name, **pool.labels} for name in pool.machine_types]
        machines = [*map(machine_named, pool.machine_types)] or [machine_of(pool.labels)]
        if observed and len(machines) > 1:
            # The Nodes that run now may all be of its smallest type.
            observed = replace(observed, allocatable={})
        around = _Surroundings(provider, nap, node_index, splits, observed)
        self._kinds = [
            _KindOfNode(replace(pool, labels=own), machine, around)
            for own, machine in zip(typed or [dict(pool.labels)], machines, strict=True)
        ]

    def ask(self, selection: Selection) -> SourceResult:
        by_kind = [kind.match(term, selection) for term in selection.terms for kind in self._kinds]
        return gather(self._name, by_kind)


class _KindOfNode:
    """A pool's nodes of one machine type."""

    def __init__(self, pool: Pool, machine: MachineType, around: _Surroundings) -> None:
        provider, nap, self._node_index, splits, observed = around
        self._pool, self._provider, self._observed = pool, provider, observed
        # Only Karpenter gives a node its own labels.
        own = {k: v for k, v in machine.labels.items() if not k.startswith("karpenter.")}
        own.update(pool.labels)
        gpu_type = own.get(labels.GKE_ACCELERATOR)
        self._accelerator = gpu_type or own.get(labels.GKE_TPU_ACCELERATOR, "")
        self._shares = shares_per_card(self._accelerator, own)
        self._size = size_of(pool, machine, self._shares, splits)
        suspected = suspected_devices(own, pool.taints, machine)
        suspected |= pool.capacity.keys() & {NVIDIA_GPU}
        # A pod may get a part of a card, so only the node's cards can count against a limit.
        is_split = NVIDIA_GPU in suspected and (splits or splits_gpus(pool.labels))
        self._cards = {NVIDIA_GPU: machine.charged.get(NVIDIA_GPU, UNIT)} if is_split else {}
        self._knows_its_machine = bool(machine.capacity)
        self._uncounted = suspected - self._size.allocatable.keys()
        self._devices = {name for name, n in self._size.allocatable.items() if n} | self._uncounted
        if NVIDIA_GPU not in self._devices and labels.GKE_ACCELERATOR not in pool.labels:
            own.pop(labels.GKE_ACCELERATOR, None)
        self._labels = _all_labels(pool.name, own, provider, NVIDIA_GPU in self._devices)
        self._taints = permanent_taints(t for t in pool.taints if t not in pool.startup_taints)
        self._limits = nap.on_existing(self._accelerator) + node_limit(pool)
        self._allocatable = (
            estimated_allocatable(pool, machine, self._size.allocatable, observed, provider)
            if observed
            else self._size.allocatable
        )
        machine_type = pool.labels.get(labels.INSTANCE_TYPE, "")
        self._template = template_of(pool, machine_type, provider, observed)
        self._offered = observed.offered.get(machine_type) if observed else None
        published = observed.devices if observed else {}
        # A pool that names no machine type has one, whatever its Nodes call it.
        self._published = published.get(machine_type or next(reversed(published), ""))

    def _has(self, key: str) -> Requirement:
        if key in self._labels:
            value = self._labels[key]
            return ANYTHING if (key, value) in labels.ANY_VALUE else one_of(value)
        if self._observed and key in self._observed.labels:
            return one_of(*self._observed.labels[key])
        if key in (labels.ZONE, labels.LEGACY_ZONE) and self._pool.zones:
            return one_of(*self._pool.zones)
        if _DEVICE_LABELS.get(key) in self._devices or key in self._provider.bare_labels:
            return ANYTHING
        # NVIDIA's software labels a GPU node after it has started.
        if key.startswith("nvidia.com/") and NVIDIA_GPU in self._devices:
            return ANYTHING
        if not labels.in_domains(key, self._provider.domains):
            return ABSENT
        return _ORDINARY.get(key, ANYTHING)

    def _may_have(self, device: str) -> bool:
        """Tell whether the nodes could get a resource that the pool does not list."""
        is_variant = device.startswith(NEURON) and NEURON in self._devices
        # Shared cards may be advertised as nvidia.com/gpu.shared or nvidia.com/mig-*.
        is_share = maker_of(device) == maker_of(NVIDIA_GPU) and splits_gpus(self._pool.labels)
        return is_variant or is_share or device.startswith(self._provider.resources)

    def match(self, term: Term, selection: Selection) -> list[Match] | list[Mismatch]:
        if mismatches := mismatches_of(term, self._has, self._labels):
            return mismatches
        pool, cards = self._pool, self._size.cards
        # A sharing label that the pool does not list is unknown, so it may be as the pod asks.
        shares = max(self._shares, shares_asked(self._accelerator, term))
        allocatable = {name: 0 for name in selection.devices if not self._may_have(name)}
        allocatable |= {**self._allocatable, NVIDIA_GPU: cards * shares}
        cost = {**self._size.charged, NVIDIA_GPU: cards, NODES: UNIT}
        # Its `capacity` lists what its nodes advertise, and a DeviceClass needs none of that.
        served = () if self._knows_its_machine else set(selection.served) - self._devices
        for name in (*self._uncounted, *served):
            allocatable.pop(name, None)
            cost.pop(name, None)
        cost = self._cards | cost
        existing = pool.min_nodes
        if existing and self._node_index:
            # Its live Nodes answer for themselves, and each node is counted once.
            existing = max(0, existing - self._node_index.count(pool.name, term, cards // UNIT))
        key = pool.name, *self._size.allocatable.values(), shares, existing
        remark = "" if self._allocatable == self._size.allocatable else SYSTEM_SHARE
        node_type = NodeType(key, allocatable, cost, self._limits, shares, existing, remark=remark)
        node_type = replace(node_type, doubtful=self._template.left_out(allocatable))
        if selection.ask:
            lacks_one = self._knows_its_machine and selection.ask.accelerators - self._devices
            node_type = replace(node_type, devices=NO_DEVICES if lacks_one else self._published)
        if not pool.is_size_known:
            node_type = replace(node_type, cannot_grow=True, undeclared_pool=pool.name)
        observed = self._observed or ObservedPool()
        overdue = dict.fromkeys([*observed.overdue, *self._never_offered(allocatable, selection)])
        match = Match(
            node_types=(node_type,),
            problems=no_devices_yet(overdue, selection)
            + never_started(observed.stuck_taints, selection),
            zones=zones_of(term, self._has(labels.ZONE)),
            assumed=assumed_of(term, self._has) + self._template.assumed(term),
            untolerated=untolerated(self._taints, selection),
            taints=self._taints,
            has=narrowed(self._has, term),
            needs_plugin=not observed.offers_devices,
            has_chance_zone=bool(self._template.zones),
        )
        return [match]

    def _never_offered(self, allocatable: Mapping[str, int], selection: Selection) -> list[str]:
        """List the devices that it should have, and that its running Nodes all lack."""
        if self._offered is None:
            return []
        return [n for n in selection.devices if allocatable.get(n) != 0 and n not in self._offered]
