"""`audit` on a changed cluster, and for whoever is on call."""

import json

import pytest

from harness import PODFIT, wait_until
from harness.objects import GPU, L4, T4, deployment, family, job, node, node_pool, pod, policy

RECREATE = {"strategy": {"type": "Recreate"}}
GKE_POOL = "cloud.google.com/gke-nodepool"
ON_GKE = policy(nap={"nvidia-l4": 4, "nvidia-tesla-t4": 4})
A10G = {"karpenter.k8s.aws/instance-gpu-name": "a10g"}
POOL = node_pool(family("g5"), limits={GPU: 4})


@pytest.fixture(scope="module")
def cluster(plane):
    """NAP made the L4s, a person made the T4s, and Karpenter made the A10Gs."""
    plane.define("karpenter.sh", "v1", "NodePool", "nodepools", "Cluster")
    plane.apply(
        POOL,
        node("l4", {**L4, GKE_POOL: "nap-g2"}, gpus=4),
        node("t4", T4, gpus=4),
        node("a10g", {**A10G, "karpenter.sh/nodepool": "gpu"}, gpus=4),
    )
    plane.apply(
        deployment(1, "on-l4", spec=RECREATE, select=L4, gpus=4),
        deployment(0, "idle", spec=RECREATE, select=L4, gpus=4),
        deployment(1, "on-t4", spec=RECREATE, select=T4, gpus=4),
        deployment(2, "on-a10g", spec=RECREATE, select=A10G, gpus=2),
    )
    wait_until(lambda: sum("nodeName" in found["spec"] for found in plane.pods("default")) == 4)
    return plane


@pytest.fixture
def audit(cluster, write):
    def run(rules, *more):
        return cluster.run(PODFIT, "audit", "--policy", write("p.yaml", rules), *more, check=False)

    return run


def at_risk(done):
    return {one["name"]: one["rule"] for one in json.loads(done.stdout)["atRisk"]}


def test_a_lower_limit_puts_at_risk_what_only_the_autoscaler_s_nodes_hold(audit):
    assert at_risk(audit(ON_GKE, "-o", "json")) == {}
    lower = policy(nap={"nvidia-l4": 2, "nvidia-tesla-t4": 2})
    done = audit(lower, "-o", "json")
    assert at_risk(done) == {"on-l4": "gpu-limit", "idle": "gpu-limit"}
    assert (done.returncode, json.loads(done.stdout)["results"]) == (0, [])
    text = audit(lower).stdout
    assert "At risk: 2 workloads could not get nodes like today's again\n" in text
    assert text.endswith("; 2 at risk\n")


def test_objects_are_laid_over_the_cluster_s(audit, write):
    smaller = write("pool.yaml", {**POOL, "spec": {**POOL["spec"], "limits": {GPU: 1}}})
    found = at_risk(audit(policy("eks"), "--capacity", smaller, "-o", "json"))
    assert found["on-a10g"] == "gpu-limit"
    another = write("more.yaml", node_pool(family("g5"), name="more"))
    more = audit(ON_GKE, "--capacity", smaller, "--capacity", another, "-o", "json")
    assert at_risk(more) == {}


def test_a_workload_that_is_short_already_is_at_risk_of_getting_fewer_still(cluster, audit):
    short = job("short", spec={"parallelism": 5, "suspend": True}, select=L4, gpus=1)
    cluster.apply(short)
    try:
        assert "short" not in at_risk(audit(ON_GKE, "-o", "json"))
        assert "short" in at_risk(audit(policy(nap={"nvidia-l4": 2}), "-o", "json"))
    finally:
        cluster.kubectl("delete", "job", "short")


def test_without_the_last_autoscaler_only_the_other_nodes_stay(audit):
    found = at_risk(audit(policy("eks"), "--without", "nodepool/gpu", "-o", "json"))
    assert found["on-a10g"] == "no-matching-node"
    assert "on-t4" not in found


def test_a_node_that_is_taken_away_changes_verdicts(audit):
    report = json.loads(
        audit(policy(nap={"nvidia-l4": 4}), "--without=Node/t4", "-o", "json").stdout
    )
    assert [(c["name"], c["after"]) for c in report["changes"]] == [("on-t4", "denied")]


@pytest.mark.parametrize(
    ("subject", "error"),
    [
        ("nodepool/cpu", "there is no NodePool cpu"),
        ("nodepol/gpu", "did you mean 'nodepool'?"),
        ("nodepool", "name one NodePool, as in nodepool/NAME"),
    ],
)
def test_what_cannot_be_taken_away_is_an_error(audit, subject, error):
    done = audit(ON_GKE, "--without", subject)
    assert (done.returncode, done.stdout, error in done.stderr) == (2, "", True)


def test_forty_pending_pods_fit_a_screen_with_the_hopeless_first(audit, cluster, namespace):
    alike = [job(f"sweep-{n}", select=L4, gpus=1, limits={"cpu": f"{n + 1}m"}) for n in range(30)]
    others = [deployment(2, f"serve-{n}", spec=RECREATE, select=T4, gpus=1) for n in range(4)]
    gated = pod("later", schedulingGates=[{"name": "example.com/later"}])
    cluster.apply(*alike, *others, gated, job("huge", select=L4, gpus=8), flags=["-n", namespace])
    wait_until(lambda: sum("conditions" in p["status"] for p in cluster.pods(namespace)) == 40)

    assert len(json.loads(audit(ON_GKE, "-n", namespace, "-o", "json").stdout)["stuck"]) == 36
    lines = audit(ON_GKE, "-n", namespace).stdout.splitlines()
    groups = [line.split(", for ")[0] for line in lines if "without a node" in line]
    assert [group.rpartition(": ")[2].split()[0] for group in groups] == ["1", "30", "8", "1"]
    assert groups[0].startswith("  Job/huge in ")
    assert " and 27 more in " in groups[1]
    assert len(lines) <= 36, "\n".join(lines)
