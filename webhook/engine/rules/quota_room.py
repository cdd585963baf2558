"""A ResourceQuota that is too full, now, for what a change adds or for an update's spare pod."""

from collections.abc import Sequence
from typing import NamedTuple

from webhook.engine.context import Context
from webhook.engine.filters.scene import Scene, When
from webhook.engine.fit.rollouts import rollout_stall, surge_of
from webhook.engine.fit.totals import PodCapacity
from webhook.engine.resolve.admission import why_inactive
from webhook.engine.resolve.charges import Charge, quotas_on, resource_in
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.resolve.workload import resolve
from webhook.engine.rules.check import Results
from webhook.engine.snapshot import Snapshot
from webhook.facts.bound_pods import BoundPod, requested
from webhook.facts.kinds import QUOTA
from webhook.facts.quotas import Quota
from webhook.model.findings import Problem, Rule, Shortage
from webhook.model.fixes import Advice, RaiseLimit
from webhook.model.quantity import format_amount

_RAISE = RaiseLimit("the quota")


class _Room(NamedTuple):
    """One key of a quota, and how much of it the workload's own pods use."""

    name: str
    quota: Quota
    key: str
    held: int

    @property
    def hard(self) -> int:
        return self.quota.hard[self.key]

    @property
    def left(self) -> int:
        """What the other workloads leave of it."""
        return max(0, self.hard - max(0, self.quota.used.get(self.key, 0) - self.held))

    def figure(self, amount: int) -> str:
        return format_amount(resource_in(self.key), max(0, amount))


def quotas_have_room(workload: ResolvedWorkload, snapshot: Snapshot, context: Context) -> Results:
    """Check what the change adds against each quota's `used`, which has the workload's own pods."""
    facts = snapshot.inventory.facts
    if not facts.within(QUOTA, workload.ref.namespace) or workload.judged_owner:
        return
    traits = snapshot.kinds.traits(workload)
    if traits.follows_nodes or traits.makes_jobs or why_inactive(workload, snapshot.policy):
        return
    scene = Scene(workload.demands[0], workload, snapshot, context, When.NOW)
    # In the middle of an update, `used` has more of its pods than podfit can count.
    if (context.old or workload).has_spare_pods or (running := _running(scene)) is None:
        return
    old = resolve(context.old, snapshot, context) if context.old else None
    is_counted = old and not why_inactive(old, snapshot.policy)
    before = {name: own for name, _, own in quotas_on(old, facts)} if old and is_counted else {}
    replicas = sum(demand.most for demand in old.demands) if old else len(running)
    for name, quota, charges in quotas_on(workload, facts):
        held = {key: _total(before.get(name, ()), key) for key in quota.hard}
        if not old and charges:
            held = {key: _held_by(running, charges, key) for key in quota.hard}
        rooms = [_Room(name, quota, key, held[key]) for key in quota.hard]
        found = (_too_full(r, charges) or _stalled(r, charges, workload, replicas) for r in rooms)
        if problem := min(filter(None, found), key=lambda p: p.fitting, default=None):
            yield problem.as_estimate()


def _running(scene: Scene) -> list[BoundPod] | None:
    """List its bound Pods, where there is no old object to go by. None means that none can tell."""
    if scene.context.old or not (scene.knows_pods or scene.is_as_stored):
        return []
    labels, alike = scene.pod.labels, scene.snapshot.in_use.alike.get(scene.namespace, {})
    # Pods in a file may have been saved without their owner.
    like = {key for key in alike if labels and key.labels == labels and not scene.is_as_stored}
    own = [pod for key, pods in alike.items() for pod in pods if key in like or scene.is_own(pod)]
    # With any other number of pods it is starting or being updated, which its Events tell of.
    is_steady = scene.knows_pods and len(own) == sum(d.most for d in scene.workload.demands)
    return own if is_steady or not scene.is_as_stored else None


def _held_by(pods: Sequence[BoundPod], charges: Sequence[Charge], key: str) -> int:
    # podfit keeps no limits or claims of a bound Pod, so those are taken to be the template's.
    if key.startswith(("limits.", "count/")) or any(key in charge.claims for charge in charges):
        return len(pods) * max(charge.of(key) for charge in charges)
    return sum(requested(pod, resource_in(key)) for pod in pods)


def _total(charges: Sequence[Charge], key: str) -> int:
    return sum(charge.demand.most * charge.of(key) for charge in charges if not charge.demand.alone)


def _too_full(room: _Room, charges: Sequence[Charge]) -> Problem | None:
    name, _, key, held = room
    needed, left, figure = _total(charges, key), room.left, room.figure
    # What is over the ceiling itself is `over-quota`.
    if not max(left, held) < needed <= room.hard:
        return None
    return Problem.of(
        Rule.BUSY,
        f"this adds {figure(needed - held)} {key}, but the ResourceQuota {name} has "
        f"{figure(left - held)} of {figure(room.hard)} free",
        Advice("wait for other pods to end"),
        _RAISE,
        fitting=left / needed,
        shortages=(Shortage(resource_in(key), needed, left),),
        is_passing=True,
    )


def _stalled(
    room: _Room, charges: Sequence[Charge], new: ResolvedWorkload, old_pods: int
) -> Problem | None:
    update, needed = new.rolling_update, _total(charges, room.key)
    if not (update and 0 < needed <= room.hard):
        return None
    replicas, each = charges[0].demand.most, charges[0].of(room.key)
    # The first new pod comes on top of the old ones, however much larger those are.
    base = max(needed, room.held) if old_pods <= replicas else needed
    surge = surge_of(update, replicas)
    if not surge or base + surge * each <= room.left:
        return None
    cause = f"the ResourceQuota {room.name} allows {room.figure(room.hard)} {room.key}"
    if room.left < room.hard:
        cause += f", and other pods use {room.figure(room.hard - room.left)}"
    spare = max(0, room.left - base) // each
    return rollout_stall(update, replicas, PodCapacity(replicas + spare, (cause,), _RAISE))
