"""An object of a judged kind to a Workload."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from webhook.documents.errors import FieldError
from webhook.documents.field import Field
from webhook.model.demand import Demand, Ref, RollingUpdate, Workload
from webhook.workloads import wire
from webhook.workloads.kinds import BUILT_IN_KINDS, POD, Kind, Kinds
from webhook.workloads.pods import read_pod
from webhook.workloads.roles import Role, UnjudgedError, descend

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
    "trainer.kubeflow.org/trainjob-controller",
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
    controller = _controller(metadata)
    owner_kind = kinds.of(controller.api_version, controller.kind) if controller else None
    workload = Workload(
        ref=Ref(kind.group, kind.name, namespace, metadata.name or metadata.generate_name or ""),
        demands=(Demand(read_pod(own, (), namespace), 1, 1),) if own else (),
        together=kind.together,
        gang=descend(root, kind.gang).count(0) if kind.gang else 0,
        suspended=not own and _is_suspended(kind, root),
        deleting=metadata.deletion_timestamp is not None,
        judged_owner=owner_kind.name if owner_kind and not owner_kind.only_warns else "",
        rolling_update=_rolling_update(kind, root) if kind.strategy else None,
        peak=kind.peak(root, namespace) if kind.peak else None,
        resource_version=metadata.resource_version or "",
        controlled=controller is not None,
        admitted_apart=kind.admitted_apart,
        fewest_admitted=_fewest_admitted(metadata),
        uid=str(metadata.uid or ""),
    )
    if metadata.labels and _is_queued(metadata.labels):
        workload = _queued(workload, [metadata.labels])
    return workload if own else _with_templates(workload, kind, root)


def _controller(metadata: wire.Metadata) -> wire.Owner | None:
    for owner in metadata.owner_references or ():
        if owner.controller:
            return owner
    return None


def _with_templates(workload: Workload, kind: Kind, root: Field) -> Workload:
    listed = descend(root, kind.claim_templates).items() if kind.claim_templates else ()
    claims = [wire.convert(claim, wire.ClaimTemplate) for claim in listed]
    try:
        workload = with_roles(workload, _own_roles(kind, root), claims)
    except UnjudgedError as error:
        return replace(workload, unjudged=str(error))
    if kind.job_template:
        job = wire.convert(descend(root, kind.job_template)["metadata"], wire.Metadata)
        workload = _queued(workload, [job.labels or {}])
    if kind.lacks and (lacks := kind.lacks(spec := descend(root, kind.at))):
        workload = replace(workload, lacks=lacks, spec=spec.value)
    return workload


def _own_roles(kind: Kind, root: Field) -> list[Role]:
    if reason := _elsewhere(kind, root):
        raise UnjudgedError(reason)
    if not kind.roles:
        return []
    spec = descend(root, kind.at)
    # Some kinds go through their whole list before they give the first role.
    listed = (part.value for _, part in spec.entries() if isinstance(part.value, list | dict))
    if kind.at and any(len(part) > _MAX_ROLES for part in listed):
        raise UnjudgedError(f"it has more than {_MAX_ROLES} roles")
    return list(islice(kind.roles(spec), _MAX_ROLES + 1))


def with_roles(
    workload: Workload, roles: Sequence[Role], claims: Sequence[wire.ClaimTemplate] = ()
) -> Workload:
    if len(roles) > _MAX_ROLES:
        return replace(workload, unjudged=f"it has more than {_MAX_ROLES} roles")
    _, _, namespace, name = workload.ref
    demands = []
    for role in (role for role in roles if not role.unknown):
        template = wire.convert(role.template, wire.Template)
        pod = read_pod(template, role.template.path, namespace, claims, name)
        demands.append(Demand(pod, role.least, role.most, role.name, role.per_replica, role.alone))
    if 0 < workload.gang < sum(demand.least for demand in demands):
        # A smaller gang can start with any of the pods, so no role is needed for itself.
        demands = [replace(demand, least=0) for demand in demands]
    unknown = (f"{r.name}: {r.unknown}" if r.name else r.unknown for r in roles if r.unknown)
    queued = _queued(workload, [demand.pod.labels for demand in demands])
    return replace(queued, demands=tuple(demands), unknown_roles=tuple(unknown))


def _queued(workload: Workload, labels: Sequence[Mapping[str, str | None]]) -> Workload:
    if not any(map(_is_queued, labels)):
        return workload
    name = next(filter(None, (found.get(QUEUE_LABEL) for found in labels)), "")
    return replace(workload, queued=True, queue=workload.queue or name)


def _is_suspended(kind: Kind, root: Field) -> bool:
    if kind.stopped_by:
        name, value = kind.stopped_by
        found = root["metadata"]["annotations"][name]
        return bool(found) and value in ("", str(found.value).lower())
    if kind.job_template and descend(root, kind.job_template)["spec"]["suspend"].flag():
        return True
    try:
        return bool(kind.suspend) and descend(root, kind.suspend).flag()
    except FieldError:
        if kind.lenient_suspend:
            return False
        raise


def _fewest_admitted(metadata: wire.Metadata) -> int:
    value = metadata.annotations and metadata.annotations.fewest_admitted
    return int(value) if value and re.fullmatch("[0-9]{1,9}", str(value)) else 0


def _is_queued(labels: Mapping[str, str | None]) -> bool:
    return bool(labels.get(QUEUE_LABEL)) or labels.get(_KUEUE_MANAGED_LABEL) == "true"


def _elsewhere(kind: Kind, root: Field) -> str:
    if kind.borrows and descend(root, kind.borrows).value:
        return f"it runs on the pods that {kind.borrows} chooses"
    manager = descend(root, kind.managed_by).text() if kind.managed_by else ""
    if manager and manager not in _OWN_CONTROLLERS:
        return f"{manager:.100} manages it, and may run its pods in another cluster"
    return ""


def _rolling_update(kind: Kind, root: Field) -> RollingUpdate | None:
    strategy = descend(root, kind.strategy)
    if strategy["type"].text() == "Recreate" or (kind.canary and not strategy):
        return None
    settings = strategy if kind.canary else strategy["rollingUpdate"]
    return RollingUpdate(
        _pods_or_percentage(settings["maxSurge"]), _pods_or_percentage(settings["maxUnavailable"])
    )


def _pods_or_percentage(field: Field) -> int | str:
    if not field:
        return "25%"
    if isinstance(field.value, str) and _PERCENTAGE.fullmatch(field.value):
        return field.value
    return field.count(0)
