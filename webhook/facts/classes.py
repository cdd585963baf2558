"""Objects that pods refer to: RuntimeClasses and PriorityClasses."""

from collections.abc import Mapping

from msgspec import Struct

from webhook.documents.field import Field
from webhook.model.taints import Toleration
from webhook.workloads.pod import wire
from webhook.workloads.pod.template import read_toleration


class RuntimeClass(Struct, frozen=True):
    selector: Mapping[str, str]
    tolerations: tuple[Toleration, ...]
    overhead: Mapping[str, int]


class PriorityClass(Struct, frozen=True):
    value: int
    preempts: bool
    is_default: bool


def read_runtime_class(root: Field) -> RuntimeClass:
    listed = root["scheduling"]["tolerations"].items()
    return RuntimeClass(
        root["scheduling"]["nodeSelector"].text_map(),
        tuple(read_toleration(wire.convert(entry, wire.Toleration)) for entry in listed),
        root["overhead"]["podFixed"].quantities(),
    )


def read_priority_class(root: Field) -> PriorityClass:
    return PriorityClass(
        value=wire.convert(root["value"], int) if root["value"] else 0,
        preempts=root["preemptionPolicy"].text() != "Never",
        is_default=root["globalDefault"].flag(),
    )
