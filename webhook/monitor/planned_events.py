"""The Events that the monitor plans to record: one for each owner and cause."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from webhook.explain.live.pending_owners import PendingOwner
from webhook.explain.live.workload import Owner
from webhook.model.demand import Ref
from webhook.model.findings import Finding
from webhook.model.taints import Taint
from webhook.model.text import listing, printable, spelled_out
from webhook.monitor.diagnosis.history import History

# Any other cause is a rule, and its reason is that rule's name.
_REASONS = {"inject": "Repaired", "unknown": "Pending"}


class PlannedEvent(NamedTuple):
    owner: Owner
    # This is a rule's name, "unknown" or "inject". The message begins with it.
    cause: str
    message: str
    type: str = "Warning"

    @property
    def reason(self) -> str:
        return _REASONS.get(self.cause) or self.cause.title().replace("-", "")

    @property
    def key(self) -> tuple[str, str]:
        """The Event's namespace and name. They are deterministic, so no writer duplicates it."""
        _, kind, namespace, name = self.owner.ref
        digest = hashlib.sha256(f"{self.owner.uid}/{kind}/{name}".encode()).hexdigest()
        return namespace, f"podfit-{self.cause}.{digest[:20]}"


def of_stuck(stuck: PendingOwner, help_text: str, history: History) -> PlannedEvent:
    _, rule, message, fix, *_ = stuck.cause
    if not rule:
        text = f"unknown: {stuck.pods_in_words}: {message}"
        level = "Warning" if history.is_overdue(stuck) else "Normal"
        return PlannedEvent(stuck.owner, "unknown", printable(spelled_out(text)), level)
    text = spelled_out(f"{rule}: {stuck.pods_in_words}: {message.rstrip('.')}. {fix}".rstrip())
    return PlannedEvent(stuck.owner, rule, printable(f"{text} {help_text}".rstrip()))


def of_finding(top: Owner, ref: Ref, finding: Finding) -> PlannedEvent:
    which = "" if ref == top.ref else f" This is about its {ref.kind} {ref.name}."
    return PlannedEvent(top, finding.rule, finding.message + which)


def of_repair(top: Owner, pod: Ref, taints: Iterable[Taint]) -> PlannedEvent:
    added = listing(map(str, taints), most=8)
    text = f"inject: Pod {pod.name} had missed podfit's webhook, and got a toleration for {added}."
    return PlannedEvent(top, "inject", text, "Normal")
