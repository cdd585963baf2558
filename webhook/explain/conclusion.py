"""Concludes one state and one cause from the observations about a workload."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from webhook.engine.fit.rollouts import ways_out
from webhook.engine.rules.crowding import Exhausted, in_words
from webhook.explain import event_notes
from webhook.explain.observations import Observations
from webhook.explain.queueing.reasons import INCONCLUSIVE, Reason
from webhook.explain.scheduler_message import unmodelled_causes, without_preemption
from webhook.facts.kinds import QUOTA
from webhook.facts.quotas import Quota
from webhook.facts.store import Unreadable
from webhook.model import fixes
from webhook.model.findings import Action, Grade, Outlook, Problem, Rule
from webhook.model.text import listing

_EXHAUSTED_SHOWN = 4
# A new node does not fix these: it may be broken too, or be only one of those needed.
_DESPITE_A_NEW_NODE = (Rule.SOURCE_NOT_READY, Rule.GPU_TOTAL)


class PodState(StrEnum):
    """What `explain` concludes of a workload's pods, the gravest first."""

    NEVER = "never"
    PARTIAL = "partial"
    UNKNOWN = "unknown"
    WAITING = "waiting"
    HELD = "held"
    FITS = "fits"
    PLACED = "placed"


class Conclusion(NamedTuple):
    state: PodState
    message: str
    rule: Rule | None = None
    full: Sequence[Exhausted] = ()
    # This is set only if no problem supplies a fix.
    fix: str = ""
    is_scaling_up: bool = False
    # True if the cause lies in Kueue's queues, and not in the nodes.
    is_in_queue: bool = False


def _placed(known: Observations) -> Conclusion | None:
    workload = known.workload
    is_pinned = workload.ref.kind == "Pod" and any(d.pod.pinned for d in workload.demands)
    return Conclusion(PodState.PLACED, "it has a node") if is_pinned and not known.waiting else None


def _scaling_up(known: Observations) -> Conclusion | None:
    """Conclude that a node is coming. The autoscaler's Events outrank podfit's own view."""
    is_promised = 0 < len(known.waiting) <= event_notes.promised(known.events)
    is_doomed = any(problem.rule in _DESPITE_A_NEW_NODE for problem in known.heeded)
    if not is_promised or is_doomed or event_notes.refusal(known.events):
        return None
    news = event_notes.autoscaler_news(known.events)
    return Conclusion(PodState.UNKNOWN, news[0], is_scaling_up=True)


def _gravest(problems: Sequence[Problem]) -> Conclusion | None:
    for outlook in (Outlook.NEVER, Outlook.PARTIAL):
        for problem in problems:
            if problem.outlook is outlook:
                found = Conclusion(PodState(outlook), problem.cause, problem.rule)
                return found._replace(is_in_queue=problem.of_queue)
    return None


def _refused_by_kueue(known: Observations) -> Conclusion | None:
    reason, policy = known.queue_reason, known.snapshot.policy_in(known.workload.ref.namespace)
    if not (reason and reason.rule and reason.outlook is Outlook.NEVER):
        return None
    if policy.action_for(reason.rule) is Action.IGNORE:
        return None
    # podfit's own words for the same rule have the figures, and a more exact fix.
    own = (p for p in known.heeded if p.of_queue and p.rule is reason.rule)
    found = _gravest([problem for problem in own if problem.outlook is Outlook.NEVER])
    said = Conclusion(PodState.NEVER, reason.cause, reason.rule, fix=reason.fix, is_in_queue=True)
    return found or said


def _in_queue(known: Observations, reason: Reason) -> Conclusion:
    held = Conclusion(PodState.HELD, reason.cause, is_in_queue=True)
    # To wait is of no use if it is likely that the pods will not run then either.
    if any(problem.is_lasting for problem in known.heeded):
        return held
    needed = [demand for demand in known.workload.demands if demand.most]
    fits = needed and all(d.in_flavors for d in needed) and not known.workload.queue_unmodelled
    if reason is INCONCLUSIVE and fits:
        cause = "its queue can hold it, so it waits its turn; Kueue speaks only of its last try"
        return Conclusion(PodState.WAITING, cause, Rule.BUSY, is_in_queue=True)
    is_waiting = reason.outlook is Outlook.WAITING
    return held._replace(state=PodState.WAITING, rule=reason.rule) if is_waiting else held


