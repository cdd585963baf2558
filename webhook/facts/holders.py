"""Pods that have a node, reduced to what they hold of it."""

import sys
from functools import lru_cache
from typing import Any

from msgspec import Struct

from webhook.documents.field import Field
from webhook.workloads import wire
from webhook.workloads.requests import effective_requests

_ENDED = ("Succeeded", "Failed")


class Holder(Struct, frozen=True, gc=False):
    node: str
    namespace: str
    # Its top-level owner, as far as that is known; or the Pod itself.
    kind: str
    name: str
    priority: int
    requests: tuple[tuple[str, int], ...]


def read_holder(data: dict[str, Any]) -> Holder | None:
    """None for a Pod that has no node, or has ended."""
    root = Field(data)
    if not root["spec"]["nodeName"].text() or root["status"]["phase"].text() in _ENDED:
        return None
    pod = wire.convert(root, wire.Template)
    spec, metadata = pod.spec or wire.PodSpec(), pod.metadata or wire.Metadata()
    requests, _ = effective_requests(spec, ("spec",))
    kind, name = _owner(metadata)
    texts = spec.node_name or "", metadata.namespace or "default", kind, name
    node, namespace, kind, name = map(sys.intern, texts)
    amounts = _shared(tuple(pair for pair in requests.items() if pair[1]))
    return Holder(node, namespace, kind, name, spec.priority or 0, amounts)


def _owner(metadata: wire.Metadata) -> tuple[str, str]:
    owner = next((owner for owner in metadata.owner_references or () if owner.controller), None)
    if owner is None:
        return "Pod", metadata.name or ""
    revision = (metadata.labels or {}).get("pod-template-hash")
    if owner.kind == "ReplicaSet" and revision:
        return "Deployment", owner.name.removesuffix(f"-{revision}")
    return owner.kind, owner.name


@lru_cache(maxsize=4096)
def _shared(requests: tuple[tuple[str, int], ...]) -> tuple[tuple[str, int], ...]:
    return requests
