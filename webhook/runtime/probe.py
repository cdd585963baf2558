"""The answer to `podfit doctor`'s dry-run pod: proof that a request got through, and to what."""

import re
from typing import NamedTuple

PROBE_LABEL = "podfit.dev/probe"

_ANSWER = re.compile(r"probe: webhook=(\S+) policy=(\S+) state=(\S+) unreadable=(\S*)")


class ProbeReport(NamedTuple):
    webhook: str
    policy: str
    state: str
    # Comma-separated.
    unreadable: str

    def __str__(self) -> str:
        return "probe: " + " ".join(f"{name}={value}" for name, value in self._asdict().items())

    @classmethod
    def parse(cls, warning: str) -> "ProbeReport | None":
        match = _ANSWER.fullmatch(warning)
        return cls(*match.groups()) if match else None