def _stuck(known: Observations) -> Conclusion | None:
    if _held(known):
        return _gravest([p for p in known.heeded if p.rule.grade is Grade.PROOF and not p.doubt])
    outdated = known.context.outdated
    if found := _gravest([p for p in known.heeded if not (outdated and p.of_sources)]):
        return found
    found = _gravest(known.heeded)
    return found and Conclusion(PodState.UNKNOWN, f"{found.message}; but {outdated}", found.rule)


def _held(known: Observations) -> Conclusion | None:
    workload, is_new = known.workload, not known.workload.resource_version
    # A pod that the scheduler may place is not held, even if its CronJob is suspended by now.
    if not all(item.gated for item in known.waiting):
        return None
    if known.queue_reason:
        return _in_queue(known, known.queue_reason)
    # Gates are taken off the pods, not off the template.
    will_gate = is_new and any(d.pod.needs.gated for d in workload.demands)
    is_stopped = workload.suspended or bool(known.waiting) or will_gate
    queue = f"the queue {workload.queue}" if workload.queue else "its queue"
    will_queue = is_new and workload.queued and known.snapshot.policy.kueue
    reasons = (
        (will_queue or (workload.queued and is_stopped), f"Kueue must admit it from {queue}"),
        (workload.suspended, "it is suspended"),
        (is_stopped, "a scheduling gate keeps its pods from the scheduler"),
    )
    return next((Conclusion(PodState.HELD, words) for holds, words in reasons if holds), None)


def _refused(known: Observations) -> Conclusion | None:
    refused = event_notes.refusal(known.events)
    if not refused:
        return None
    # A controller pauses for up to a quarter of an hour, so the cause may be gone by now.
    is_of_a_claim = event_notes.is_of_a_claim(known.events)
    made = "a pod's ResourceClaim" if is_of_a_claim else "a pod"
    lead, quota = f"the last try to create {made} was refused", event_notes.full_quota(refused)
    if not quota:
        return Conclusion(PodState.UNKNOWN, f"{lead}: {refused}")
    exhausted = Exhausted(f"ResourceQuota {quota.name}", quota.text)
    facts, namespace = known.snapshot.inventory.facts, known.workload.ref.namespace
    has_quotas = facts.is_listed(QUOTA, namespace)
    if has_quotas and _is_raised(quota, facts.within(QUOTA, namespace).get(quota.name)):
        change = "which has been raised or removed since; its controller will try again"
        return Conclusion(PodState.UNKNOWN, f"{lead} by the {exhausted.source}, {change}")
    if (stall := _stall(known)) and known.awaits_a_spare_pod:
        return Conclusion(PodState.PARTIAL, stall.cause, stall.rule, [exhausted])
    message = f"{lead}: {exhausted.source}: {exhausted.text}"
    # Only the quota itself shows that the workload's own pods are not what fills it.
    if has_quotas and quota.would_fit:
        fix = "Wait for other pods to end, or ask an administrator to raise the quota."
        return Conclusion(PodState.WAITING, message, Rule.OVER_QUOTA, [exhausted], fix)
    if has_quotas and is_of_a_claim:
        fix = "Claim fewer devices, or ask an administrator to raise the quota."
        return Conclusion(PodState.NEVER, message, Rule.OVER_QUOTA, fix=fix)
    return Conclusion(PodState.UNKNOWN, message, Rule.OVER_QUOTA)


def _is_raised(then: event_notes.FullQuota, now: Quota | Unreadable | None) -> bool:
    if not isinstance(now, Quota):
        return now is None
    return all(name not in now.hard or now.hard[name] > hard for name, hard in then.hard.items())


def _unmodelled(known: Observations) -> Conclusion | None:
    messages = dict.fromkeys(item.message for item in known.waiting)
    causes = next(filter(None, map(unmodelled_causes, messages)), None)
    if not causes or any(problem.is_passing for problem in known.heeded):
        return None
    return Conclusion(PodState.UNKNOWN, listing(causes))


def _unallocated(known: Observations) -> Conclusion | None:
    """Conclude nothing from a full Node while podfit cannot tell that its claims can be met."""
    subjects = known.samples or [known.workload]
    doubts = [doubt for one in subjects for d in one.demands for doubt in d.claim_doubts]
    return _unexplained(known) if doubts else None


