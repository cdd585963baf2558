"""The queues at one moment: whose turn it is, who waits behind whom, and who uses the quota."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import NamedTuple

from webhook.capacity.listings import Listing
from webhook.engine.fit import phrases
from webhook.engine.queueing.cohorts import CohortTree
from webhook.explain.queueing.entries import Admission, Entry
from webhook.explain.queueing.outdated import as_of_now
from webhook.explain.queueing.reasons import INCONCLUSIVE, UNDECIDED, Reason
from webhook.facts.kinds import CLUSTER_QUEUE, LOCAL_QUEUE
from webhook.facts.queues import ClusterQueue, FlavorResource, LocalQueue
from webhook.facts.store import Facts, UnreadError
from webhook.model.demand import Ref
from webhook.model.findings import Outlook, Rule
from webhook.model.text import listing, plural

_GRAVITY = (*Outlook, None)
_A_STRANGER = "a workload of another namespace"
_BEHIND_A_WAIT = Reason("its queue is StrictFIFO, and the first in it waits for quota", Rule.BUSY)
_BEHIND_A_REFUSAL = Reason("its queue is StrictFIFO, and the first in it can never be admitted")


class Turn(NamedTuple):
    """A Workload that is not admitted, and where it stands."""

    entry: Entry
    reason: Reason
    cluster_queue: str
    # How many are in line before it. This is None if it is not in line, or if some were not read.
    ahead: int | None = None
    # In a StrictFIFO queue, the first keeps all the others back.
    blocker: Entry | None = None
    blocks: int = 0


def gravest(turns: Iterable[Turn]) -> Turn | None:
    return min(turns, key=lambda t: (_GRAVITY.index(t.reason.outlook), t.ahead or 0), default=None)


class _Reader(NamedTuple):
    """Whoever will read a note."""

    namespace: str
    sees_others: bool

    def name(self, ref: Ref, otherwise: str) -> str:
        if ref.namespace == self.namespace:
            return f"{ref.kind} {ref.name}"
        return f"{ref.kind} {ref.namespace}/{ref.name}" if self.sees_others else otherwise


class Backlog:
    def __init__(self, workloads: Listing, facts: Facts) -> None:
        found = (fact.value for fact in workloads.objects)
        self.entries = [entry for entry in found if isinstance(entry, Entry)]
        self._facts, self._is_complete = facts, not workloads.only_in
        # A cached method would make a cycle, and keep every turn until a collection.
        self._tree = cache(partial(_tree_of, facts))
        self._known_users: dict[tuple[str, FlavorResource, _Reader], str] = {}

    @cached_property
    def spoken_of(self) -> list[Turn]:
        """The Workloads that are not admitted, in Kueue's order and with only its own reasons."""
        in_order = sorted(self.entries, key=_place_in_line)
        turns = [self._turn(entry, entry.reason) for entry in in_order if entry.reason]
        return list(_with_reasons_of_the_like(turns))

    @cached_property
    def turns(self) -> Mapping[str, Sequence[Turn]]:
        """The Workloads that are not admitted, by the UID of each of their owners."""
        by_queue: defaultdict[str, list[Turn]] = defaultdict(list)
        for turn in self.spoken_of:
            by_queue[turn.cluster_queue].append(turn)
        by_owner = defaultdict(list)
        for name, turns in by_queue.items():
            for turn in self._in_line(turns, _queue_of(self._facts, name)):
                for uid in turn.entry.owners:
                    by_owner[uid].append(turn)
        return dict(by_owner)

    def _in_line(self, turns: Sequence[Turn], queue: ClusterQueue | None) -> Iterator[Turn]:
        if not (queue and self._is_complete):
            yield from turns
            return
        line = []
        for turn in turns:
            # Only a StrictFIFO queue keeps a Workload in line that can never be admitted.
            is_passed_over = turn.reason.outlook is Outlook.NEVER and not queue.is_strict_fifo
            if turn.reason.is_in_line and not is_passed_over:
                line.append(turn)
            else:
                yield turn
        for ahead, (entry, reason, name, *_) in enumerate(line):
            if not queue.is_strict_fifo:
                yield Turn(entry, reason, name, ahead)
            elif ahead:
                yield Turn(entry, _behind(line[0].reason, reason), name, ahead, line[0].entry)
            else:
                yield Turn(entry, reason, name, ahead, blocks=len(line) - 1)

    def notes(self, turn: Turn, *, shows_holders: bool) -> list[str]:
        """Say what else is known of the wait. Other namespaces' names need `shows_holders`."""
        entry, queue = turn.entry, _queue_of(self._facts, turn.cluster_queue)
        reader = _Reader(entry.ref.namespace, shows_holders)
        users = (self._users(turn.cluster_queue, key, reader) for key in turn.reason.short_of[:2])
        notes = (
            entry.eviction,
            _place(turn),
            turn.blocker
            and f"the queue is blocked by {reader.name(turn.blocker.ref, _A_STRANGER)}",
            turn.blocks
            and f"its queue is StrictFIFO, so it blocks {plural(turn.blocks, 'other workload')}",
            *users,
            queue and queue.inactive and f"the ClusterQueue says: {queue.inactive}",
            entry.message and f"Kueue says: {entry.message}",
        )
        return [note for note in notes if isinstance(note, str) and note]

    def _users(self, name: str, key: FlavorResource, reader: _Reader) -> str:
        if (asked := (name, key, reader)) not in self._known_users:
            self._known_users[asked] = self._find_users(*asked)
        return self._known_users[asked]

    def _find_users(self, name: str, key: FlavorResource, reader: _Reader) -> str:
        """Name who uses this quota, in the queue or in the cohort tree that it is shared with."""
        sharing, used = {name}, Counter[str]()
        if tree := self._tree(name):
            with suppress(UnreadError):
                sharing.update(tree.queues)
        for ref, admission in self._admitted:
            if admission.cluster_queue in sharing and admission.usage.get(key):
                used[reader.name(ref, "other namespaces")] += admission.usage[key]
        shares = (f"{who} ({phrases.amount(key.resource, n)})" for who, n in used.most_common())
        return f"{key.flavor} is used by {listing(shares)}" if used else ""

    @cached_property
    def _admitted(self) -> list[tuple[Ref, Admission]]:
        return [(entry.ref, entry.admission) for entry in self.entries if entry.admission]

    def _turn(self, entry: Entry, reason: Reason) -> Turn:
        local = self._facts.within(LOCAL_QUEUE, entry.ref.namespace).get(entry.queue)
        if not isinstance(local, LocalQueue):
            return Turn(entry, reason, "")
        name = local.cluster_queue
        return Turn(entry, as_of_now(entry, reason, local, self._tree(name)), name)


