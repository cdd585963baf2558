"""The node pools that the policy declares."""

from collections.abc import Mapping

from webhook.capacity.fleet import Fleet
from webhook.capacity.gke_node_types import shares_asked
from webhook.capacity.nap_limits import NapLimits
from webhook.capacity.source import (
    Limit,
    Match,
    Mismatch,
    NodeType,
    SourceResult,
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
from webhook.model.resources import NODES, NVIDIA_GPU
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


def _all_labels(pool: Pool, provider: Provider) -> Mapping[str, str]:
    implied = dict.fromkeys(provider.pool_labels, pool.name)
    for pair in _SYNONYMS:
        if any(pool.labels.get(key) == value for key, value in pair):
            implied.update(pair)
    if labels.GKE_ACCELERATOR in pool.labels:
        implied[labels.GKE_GPU] = "true"
    if pool.capacity.get(NVIDIA_GPU):
        implied.update(provider.gpu_labels)
    return {**implied, **pool.labels}


class DeclaredPoolSource:
    def __init__(self, pool: Pool, provider: Provider, nap: NapLimits, fleet: Fleet | None) -> None:
        self._pool, self._fleet, self._name = pool, fleet, f"pool {pool.name}"
        self._domains = provider.domains
        self._labels = _all_labels(pool, provider)
        self._taints = lasting(taint for taint in pool.taints if taint not in pool.startup_taints)
        self._gpu_type = self._labels.get(labels.GKE_ACCELERATOR, "")
        self._limits = nap.on_existing(self._gpu_type) + node_limit(pool)
        self._shares = shares_per_card(self._gpu_type, self._labels)
        gpus = pool.capacity.get(NVIDIA_GPU, 0)
        # A figure that no number of cards gives in shares can only be a number of cards.
        self._cards = gpus if gpus % (self._shares * UNIT) else gpus // self._shares

    def ask(self, selection: Selection) -> SourceResult:
        return gather(self._name, (self._match(term, selection) for term in selection.terms))

    def _has(self, key: str) -> Requirement:
        if key in self._labels:
            return one_of(self._labels[key])
        if not labels.in_domains(key, self._domains):
            return ABSENT
        return _ORDINARY.get(key, ANYTHING)

    def _match(self, term: Term, selection: Selection) -> list[Match] | list[Mismatch]:
        if mismatches := mismatches_of(term, self._has, self._labels):
            return mismatches
        pool = self._pool
        # A sharing label that the pool does not list is unknown, so it may be as the pod asks.
        shares = max(self._shares, shares_asked(self._gpu_type, term))
        room = {**dict.fromkeys(selection.devices, 0), **pool.capacity}
        room[NVIDIA_GPU] = self._cards * shares
        size = {**pool.capacity, NVIDIA_GPU: self._cards, NODES: UNIT}
        standing = pool.min_nodes
        if standing and self._fleet:
            # Its live Nodes answer for themselves, and each node is counted once.
            standing = max(0, standing - self._fleet.count(pool.name, term, self._cards // UNIT))
        node_type = NodeType(
            (self._name, shares, standing), room, size, self._limits, shares, standing
        )
        zones = zones_of(term, self._has(labels.ZONE))
        return [Match((node_type,), untolerated(self._taints, selection), zones=zones)]
