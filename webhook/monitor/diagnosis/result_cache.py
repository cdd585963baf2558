"""A cache of results about many objects, kept current at a bounded cost."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from webhook.runtime.logs import log

V = TypeVar("V")

# The rest of an apply, the controllers and the scheduler get this long to catch up with a change.
SETTLE_SECONDS = 3
# One update may take this long. Someone waits for a change's result, but not for a renewal.
_SECONDS_IF_AWAITED, _SECONDS_OTHERWISE = 0.8, 0.25
_ANSWERING_PER_PREPARING = 2


@dataclass(slots=True)
class _Entry(Generic[V]):
    version: object
    due: float
    answer: V | None = None
    is_new: bool = True
    is_outdated: bool = False


class ResultCache(Generic[V]):
    """Recomputes a result soon after its object changes, and when it is `lifetime` seconds old."""

    def __init__(
        self, lifetime: float, first_delay: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._lifetime, self._first_delay, self._clock = lifetime, first_delay, clock
        self._entries: dict[str, _Entry[V]] = {}

    def update(
        self, versions: Mapping[str, object], prepare: Callable[[], Callable[[str], V]]
    ) -> dict[str, V]:
        """Compute what is due, and return all results. An object's version differs if it changed.

        `prepare` gives the function that answers. Its own time does not count, since on a large
        cluster it would leave none for the answers.
        """
        now = self._clock()
        self._entries = {
            key: self._entries.get(key) or _Entry(version, now + self._first_delay)
            for key, version in versions.items()
        }
        for key, entry in self._entries.items():
            if entry.version != versions[key]:
                entry.version, entry.due = versions[key], min(entry.due, now + SETTLE_SECONDS)
                entry.is_outdated = True
        due = [(key, entry) for key, entry in self._entries.items() if entry.due <= now]
        if due:
            self._answer(sorted(due, key=lambda pair: _urgency(pair[1])), prepare(), now)
        return {key: e.answer for key, e in self._entries.items() if e.answer is not None}

    def _answer(
        self, due: Iterable[tuple[str, _Entry[V]]], answer: Callable[[str], V], now: float
    ) -> None:
        started = self._clock()
        # Each further update is prepared anew, so a costly preparation is used for longer.
        if_awaited = max(_SECONDS_IF_AWAITED, _ANSWERING_PER_PREPARING * (started - now))
        for key, entry in due:
            allowed = if_awaited if entry.is_new or entry.is_outdated else _SECONDS_OTHERWISE
            if self._clock() - started > allowed:
                return
            entry.due, entry.is_new = now + self._lifetime, False
            try:
                entry.answer, entry.is_outdated = answer(key), False
            except Exception:
                # One odd object must not silence the monitor about all others.
                log.exception("cannot judge the object with the UID %s", key)

    def is_outdated(self, key: str) -> bool:
        """Whether its subject has changed since its answer was made."""
        return self._entries[key].is_outdated


def _urgency(entry: _Entry[V]) -> tuple[int, float]:
    """Sort the newest first, so that no backlog delays them; then changes; then renewals."""
    return (0, -entry.due) if entry.is_new else (1 if entry.is_outdated else 2, entry.due)
