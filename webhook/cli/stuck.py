"""The top-level owners whose pods have no node or cannot be created, each with its cause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from webhook.cli.results import identity
from webhook.cluster.live_workload import LiveWorkload, Owner, chain_of
from webhook.engine.context import Context
from webhook.engine.explanation import Waiting, explain
from webhook.engine.signals import CREATE_FAILURES, PODS_MISSING, Signal
from webhook.engine.snapshot import Snapshot
from webhook.model.demand import Ref, Workload

_GRAVEST_FIRST = ("never", "partial", "unknown", "waiting", "held")


class Stuck(NamedTuple):
    ref: Ref
    without_node: int
    uncreated: int
    # An ISO time.
    since: str
    state: str
    rule: str | None
    message: str

    def as_json(self) -> dict[str, Any]:
        return {
            **identity(self.ref),
            "pods": self.without_node + self.uncreated,
            "since": self.since,
            "state": self.state,
            "rule": self.rule,
            "message": self.message,
        }


@dataclass
class _Case:
    """What `explain` is given for one workload."""

    top: Ref
    workload: Workload
    waiting: list[Waiting] = field(default_factory=list)
    uncreated: int = 0
    times: list[str] = field(default_factory=list)
    # Of the workload, its waiting pods and the owners between them.
    uids: set[str] = field(default_factory=set)


def find_stuck(
    listed: Sequence[LiveWorkload],
    signals: Mapping[str, Sequence[Signal]],
    snapshot: Snapshot,
    context: Context,
) -> list[Stuck]:
    """The oldest first."""
    by_top: dict[Ref, list[Stuck]] = {}
    for case in _cases(listed, signals):
        own = [signal for uid in sorted(case.uids) for signal in signals.get(uid, ())]
        found = explain(case.workload, snapshot, context, case.waiting, own)
        if found.state in _GRAVEST_FIRST:
            counts = len(case.waiting), case.uncreated
            since = min(case.times)
            stuck = Stuck(case.top, *counts, since, found.state, found.rule, found.message)
            by_top.setdefault(case.top, []).append(stuck)
    return sorted(map(_joined, by_top.values()), key=lambda stuck: (stuck.since, stuck.ref[2:]))


def _cases(
    listed: Sequence[LiveWorkload], signals: Mapping[str, Sequence[Signal]]
) -> Iterator[_Case]:
    by_uid = {item.uid: item for item in listed}
    cases: dict[str, _Case] = {}
    for item in listed:
        refusals = [
            signal.time
            for signal in signals.get(item.uid, ())
            if signal.reason in (*CREATE_FAILURES, PODS_MISSING)
        ]
        if item.finished or item.workload.deleting or (item.waiting is None and not refusals):
            continue
        chain = chain_of(Owner(item.uid, item.workload.ref), by_uid)
        subject = next(by_uid[owner.uid] for owner in reversed(chain) if owner.uid in by_uid)
        # The Pods of an owner that podfit did not read are explained together.
        key = chain[-1].uid if subject is item and item.waiting is not None else subject.uid
        case = cases.setdefault(key, _Case(chain[-1].ref, subject.workload))
        case.uids.update(owner.uid for owner in chain)
        if item.waiting is not None:
            case.waiting.append(Waiting(item.workload, item.waiting, item.created, item.gated))
            case.times.append(item.created)
        else:
            # A custom controller's status does not say how many it lacks.
            case.uncreated += item.shortfall.pods if item.shortfall else 1
            began = item.shortfall.since if item.shortfall else ""
            case.times.append(began or min(refusals) or item.created)
    yield from cases.values()


def _joined(parts: Sequence[Stuck]) -> Stuck:
    """An owner of an unknown kind may have several workloads. The gravest cause stands for all."""
    return min(parts, key=lambda part: _GRAVEST_FIRST.index(part.state))._replace(
        without_node=sum(part.without_node for part in parts),
        uncreated=sum(part.uncreated for part in parts),
        since=min(part.since for part in parts),
    )
