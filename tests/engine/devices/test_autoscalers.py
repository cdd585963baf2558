"""What each autoscaler does for a pod with claims."""

import pytest

from harness.devices import (
    ATTRIBUTES,
    allocated,
    at_least,
    claim_template,
    claiming,
    device_class,
    request,
    resource_slice,
)
from harness.objects import (
    GPU,
    L4,
    compute_class,
    family,
    node,
    node_pool,
    pod,
    policy,
    stateful_set,
)
from tests.support.judging import message, outcome, said, snapshot_of, workload_of
from webhook.engine.context import Context
from webhook.explain.limit_usage import usage_of

OWN = claiming("gpu")
CLASSES = [device_class(extendedResourceName=GPU), device_class("dra.net")]
ONE_GPU = [*CLASSES, claim_template()]
ONE_NIC = [*CLASSES, claim_template(request(of="dra.net"))]
NO_MATCH = "warn no-matching-device"
IN_POOL = {**L4, "cloud.google.com/gke-nodepool": "dra"}
POOL = {"name": "dra", "machineTypes": ["g2-standard-24"], "labels": L4, "maxNodes": 10}
ON_ITS_NODE = {**IN_POOL, "node.kubernetes.io/instance-type": "g2-standard-24"}
RUNNING = [node("a", ON_ITS_NODE), resource_slice("a", "L4", "L4")]


def on_gke(limit, *pools):
    return policy(nap={"nvidia-l4": limit}, pools=list(pools), actions={"*": "deny"})


@pytest.mark.parametrize("known", [[], ONE_GPU, ONE_NIC])
def test_a_claim_lifts_no_limit(known):
    assert outcome(pod(select=L4, gpus=8, **OWN), on_gke(4), known) == "deny gpu-limit"
    assert outcome(stateful_set(3, gpus=2, **OWN), on_gke(4), known) == "deny gpu-total"
    fixed, nodes = {**on_gke(4), "fixedNodes": True}, [*known, *RUNNING]
    assert "deny too-large" in outcome(pod(limits={"cpu": 65}, **OWN), fixed, nodes)
    assert outcome(pod(select={"a": "b"}, **OWN), fixed, nodes) == "deny no-matching-node"


def test_nap_makes_no_pool_for_claimed_gpus_and_may_for_other_devices():
    assert said(pod(select=L4, **OWN), on_gke(8), ONE_GPU) == NO_MATCH
    assert "creates no pool for a claim on GPUs" in message(pod(**OWN), on_gke(8), ONE_GPU)
    assert said(pod(select=L4, gpus=1, **OWN), on_gke(8), ONE_NIC) == "unknown"
    in_class = pod(select={"cloud.google.com/compute-class": "fast"}, **OWN)
    assert said(in_class, on_gke(8), [*ONE_GPU, compute_class("fast")]) == NO_MATCH


def test_a_plain_request_stays_plain_although_a_class_serves_it():
    assert said(pod(select=L4, gpus=4), on_gke(8), [*ONE_GPU, *RUNNING]) == "fits"
    assert said(pod(gpus=1), policy("eks"), [*ONE_GPU, node_pool(family("g6"))]) == "fits"


def test_karpenter_ignores_claims():
    cluster = [*ONE_GPU, node_pool(family("g6"))]
    assert "unless its DRA support is on" in message(pod(**OWN), policy("eks"), cluster)
    cluster += [node("a", {"karpenter.sh/nodepool": "gpu"}), resource_slice("a", "L4")]
    assert said(pod(**OWN), policy("eks"), cluster) == "fits"
    assert "Karpenter launches no node" in message(stateful_set(2, **OWN), policy("eks"), cluster)


@pytest.mark.parametrize(
    "pool",
    [
        POOL,
        {"name": "dra", "labels": L4, "maxNodes": 10},
        {"name": "dra", "labels": {**L4, "nvidia.com/device-plugin.config": "a"}, "maxNodes": 10},
    ],
)
def test_a_declared_pool_s_nodes_show_what_more_would_have_and_count_against_nap(pool):
    cluster = [*ONE_GPU, *RUNNING]
    assert said(stateful_set(6, **OWN), on_gke(6, pool), cluster) == "fits"
    assert said(stateful_set(7, **OWN), on_gke(6, pool), cluster) == "warn partial-fit"
    assert "limit is 6 nvidia-l4" in message(stateful_set(7, **OWN), on_gke(6, pool), cluster)
    larger = [*CLASSES, *RUNNING, claim_template(request(1, at_least("24Gi")))]
    assert said(pod(**OWN), on_gke(6, pool), larger) == NO_MATCH


