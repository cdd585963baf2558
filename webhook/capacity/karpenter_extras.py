"""What changes a Karpenter pool's nodes from outside the pool: node classes and overlays."""

import re
from typing import Any

from msgspec import Struct

from webhook.capacity.karpenter_reader import read_requirements
from webhook.documents.field import Field
from webhook.model.requirements import Term

_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# Bottlerocket's settings, NVIDIA's tools, and node labels that choose a sharing profile.
_SPLITS_GPUS = re.compile(
    r"time[-_]?slic|\bmps\b|\bmig(?![a-z])|device-plugin\.config", re.IGNORECASE
)


class NodeClass(Struct, frozen=True):
    name: str
    splits_gpus: bool


class NodeOverlay(Struct, frozen=True):
    name: str
    requirements: Term
    # The resources whose amounts it sets.
    resources: tuple[str, ...]


def read_node_class(data: dict[str, Any]) -> NodeClass:
    root = Field(data, lenient=True)
    splits_gpus = bool(_SPLITS_GPUS.search(_COMMENT.sub("", root["spec"]["userData"].text())))
    return NodeClass(root["metadata"]["name"].text(), splits_gpus)


def read_node_overlay(data: dict[str, Any]) -> NodeOverlay:
    root = Field(data, lenient=True)
    spec = root["spec"]
    resources = tuple(sorted(spec["capacity"].quantities()))
    return NodeOverlay(root["metadata"]["name"].text(), read_requirements(spec), resources)
