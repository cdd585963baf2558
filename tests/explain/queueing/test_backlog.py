"""Who waits behind whom, and who uses the quota."""

from harness.kueue import (
    admitted,
    cluster_queue,
    condition,
    group,
    local_queue,
    queued_job,
    refused,
    workload_for,
)
from harness.objects import policy
from tests.explain.queueing.test_reasons import AFFINITY, MAIN, SUM, TAINT, TOO_LARGE
from tests.support.judging import snapshot_of
from tests.support.memory import is_freed_at_once
from webhook.capacity.listings import Listing
from webhook.explain.queueing.backlog import Backlog
from webhook.explain.queueing.entries import WORKLOAD
from webhook.explain.queueing.reasons import INCONCLUSIVE

WAITS = refused(
    "WaitingForQuota",
    f"{MAIN}insufficient unused quota for nvidia.com/gpu in flavor a, 1 more needed",
)
NEVER = refused("ExceedsMaxQuota", f"{MAIN}{TOO_LARGE}, {SUM}")


def entry(name, status, namespace="default", gpus=1, **spec):
    return workload_for(
        queued_job(1, name, {"uid": name, "namespace": namespace}, gpus=gpus), status, **spec
    )


def backlog(*workloads, only_in="", **spec):
    elsewhere = local_queue()
    elsewhere["metadata"]["namespace"] = "other"
    queues = [
        cluster_queue(group(a=4, b=4), cohortName="org", **spec),
        cluster_queue(name="lender", cohortName="org"),
    ]
    facts = snapshot_of(policy(), [local_queue(), elsewhere, *queues]).inventory.facts
    return Backlog(Listing(list(map(WORKLOAD.reduce, workloads)), only_in=only_in), facts)


def told(found, name, shows_holders=True):
    (turn,) = found.turns[name]
    notes = found.notes(turn, shows_holders=shows_holders)
    return "; ".join([str(turn.reason.rule), turn.reason.cause, *notes])


def test_those_ahead_have_a_higher_priority_or_came_first():
    waiting = entry("a", NEVER), entry("b", WAITS), entry("c", WAITS), entry("d", WAITS, priority=1)
    assert "2 workloads are ahead of it in the ClusterQueue team" in told(backlog(*waiting), "c")
    assert "it is first" in told(backlog(*waiting), "d")
    assert "ahead" not in told(backlog(*waiting, only_in="default"), "c")


def test_a_backlog_is_freed_after_its_round():
    def used():
        found = backlog(entry("own", admitted("a", 1)), entry("a", WAITS))
        assert "is used by" in told(found, "a")
        return found

    assert is_freed_at_once(used)


def test_who_uses_the_quota_in_the_whole_cohort():
    users = [
        entry("own", admitted("a", 1)),
        entry("theirs", admitted("a", 3, "lender"), "other"),
        entry("apart", admitted("a", 9, "elsewhere")),
        entry("ended", admitted("a", 9, conditions=[condition("Finished", True)])),
    ]
    found = backlog(entry("subject", WAITS), *users)
    assert "a is used by Job other/theirs (3 nvidia.com/gpu) and Job own (1 " in told(
        found, "subject"
    )
    assert "by other namespaces (3 nvidia.com/gpu) and Job own" in told(found, "subject", False)
    assert set(found.turns) == {"subject"}


def test_the_first_in_a_strict_queue_blocks_the_rest():
    def strict(first):
        return backlog(
            entry("z", first, "other", priority=1), entry("b", {}), queueingStrategy="StrictFIFO"
        )

    assert told(strict(WAITS), "b").startswith("busy; its queue is StrictFIFO")
    assert told(strict(NEVER), "b").startswith("None; its queue is StrictFIFO")
    assert "blocked by Job other/z" in told(strict(NEVER), "b")
    assert "blocked by a workload of another namespace" in told(strict(NEVER), "b", False)
    assert "it blocks 1 other workload" in told(strict(NEVER), "z")
    set_aside = refused("Misconfigured", "workload namespace doesn't match ClusterQueue selector")
    assert "it is first" in told(strict(set_aside), "b")
    assert "it is first" in told(strict(refused("OnHold", "scaled to zero")), "b")


