"""The top-level owners whose pods have no node or cannot be created, each with its cause."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.capacity.source import Limit
from webhook.cluster.lineage import Lineage
from webhook.cluster.live_workload import LiveWorkload, Owner
from webhook.engine.context import Context
from webhook.engine.explanation import Waiting, explain
from webhook.engine.signals import CREATE_FAILURES, PODS_MISSING, Signal
from webhook.engine.snapshot import Snapshot
from webhook.model.demand import Ref, Workload
from webhook.model.text import plural

_GRAVEST_FIRST = ("never", "partial", "unknown", "waiting", "held")


class Diagnosis(NamedTuple):
    state: str
    rule: str | None
    message: str
    fix: str
    # Those that keep its pods waiting.
    limits: frozenset[Limit]


class Stuck(NamedTuple):
    owner: Owner
    without_node: int
    uncreated: int
    # An ISO time.
    since: str
    diagnosis: Diagnosis

    @property
    def pods(self) -> int:
        return self.without_node + self.uncreated

    @property
    def pods_in_words(self) -> str:
        counts = {"without a node": self.without_node, "not created": self.uncreated}
        return " and ".join(f"{plural(n, 'pod')} {words}" for words, n in counts.items() if n)


@dataclass
class Case:
    """What `explain` is given for one workload."""

    top: Owner
    workload: Workload
    waiting: list[Waiting] = field(default_factory=list)
    uncreated: int = 0
    times: list[str] = field(default_factory=list)
    # By UID: of the workload, its waiting pods and the owners between them.
    signals: dict[str, Sequence[Signal]] = field(default_factory=dict)

    def diagnose(self, snapshot: Snapshot, context: Context) -> Diagnosis:
        signals = [signal for uid in sorted(self.signals) for signal in self.signals[uid]]
        found = explain(self.workload, snapshot, context, self.waiting, signals)
        limits = frozenset(limit for full in found.conclusion.full for limit in full.limits)
        return Diagnosis(found.state, found.rule, found.message, found.fix, limits)

    def stuck(self, diagnosis: Diagnosis) -> Stuck:
        return Stuck(self.top, len(self.waiting), self.uncreated, min(self.times), diagnosis)


def find_stuck(
    listed: Sequence[LiveWorkload],
    lineage: Lineage,
    signals: Mapping[str, Sequence[Signal]],
    snapshot: Snapshot,
    context: Context,
) -> list[Stuck]:
    cases = cases_of(listed, lineage, signals).values()
    return by_owner(case.stuck(case.diagnose(snapshot, context)) for case in cases)


def cases_of(
    items: Iterable[LiveWorkload],
    lineage: Lineage,
    signals: Mapping[str, Sequence[Signal]],
) -> dict[str, Case]:
    cases: dict[str, Case] = {}
    for item in items:
        refusals = [
            signal.time
            for signal in signals.get(item.uid, ())
            if signal.reason in (*CREATE_FAILURES, PODS_MISSING)
        ]
        if item.finished or item.workload.deleting or (item.waiting is None and not refusals):
            continue
        chain = [item.as_owner, *lineage.chain(item.owner)]
        read = (lineage.by_uid.get(owner.uid) for owner in reversed(chain))
        subject = next(filter(None, read), item)
        # The Pods of an owner that podfit did not read are explained together.
        key = chain[-1].uid if subject is item and item.waiting is not None else subject.uid
        case = cases.setdefault(key, Case(chain[-1], subject.workload))
        case.signals.update((o.uid, signals[o.uid]) for o in chain if o.uid in signals)
        if item.waiting is not None:
            case.waiting.append(Waiting(item.workload, item.waiting, item.created, item.gated))
            case.times.append(item.created)
        else:
            # A custom controller's status does not say how many it lacks.
            case.uncreated += item.shortfall.pods if item.shortfall else 1
            began = item.shortfall.since if item.shortfall else ""
            case.times.append(began or min(refusals) or item.created)
    return cases


def by_owner(parts: Iterable[Stuck]) -> list[Stuck]:
    """One for each top-level owner, the oldest first."""
    by_top: dict[Ref, list[Stuck]] = {}
    for part in parts:
        if part.diagnosis.state in _GRAVEST_FIRST:
            by_top.setdefault(part.owner.ref, []).append(part)
    joined = map(_joined, by_top.values())
    return sorted(joined, key=lambda stuck: (stuck.since, stuck.owner.ref[2:]))


def _joined(parts: Sequence[Stuck]) -> Stuck:
    """An owner of an unknown kind may have several workloads. The gravest cause stands for all."""
    return min(parts, key=lambda part: _GRAVEST_FIRST.index(part.diagnosis.state))._replace(
        without_node=sum(part.without_node for part in parts),
        uncreated=sum(part.uncreated for part in parts),
        since=min(part.since for part in parts),
    )
