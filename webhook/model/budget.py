"""A bound on the work of one review. It counts steps, not time, so that verdicts repeat.

A step is about a microsecond. Code whose work grows with its input calls `spend`.
"""

from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class OverBudgetError(Exception):
    pass


class Budget:
    """Inside `with`, `spend` draws on this budget. Outside any, it costs nothing."""

    __slots__ = ("_token", "left")

    def __init__(self, steps: int) -> None:
        self.left = steps

    def __enter__(self) -> "Budget":
        self._token = _current.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)


_ENDLESS = Budget(2**62)
_current = ContextVar("budget", default=_ENDLESS)


def spend(steps: int) -> None:
    budget = _current.get()
    budget.left -= steps
    if budget.left < 0:
        raise OverBudgetError


class Memo(Generic[K, V]):
    """A function's results, up to about `capacity` bytes of them.

    A remembered result spends what it first cost, so no verdict depends on what came before.
    """

    def __init__(
        self, compute: Callable[[K], V], weigh: Callable[[K, V], int], capacity: int
    ) -> None:
        self._compute, self._weigh, self.capacity = compute, weigh, capacity
        self._entries: dict[K, tuple[V, int]] = {}
        self._weight = 0

    def __call__(self, key: K) -> V:
        if entry := self._entries.get(key):
            spend(entry[1])
            return entry[0]
        budget = _current.get()
        before = budget.left
        value = self._compute(key)
        weight = self._weigh(key, value)
        if self._weight + weight > self.capacity:
            # What is in use comes back at once, and a hit needs no bookkeeping.
            self._entries, self._weight = {}, 0
        if weight <= self.capacity:
            self._entries[key] = value, before - budget.left
            self._weight += weight
        return value
