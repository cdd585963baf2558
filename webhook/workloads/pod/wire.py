"""The parts of a pod that podfit reads, in the API's own shape."""

import re
from typing import Any, TypeAlias, TypeVar

import msgspec

from webhook.documents.errors import FieldError
from webhook.documents.field import Field, describe

T = TypeVar("T")

Amounts: TypeAlias = dict[str, str | int | float | None]
Labels: TypeAlias = dict[str, str | None]

INJECT_ANNOTATION = "podfit.dev/inject"


class _Part(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class Expression(_Part):
    key: str
    operator: str
    values: tuple[str, ...] | None = None


class NodeTerm(_Part):
    match_expressions: list[Expression] | None = None
    match_fields: list[Expression] | None = None


class NodeTerms(_Part):
    node_selector_terms: list[NodeTerm]


class Preference(_Part):
    preference: NodeTerm | None = None


class NodeAffinity(_Part):
    required_during_scheduling_ignored_during_execution: NodeTerms | None = None
    preferred_during_scheduling_ignored_during_execution: list[Preference] | None = None


class LabelSelector(_Part):
    match_labels: Labels | None = None
    match_expressions: list[Expression] | None = None


class PodTerm(_Part):
    topology_key: str = ""
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] | None = None
    namespace_selector: LabelSelector | None = None
    match_label_keys: list[str] | None = None
    mismatch_label_keys: list[str] | None = None


class PodTerms(_Part):
    required_during_scheduling_ignored_during_execution: list[PodTerm] | None = None


class Affinity(_Part):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodTerms | None = None
    pod_anti_affinity: PodTerms | None = None


class Resources(_Part):
    requests: Amounts | None = None
    limits: Amounts | None = None


class Port(_Part):
    host_port: Any = None
    container_port: Any = None
    protocol: Any = None
    host_ip: Any = msgspec.field(default=None, name="hostIP")


class Spread(_Part):
    topology_key: str = ""
    when_unsatisfiable: str = ""
    max_skew: Any = None
    min_domains: Any = None
    label_selector: LabelSelector | None = None
    match_label_keys: list[str] | None = None
    node_affinity_policy: str | None = None
    node_taints_policy: str | None = None


class Container(_Part):
    name: Any = None
    ports: list[Port] | None = None
    resources: Resources | None = None
    restart_policy: str | None = None


class Toleration(_Part):
    key: str | None = None
    operator: str | None = None
    value: str | None = None
    effect: str | None = None


class ClaimName(_Part):
    claim_name: str | None = None


class ClaimSpec(_Part):
    storage_class_name: str | None = None


class ClaimMetadata(_Part):
    name: str | None = None
    annotations: dict[str, Any] | None = None


class ClaimTemplate(_Part):
    metadata: ClaimMetadata | None = None
    spec: ClaimSpec | None = None


class Ephemeral(_Part):
    volume_claim_template: ClaimTemplate | None = None


class Volume(_Part):
    name: Any = None
    persistent_volume_claim: ClaimName | None = None
    ephemeral: Ephemeral | None = None


class DeviceClaim(_Part):
    name: Any = None
    resource_claim_name: str | None = None
    resource_claim_template_name: str | None = None


class PodSpec(_Part):
    containers: list[Container] | None = None
    init_containers: list[Container] | None = None
    resources: Resources | None = None
    overhead: Amounts | None = None
    node_selector: Labels | None = None
    affinity: Affinity | None = None
    tolerations: list[Toleration] | None = None
    node_name: str | None = None
    scheduler_name: str | None = None
    runtime_class_name: str | None = None
    resource_claims: list[DeviceClaim] | None = None
    volumes: list[Volume] | None = None
    priority_class_name: str | None = None
    priority: int | None = None
    preemption_policy: str | None = None
    active_deadline_seconds: Any = None
    topology_spread_constraints: list[Spread] | None = None
    scheduling_gates: list[Any] | None = None
    host_network: Any = None


