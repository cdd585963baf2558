"""The node pools that the policy declares."""

from collections.abc import Mapping

from webhook.capacity.device_signs import machine_of, splits_gpus, suspected_devices
from webhook.capacity.fleet import Fleet
from webhook.capacity.gke_node_types import shares_asked
from webhook.capacity.nap_limits import NapLimits
from webhook.capacity.source import (
    Limit,
    Match,
    Mismatch,
    NodeType,
    SourceResult,
    assumed_of,
    gather,
    lasting,
    mismatches_of,
    untolerated,
    zones_of,
)
from webhook.machines.gce import shares_per_card
from webhook.model import labels
from webhook.model.demand import Selection
from webhook.model.quantity import UNIT
from webhook.model.requirements import ABSENT, ANYTHING, Requirement, Term, one_of
from webhook.model.resources import (
    NEURON,
    NODES,
    NVIDIA_GPU,
    TPU,
    is_extended,
)
from webhook.policy.policy import Pool
from webhook.policy.provider import Provider


def _absent_or(value: str) -> Requirement:
    return Requirement(frozenset({value}), may_be_absent=True)


# Labels in a platform's domain that are never unknown: a pool that omits one is an ordinary pool.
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
    return (Limit(f"maxNodes of pool {pool.name}", NODES, pool.max_nodes * UNIT, bounds_gpus=True),)


def _all_labels(pool: Pool, provider: Provider, has_gpus: bool) -> Mapping[str, str]:
    implied = dict.fromkeys(provider.pool_labels, pool.name)
    for pair in _SYNONYMS:
        if any(pool.labels.get(key) == value for key, value in pair):
            implied.update(pair)
    if labels.GKE_ACCELERATOR in pool.labels:
        implied[labels.GKE_GPU] = "true"
    if has_gpus:
        implied.update(provider.gpu_labels)
    return {**implied, **pool.labels}


def _devices(pool: Pool, splits: bool) -> tuple[dict[str, int], set[str]]:
    """Its capacity with its machine type's devices, and the devices that nothing counts."""
    machine = machine_of(pool.labels)
    capacity = {name: amount for name, amount in machine.capacity.items() if is_extended(name)}
    if splits:
        capacity.pop(NVIDIA_GPU, None)
    capacity |= pool.capacity
    suspected = suspected_devices(pool.labels, pool.taints, machine)
    if splits_gpus(pool.labels) and capacity.pop(NVIDIA_GPU, 0):
        suspected.add(NVIDIA_GPU)
    return capacity, suspected - capacity.keys()


class DeclaredPoolSource:
    def __init__(
        self, pool: Pool, provider: Provider, nap: NapLimits, fleet: Fleet | None, splits: bool
    ) -> None:
        """`splits` says that one of its Nodes advertises more GPUs than it has."""
        self._pool, self._provider, self._fleet = pool, provider, fleet
        self._name = f"pool {pool.name}"
        self._capacity, self._uncounted = _devices(pool, splits)
        self._devices = {name for name, n in self._capacity.items() if n} | self._uncounted
        self._labels = _all_labels(pool, provider, NVIDIA_GPU in self._devices)
        self._taints = lasting(taint for taint in pool.taints if taint not in pool.startup_taints)
        self._gpu_type = self._labels.get(labels.GKE_ACCELERATOR, "")
        self._limits = nap.on_existing(self._gpu_type) + node_limit(pool)
        self._shares = shares_per_card(self._gpu_type, self._labels)
        gpus = self._capacity.get(NVIDIA_GPU, 0)
        # A figure that no number of cards gives in shares can only be a number of cards.
        self._cards = gpus if gpus % (self._shares * UNIT) else gpus // self._shares

    def ask(self, selection: Selection) -> SourceResult:
        return gather(self._name, (self._match(term, selection) for term in selection.terms))

    def _has(self, key: str) -> Requirement:
        if key in self._labels:
            return one_of(self._labels[key])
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
        """Whether something could give its nodes a resource that the pool does not list."""
        is_variant = device.startswith(NEURON) and NEURON in self._devices
        return is_variant or device.startswith(self._provider.resources)

    def _match(self, term: Term, selection: Selection) -> list[Match] | list[Mismatch]:
        if mismatches := mismatches_of(term, self._has, self._labels):
            return mismatches
        pool = self._pool
        # A sharing label that the pool does not list is unknown, so it may be as the pod asks.
        shares = max(self._shares, shares_asked(self._gpu_type, term))
        room = {name: 0 for name in selection.devices if not self._may_have(name)}
        room |= {**self._capacity, NVIDIA_GPU: self._cards * shares}
        size = {**self._capacity, NVIDIA_GPU: self._cards, NODES: UNIT}
        for name in self._uncounted:
            room.pop(name, None)
            size.pop(name, None)
        standing = pool.min_nodes
        if standing and self._fleet:
            # Its live Nodes answer for themselves, and each node is counted once.
            standing = max(0, standing - self._fleet.count(pool.name, term, self._cards // UNIT))
        key = self._name, shares, standing
        node_type = NodeType(key, room, size, self._limits, shares, standing)
        zones, assumed = zones_of(term, self._has(labels.ZONE)), assumed_of(term, self._has)
        return [Match((node_type,), untolerated(self._taints, selection), (), zones, assumed)]