def test_a_pool_at_zero_may_have_the_devices_unless_its_machines_have_no_gpu():
    cluster = [*ONE_GPU, node("other"), resource_slice("other", driver="dra.net")]
    assert said(pod(**OWN), on_gke(6, POOL), cluster) == "unknown"
    without = {"name": "cpu", "machineTypes": ["e2-standard-4"]}
    assert said(pod(**OWN), on_gke(6, without), cluster) == NO_MATCH


def test_a_node_that_has_just_come_may_yet_get_its_driver():
    def with_node_made(at):
        made = node("a", ON_ITS_NODE)
        made["metadata"]["creationTimestamp"] = at
        return [*ONE_GPU, made, resource_slice("other", driver="dra.net")]

    assert said(pod(**OWN), on_gke(6, POOL), with_node_made("2999-01-01T00:00:00Z")) == "unknown"
    assert said(pod(**OWN), on_gke(6, POOL), with_node_made("2020-01-01T00:00:00Z")) == NO_MATCH


def test_no_denial_rests_on_a_slice():
    """The driver has published only one of the Node's two cards."""
    cluster = [*CLASSES, node("a", ON_ITS_NODE), resource_slice("a", "L4")]
    assert said(stateful_set(2, gpus=1), on_gke(0), cluster) == "warn gpu-total"
    assert said(pod(gpus=2), {**on_gke(0), "fixedNodes": True}, cluster) == "warn too-large"


def test_claimed_cards_use_up_a_limit():
    cluster = [*ONE_GPU, *RUNNING, allocated("a", 0, 1), pod("holder", nodeName="a")]
    assert said(pod(**OWN), on_gke(4, POOL), cluster) == "fits"
    assert "the limit of 2 nvidia-l4 is reached" in message(pod(**OWN), on_gke(2, POOL), cluster)
    snapshot = snapshot_of(on_gke(4, POOL), cluster)
    usages = usage_of([workload_of(stateful_set(3, **OWN))], snapshot, Context())
    (usage,) = (one for one in usages if one.limit.gpu_type)
    assert usage[1:] == (2000, {"default": 2000}, {"default": 3000})


@pytest.mark.parametrize(("parts", "expected"), [(7, "fits"), (0, "unknown")])
def test_a_class_may_serve_more_parts_than_there_are_cards(parts, expected):
    part = {"attributes": {"type": {"string": "mig"}}}
    published = resource_slice("a", *({"name": f"mig-{n}", **part} for n in range(parts)))
    cluster = [*CLASSES, node("a", ON_ITS_NODE), published]
    assert said(stateful_set(4, gpus=1), on_gke(2), cluster) == expected


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        (f"{ATTRIBUTES}.type == 'mig'", "unknown"),
        (f"{ATTRIBUTES}.type == 'mig' && {ATTRIBUTES}.profile == '1g.5gb'", "unknown"),
        (f"cel.bind(gpu, {ATTRIBUTES}, gpu.type == 'mig')", "unknown"),
        (f"{ATTRIBUTES}.profile == '1g.5gb'", "unknown"),
        ("device.driver == 'gpu.nvidia.com'", "deny gpu-total"),
        (f"{ATTRIBUTES}.type == 'gpu'", "deny gpu-total"),
        (f"{ATTRIBUTES}.type == 'gpu' && {ATTRIBUTES}.brand == 'Nvidia'", "deny gpu-total"),
    ],
)
def test_a_pool_at_zero_may_be_divided_if_the_class_serves_partitions(selector, expected):
    serving = device_class("ours", selector, extendedResourceName=GPU)
    assert said(stateful_set(4, gpus=1), on_gke(2, POOL), [serving]) == expected
    of_karpenter = node_pool(family("p4d"), limits={GPU: 8})
    assert said(stateful_set(9, gpus=1), policy("eks"), [serving, of_karpenter]) == expected


def test_a_machine_without_gpus_needs_no_slice_to_say_so():
    system = node("system", {"node.kubernetes.io/instance-type": "m5.large"})
    assert said(pod(**OWN), policy("eks"), [*ONE_GPU, system, node_pool(family("g6"))]) == NO_MATCH
