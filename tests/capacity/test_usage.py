"""What DaemonSets and other pods hold."""

import pytest

from harness.objects import (
    GPU,
    deployment,
    family,
    job,
    node,
    node_pool,
    pod,
    policy,
)
from tests.support.judging import message, outcome, snapshot_of
from webhook.facts.bound_pods import read_bound_pod

L4 = {"cloud.google.com/gke-accelerator": "nvidia-l4"}
NAP = policy(nap={"nvidia-l4": 4, "cpu": 1000, "memory": 10000})
FIXED = policy("none", fixedNodes=True)
GPU_NODE = node("gpu-1", L4, gpus=4, cpu=48)
EVERYWHERE = [{"operator": "Exists"}]


def holder(namespace="vision", gpus=4, **options):
    owner = {"kind": "ReplicaSet", "name": "serve-abc", "controller": True}
    meta = {"namespace": namespace, "ownerReferences": [owner]}
    labels = {"pod-template-hash": "abc"}
    return pod(gpus=gpus, nodeName="gpu-1", meta=meta, labels=labels, **options)


def priority_class(value, **more):
    return {"kind": "PriorityClass", "metadata": {"name": "own"}, "value": value, **more}


def daemon(cpus, **options):
    return deployment(kind="DaemonSet", limits={"cpu": cpus}, **options)


@pytest.mark.parametrize(
    ("subject", "others", "expected"),
    [
        (job(gpus=2, select=L4), [holder()], "warn busy"),
        (job(gpus=2, select=L4), [holder(gpus=2)], ""),
        (job(gpus=2, select=L4, spec={"suspend": True}), [holder()], ""),
        (job(gpus=8, select=L4), [holder()], "deny gpu-limit"),
        (deployment(name="serve", gpus=2, select=L4), [holder("default")], ""),
        (deployment(name="serve", gpus=2, select=L4), [holder()], "warn busy"),
        (pod(gpus=2, select=L4, priorityClassName="own"), [holder(), priority_class(1)], ""),
        (pod(gpus=2, select=L4, priorityClassName="own"), [holder()], ""),
        (
            pod(gpus=2, select=L4, priorityClassName="own"),
            [holder(), priority_class(1, preemptionPolicy="Never")],
            "warn busy",
        ),
        (pod(gpus=2, select=L4), [holder(priority=-1)], ""),
    ],
)
def test_busy_means_no_new_node_and_no_room(subject, others, expected):
    assert outcome(subject, NAP, [GPU_NODE, *others]) == expected


def test_a_limit_with_room_for_a_node_is_not_busy():
    rules = policy(nap={"nvidia-l4": 6, "cpu": 1000, "memory": 10000})
    assert outcome(pod(gpus=2, select=L4), rules, [GPU_NODE, holder()]) == ""
    assert "leaves only 2 of 6 nvidia-l4" in message(pod(gpus=4), rules, [GPU_NODE, holder()])


def test_a_warning_names_other_namespaces_only_if_the_policy_says_so():
    subject, capacity = pod(gpus=1), [GPU_NODE, holder()]
    assert "0 of 4 GPUs free (held by 1 namespace)" in message(subject, NAP, capacity)
    named = message(subject, {**NAP, "showHolders": True}, capacity)
    assert "the limit of 4 nvidia-l4 is reached" in named
    assert "vision/Deployment/serve holds 4" in named


def test_a_limit_s_use_is_split_by_namespace():
    uses = snapshot_of(NAP, [GPU_NODE, holder(gpus=2), holder("speech", 1)]).occupancy.uses()
    (use,) = (use for use in uses if use.limit.resource == GPU)
    assert use[1:] == (4000, {"vision": 2000, "speech": 1000})


SOURCES = {
    "a pool": (policy("none", pools=[{"name": "p", "capacity": {"cpu": 4}, "labels": L4}]), []),
    "a Node": (FIXED, [node(labels=L4, cpu=4)]),
    "Karpenter": (
        policy("eks"),
        [node_pool(family("m5"), ("karpenter.k8s.aws/instance-cpu", "In", "4"), labels=L4)],
    ),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "warn too-large"),
        ({"select": {**L4, "kubernetes.io/os": "linux"}}, "warn too-large"),
        ({"select": {"kubernetes.io/os": "windows"}}, ""),
        ({"select": {"team": "other"}}, ""),
    ],
)
def test_a_daemon_set_comes_off_the_nodes_that_it_runs_on(source, options, expected):
    rules, capacity = SOURCES[source]
    for found in (found for found in capacity if found["kind"] == "Node"):
        found["metadata"]["labels"]["kubernetes.io/os"] = "linux"
    strict = {**rules, "actions": {"*": "deny"}}
    assert outcome(pod(limits={"cpu": 3}), strict, [*capacity, daemon(2, **options)]) == expected


def test_a_daemon_set_stays_off_a_node_whose_taint_it_does_not_tolerate():
    tainted = node(taints=["team=a:NoSchedule"], cpu=4)
    subject = pod(limits={"cpu": 3}, tolerations=EVERYWHERE)
    assert outcome(subject, FIXED, [tainted, daemon(2)]) == ""
    text = message(subject, FIXED, [tainted, daemon(2, tolerations=EVERYWHERE)])
    assert "has 2 once the system and its DaemonSets (cpu 2) have taken their part" in text


@pytest.mark.parametrize(("reason", "expected"), [("Deferred", "warn busy"), ("Infeasible", "")])
def test_a_resize_that_can_never_happen_holds_nothing(reason, expected):
    resized = holder(gpus=0, limits={"cpu": 48})
    resized["status"] = {
        "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
        "containerStatuses": [{"name": "main", "allocatedResources": {"cpu": "1"}}],
    }
    assert outcome(pod(limits={"cpu": 8}), FIXED, [GPU_NODE, resized]) == expected


def test_asking_for_owners_does_not_go_through_the_pods_again():
    """The monitor limits the time of its answers, and one pass over every Pod can use it all."""
    pods = [read_bound_pod(holder())]
    occupancy = snapshot_of(NAP, [GPU_NODE]).with_bound_pods(pods).occupancy
    pods.clear()
    assert occupancy.owners_in("vision") == {("Deployment", "serve"): ["gpu-1"]}
