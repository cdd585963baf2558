"""`cloud-quota`, and what a denial says of where its figures came from."""

from datetime import UTC, datetime, timedelta

import pytest

from harness.google import cluster, gpus, node_pool, region
from harness.objects import L4, deployment, job, node, policy, thing
from harness.objects import node_pool as karpenter_pool
from tests.support.judging import snapshot_of, workload_of
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import Context, judge
from webhook.importers.overlay import Answer, Reading, laid_over
from webhook.model import labels
from webhook.monitor.gke.answers import checked_region

T4, H100 = ({labels.GKE_ACCELERATOR: f"nvidia-{name}"} for name in ("tesla-t4", "h100-80gb"))
SPOT = {**L4, labels.GKE_SPOT: "true"}
NAP = cluster({"nvidia-l4": 64, "nvidia-tesla-t4": 64, "nvidia-h100-80gb": 64})
QUOTAS = {"NVIDIA_L4_GPUS": 4, "PREEMPTIBLE_NVIDIA_L4_GPUS": 2, "NVIDIA_T4_GPUS": 6}
TOLERANT = [{"key": labels.GKE_SPOT, "operator": "Exists"}]


def findings(subject, described=NAP, around=(), age=0, **quotas):
    now = datetime.now(UTC)
    known = Answer(checked_region(region(**QUOTAS | quotas)), now - timedelta(minutes=age))
    written = snapshot_of(policy(actions={"cloud-quota": "deny"}), around)
    synced = laid_over(written.policy, Reading(Answer(described, now), known))
    verdict = judge(workload_of(subject), Snapshot(synced, written.inventory))
    assert verdict.allowed
    return " ".join(finding.message for finding in verdict.findings)


def pods(count, select=L4, each=1, **options):
    return deployment(count, kind="StatefulSet", select=select, gpus=each, **options)


@pytest.mark.parametrize(
    ("subject", "words"),
    [
        (pods(5), "need 5 nvidia-l4, but in us-central1 the project's quota NVIDIA_L4_GPUS is 4."),
        (pods(1, each=8), "raise that quota to 8"),
        (pods(3, SPOT), "quota PREEMPTIBLE_NVIDIA_L4_GPUS is 2."),
        (pods(3, {**L4, labels.GKE_PROVISIONING: "spot"}), "quota PREEMPTIBLE_NVIDIA_L4_GPUS"),
        (pods(7, tolerations=TOLERANT), "NVIDIA_L4_GPUS is 4 and PREEMPTIBLE_NVIDIA_L4_GPUS is 2"),
        (pods(2, T4, 3), "need 8 nvidia-tesla-t4"),
    ],
)
def test_it_names_the_metric_to_raise(subject, words):
    assert findings(subject).startswith("cloud-quota: ")
    assert words in findings(subject)


@pytest.mark.parametrize(
    "subject",
    [
        pods(4),
        pods(2, SPOT),
        pods(6, tolerations=TOLERANT),
        pods(0),
        pods(1, H100, 8),
        pods(11, {}),
        pods(5, {**L4, labels.GKE_FLEX_START: "true"}),
        pods(8, {**L4, labels.GKE_SHARING: "time-sharing", labels.GKE_SHARED_CLIENTS: "2"}),
        deployment(kind="DaemonSet", select=L4, gpus=8),
    ],
)
def test_it_is_silent_where_the_quota_may_be_enough(subject):
    assert "cloud-quota" not in findings(subject)


def test_a_pool_uses_the_quota_of_its_own_kind():
    spot = node_pool("l4", "g2-standard-8", 9, accelerators=gpus("nvidia-l4", 1), spot=True)
    assert "quota PREEMPTIBLE_NVIDIA_L4_GPUS is 2" in findings(pods(3), cluster(None, spot))


@pytest.mark.parametrize("is_flex", [False, True])
def test_a_compute_class_s_flex_start_has_another_quota(is_flex):
    rule = {"gpu": {"type": "nvidia-l4", "count": 1}, "flexStart": {"enabled": is_flex}}
    spec = {"priorities": [rule], "nodePoolAutoCreation": {"enabled": True}}
    spec["whenUnsatisfiable"] = "DoNotScaleUp"
    around = [thing("cloud.google.com/v1", "ComputeClass", spec, "own")]
    found = findings(pods(5, {labels.GKE_COMPUTE_CLASS: "own"}), around=around)
    assert ("cloud-quota" in found) is not is_flex


def test_nodes_that_are_there_need_no_quota():
    live = [node("a", {**L4, labels.GKE_NODE_POOL: "nap-a"}, gpus=4)]
    assert findings(pods(4), around=live, NVIDIA_L4_GPUS=0) == ""
    assert "NVIDIA_L4_GPUS is 4" in findings(pods(8), around=live)


def test_roles_that_run_together_are_added_up():
    def role(name):
        spec = job(select=L4, gpus=1)["spec"] | {"parallelism": 3, "completions": 3}
        return {"name": name, "template": {"spec": spec}}

    both = thing("jobset.x-k8s.io/v1alpha2", "JobSet", {"replicatedJobs": [role("a"), role("b")]})
    assert "need 6 nvidia-l4" in findings(both)


def test_no_spot_quota_may_mean_that_the_other_is_used():
    assert "may use NVIDIA_L4_GPUS" in findings(pods(1, SPOT), PREEMPTIBLE_NVIDIA_L4_GPUS=0)


def test_old_quotas_are_not_used():
    assert findings(pods(5), age=9)
    assert not findings(pods(5), age=11)


def test_a_denial_names_the_policy_only_if_that_has_figures():
    def denial(subject, *described):
        found = judge(workload_of(subject), snapshot_of(*described), Context(tells_origin=True))
        assert not found.allowed
        return found.findings[0].message

    words = "NAP are from podfit's policy, which `podfit import --update` renews. Ask us."
    assert denial(pods(1, each=8), policy(nap={"nvidia-l4": 4}, help="Ask us.")).endswith(words)
    limited = [karpenter_pool(limits={"nvidia.com/gpu": 1}), node()]
    assert "policy" not in denial(pods(1, {}, 8), policy("eks"), limited)
