"""Capacity objects from files, as `kubectl get -o yaml` prints them."""

from collections.abc import Iterable

from webhook.capacity.inventory import CAPACITY_KINDS, CapacityItem
from webhook.capacity.karpenter_reader import KarpenterPool
from webhook.documents.errors import InputError
from webhook.documents.field import Field
from webhook.documents.files import expand, read_objects
from webhook.model.text import listing
from webhook.workloads.autoscalers import group_of

_KINDS = {(kind.group, kind.name): kind for kind in CAPACITY_KINDS}


def read_capacity(paths: Iterable[str]) -> list[CapacityItem]:
    """An object that is given twice counts once. Other kinds, such as Secrets, are skipped."""
    items: dict[tuple[str, object], CapacityItem] = {}
    for path in paths:
        useful = other = 0
        for document in (d for file in expand([path]) for d in read_objects(file)):
            with document.placing_errors():
                root = Field(document.data, lenient=True)
                kind = _KINDS.get((group_of(root["apiVersion"].text()), root["kind"].text()))
                if kind is None:
                    other += 1
                    continue
                name = root["metadata"]["name"].text() or len(items)
                if (item := kind.read(document.data)) is not None:
                    # Two versions of a pool both count: dropping one could cause a wrong denial.
                    items[kind.name, item if isinstance(item, KarpenterPool) else name] = item
                useful += 1
        if other and not useful:
            names = listing((kind.name for kind in CAPACITY_KINDS), "or", most=8)
            raise InputError(f"holds no {names}", path)
    return list(items.values())