def _busy(known: Observations) -> Conclusion | None:
    raised = {problem.rule: problem for problem in known.heeded}
    may_grow = not event_notes.is_declined(known.events)
    exhausted = known.find_exhausted(may_grow) if known.waiting or Rule.BUSY in raised else ()
    # If a node is coming for some of its pods, not every node source is exhausted.
    if not exhausted or event_notes.promised(known.events):
        return None
    words, stall = in_words(exhausted[:_EXHAUSTED_SHOWN]), raised.get(Rule.ROLLOUT_STALL)
    if stall and known.waiting and known.is_in_its_own_way is None:
        return Conclusion(PodState.UNKNOWN, f"{words}; its own pods hold some, and {stall.cause}")
    return _or_stalled(known, Conclusion(PodState.WAITING, words, Rule.BUSY, exhausted))


def _or_stalled(known: Observations, waiting: Conclusion) -> Conclusion:
    """Conclude that an update has stalled, if the pods wait only for the ones that they replace."""
    update = known.workload.rolling_update
    if not (update and known.is_in_its_own_way):
        return waiting
    if stall := _stall(known):
        return Conclusion(PodState.PARTIAL, stall.cause, stall.rule, waiting.full)
    cause = f"{update.strategy} removes no old pod until a new one runs, and the old ones are in "
    cause += f"its way: {waiting.message}"
    fix = fixes.in_words(ways_out(update))
    return Conclusion(PodState.PARTIAL, cause, Rule.ROLLOUT_STALL, waiting.full, fix)


def _stall(known: Observations) -> Problem | None:
    return next((problem for problem in known.heeded if problem.rule is Rule.ROLLOUT_STALL), None)


def _delayed(known: Observations) -> Conclusion | None:
    """Conclude that the pods wait for other pods to leave, or for a Node to come back."""
    return _waiting_for(known, [p for p in known.heeded if p.is_passing or p.rule is not Rule.BUSY])


def _conflicting(known: Observations) -> Conclusion | None:
    """The same, where more than room is in the way."""
    return _waiting_for(known, [p for p in known.heeded if p.rule is not Rule.BUSY])


def _waiting_for(known: Observations, problems: Sequence[Problem]) -> Conclusion | None:
    problem = next((p for p in problems if p.outlook is Outlook.WAITING), None)
    if problem is None or event_notes.promised(known.events):
        return None
    return _or_stalled(known, Conclusion(PodState.WAITING, problem.cause, problem.rule))


def _unexplained(known: Observations) -> Conclusion | None:
    if not known.waiting:
        return None
    if news := event_notes.autoscaler_news(known.events):
        coming, pods = event_notes.promised(known.events), len(known.waiting)
        share = f"; a node is coming for {coming} of {pods} pods" if 0 < coming < pods else ""
        return Conclusion(PodState.UNKNOWN, news[0] + share)
    if exhausted := known.find_exhausted(False):
        growth = "the policy does not say whether their pool can grow, and no autoscaler has spoken"
        return Conclusion(PodState.UNKNOWN, f"{in_words(exhausted[:_EXHAUSTED_SHOWN])}; {growth}")
    said = next((without_preemption(item.message) for item in known.waiting if item.message), "")
    able = listing(known.able_sources(), "or") or "a node"
    ours = known.doubt() or f"{able} could run it, and podfit cannot tell why it still waits"
    theirs = f"the scheduler says: {said}" if said else "no scheduler has answered"
    return Conclusion(PodState.UNKNOWN, f"{ours}; {theirs}")


def _doubted(known: Observations) -> Conclusion | None:
    if any(note.reason == event_notes.PODS_MISSING for note in known.events):
        message = "some of its pods do not exist, and no Event could be read"
        return Conclusion(PodState.UNKNOWN, message)
    busy = (problem.cause for problem in known.heeded if problem.rule is Rule.BUSY)
    doubt = known.doubt() or next(busy, "")
    return Conclusion(PodState.UNKNOWN, doubt) if doubt else None


# The first step that returns a conclusion wins.
_STEPS = (
    _placed,
    _refused_by_kueue,
    _scaling_up,
    _stuck,
    _held,
    _unmodelled,
    _refused,
    _unallocated,
    _conflicting,
    _busy,
    _delayed,
    _unexplained,
    _doubted,
)


def conclude(known: Observations) -> Conclusion:
    answers = (step(known) for step in _STEPS)
    return next(filter(None, answers), Conclusion(PodState.FITS, "a source can run it"))
