"""What can add to a node makes the answer unknown, and an unknown answer says so."""

import pytest

from harness.objects import (
    ACCELERATOR,
    GPU,
    L4,
    ZONE,
    deployment,
    family,
    hpa,
    node,
    node_pool,
    pod,
    pod_term,
    policy,
    stateful_set,
    template,
    thing,
)
from tests.support.judging import outcome, verdict
from tests.support.ml_objects import volcano_job

TYPE = "node.kubernetes.io/instance-type"
EKS, NAP = policy("eks"), policy(nap={"nvidia-l4": 4})
CLASS_REF = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
G5 = node_pool(family("g5"), limits={GPU: 1}, nodeClassRef=CLASS_REF)


def answer(*arguments, **options):
    """The findings, or else whether it is known to fit."""
    found = verdict(*arguments, **options)
    return outcome(*arguments, **options) or ("unknown" if found.unknown else "fits")


def overlay(requirement, capacity):
    spec = {"requirements": node_pool(requirement)["spec"]["template"]["spec"]["requirements"]}
    return thing("karpenter.sh/v1alpha1", "NodeOverlay", {**spec, "capacity": capacity})


def node_class(user_data, name="default"):
    return thing("karpenter.k8s.aws/v1", "EC2NodeClass", {"userData": user_data}, name)


@pytest.mark.parametrize(
    ("beside_the_pool", "expected"),
    [
        (overlay(family("g5"), {GPU: 4}), "unknown"),
        (overlay(("karpenter.sh/nodepool", "In", "gpu"), {GPU: 4}), "unknown"),
        (overlay(family("g6"), {GPU: 4}), "deny gpu-limit"),
        (overlay(("team", "In", "a"), {GPU: 4}), "deny gpu-limit"),
        (overlay(family("g5"), {"example.com/fuse": 4}), "deny gpu-limit"),
        (node_class('device-sharing-strategy = "time-slicing"'), "unknown"),
        (node_class('device-sharing-strategy = "mps"'), "unknown"),
        (node_class("nvidia-smi mig -cgi 19,19 -C"), "unknown"),
        (node_class("run-migrations --dumps"), "deny gpu-limit"),
        (node_class("nvidia-smi mig", name="another"), "deny gpu-limit"),
        (node(labels={TYPE: "p5.48xlarge"}), "fits"),
        (node(labels={TYPE: "p99.48xlarge"}), "unknown"),
        (node(labels={TYPE: "Standard_NC48ads_A100_v4"}), "fits"),
        (node(labels={TYPE: "p5.48xlarge"}, **{"nvidia.com/hostdev": 8}), "fits"),
        (node(taints=[f"{GPU}:NoSchedule"]), "unknown"),
        (node(labels={TYPE: "g5.xlarge", "karpenter.sh/nodepool": "gpu"}, gpus=4), "fits"),
        (node_class("# no MIG here"), "deny gpu-limit"),
        (node(labels={TYPE: "g5.xlarge"}), "deny gpu-limit"),
        (node(labels={TYPE: "m99.large"}), "deny gpu-limit"),
    ],
)
def test_two_gpus_under_a_limit_of_one(beside_the_pool, expected):
    assert answer(pod(gpus=2), EKS, [G5, beside_the_pool]) == expected


@pytest.mark.parametrize("kind", ["NodeOverlay", "EC2NodeClass"])
def test_an_unread_overlay_or_class_puts_only_karpenter_s_devices_in_doubt(kind):
    assert answer(pod(gpus=2), EKS, [G5], unread=[kind]) == "unknown"
    assert answer(pod(limits={"cpu": 999}), EKS, [G5], unread=[kind]) == "warn too-large"
    assert answer(pod(select=L4, gpus=8), NAP, unread=[kind]) == "deny gpu-limit"


def test_one_node_that_splits_its_gpu_speaks_for_its_pool():
    sliced = node(labels={TYPE: "g5.xlarge", "karpenter.sh/nodepool": "gpu"}, gpus=4)
    assert answer(pod(gpus=8), EKS, [G5, sliced]) == "unknown"


def test_user_data_splits_no_gpu_on_machines_that_have_none():
    capacity = [node_pool(family("c7i"), nodeClassRef=CLASS_REF), node_class("time-slicing")]
    assert answer(pod(gpus=1), EKS, capacity) == "warn too-large"


def test_a_gpu_that_is_out_of_order_comes_back():
    ailing = node(labels=L4, gpus=8)
    ailing["status"]["allocatable"] = {**ailing["status"]["allocatable"], GPU: "7"}
    assert answer(pod(select=L4, gpus=8), NAP, [ailing]) == "fits"


@pytest.mark.parametrize(
    ("pool", "expected"),
    [
        ({"labels": {TYPE: "p4d.24xlarge"}}, "fits"),
        ({"labels": {TYPE: "a9-highgpu-8g"}}, "unknown"),
        ({"labels": {TYPE: "g5.xlarge", "nvidia.com/device-plugin.config": "sliced"}}, "unknown"),
        ({"labels": {"nvidia.com/gpu.present": "true"}}, "unknown"),
        ({"labels": {"nvidia.com/mig.config": "all-1g.5gb"}, "capacity": {GPU: 2}}, "unknown"),
        ({"labels": {"beta.kubernetes.io/instance-type": "p5.48xlarge"}}, "fits"),
        ({"labels": {"cloud.google.com/machine-family": "a3"}}, "unknown"),
        ({"taints": [f"{GPU}:NoSchedule"]}, "unknown"),
        ({"labels": {TYPE: "g5.xlarge"}}, "deny gpu-limit"),
        ({"labels": {TYPE: "p4d.24xlarge"}, "capacity": {GPU: 0}}, "deny gpu-limit"),
        ({}, "deny gpu-limit"),
    ],
)
def test_a_pool_may_have_gpus_that_it_does_not_list(pool, expected):
    assert answer(pod(gpus=8), policy("eks", pools=[{"name": "p", **pool}]), [G5]) == expected


