"""An object of a judged kind to a Workload."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from webhook.documents.field import Field
from webhook.model.demand import Demand, Ref, RollingUpdate, Workload
from webhook.workloads import wire
from webhook.workloads.kinds import BUILT_IN_KINDS, POD, Kind, Kinds
from webhook.workloads.pods import read_pod

DEFAULT_NAMESPACE = "default"
QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
# With manageJobsWithoutQueueName, this is all that Kueue puts on a Pod.
_KUEUE_MANAGED_LABEL = "kueue.x-k8s.io/managed"
# What each kind's usual controller calls itself in `managedBy`.
_OWN_CONTROLLERS = (
    "kubernetes.io/job-controller",
    "jobset.sigs.k8s.io/jobset-controller",
    "ray.io/kuberay-operator",
    "kubeflow.org/training-operator",
    "kubeflow.org/mpi-operator",
)

# Reading a role is work too, and comes before any budget.
_MAX_ROLES = 128
_PERCENTAGE = re.compile(r"[0-9]{1,9}%")


def read_workload(
    kind: Kind, data: dict[str, Any], namespace: str = "", kinds: Kinds = BUILT_IN_KINDS
) -> Workload:
    """Raise a FieldError if a field that podfit reads is invalid.

    `namespace` is for an object that names none, and `kinds` says which owners are judged.
    """
    root = Field(data)
    # A Pod is its own template, and the commonest request by far, so it is converted only once.
    own = wire.convert(root, wire.Template) if kind is POD else None
    metadata = (
        own.metadata if own and own.metadata else wire.convert(root["metadata"], wire.Metadata)
    )
    namespace = metadata.namespace or namespace or DEFAULT_NAMESPACE
    demands: tuple[Demand, ...]
    if own:
        demands, unjudged = (Demand(read_pod(own, (), namespace), 1, 1),), ""
    else:
        demands, unjudged = _demands(kind, root, namespace, metadata.name or "")
    controller = next(
        (owner for owner in metadata.owner_references or () if owner.controller), None
    )
    owner_kind = kinds.of(controller.api_version, controller.kind) if controller else None
    gang = _descend(root, kind.gang).count(0) if kind.gang else 0
    if 0 < gang < sum(demand.least for demand in demands):
        # A smaller gang can start with any of the pods, so no role is needed for itself.
        demands = tuple(replace(demand, least=0) for demand in demands)
    suspended = not own and _descend(root, kind.suspend).flag()
    labels = [metadata.labels or {}, *(demand.pod.labels for demand in demands)]
    if kind.job_template:
        job = _descend(root, kind.job_template)
        suspended = suspended or job["spec"]["suspend"].flag()
        labels.append(wire.convert(job["metadata"], wire.Metadata).labels or {})
    return Workload(
        ref=Ref(kind.group, kind.name, namespace, metadata.name or metadata.generate_name or ""),
        demands=demands,
        together=kind.together,
        gang=gang,
        suspended=suspended,
        queued=any(map(_is_queued, labels)),
        deleting=metadata.deletion_timestamp is not None,
        judged_owner=owner_kind.name if owner_kind else "",
        rolling_update=_rolling_update(_descend(root, kind.strategy)) if kind.strategy else None,
        peak=kind.peak(root, namespace) if kind.peak else None,
        resource_version=metadata.resource_version or "",
        controlled=controller is not None,
        unjudged=unjudged,
        queue=next(filter(None, (found.get(QUEUE_LABEL) for found in labels)), ""),
        admitted_apart=kind.admitted_apart,
        fewest_admitted=_fewest_admitted(metadata),
    )


def _demands(kind: Kind, root: Field, namespace: str, name: str) -> tuple[tuple[Demand, ...], str]:
    """Its demands, or why they are not read."""
    if reason := _elsewhere(kind, root):
        return (), reason
    spec = _descend(root, kind.at)
    listed = (part.value for _, part in spec.entries() if isinstance(part.value, list | dict))
    if kind.roles and any(len(part) > _MAX_ROLES for part in listed):
        return (), f"it has more than {_MAX_ROLES} roles"
    roles = kind.roles(spec) if kind.roles else ()
    demands = []
    listed_claims = _descend(root, kind.claim_templates).items() if kind.claim_templates else ()
    claims = [wire.convert(claim, wire.ClaimTemplate) for claim in listed_claims]
    for role in roles:
        template = wire.convert(role.template, wire.Template)
        pod = read_pod(template, role.template.path, namespace, claims, name)
        demands.append(Demand(pod, role.least, role.most, role.name, role.per_replica, role.alone))
    return tuple(demands), ""


def _descend(field: Field, dotted: str) -> Field:
    for key in dotted.split("."):
        field = field[key]
    return field


def _fewest_admitted(metadata: wire.Metadata) -> int:
    value = metadata.annotations and metadata.annotations.fewest_admitted
    return int(value) if value and re.fullmatch("[0-9]{1,9}", str(value)) else 0


def _is_queued(labels: Mapping[str, str | None]) -> bool:
    return bool(labels.get(QUEUE_LABEL)) or labels.get(_KUEUE_MANAGED_LABEL) == "true"


def _elsewhere(kind: Kind, root: Field) -> str:
    if kind.borrows and _descend(root, kind.borrows).value:
        return f"it runs on the pods that {kind.borrows} chooses"
    manager = _descend(root, kind.managed_by).text() if kind.managed_by else ""
    if manager and manager not in _OWN_CONTROLLERS:
        return f"{manager:.100} manages it, and may run its pods in another cluster"
    return ""


def _rolling_update(strategy: Field) -> RollingUpdate | None:
    if strategy["type"].text() == "Recreate":
        return None
    settings = strategy["rollingUpdate"]
    return RollingUpdate(
        _pods_or_percentage(settings["maxSurge"]), _pods_or_percentage(settings["maxUnavailable"])
    )


def _pods_or_percentage(field: Field) -> int | str:
    if not field:
        return "25%"
    if isinstance(field.value, str) and _PERCENTAGE.fullmatch(field.value):
        return field.value
    return field.count(0)
