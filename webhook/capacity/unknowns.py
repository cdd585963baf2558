"""Sources that stand for what podfit has not been told, so that ignorance never proves anything."""

from collections.abc import Collection, Mapping

from webhook.capacity.source import SourceResult
from webhook.model.demand import Selection
from webhook.model.text import listing


class UnreadSource:
    def __init__(self, name: str) -> None:
        self._result = SourceResult(name, unknown="podfit has not been able to read them")

    def ask(self, selection: Selection) -> SourceResult:
        return self._result


class UndeclaredNames:
    """A pool or a node that a pod chooses by a name that podfit does not know."""

    def __init__(self, known_by_label: Mapping[str, Collection[str]]) -> None:
        self._known_by_label = known_by_label

    def ask(self, selection: Selection) -> SourceResult | None:
        names = [
            f"{key}={name}"
            for term in selection.terms
            for key, wanted in term
            if key in self._known_by_label
            for name in sorted(wanted.named)
            if name not in self._known_by_label[key]
        ]
        return (
            SourceResult(listing(names), unknown="the policy does not describe it")
            if names
            else None
        )