def _queue_of(facts: Facts, name: str) -> ClusterQueue | None:
    found = facts.within(CLUSTER_QUEUE).get(name)
    return found if isinstance(found, ClusterQueue) else None


def _tree_of(facts: Facts, name: str) -> CohortTree | None:
    return CohortTree(queue, facts) if (queue := _queue_of(facts, name)) else None


def _place_in_line(entry: Entry) -> tuple[int, str, bool, str]:
    # Of those made in one second, one that Kueue has tried was ahead of one that it has not.
    return -entry.priority, entry.created, entry.is_skipped, entry.uid


def _with_reasons_of_the_like(turns: Sequence[Turn]) -> Iterator[Turn]:
    """Give each Workload that Kueue has skipped the reason of those like it that it has tried."""
    tried: defaultdict[tuple[str, str, int], set[Reason]] = defaultdict(set)
    alike = [tried[t.entry.ref.namespace, t.entry.queue, t.entry.shape] for t in turns]
    for turn, reasons in zip(turns, alike, strict=True):
        if turn.reason.is_in_line and not turn.entry.is_skipped:
            reasons.add(turn.reason)
    for turn, reasons in zip(turns, alike, strict=True):
        is_known = turn.entry.is_skipped and turn.reason.is_in_line and len(reasons) == 1
        yield turn._replace(reason=next(iter(reasons))) if is_known else turn


def _behind(first: Reason, own: Reason) -> Reason:
    """Give the reason of one that is not first in a StrictFIFO queue, which Kueue does not try."""
    # It may have been made smaller since its last try, and podfit's own model knows its size.
    own = INCONCLUSIVE if own.is_of_size else own
    if own.outlook is Outlook.NEVER:
        return own
    if first.outlook is Outlook.NEVER:
        return _BEHIND_A_REFUSAL
    return _BEHIND_A_WAIT if first.outlook and own is UNDECIDED else own


def _place(turn: Turn) -> str:
    if turn.ahead is None or turn.reason.outlook is Outlook.NEVER:
        return ""
    ahead = f"{plural(turn.ahead, 'workload')} {'is' if turn.ahead == 1 else 'are'} ahead of it"
    return f"{ahead if turn.ahead else 'it is first'} in the ClusterQueue {turn.cluster_queue}"
