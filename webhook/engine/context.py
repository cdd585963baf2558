"""What a caller knows around a workload, besides the snapshot."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import TypeAlias

from webhook.model.demand import Ref, Workload
from webhook.model.requirements import Term, matches

# A namespace, and the labels of a pod in it.
Labelled: TypeAlias = tuple[str, Mapping[str, str | None]]


class Neighbours:
    """The namespace and labels of every pod and template that a command has read."""

    def __init__(self, pods: Iterable[Labelled], only: str = "") -> None:
        """Keep the pods. If only one namespace was read, `only` names it."""
        self._pods, self._only = pods, only

    @cached_property
    def _all(self) -> list[Labelled]:
        """List the pods on first use. Few pods have an affinity, so most callers never do."""
        return list(self._pods)

    @cached_property
    def _by_label(self) -> dict[tuple[str, str | None], list[Labelled]]:
        found: dict[tuple[str, str | None], list[Labelled]] = {}
        for pod in self._all:
            for label in pod[1].items():
                found.setdefault(label, []).append(pod)
        return found

    def include(self, selector: Term, is_covered: Callable[[str], bool], only_in: str) -> bool:
        """Tell whether such a pod may exist. `only_in` is the one covered namespace, if so."""
        if self._only and only_in != self._only:
            return True
        narrowed = [
            [pod for value in wanted.values for pod in self._by_label.get((key, value), ())]
            for key, wanted in selector
            if not (wanted.inverted or wanted.may_be_absent)
        ]
        return any(
            matches(selector, labels) and is_covered(namespace)
            for namespace, labels in min(narrowed, key=len, default=self._all)
        )


@dataclass(frozen=True)
class Context:
    # The object that an UPDATE replaces.
    old: Workload | None = None
    # A reason for which this request must not be refused.
    spared: str = ""
    # This looks up another workload, such as an autoscaler's target.
    find: Callable[[Ref], Workload | None] = lambda ref: None
    # The other pods that were read. The webhook sees one object at a time, so it has none.
    neighbours: Neighbours | None = None
    # Why the snapshot's capacity may no longer be true; empty if it is current.
    outdated: str = ""
    # False in the webhook, where a pod's claims are often applied a moment after it.
    is_command: bool = False
    # Today's date in UTC. Without it, none of the policy's exceptions applies.
    today: date | None = None
    # True if people will read the answer who may not see other namespaces.
    is_published: bool = False
    # True if messages may name other namespaces' pods, whatever the policy says.
    shows_holders: bool = False
    # True if a denial should say where the policy's figures came from. Offline, the user has
    # just named their file; and the time in it would reword each Event again and again.
    tells_origin: bool = False
    # The UIDs of the objects that Kueue has found it can admit. Each has the flavors that it was
    # given, by pod set, or none while it waits or if only its pods were admitted.
    accepted: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)

    @property
    def has_readers(self) -> bool:
        """Whether people read the messages. A bare call of `judge` keeps the released words."""
        return self.is_command or self.tells_origin
