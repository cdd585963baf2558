"""The nodes that GKE can create for a GPU type."""

from functools import lru_cache

from webhook.capacity.source import Limit, NodeType
from webhook.machines.gce import GPU_TYPES, shares_per_card
from webhook.model.labels import GKE_PARTITION, GKE_SHARED_CLIENTS, GKE_SHARING
from webhook.model.requirements import Term, wanted_for
from webhook.model.resources import NVIDIA_GPU


def shares_asked(gpu_type: str, term: Term) -> int:
    """The most shares of a card that the term's sharing labels can stand for."""
    labels: dict[str, str] = {}
    for key in (GKE_SHARING, GKE_SHARED_CLIENTS, GKE_PARTITION):
        wanted = wanted_for(term, key)
        if not wanted.may_be_absent:
            choices = sorted(wanted.named) or ["any"]
            labels[key] = max(choices, key=lambda v: shares_per_card(gpu_type, {key: v}))
    return shares_per_card(gpu_type, labels)


@lru_cache(maxsize=512)
def gpu_node_types(gpu_type: str, shares: int, limits: tuple[Limit, ...]) -> tuple[NodeType, ...]:
    known = GPU_TYPES.get(gpu_type)
    if known is None:
        return (NodeType((gpu_type, shares, limits), {}, {}, limits, shares),)
    return tuple(
        NodeType(
            (gpu_type, shares, limits, position),
            {**machine.capacity, NVIDIA_GPU: machine.capacity[NVIDIA_GPU] * shares},
            machine.charged,
            limits,
            shares,
        )
        for position, machine in enumerate(known.machines)
    )
