"""What a caller knows around a workload, besides the snapshot."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import date

from webhook.model.demand import Ref, Workload
from webhook.model.requirements import Term, matches


class Neighbours:
    """The namespace and labels of every pod and template that a command has read."""

    def __init__(
        self, pods: Iterable[tuple[str, Mapping[str, str | None]]], only: str = ""
    ) -> None:
        """`only` names the one namespace that was read, if the others were not."""
        self._only = only
        self._all = list(pods)
        self._by_label: dict[
            tuple[str, str | None], list[tuple[str, Mapping[str, str | None]]]
        ] = {}
        for pod in self._all:
            for label in pod[1].items():
                self._by_label.setdefault(label, []).append(pod)

    def include(self, selector: Term, namespaces: tuple[str, ...] | None) -> bool:
        if self._only and namespaces != (self._only,):
            return True
        narrowed = [
            [pod for value in wanted.values for pod in self._by_label.get((key, value), ())]
            for key, wanted in selector
            if not (wanted.inverted or wanted.may_be_absent)
        ]
        return any(
            (namespaces is None or namespace in namespaces) and matches(selector, labels)
            for namespace, labels in min(narrowed, key=len, default=self._all)
        )


@dataclass(frozen=True)
class Context:
    # What an UPDATE replaces.
    old: Workload | None = None
    # A reason for which this request must not be refused.
    spared: str = ""
    # Finds an autoscaler's target.
    find: Callable[[Ref], Workload | None] = lambda ref: None
    # None in the webhook, which sees one object at a time.
    neighbours: Neighbours | None = None
    # Why the snapshot's capacity may no longer be true; empty if it is current.
    outdated: str = ""
    # False in the webhook, where a pod's claims are often applied a moment after it.
    is_command: bool = False
    # In UTC. Without it, none of the policy's exceptions applies.
    today: date | None = None
