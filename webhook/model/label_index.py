"""Match a term against thousands of label sets at once, with one bit for each set."""

from collections.abc import Collection, Iterable

from webhook.model.requirements import Requirement, Term


class LabelIndex:
    def __init__(self, label_sets: Iterable[Iterable[tuple[str, str]]]) -> None:
        self._masks: dict[str, dict[str, int]] = {}
        self.everything = 0
        for position, labels in enumerate(label_sets):
            bit = 1 << position
            self.everything |= bit
            for key, value in labels:
                by_value = self._masks.setdefault(key, {})
                by_value[value] = by_value.get(value, 0) | bit
        # No set has two values for a key, so these masks are disjoint and a sum is a union.
        self._present = {key: sum(masks.values()) for key, masks in self._masks.items()}

    @property
    def keys(self) -> Collection[str]:
        return self._masks.keys()

    def values(self, key: str) -> dict[str, int]:
        """For each value of the label, the sets that have it."""
        return self._masks.get(key, {})

    def meeting(self, key: str, wanted: Requirement) -> int:
        masks, present = self.values(key), self._present.get(key, 0)
        if wanted.least is not None or wanted.most is not None:
            found = sum(mask for value, mask in masks.items() if wanted.allows(value))
        else:
            listed = sum(masks.get(value, 0) for value in wanted.values)
            found = present ^ listed if wanted.inverted else listed
        return found | (self.everything ^ present) if wanted.may_be_absent else found

    def matching(self, term: Term) -> int:
        found = self.everything
        for key, wanted in term:
            found &= self.meeting(key, wanted)
        return found
