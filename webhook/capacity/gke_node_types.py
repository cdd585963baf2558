"""The nodes that GKE can create for a GPU type."""

from functools import lru_cache

from webhook.capacity.source import Limit, NodeType
from webhook.machines.gce import GPU_TYPES, machine_named, shares_per_card, with_cards
from webhook.model.budget import spend
from webhook.model.labels import GKE_PARTITION, GKE_SHARED_CLIENTS, GKE_SHARING, INSTANCE_TYPE
from webhook.model.requirements import Term, wanted_for
from webhook.model.resources import MEMORY, NVIDIA_GPU


def shares_asked(gpu_type: str, term: Term) -> int:
    """The most shares of a card that the term's sharing labels can stand for."""
    labels: dict[str, str] = {}
    for key in (GKE_SHARING, GKE_SHARED_CLIENTS, GKE_PARTITION):
        wanted = wanted_for(term, key)
        if not wanted.may_be_absent:
            choices = sorted(wanted.named) or ["any"]
            labels[key] = max(choices, key=lambda v: shares_per_card(gpu_type, {key: v}))
    return shares_per_card(gpu_type, labels)


def custom_types(term: Term) -> tuple[str, ...]:
    names = sorted(name for name in wanted_for(term, INSTANCE_TYPE).named if "custom" in name)
    spend(500 * len(names))
    return tuple(names)


@lru_cache(maxsize=512)
def gpu_node_types(
    gpu_type: str, shares: int, limits: tuple[Limit, ...], custom: tuple[str, ...] = ()
) -> tuple[NodeType, ...]:
    """`custom` names custom machine types, which may be larger than any predefined one."""
    known = GPU_TYPES.get(gpu_type)
    if known is None:
        return (NodeType((gpu_type, shares, limits), {}, {}, limits, shares),)
    counts = sorted({machine.capacity[NVIDIA_GPU] for machine in known.machines})
    shapes = [shape for shape in map(machine_named, custom) if MEMORY in shape.capacity]
    machines = [*known.machines, *(with_cards(shape, n) for shape in shapes for n in counts)]
    return tuple(
        NodeType(
            (gpu_type, shares, limits, *machine.capacity.values()),
            {**machine.capacity, NVIDIA_GPU: machine.capacity[NVIDIA_GPU] * shares},
            machine.charged,
            limits,
            shares,
        )
        for machine in machines
    )
