"""The GPU types that the sources seem to have, and selectors to try for each.

These are only candidates. The engine judges a pod with each one before anybody is told of it.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from webhook.capacity.inventory import Inventory
from webhook.capacity.karpenter.machines import gpu_labels_of
from webhook.capacity.karpenter.reader import on_cloud
from webhook.capacity.nodes.device_signs import machine_of, suspected_devices
from webhook.machines.gce_accelerators import GPU_TYPES, is_gpu_type
from webhook.machines.gpu_models import is_same_gpu, memory_of, model_in
from webhook.model import labels
from webhook.model.label_index import chosen
from webhook.model.requirements import Term
from webhook.model.resources import AMD_GPU, GPUS, NVIDIA_GPU
from webhook.policy.policy import Policy
from webhook.policy.providers import PROVIDERS

Selector: TypeAlias = tuple[tuple[str, str], ...]

# The platforms' own labels for a GPU's type, and then those that an add-on or a person sets.
_OWN_NAMES = (
    labels.GKE_ACCELERATOR,
    labels.AWS_GPU_NAME,
    labels.AUTO_MODE_GPU_NAME,
    labels.AZURE_GPU_NAME,
)
_OTHER_NAMES = (labels.NVIDIA_PRODUCT, "k8s.amazonaws.com/accelerator")
POOL_LABELS = (labels.KARPENTER_NODE_POOL, *PROVIDERS["none"].pool_labels)
_MAKERS = {"nvidia": NVIDIA_GPU, "amd": AMD_GPU}
# A pod chooses its GPU type by one of these.
TYPE_LABELS = labels.GPU_TYPE_LABELS.union(_OTHER_NAMES, [labels.GKE_MACHINE_FAMILY])


class GpuOffer(NamedTuple):
    # The platform's name for it, or the resource if nothing names it.
    type: str
    resource: str
    selector: Selector

    @property
    def memory(self) -> int | None:
        """Its memory in GB, if podfit knows it."""
        return memory_of(self.type)

    def is_named_by(self, value: str) -> bool:
        """Tell whether a label's value means this model, in another platform's spelling."""
        return is_same_gpu(value, self.type)


def memory_named(value: str) -> int | None:
    """Give the memory of the GPU that a label's value names, if it names one."""
    return memory_of(value) if model_in(value) else None


def gpu_offers(policy: Policy, inventory: Inventory) -> list[GpuOffer]:
    """List them with the plainest selectors first."""
    # A node's taint may be tolerated only for a pod that selects one of these labels too.
    keys = {labels.GKE_COMPUTE_CLASS, *(r.key for r in (*policy.provider.inject, *policy.inject))}
    nodes = (*_of_autoscalers(policy, inventory), *_of_pools(policy), *_of_nodes(inventory, keys))
    ranked = (pair for own, resource in nodes for pair in _offers_on(own, resource, keys))
    return list(dict.fromkeys(offer for _, offer in sorted(ranked)))


def has_same_offers(one: Inventory, other: Inventory) -> bool:
    return (
        one.fleet is other.fleet
        and one.node_pools == other.node_pools
        and one.compute_classes == other.compute_classes
    )


def _offers_on(
    own: Mapping[str, str], resource: str, keys: set[str]
) -> Iterator[tuple[tuple[int, int], GpuOffer]]:
    named = {**machine_of(own).labels, **own}
    name = next((named[key] for key in (*_OWN_NAMES, *_OTHER_NAMES) if key in named), resource)
    # A pool's name is the last resort, since a pool may have several types.
    usable = [key for key in (*_OWN_NAMES, *_OTHER_NAMES, labels.INSTANCE_TYPE) if key in own]
    usable = usable or [key for key in POOL_LABELS if key in own][:1]
    more = {key: own[key] for key in sorted(keys - {labels.GKE_GPU}) if key in own}
    for selector in [{key: own[key]} for key in usable] or [{}]:
        rank = [*_OWN_NAMES, *_OTHER_NAMES, *selector, ""].index(next(iter(selector), ""))
        for whole in (selector, selector | more):
            yield (len(whole), rank), GpuOffer(name, resource, tuple(whole.items()))


def _fixed(term: Term) -> dict[str, str]:
    """Give the labels that can have only one value."""
    return {key: min(w.named) for key, w in term if len(w.named) == 1 and not w.may_be_absent}


def _of_autoscalers(policy: Policy, inventory: Inventory) -> Iterator[tuple[dict[str, str], str]]:
    if policy.fixed_nodes:
        return
    if nap := policy.nap:
        names = filter(is_gpu_type, nap.limits or GPU_TYPES)
        yield from (({labels.GKE_ACCELERATOR: name}, NVIDIA_GPU) for name in names)
    for found in inventory.compute_classes or ():
        for own in (_fixed(rule.labels) for rule in found.priorities):
            if name := own.get(labels.GKE_ACCELERATOR):
                yield (
                    {labels.GKE_ACCELERATOR: name, labels.GKE_COMPUTE_CLASS: found.name},
                    NVIDIA_GPU,
                )
    for pool in (on_cloud(pool, policy.provider.name) for pool in inventory.node_pools):
        fixed = _fixed(pool.requirements)
        for maker, resource in _MAKERS.items():
            yield from ((fixed | own, resource) for own in gpu_labels_of(pool, maker))


def _of_pools(policy: Policy) -> Iterator[tuple[dict[str, str], str]]:
    for pool in () if policy.fixed_nodes else policy.pools:
        named = {**dict.fromkeys(policy.provider.pool_labels[:1], pool.name), **pool.labels}
        for own in [{labels.INSTANCE_TYPE: t, **named} for t in pool.machine_types] or [named]:
            machine = machine_of(own)
            if name := machine.labels.get(labels.GKE_ACCELERATOR):
                own = {labels.GKE_ACCELERATOR: name, **own}
            devices = {*pool.capacity, *suspected_devices(own, pool.taints, machine)}
            yield from ((own, resource) for resource in GPUS & devices)


def _of_nodes(inventory: Inventory, keys: set[str]) -> Iterator[tuple[dict[str, str], str]]:
    if not (fleet := inventory.fleet):
        return
    resources = [GPUS & {*dict(shape.allocatable), *shape.uncounted} for shape in fleet.shapes]
    found = fleet.mask_of(list(map(bool, resources)), ())
    wanted = {*keys, *_OWN_NAMES, *_OTHER_NAMES, labels.INSTANCE_TYPE, *POOL_LABELS}
    there = sorted(wanted.intersection(fleet.index.keys))
    columns = (chosen(fleet.index.column(key), found) for key in there)
    for (shape, *values), *_ in fleet.rows(found, *columns):
        own = {key: value for key, value in zip(there, values, strict=True) if value is not None}
        yield from ((own, resource) for resource in resources[shape])
