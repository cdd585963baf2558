"""`podfit gpus`."""

import json

import pytest

from harness import kueue
from harness.objects import (
    ACCELERATOR,
    GPU,
    L4,
    SPOT,
    T4,
    compute_class,
    family,
    node,
    node_pool,
    pod,
    policy,
    thing,
)
from tests.support.judging import outcome

LIMITS = policy(nap={"nvidia-l4": 6, "nvidia-tesla-t4": 3, "nvidia-tesla-a100": 0})
TYPE = "node.kubernetes.io/instance-type"
ON_SPOT = {"labels": {SPOT: "true"}, "taints": [f"{SPOT}=true:NoSchedule"]}
ON_AZURE = {"nodeClassRef": {"group": "karpenter.azure.com", "kind": "AKSNodeClass", "name": "a"}}


def pool(*machines, **more):
    return {"name": "gpu", "machineTypes": machines, "maxNodes": 3, **more}


@pytest.fixture
def gpus(podfit, write):
    def run(rules, capacity=(), *more, output="json"):
        given = ["--capacity", write("capacity.yaml", *capacity)] if capacity else []
        done = podfit("gpus", "--policy", write("policy.yaml", rules), *given, "-o", output, *more)
        assert done.returncode == 0
        if output == "text":
            return done.stdout
        return {row["type"]: row for row in json.loads(done.stdout)["gpus"]}

    return run


@pytest.mark.parametrize(
    ("rules", "capacity", "expected"),
    [
        (LIMITS, [], {"nvidia-l4": (4, 6), "nvidia-tesla-t4": (2, 3)}),
        (policy(nap={"nvidia-h200-141gb": 12}), [], {"nvidia-h200-141gb": (8, 8)}),
        (policy(nap={}), [compute_class("fast")], {"nvidia-l4": (1, 2500)}),
        (policy(pools=[pool("g2-standard-24", minNodes=1)]), [], {"nvidia-l4": (2, 4)}),
        (policy(pools=[pool("a2-highgpu-4g", **ON_SPOT)]), [], {"nvidia-tesla-a100": (4, 12)}),
        (policy(pools=[pool("g2-standard-4", taints=["team=a:NoSchedule"])]), [], {}),
        (policy("eks", pools=[pool("g5.12xlarge")]), [], {"a10g": (4, 12)}),
        (policy("aks", pools=[pool("Standard_NC64as_T4_v3")]), [], {"T4": (4, 12)}),
        (policy("eks", pools=[{"name": "a", "capacity": {GPU: 2}}]), [], {GPU: (2, None)}),
        (
            policy("eks"),
            [node_pool(family("g4dn", "g6e", "m5"), limits={GPU: 6})],
            {"l40s": (4, 6), "t4": (4, 6)},
        ),
        (
            policy("aks"),
            [node_pool((TYPE, "In", "Standard_NC48ads_A100_v4"), limits={GPU: 5}, **ON_AZURE)],
            {"A100": (2, 4)},
        ),
        (
            policy("none", fixedNodes=True),
            [node("a", {"nvidia.com/gpu.product": "NVIDIA-L40S"}, gpus=3), node("cpu")],
            {"NVIDIA-L40S": (3, 0)},
        ),
        (
            policy(nap={"nvidia-l4": 8}, pools=[pool("g2-standard-24", minNodes=1)]),
            [],
            {"nvidia-l4": (8, 6)},
        ),
        (
            policy("eks", pools=[pool("g5.xlarge", name="small"), pool("g5.12xlarge")]),
            [],
            {"a10g": (4, 12)},
        ),
        (
            policy("eks"),
            [node_pool(family("g4ad"), limits={"cpu": 64})],
            {"radeon-pro-v520": (4, 16)},
        ),
        (
            LIMITS,
            [node("a", {**L4, "cloud.google.com/gke-nodepool": "nap-g2"}, gpus=4)],
            {"nvidia-l4": (4, 2), "nvidia-tesla-t4": (2, 3)},
        ),
        (
            policy(nap={"nvidia-l4": 8}),
            [thing("v1", "LimitRange", {"limits": [{"type": "Container", "min": {GPU: 2}}]})],
            {"nvidia-l4": (8, 8)},
        ),
        (LIMITS, [node("a", L4, gpus=8)], {"nvidia-l4": (8, 0), "nvidia-tesla-t4": (2, 3)}),
    ],
)
def test_each_row_agrees_with_the_webhook(gpus, rules, capacity, expected):
    rows = gpus(rules, capacity)
    assert {name: (row["mostPerPod"], row["canAdd"]) for name, row in rows.items()} == expected
    for row in rows.values():
        most, more = (
            pod(select=row["selector"], limits={row["resource"]: row["mostPerPod"] + n})
            for n in (0, 1)
        )
        assert outcome(most, rules, capacity) == ""
        assert outcome(more, rules, capacity)


def test_what_is_free_is_known_only_from_the_pods(gpus):
    cordoned = node("b", L4, gpus=1)
    cordoned["spec"]["unschedulable"] = True
    nodes = [node("a", L4, gpus=4), cordoned]
    assert [row["free"] for row in gpus(LIMITS).values()] == [None, None]
    assert [row["free"] for row in gpus(LIMITS, nodes).values()] == [None, 0]
    row = gpus(LIMITS, [*nodes, pod(nodeName="a", gpus=1)])["nvidia-l4"]
    assert (row["free"], row["canAdd"], row["sources"]) == (3, 1, ["NAP", "live Nodes"])


def test_a_quota_bounds_one_pod_and_says_what_is_left(gpus):
    hard = {f"requests.{GPU}": 3, "limits.cpu": 10}
    quota = thing("v1", "ResourceQuota", {"hard": hard}, namespace="lab")
    quota["status"] = {"used": {f"requests.{GPU}": 2}}
    row = gpus(LIMITS, [quota], "-n", "lab")["nvidia-l4"]
    assert (row["mostPerPod"], row["allowed"]) == (3, 1)
    assert gpus(LIMITS, [quota])["nvidia-l4"]["allowed"] is None


def test_a_queue_allows_what_is_left_of_the_flavors_with_that_type(gpus):
    queue = kueue.cluster_queue(kueue.group(l4=5, t4=1))
    queue["status"] = {
        "flavorsReservation": [{"name": "l4", "resources": [{"name": GPU, "total": 2}]}]
    }
    objects = [queue, kueue.local_queue(), kueue.flavor("l4", L4), kueue.flavor("t4", T4)]
    assert [row["allowed"] for row in gpus(LIMITS, objects).values()] == [3, 1]


def test_the_text_has_a_selector_to_paste(gpus):
    heading, first, *_ = gpus(LIMITS, output="text").splitlines()
    assert heading.split("  ")[0] == "TYPE"
    assert first.split() == [
        "nvidia-l4",
        "24",
        "GB",
        "4",
        "?",
        "6",
        "-",
        f"{{{ACCELERATOR}:",
        '"nvidia-l4"}',
    ]
