"""`busy` from the monitor's summary, held against `busy` from the Pods themselves."""

import random
import time
from collections import Counter
from dataclasses import replace

import msgspec
import pytest

from harness.objects import L4, T4, ZONE, deployment, job, node, pod, policy
from tests.support.judging import snapshot_of, workload_of
from webhook.capacity.nodes.summary import summarise
from webhook.cluster.installation.summary import UsageLease
from webhook.engine.context import Context
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import judge
from webhook.explain.explanation import explain
from webhook.explain.pending_pods import PendingPod

POOL = "cloud.google.com/gke-nodepool"
FIXED = policy(fixedNodes=True)
STORED = {"uid": "00000000-uid", "resourceVersion": "1"}


def holder(on, gpus=1, owner=0, **options):
    reference = {"kind": "Job", "name": f"job-{owner}", "uid": f"{owner:08}-uid"}
    meta = {"namespace": "default", "ownerReferences": [{**reference, "controller": True}]}
    return pod(gpus=gpus, nodeName=on, meta=meta, **options)


def summary_of(snapshot):
    return summarise(snapshot.inventory.fleet, snapshot.inventory.holders or (), show_holders=False)


def is_busy(subject, snapshot, summary=None, **context):
    if summary is not None:
        inventory = replace(snapshot.inventory, holders=None, summary=summary)
        snapshot = Snapshot(snapshot.policy, inventory)
    findings = judge(workload_of(subject), snapshot, Context(**context)).findings
    return any(finding.rule == "busy" for finding in findings)


def random_cluster(rng):
    objects = []
    for number in range(rng.randint(1, 5)):
        free = rng.choice([1, 2, 4])
        labels = {**rng.choice([L4, T4]), ZONE: rng.choice("ab"), POOL: rng.choice("pq")}
        objects.append(node(f"node-{number}", labels, gpus=free))
        while free and rng.random() < 0.9:
            free -= (gpus := rng.randint(1, free))
            priority = rng.choice([0, 0, 0, -1, 5])
            objects.append(holder(f"node-{number}", gpus, rng.randrange(6), priority=priority))
    return objects


def test_the_summary_never_says_busy_where_the_pods_show_room():
    rng, answers = random.Random(1), Counter()
    for _ in range(600):
        limits = policy(nap={"nvidia-l4": rng.choice([2, 4, 8]), "nvidia-tesla-t4": 4})
        snapshot = snapshot_of(rng.choice([FIXED, limits]), random_cluster(rng))
        select = {**rng.choice([L4, T4, {}]), **rng.choice([{}, {}, {ZONE: "a"}])}
        options = {"select": select, "gpus": rng.choice([1, 2]), "priority": rng.choice([0, 0, 5])}
        subject = job(**options) if rng.random() < 0.7 else job("job-0", meta=STORED, **options)
        by_summary, by_pods = (
            is_busy(subject, snapshot, summary_of(snapshot)),
            is_busy(subject, snapshot),
        )
        assert by_pods or not by_summary
        answers[by_pods, by_summary] += 1
    assert answers[True, True] > 8 * answers[True, False] > 0


def test_a_node_that_the_summary_has_not_seen_may_have_room():
    before = [node("a", L4, gpus=1), holder("a")]
    summary = summary_of(snapshot_of(FIXED, before))
    assert is_busy(job(gpus=1), snapshot_of(FIXED, before), summary)
    for labels in (L4, T4):
        assert not is_busy(
            job(gpus=1), snapshot_of(FIXED, [*before, node("b", labels, gpus=1)]), summary
        )


def test_nodes_that_podfit_has_long_not_read_prove_nothing():
    snapshot = snapshot_of(FIXED, [node("a", L4, gpus=1), holder("a")])
    assert not is_busy(job(gpus=1), snapshot, summary_of(snapshot), outdated="a watch is broken")


def test_it_stays_small_and_then_any_stored_workload_may_be_a_holder():
    objects = [x for n in range(500) for x in (node(f"n{n}", L4, gpus=1), holder(f"n{n}", 1, n))]
    snapshot = snapshot_of(FIXED, objects)
    summary = summary_of(snapshot)
    assert len(msgspec.json.encode(summary)) < 300
    assert is_busy(job(gpus=1), snapshot, summary)
    assert not is_busy(job(gpus=1, meta=STORED), snapshot, summary)


@pytest.mark.parametrize(("age", "holds"), [(0, True), (-5, True), (31, False), (-3600, False)])
def test_a_lease_holds_for_its_time_and_not_by_a_wrong_clock(age, holds):
    assert (UsageLease("digest", time.time() - age, 30).seconds_left() > 0) is holds


def test_a_reader_is_not_told_to_wait_for_what_may_be_its_own_rollout():
    subject = deployment(meta={**STORED, "namespace": "default"}, select=L4, gpus=1)
    snapshot = snapshot_of(FIXED, [node("l4", L4, gpus=1), holder("l4")])
    inventory = replace(snapshot.inventory, holders=None, summary=summary_of(snapshot))
    waiting = [PendingPod(workload_of(pod("new", select=L4, gpus=1)), "")]
    found = explain(workload_of(subject), Snapshot(snapshot.policy, inventory), Context(), waiting)
    assert found.state == "unknown"
    assert "its own pods hold some, and a rolling update needs 2 pods at once" in found.message


def test_every_limit_that_is_used_up_is_named():
    limits = policy(nap={"nvidia-l4": 1, "cpu": 64})
    snapshot = snapshot_of(limits, [node("l4", L4, gpus=1, cpu=64), holder("l4")])
    (finding,) = judge(workload_of(job(select=L4, gpus=1)), snapshot).findings
    assert "the limit of 64 CPUs and 1 nvidia-l4 is reached" in finding.message
