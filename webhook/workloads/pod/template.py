"""Reduces a Pod or a pod template to the few facts that decide where it can run."""

from collections.abc import Sequence

import msgspec

from webhook.documents.errors import FieldPath, UnknownValueError
from webhook.documents.field import Field
from webhook.model.budget import Memo, Space, spend
from webhook.model.demand import Pod, Selection
from webhook.model.resources import is_extended
from webhook.model.taints import EFFECTS, Toleration
from webhook.model.text import listing
from webhook.workloads.pod import selectors, wire
from webhook.workloads.pod.affinity import OwnLabels
from webhook.workloads.pod.fields import POD_SPEC
from webhook.workloads.pod.needs import made_claims, read_needs
from webhook.workloads.pod.placement import placement_of
from webhook.workloads.pod.requests import effective_requests

# Real selections are far below this. A larger one gets its tolerations but is not fitted or
# cached, so that no one request can hold up the server or fill the caches.
_MAX_SELECTION_BYTES = 16 * 1024
_MAX_TERMS = 32
# Each term repeats the nodeSelector, so a few bytes can make many requirements.
_MAX_REQUIREMENTS = 512
# Each resource is checked against every kind of node.
_MAX_RESOURCES = 32
_BYTES_PER_STEP = 4

_TOO_HEAVY_TO_REMEMBER = 2**40
# The API server spells every zero as "0".
_ZEROS = ("0", 0, None)
_NO_SPEC, _NO_METADATA = wire.PodSpec(), wire.Metadata()
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(wire.Placement).decode


def read_pod(
    template: wire.Template,
    source: Field,
    namespace: str,
    claim_templates: Sequence[wire.ClaimTemplate] = (),
    workload: str = "",
    *,
    is_template: bool = True,
) -> Pod:
    """Reduce a template. `source` is what it was converted from, with the fields that it lacks."""
    spec, metadata = template.spec or _NO_SPEC, template.metadata or _NO_METADATA
    # This pays for every list and map that is read below, and for any that is added later.
    spend(len(_encode(template)) // _BYTES_PER_STEP)
    path = (*source.path, "spec")
    requests, containers = effective_requests(spec, path)
    selection, oversized = _selection(spec, requests, path)
    if 0 in requests.values():
        requests = {name: amount for name, amount in requests.items() if amount}
    labels = metadata.labels or {}
    own = OwnLabels(labels, is_template)
    placement, unmodelled = placement_of(spec, own, namespace, path)
    unmodelled += POD_SPEC.unknown_in(source["spec"].value)
    return Pod(
        selection=selection,
        requests=requests,
        labels=labels,
        scheduler=spec.scheduler_name or "",
        wants_injection=_wants_injection(metadata),
        pinned=selectors.is_pinned(spec),
        oversized=oversized or len(requests) > _MAX_RESOURCES,
        fragment=not spec.containers,
        has_claims=bool(spec.resource_claims),
        unmodelled=listing(unmodelled, "or") if unmodelled else "",
        containers=containers,
        needs=read_needs(spec, claim_templates, workload),
        made_claims=made_claims(spec, source["status"]) if spec.resource_claims else (),
        **placement,
    )


def read_outline(template: wire.Template) -> Pod:
    """Read only what decides the injected tolerations, for a pod too large to read in full."""
    spec, metadata = template.spec or _NO_SPEC, template.metadata or _NO_METADATA
    containers = (*(spec.containers or ()), *(spec.init_containers or ()))
    sides = [side for c in containers if (r := c.resources) for side in (r.limits, r.requests)]
    asked = {name for side in sides if side for name in side if side[name] not in _ZEROS}
    affinity = spec.affinity.node_affinity if spec.affinity else None
    selection = Selection(
        names=selectors.named_labels(spec.node_selector, affinity),
        tolerations=tuple(map(read_toleration, spec.tolerations or ())),
        devices=tuple(sorted(filter(is_extended, asked))),
        weight=_TOO_HEAVY_TO_REMEMBER,
    )
    return Pod(
        selection,
        {},
        metadata.labels or {},
        wants_injection=_wants_injection(metadata),
        oversized=True,
        has_claims=bool(spec.resource_claims),
        needs=read_needs(wire.PodSpec(resource_claims=spec.resource_claims), (), ""),
    )


def _wants_injection(metadata: wire.Metadata) -> bool:
    setting = metadata.annotations.inject if metadata.annotations else None
    return setting is None or setting.lower() != "false"


def _selection(
    spec: wire.PodSpec, amounts: dict[str, int], path: FieldPath
) -> tuple[Selection, bool]:
    """Read which nodes the pod accepts, and whether that selection is oversized."""
    extended = sorted(filter(is_extended, amounts))
    # NVIDIA's RuntimeClasses, the commonest by far, bring no tolerations.
    runtime = spec.runtime_class_name or "nvidia"
    placement = wire.Placement(
        node_selector=spec.node_selector,
        node_affinity=spec.affinity.node_affinity if spec.affinity else None,
        tolerations=spec.tolerations,
        devices=tuple(name for name in extended if amounts[name]),
        zero_devices=tuple(name for name in extended if not amounts[name]),
        more_tolerations_possible=bool(spec.scheduling_gates) or not runtime.startswith("nvidia"),
    )
    spelled = _encode(placement)
    try:
        if len(spelled) > _MAX_SELECTION_BYTES:
            return _read_selection(placement, len(spelled))
        return _remembered(spelled)
    except UnknownValueError as error:
        raise UnknownValueError((*path, *error.path), error.cause) from None


def _read_selection(placement: wire.Placement, length: int) -> tuple[Selection, bool]:
    terms, requirements = selectors.count_terms(placement)
    oversized = (
        length > _MAX_SELECTION_BYTES or terms > _MAX_TERMS or requirements > _MAX_REQUIREMENTS
    )
    selection = Selection(
        terms=((),) if oversized else selectors.node_terms(placement),
        names=selectors.named_labels(placement.node_selector, placement.node_affinity),
        tolerations=_tolerations(placement.tolerations or []),
        devices=placement.devices,
        zero_devices=placement.zero_devices,
        more_tolerations_possible=placement.more_tolerations_possible,
        weight=800 + 16 * length + (0 if oversized else 100 * requirements),
    )
    return selection, oversized


# Pods differ in their sizes far more than in their selections, which cost the most to read.
# The key is the whole input, so no field can be left out of it.
_remembered = Memo[bytes, tuple[Selection, bool]](
    lambda spelled: _read_selection(_decode(spelled), len(spelled)),
    lambda spelled, read: (len(spelled), read[0].weight),
    Space(8 * 2**20),
)


def _tolerations(tolerations: list[wire.Toleration]) -> tuple[Toleration, ...]:
    for index, listed in enumerate(tolerations):
        if listed.effect and listed.effect not in EFFECTS:
            cause = f"{listed.effect!r:.100} is not a taint effect"
            raise UnknownValueError(("tolerations", index, "effect"), cause)
    return tuple(map(read_toleration, tolerations))


def read_toleration(listed: wire.Toleration) -> Toleration:
    return Toleration(
        listed.key or "", listed.operator or "Equal", listed.value or "", listed.effect or ""
    )
