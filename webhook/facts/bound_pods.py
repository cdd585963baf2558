"""Pods that are bound to a node, reduced to their owner and what they mean to other pods."""

import sys
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec import Struct

from webhook.documents.field import Field
from webhook.model.devices import CLAIMED, Device
from webhook.model.placement import Presence
from webhook.model.quantity import UNIT, format_amount
from webhook.model.resources import PODS
from webhook.model.text import listing
from webhook.workloads.pod import wire
from webhook.workloads.pod.placement import presence_of
from webhook.workloads.pod.requests import effective_requests

_ENDED = ("Succeeded", "Failed")


class BoundPod(Struct, frozen=True, gc=False):
    node: str
    namespace: str
    # Its top-level owner, as far as that is known; or the Pod itself.
    kind: str
    name: str
    priority: int
    requests: tuple[tuple[str, int], ...]
    # The UID of that owner, or of the controller from which its name was derived.
    uid: str = ""
    presence: Presence = Presence()
    # The Pod's own name.
    pod: str = ""
    is_terminating: bool = False
    has_claims: bool = False
    # If this is set it is no Pod, but a claim that holds these devices for one.
    devices: tuple[Device, ...] = ()


def read_bound_pod(data: dict[str, Any]) -> BoundPod | None:
    """Reduce a Pod to a BoundPod. Return None if it has no node or has ended."""
    root = Field(data)
    if not root["spec"]["nodeName"].text() or root["status"]["phase"].text() in _ENDED:
        return None
    pod = wire.convert(root, wire.PodWithStatus)
    spec, metadata = pod.spec or wire.PodSpec(), pod.metadata or wire.Metadata()
    if pod.status and any(c.is_infeasible_resize for c in pod.status.conditions or ()):
        _undo_resize(spec, pod.status)
    requests, _ = effective_requests(spec, ("spec",))
    texts = spec.node_name or "", metadata.namespace or "default", *_owner(metadata)
    node, namespace, kind, name, uid = map(sys.intern, texts)
    amounts = _shared(tuple(pair for pair in requests.items() if pair[1]))
    presence = presence_of(spec, metadata.labels or {}, namespace)
    own = (
        presence,
        metadata.name or "",
        metadata.deletion_timestamp is not None,
        bool(spec.resource_claims),
    )
    return BoundPod(node, namespace, kind, name, spec.priority or 0, amounts, uid, *own)


def _undo_resize(spec: wire.PodSpec, status: wire.PodStatus) -> None:
    """Replace an infeasible resize's requests with the allocated ones, as the scheduler does."""
    reported = (*(status.container_statuses or ()), *(status.init_container_statuses or ()))
    allocated = {found.name: found.allocated_resources or {} for found in reported}
    for container in (*(spec.containers or ()), *(spec.init_containers or ())):
        if own := container.resources:
            own.requests = (own.requests or {}) | allocated.get(str(container.name), {})


def requested(bound_pod: BoundPod, resource: str) -> int:
    if resource == PODS:
        return 0 if bound_pod.devices else UNIT
    if resource == CLAIMED:
        return UNIT * len(bound_pod.devices)
    for name, amount in bound_pod.requests:
        if name == resource:
            return amount
    return 0


def requests_by_owner(bound_pods: Iterable[BoundPod], resource: str) -> str:
    """Say how much of the resource each owner's Pods request, the largest first."""
    by_owner: Counter[str] = Counter()
    for bound_pod in bound_pods:
        owner = f"{bound_pod.namespace}/{bound_pod.kind}/{bound_pod.name}"
        by_owner[owner] += requested(bound_pod, resource)
    ranked = sorted(by_owner.items(), key=lambda pair: (-pair[1], pair[0]))
    return listing(f"{owner} holds {format_amount(resource, n)}" for owner, n in ranked)


def _owner(metadata: wire.Metadata) -> tuple[str, str, str]:
    if (owner := metadata.controller) is None:
        return "Pod", metadata.name or "", str(metadata.uid)
    revision = (metadata.labels or {}).get("pod-template-hash")
    if owner.kind == "ReplicaSet" and revision:
        return "Deployment", owner.name.removesuffix(f"-{revision}"), str(owner.uid)
    return owner.kind, owner.name, str(owner.uid)


@lru_cache(maxsize=4096)
def _shared(requests: tuple[tuple[str, int], ...]) -> tuple[tuple[str, int], ...]:
    return requests
