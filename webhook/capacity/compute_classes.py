"""GKE ComputeClasses. A class can create pools outside NAP's limits, so it never denies."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from webhook.capacity.gke_node_types import custom_types, gpu_node_types, shares_asked
from webhook.capacity.source import Match, Mismatch, SourceResult, gather
from webhook.documents.field import Field
from webhook.model.demand import Selection
from webhook.model.labels import GKE_ACCELERATOR, GKE_COMPUTE_CLASS
from webhook.model.requirements import Term, wanted_for
from webhook.model.resources import NVIDIA_GPU
from webhook.model.text import listing

# GKE applies the class of this name to pods that select none.
_DEFAULT = "default"
_NAMESPACE_LABELS = (
    "cloud.google.com/default-compute-class",
    "cloud.google.com/default-compute-class-non-daemonset",
)
_BUILT_IN = ("Accelerator", "Balanced", "Performance", "Scale-Out", "general-purpose")
_BUILT_IN_PREFIXES = ("autopilot", "gke")


class ComputeClass(Struct, frozen=True):
    name: str
    creates_pools: bool
    # Every GPU type that it can give; None if it may give other machines too.
    gpu_types: tuple[str, ...] | None


class DefaultClass(Struct, frozen=True):
    namespace: str
    name: str


def read_namespace(data: dict[str, Any]) -> DefaultClass | None:
    metadata = Field(data, lenient=True)["metadata"]
    names = (metadata["labels"][key].text() for key in _NAMESPACE_LABELS)
    name = next(filter(None, names), "")
    return DefaultClass(metadata["name"].text(), name) if name else None


def read_compute_class(data: dict[str, Any]) -> ComputeClass:
    root = Field(data, lenient=True)
    spec = root["spec"]
    gpus = [priority["gpu"] for priority in spec["priorities"].items()]
    closed = (
        gpus
        and all(gpu["type"] and not gpu["gpuSharing"] for gpu in gpus)
        and not any("custom" in p["machineType"].text() for p in spec["priorities"].items())
        and spec["whenUnsatisfiable"].text() == "DoNotScaleUp"
    )
    return ComputeClass(
        name=root["metadata"]["name"].text(),
        creates_pools=spec["nodePoolAutoCreation"]["enabled"].flag()
        or spec["autopilot"]["enabled"].flag(),
        gpu_types=tuple(sorted({gpu["type"].text() for gpu in gpus})) if closed else None,
    )


class ComputeClassSource:
    def __init__(self, classes: Sequence[ComputeClass] | None) -> None:
        """`classes` is all of them, or None if they were not read."""
        self._listed = classes is not None
        self._classes = {found.name: found for found in classes or ()}

    def ask(self, selection: Selection) -> SourceResult | None:
        chosen = [(name, term) for term in selection.terms for name in self._names(term)]
        if not chosen:
            return None
        source = f"ComputeClass {listing((name for name, _ in chosen), 'or')}"
        by_term: list[list[Match] | list[Mismatch]] = []
        for name, term in chosen:
            found = self._classes.get(name)
            if found is None and self._is_known_missing(name):
                wanted = wanted_for(term, GKE_COMPUTE_CLASS)
                by_term.append([Mismatch(GKE_COMPUTE_CLASS, wanted, (*self._classes, *_BUILT_IN))])
            elif found is None:
                return SourceResult(source, unknown="podfit has not read its machines")
            elif found.gpu_types is None or set(selection.devices) - {NVIDIA_GPU}:
                return SourceResult(source, unknown="podfit has no table of its machines")
            else:
                by_term.append(_match(found.gpu_types, term))
        return gather(source, by_term)

    def _names(self, term: Term) -> list[str]:
        wanted = wanted_for(term, GKE_COMPUTE_CLASS)
        if not wanted.may_be_absent:
            return sorted(wanted.named) or ["autopilot"]
        default = self._classes.get(_DEFAULT)
        return [_DEFAULT] if default and default.creates_pools else []

    def _is_known_missing(self, name: str) -> bool:
        return self._listed and name not in _BUILT_IN and not name.startswith(_BUILT_IN_PREFIXES)


def _match(gpu_types: tuple[str, ...], term: Term) -> list[Match] | list[Mismatch]:
    wanted = wanted_for(term, GKE_ACCELERATOR)
    matches = [
        Match(gpu_node_types(name, shares_asked(name, term), (), custom_types(term)))
        for name in filter(wanted.allows, gpu_types)
    ]
    return matches or [Mismatch(GKE_ACCELERATOR, wanted, gpu_types)]