def test_a_gke_pool_with_gpus_has_some_accelerator_label():
    rules = {**NAP, "pools": [{"name": "p", "capacity": {GPU: 8}}]}
    assert answer(pod(select={ACCELERATOR: "nvidia-h100-80gb"}, gpus=8), rules) == "unknown"


def test_a_custom_machine_may_be_larger_than_any_predefined_one():
    select = {**L4, "cloud.google.com/machine-family": "g2"}
    large = {"gpus": 4, "limits": {"memory": "196Gi"}}
    assert outcome(pod(select=select, **large), NAP) == "deny gpu-limit"
    assert outcome(pod(select={**select, TYPE: "g2-custom-48-221184"}, **large), NAP) == ""


def test_the_memory_limit_counts_what_a_node_reports():
    a100 = pod(select={ACCELERATOR: "nvidia-tesla-a100"}, gpus=1)
    assert outcome(a100, policy(nap={"nvidia-tesla-a100": 1, "memory": 84})) == ""


def test_exists_in_a_later_term_does_not_replace_in():
    terms = [[("team", "In", "a")], [("team", "Exists")]]
    assert (
        outcome(pod(require=terms, tolerations=[{"key": "team", "operator": "Exists"}]), NAP) == ""
    )


POOL = [{"name": "p", "capacity": {"cpu": 8, GPU: 1}}]


@pytest.mark.parametrize(
    ("provider", "subject"),
    [
        ("aks", pod(select={"accelerator": "nvidia"}, gpus=1)),
        ("aks", pod(select={"storageprofile": "managed"})),
        ("aks", pod(select={"type": "virtual-kubelet"})),
        ("aks", pod(limits={"sgx.intel.com/epc": 1})),
        ("eks", pod(limits={"vpc.amazonaws.com/efa": 1})),
        ("eks", pod(schedulerName="fargate-scheduler", limits={"cpu": 16})),
        ("eks", pod(select={"nvidia.com/gpu.product": "A10G"}, gpus=1)),
        ("gke", pod(limits={"networking.gke.io.networks/rdma-0": 1})),
    ],
)
def test_what_the_platform_supplies_raises_no_alarm(provider, subject):
    assert outcome(subject, policy(provider, pools=POOL)) == ""


@pytest.mark.parametrize(
    "wanted",
    [
        ("karpenter.sh/nodepool", "DoesNotExist"),
        ("karpenter.sh/nodepool", "NotIn", "gpu"),
        ("eks.amazonaws.com/nodegroup", "Exists"),
        ("eks.amazonaws.com/capacityType", "In", "ON_DEMAND"),
    ],
)
def test_nodes_outside_karpenter_are_unknown_until_nodes_are_shown(wanted):
    own = node(labels={"karpenter.sh/nodepool": "gpu"})
    assert answer(pod(require=[[wanted]]), EKS, [G5]) == "unknown"
    assert answer(pod(require=[[wanted]]), EKS, [G5, own]) == "warn no-matching-node"


SIZED = policy("none", pools=POOL)
BY_RACK = {"topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"}
BY_ZONE = {"affinity": pod_term("podAntiAffinity", ZONE)}


@pytest.mark.parametrize(
    ("subject", "rules", "reason"),
    [
        (pod(limits={"memory": "90Ti"}), SIZED, "pool p: podfit does not know its memory"),
        (pod(select={ZONE: "a"}), SIZED, f"pool p: podfit does not know its {ZONE}"),
        (stateful_set(3, **BY_ZONE), SIZED, f"which {ZONE} new nodes will have"),
        (pod(workloadRef={"name": "gang"}), NAP, "does not model its workloadRef"),
        (stateful_set(2, topologySpreadConstraints=[BY_RACK]), NAP, "topology spread"),
        (
            pod(runtimeClassName="kata"),
            policy("none", pools=[{"name": "p", "taints": ["kata:NoSchedule"]}]),
            "whether kata:NoSchedule gets tolerated",
        ),
        (pod(), policy(), "there is no Karpenter pool"),
        (pod(nodeName="a"), NAP, "pinned"),
        (pod(resourceClaims=[{}]), NAP, "resourceClaims name no claim"),
        (deployment(kind="DaemonSet"), NAP, "follows the nodes"),
        (hpa(3), NAP, "has not read the workload that it scales"),
        (
            volcano_job([(f"r{n}", 1, template(limits={"cpu": n})) for n in range(33)]),
            NAP,
            "more than 32 roles",
        ),
        (volcano_job([("a", 1, template()), ("b", 1, template(nodeName="a"))]), NAP, "b: it is"),
    ],
)
def test_what_was_not_judged_is_named(subject, rules, reason):
    (given,) = verdict(subject, rules).unknown
    assert reason in given


@pytest.mark.parametrize(
    ("subject", "rules", "capacity"),
    [
        (pod(select=L4, gpus=1, limits={"cpu": 2}), NAP, []),
        (pod(select={"kubernetes.io/os": "linux"}, limits={"cpu": 2}), NAP, []),
        (pod(select=L4, gpus=8), NAP, []),
        (pod(gpus=1), policy(), [node(gpus=1)]),
        (pod(gpus=1), EKS, [G5, node_pool(family("g99"), name="new")]),
        (volcano_job([("a", 1, template(L4, 8)), ("b", 1, template(nodeName="a"))]), NAP, []),
    ],
)
def test_nothing_is_unknown_once_one_source_fits_or_none_can(subject, rules, capacity):
    assert verdict(subject, rules, capacity).unknown == ()
