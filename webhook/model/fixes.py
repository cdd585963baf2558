"""The changes that could fix a problem, as values. `str` gives each one's words."""

from collections.abc import Hashable, Sequence
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from webhook.model.quantity import UNIT
from webhook.model.resources import CPU, GPUS, is_extended
from webhook.model.taints import Taint
from webhook.model.text import is_slip, listing, sentence


class Fix(Struct, frozen=True):
    """One change. A problem's fixes are alternatives."""

    @property
    def without_figure(self) -> "Fix":
        """What is left to say if its figure cannot be vouched for."""
        return self

    def further(self, share: float) -> "Fix | None":
        """Give the figure to try next, if with this one only that share of the pods could run."""
        return None


class Advice(Fix, frozen=True):
    """A change that has no figure, such as "request less"."""

    words: str

    def __str__(self) -> str:
        return self.words


class RunAtMost(Fix, frozen=True):
    pods: int

    @property
    def without_figure(self) -> Fix:
        return Advice("run fewer pods")

    def further(self, share: float) -> Fix | None:
        return RunAtMost(pods) if (pods := _share_of(self.pods, share)) else None

    def __str__(self) -> str:
        return f"run at most {self.pods}"


class RequestAtMost(Fix, frozen=True):
    # Each resource, with its amount in thousandths.
    amounts: tuple[tuple[str, int], ...]
    # The same amounts, as the message spells them.
    figures: str

    @property
    def without_figure(self) -> Fix:
        names = ["CPU" if name == CPU else name for name, _ in self.amounts]
        return Advice(
            "request fewer GPUs" if GPUS.issuperset(names) else f"request less {listing(names)}"
        )

    def further(self, share: float) -> Fix | None:
        # Fewer devices are a choice that people make. A fraction of the memory is not.
        (name, amount), *others = self.amounts
        count = _share_of(amount // UNIT, share) if is_extended(name) and not others else 0
        return RequestAtMost(((name, count * UNIT),), str(count)) if count else None

    def __str__(self) -> str:
        return f"request at most {self.figures}"


def _share_of(count: int, share: float) -> int:
    # A third of 3 is 1, although 3 * (1 / 3) may be a little less.
    return int(round(count * share, 6))


class Tolerate(Fix, frozen=True):
    taints: tuple[Taint, ...]
    # True if the problem's cause has just named these taints.
    are_named: bool = False
    # True if it is of no use unless the template itself has it.
    in_template: bool = False

    def __str__(self) -> str:
        taints = "it" if self.are_named else listing(map(str, self.taints))
        return f"add a toleration for {taints}{' to its pod template' * self.in_template}"


class RaiseLimit(Fix, frozen=True):
    # The words for the limit, such as "maxNodes" or "the quota".
    name: str = "the limit"
    # A value that is enough, in whole units, and the limit that it is for.
    to: int | None = None
    limit: Hashable = None

    @property
    def without_figure(self) -> Fix:
        return RaiseLimit(self.name)

    def further(self, share: float) -> Fix | None:
        return replace(self, to=ceil(round(self.to / share, 6))) if self.to else None

    def __str__(self) -> str:
        return f"ask an administrator to raise {self.name}" + (f" to {self.to}" if self.to else "")


class Rename(Fix, frozen=True):
    """A name in the pod's template is a near miss of another."""

    old: str
    new: str
    # The label whose value it is, if it is one.
    label: str = ""


def renaming(old: str, new: str | None, label: str = "") -> tuple[Rename, ...]:
    """Give the edit for a hint, if it is sure enough to be made without asking."""
    return (Rename(old, new, label),) if new and is_slip(old, new) else ()


class Reselect(Fix, frozen=True):
    """These labels take the place of whatever the pod requires of those keys."""

    keys: frozenset[str]
    selector: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        labels = listing(f"{key}={value}" for key, value in self.selector)
        return f"select {labels} in place of {listing(sorted(self.keys))}"


def in_words(fixes: Sequence[Fix]) -> str:
    """Join alternatives into one sentence: "Run at most 2, use another queue, or ask ..."."""
    *first, last = map(str, fixes)
    return sentence(", ".join([*first, f"or {last}"]) if first else last)
