"""The other objects that a pod names."""

from collections.abc import Sequence

from webhook.documents.field import Field
from webhook.model.demand import NO_NEEDS, ClaimTemplate, Needs
from webhook.workloads.pod import wire

OLD_CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"


def read_needs(spec: wire.PodSpec, own: Sequence[wire.ClaimTemplate], workload: str) -> Needs:
    """Read what a pod refers to. A StatefulSet's `own` claims replace volumes of the same name."""
    claims, templates, replaced = [], [], set()
    for template in own:
        templates.append(_template(template, f"{_name(template)}-{workload}-"))
        replaced.add(_name(template))
    for volume in spec.volumes or ():
        if volume.persistent_volume_claim and str(volume.name) not in replaced:
            claims.append(volume.persistent_volume_claim.claim_name or "")
        elif volume.ephemeral and volume.ephemeral.volume_claim_template:
            templates.append(_template(volume.ephemeral.volume_claim_template, ""))
    devices = spec.resource_claims or ()
    device_templates = [c.resource_claim_template_name for c in devices]
    needs = Needs(
        runtime_class=spec.runtime_class_name or "",
        priority_class=spec.priority_class_name or "",
        priority=spec.priority,
        preempts=spec.preemption_policy != "Never",
        claims=tuple(claims),
        claim_templates=tuple(templates),
        device_claims=tuple(filter(None, [c.resource_claim_name for c in devices])),
        device_claim_templates=tuple(filter(None, device_templates)),
        has_deadline=spec.active_deadline_seconds is not None,
        gated=bool(spec.scheduling_gates),
        has_overhead=bool(spec.overhead),
    )
    return NO_NEEDS if needs == NO_NEEDS else needs


def made_claims(spec: wire.PodSpec, status: Field) -> tuple[str, ...]:
    listed = status["resourceClaimStatuses"].items()
    made = {one["name"].text(): one["resourceClaimName"].text() for one in listed}
    templated = (c for c in spec.resource_claims or () if c.resource_claim_template_name)
    return tuple(made.get(str(claim.name), "") for claim in templated) if made else ()


def _name(template: wire.ClaimTemplate) -> str:
    return (template.metadata and template.metadata.name) or ""


def _template(template: wire.ClaimTemplate, prefix: str) -> ClaimTemplate:
    annotations = (template.metadata and template.metadata.annotations) or {}
    named = annotations.get(OLD_CLASS_ANNOTATION)
    own = template.spec.storage_class_name if template.spec else None
    return ClaimTemplate(prefix, named if isinstance(named, str) else own)
