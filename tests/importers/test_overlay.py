"""GKE's figures laid over a policy, and what is then refused."""

import json
from datetime import UTC, datetime

import pytest

from harness.google import cluster, gpus, node_pool
from harness.objects import GPU, L4, node, policy, stateful_set
from tests.support.judging import snapshot_of, workload_of
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import Context, judge
from webhook.importers.formats import read_cluster
from webhook.importers.output.update import update
from webhook.importers.overlay import Answer, Reading, laid_over
from webhook.model import labels
from webhook.policy.loader import load_policy
from webhook.policy.policy import BUILT_IN
from webhook.runtime.state import State

POOL = node_pool("l4", "g2-standard-8", 2, accelerators=gpus("nvidia-l4", 1))
BEFORE = cluster({"nvidia-l4": 4}, POOL)
FIXED = cluster(None, POOL | {"autoscaling": {}, "initialNodeCount": 1})


def verdict(count, snapshot):
    context = Context(outdated=snapshot.policy.why_outdated(), tells_origin=True)
    return judge(workload_of(stateful_set(count, select=L4, gpus=1)), snapshot, context)


def synced(described, around=(), **written):
    found = snapshot_of(policy(**written), around)
    return Snapshot(
        laid_over(found.policy, Reading(Answer(described, datetime.now(UTC)))), found.inventory
    )


def test_laying_over_gives_what_an_update_gives():
    own = {"name": "l4", "startupTaints": ["a:NoSchedule"], "capacity": {"example.com/a": 1}}
    text = json.dumps(policy(nap={"nvidia-l4": 1}, pools=[{"name": "rack"}, own]))
    updated = update(text, read_cluster(json.dumps(BEFORE), "file", None)).policy
    written, expected = load_policy(text, "file"), load_policy(updated, "file")
    found = laid_over(written, Reading(Answer(BEFORE, datetime.now(UTC))))
    assert (found.nap, found.pools, found.digest) == (expected.nap, expected.pools, written.digest)


def test_the_built_in_policy_gets_the_figures_and_still_only_warns():
    found = laid_over(BUILT_IN, Reading(Answer(BEFORE, datetime.now(UTC))))
    assert (found.nap.limits["nvidia-l4"], found.actions) == (4000, BUILT_IN.actions)


def test_the_count_that_a_pool_was_made_with_proves_nothing():
    live = [node(f"n{n}", {**L4, labels.GKE_NODE_POOL: "l4"}, gpus=1) for n in range(3)]
    fitting, beyond = (verdict(count, synced(FIXED, live)) for count in (3, 4))
    assert (fitting.findings, fitting.unknown) == ((), ())
    for unsure in (beyond, verdict(1, synced(FIXED))):
        assert unsure.findings == ()
        assert unsure.unknown == ("the policy does not say whether pool l4 can grow",)


def test_such_a_pool_s_written_size_counts():
    snapshot = synced(FIXED, pools=[{"name": "l4", "maxNodes": 4}])
    assert verdict(4, snapshot).findings == ()
    assert not verdict(5, snapshot).allowed
    assert "apart from l4 in podfit's policy" in verdict(5, snapshot).findings[0].message


@pytest.mark.parametrize(
    ("written", "is_shared"),
    [
        ({"capacity": {GPU: 4}}, True),
        ({"labels": {"nvidia.com/device-plugin.config": "shared"}}, True),
        ({"capacity": {GPU: 4}, "machineTypes": ["g2-standard-48"]}, False),
        ({"capacity": {GPU: 4}, "labels": {labels.GKE_SHARING: "time-sharing"}}, False),
    ],
)
def test_sharing_that_gke_cannot_see_is_kept(written, is_shared):
    snapshot = synced(cluster(None, POOL), pools=[{"name": "l4", **written}])
    assert verdict(8, snapshot).allowed is is_shared


def test_a_policy_that_does_not_suit_the_cluster_only_warns():
    autopilot = {"name": "ml", "autopilot": {"enabled": True}}
    found = verdict(3, synced(autopilot, nap={"nvidia-l4": 2}))
    assert found.allowed
    assert "is a policy for gke, not for gke-autopilot" in found.findings[0].message


def test_a_replica_refuses_by_no_written_figure_before_a_reading_or_after_its_loss():
    state = State()
    state.use_cloud(None)
    state.use_policy(snapshot_of(policy(nap={"nvidia-l4": 2})).policy)
    assert "has not yet read" in verdict(3, state.snapshot).findings[0].message
    state.use_cloud(Reading())
    assert not verdict(3, state.snapshot).allowed
    for reading in (Reading(Answer(BEFORE, datetime.now(UTC))), Reading()):
        state.use_cloud(reading)
        assert [verdict(count, state.snapshot).allowed for count in (3, 5)] == [True, False]