class Placement(_Part, array_like=True):
    """All that a Selection is made from."""

    node_selector: Labels | None
    node_affinity: NodeAffinity | None
    tolerations: list[Toleration] | None
    devices: tuple[str, ...]
    zero_devices: tuple[str, ...]
    more_tolerations_possible: bool


def _of_kueue(name: str) -> Any:
    return msgspec.field(default=None, name=f"kueue.x-k8s.io/{name}")


class Annotations(_Part):
    inject: str | None = msgspec.field(default=None, name=INJECT_ANNOTATION)
    fewest_admitted: Any = _of_kueue("job-min-parallelism")
    suspending_parent: Any = _of_kueue("pod-suspending-parent")
    pod_group_size: Any = _of_kueue("pod-group-total-count")
    elastic_job: Any = _of_kueue("elastic-job")
    required_topology: Any = _of_kueue("podset-required-topology")
    preferred_topology: Any = _of_kueue("podset-preferred-topology")
    any_topology: Any = _of_kueue("podset-unconstrained-topology")
    slice_topology: Any = _of_kueue("podset-slice-required-topology")


class Owner(_Part):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    controller: bool | None = None
    uid: Any = None


class Metadata(_Part):
    name: str | None = None
    generate_name: str | None = None
    namespace: str | None = None
    labels: Labels | None = None
    annotations: Annotations | None = None
    owner_references: list[Owner] | None = None
    deletion_timestamp: str | None = None
    resource_version: str | None = None
    uid: Any = None

    @property
    def controller(self) -> Owner | None:
        return next((owner for owner in self.owner_references or () if owner.controller), None)


class Template(_Part):
    metadata: Metadata | None = None
    spec: PodSpec | None = None


class Condition(_Part):
    type: str = ""
    reason: str | None = None

    @property
    def is_infeasible_resize(self) -> bool:
        return self.reason == "Infeasible" and self.type == "PodResizePending"


class ContainerStatus(_Part):
    name: str = ""
    allocated_resources: Amounts | None = None


class PodStatus(_Part):
    conditions: list[Condition] | None = None
    container_statuses: list[ContainerStatus] | None = None
    init_container_statuses: list[ContainerStatus] | None = None


class PodWithStatus(Template):
    status: PodStatus | None = None


_COMPLAINT = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$(.*)`)?", re.DOTALL)
_STEP = re.compile(r"\[(\d+|\.\.\.)\]|\.(podfit\.dev/\w+|\w+)")
_MISMATCH = re.compile(r"Expected `(\w+).*`, got `(\w+)`")
_TYPE_NAMES = {"dict": "object", "list": "array"}
_IN_WORDS = {"object": "a mapping", "array": "a list", "str": "a string", "bool": "true or false"}


def convert(field: Field, shape: type[T]) -> T:
    try:
        return msgspec.convert({} if field.value is None else field.value, shape)
    except msgspec.ValidationError as error:
        raise _field_error(field, str(error)) from None


def _field_error(field: Field, complaint: str) -> FieldError:
    """Turn msgspec's complaint, which hides the keys of a mapping, into a path and plain words."""
    parts = _COMPLAINT.fullmatch(complaint)
    cause, steps = parts.groups("") if parts else (complaint, "")
    mismatch = _MISMATCH.fullmatch(cause)
    for index, key in _STEP.findall(steps):
        if index == "...":
            found = mismatch[2] if mismatch else ""
            field = next((v for _, v in field.entries() if _type_name(v.value) == found), field)
        else:
            field = field.items()[int(index)] if index else field[key]
    if mismatch is None:
        return field.error(cause.replace("Object missing", "lacks the"))
    expected = "a string" if "str" in cause.partition(",")[0] else _IN_WORDS.get(mismatch[1])
    needs_quotes = expected == "a string" and mismatch[2] in ("int", "float", "bool")
    hint = "; quote it" if needs_quotes else ""
    return field.error(f"expected {expected or 'a number'}, found {describe(field.value)}{hint}")


def _type_name(value: object) -> str:
    name = type(value).__name__
    return _TYPE_NAMES.get(name, name)