def test_an_older_kueue_leaves_a_stale_message_behind_the_first():
    waiting = (
        entry("a", WAITS),
        entry("b", refused("Inadmissible", "ClusterQueue team is inactive")),
    )
    assert told(backlog(*waiting, queueingStrategy="StrictFIFO"), "b").startswith("busy")
    stopped = backlog(*waiting, queueingStrategy="StrictFIFO", stopPolicy="Hold")
    assert told(stopped, "b").startswith("queue-mismatch")


def test_one_that_kueue_skipped_has_the_reason_of_its_like():
    found = backlog(entry("a", NEVER), entry("like", {}), entry("unlike", {}, gpus=2))
    assert told(found, "like").startswith("over-quota; ")
    bypassed = entry("b", refused("NoMatchingFlavor", "Bypassed scheduling evaluation"))
    assert told(backlog(entry("a", WAITS), bypassed), "b").startswith("busy; ")
    assert told(found, "unlike").startswith("None; Kueue has yet to admit it")


def test_a_refusal_from_a_retry_is_not_taken_as_lasting():
    def reason(message, *pod_sets):
        status = refused("NoMatchingFlavor", MAIN + message)
        return backlog(entry("x", status, pod_sets=pod_sets)).turns["x"][0].reason

    assert reason(TAINT, "first", "second") is INCONCLUSIVE
    crowded = f"{TOO_LARGE}, {SUM.replace('(0)', '(4)')}"
    assert reason(crowded.replace("flavor c", "flavor a"), "first", "second") is INCONCLUSIVE
    assert reason(crowded, "first", "second").rule == "over-quota"
    assert reason(f"{AFFINITY}, {TAINT}", "first", "second").rule == "queue-mismatch"
    assert reason(TAINT, "main").rule == "queue-mismatch"


def test_a_refusal_for_size_gives_way_to_what_has_changed():
    def reason(subject, *others, **spec):
        return backlog(subject, *others, **spec).turns["x"][0].reason

    def too_large(amount):
        message = f"{MAIN}{TOO_LARGE}, {SUM}".replace("flavor c", "flavor a")
        return refused("ExceedsMaxQuota", message.replace("(12)", f"({amount})"))

    assert reason(entry("x", too_large(5))).rule == "over-quota"
    assert reason(entry("x", too_large(4))) is INCONCLUSIVE
    shrinking = entry("x", too_large(5))
    shrinking["spec"]["podSets"][0]["minCount"] = 1
    assert reason(shrinking) is INCONCLUSIVE
    first = entry("first", WAITS, priority=1)
    assert reason(entry("x", NEVER), first, queueingStrategy="StrictFIFO") is INCONCLUSIVE


def test_a_wait_ends_when_the_queue_is_stopped():
    assert told(backlog(entry("x", WAITS), stopPolicy="Hold"), "x").startswith("queue-mismatch")
    own = local_queue() | {"status": {"conditions": [condition("Active", False, message="No")]}}
    found = Backlog(
        Listing([WORKLOAD.reduce(entry("x", WAITS))]), snapshot_of(policy(), [own]).inventory.facts
    )
    assert told(found, "x").startswith("queue-mismatch; its queue is inactive")


def test_of_those_made_in_one_second_the_one_that_was_tried_is_first():
    found = backlog(entry("a", {}, gpus=2), entry("b", NEVER), queueingStrategy="StrictFIFO")
    assert "blocked by Job b" in told(found, "a")
    assert told(backlog(entry("a", {}), entry("b", NEVER)), "a").startswith("over-quota")


def test_what_else_holds_a_workload():
    evicted = condition("Evicted", True, "Preempted", at="2026-02-02T00:00:00Z")
    preempted = [*WAITS["conditions"], evicted, condition("Preempted", True, "InCohortReclamation")]
    checks = [{"name": "provision", "state": "Pending", "message": "no stock"}]
    found = backlog(
        entry("preempted", {"conditions": preempted}),
        entry("checked", admitted("a", 1, conditions=[], admissionChecks=checks)),
        entry("off", NEVER, active=False),
        entry("later", refused("Pending", "Too slow", condition("Requeued", False))),
    )
    assert "preempted to give back quota" in told(found, "preempted")
    assert found.turns["preempted"][0].entry.since == "2026-02-02T00:00:00Z"
    assert told(found, "checked").endswith("the admission check provision; Kueue says: no stock")
    assert told(found, "off").startswith("None; its Workload is deactivated")
    assert told(found, "later").startswith("None; Kueue will put it back")
