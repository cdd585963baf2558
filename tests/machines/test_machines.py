"""Real machines: what their nodes offer, and the sizing mistakes that people make with them."""

import random

import pytest

from harness.objects import (
    ACCELERATOR,
    GPU,
    ZONE,
    compute_class,
    family,
    node,
    node_pool,
    pod,
    policy,
    stateful_set,
    thing,
)
from tests.support.judging import message, outcome, verdict
from webhook.machines import azure, ec2, gce
from webhook.model.quantity import GIB, MIB, UNIT

TYPE, ARCH = "node.kubernetes.io/instance-type", "kubernetes.io/arch"
FAMILY = "cloud.google.com/machine-family"
EKS = policy("eks")
CLASS_REF = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}


@pytest.mark.parametrize(
    ("name", "cpu", "mib", "pods"),
    [
        ("m5.large", 1930, 6903, 29),
        ("m6g.large", 1930, 6844, 29),
        ("g5.xlarge", 3920, 14162, 58),
        ("p5.48xlarge", 191450, 1938410, 100),
    ],
)
def test_ec2_nodes_offer_what_karpenter_s_reference_says(name, cpu, mib, pods):
    room = ec2.allocatable(ec2.machine_named(name), ec2.NodeSetup(20 * GIB))
    assert (room["cpu"], room["memory"], room["pods"]) == (cpu, mib * MIB, pods * UNIT)
    assert room["ephemeral-storage"] == 17 * GIB


@pytest.mark.parametrize(
    ("name", "cpu", "gib"), [("n2-standard-4", 3920, 12.96), ("a2-highgpu-1g", 11900, 76.68)]
)
def test_gke_nodes_offer_what_real_ones_show(name, cpu, gib):
    room = gce.allocatable(gce.machine_named(name), 100 * GIB)
    assert (room["cpu"], room["memory"] / GIB) == (cpu, pytest.approx(gib, abs=0.015))
    assert room["ephemeral-storage"] / UNIT == pytest.approx(47060071478, rel=1e-4)


def in_karpenter(provider, group):
    return lambda name, _: (
        policy(provider),
        [node_pool((TYPE, "In", name), nodeClassRef={"group": group})],
        {},
    )


def in_a_pool(provider):
    return lambda name, _: (policy(provider, pools=[{"name": "p", "machineTypes": [name]}]), [], {})


def under_nap(name, own):
    limits = {own[ACCELERATOR]: 99} if ACCELERATOR in own else {}
    return policy(nap=limits), [], {k: own[k] for k in (TYPE, FAMILY, ACCELERATOR) if k in own}


def in_a_class(name, _):
    found = compute_class("c", priorities=[{"machineType": name}])
    return policy(nap={}), [found], {"cloud.google.com/compute-class": "c"}


EC2, AZURE = ec2.table().machines, azure.table().machines
GCE = [gce.machine_named(name) for name in gce.names() if not name.startswith(("ct", "tpu"))]
SOURCES = {
    "Karpenter": (EC2, in_karpenter("eks", "karpenter.k8s.aws")),
    "Auto Mode": (EC2, in_karpenter("eks", "eks.amazonaws.com")),
    "an EKS pool": (EC2, in_a_pool("eks")),
    "Karpenter on AKS": (AZURE, in_karpenter("aks", "karpenter.azure.com")),
    "an AKS pool": (AZURE, in_a_pool("aks")),
    "NAP": (GCE, under_nap),
    "a ComputeClass": (GCE, in_a_class),
    "a GKE pool": (GCE, in_a_pool("gke")),
}


@pytest.mark.parametrize("source", SOURCES)
def test_planted_mistakes_are_found_and_half_a_machine_is_no_mistake(source):
    machines, set_up = SOURCES[source]
    # The system takes more than half of a smaller machine.
    usual = [m for m in machines if m.capacity["memory"] >= 6 * GIB and not m.uncounted]
    rng, found = random.Random(1), []
    for machine in rng.sample(usual, 30) + rng.sample([m for m in usual if GPU in m.capacity], 10):
        rules, capacity, select = set_up(machine.labels[TYPE], machine.labels)
        cpus, memory, gpus = (machine.capacity.get(n, 0) // UNIT for n in ("cpu", "memory", GPU))
        right = {"cpu": cpus / 2, "memory": memory // 2, GPU: min(1, gpus)}
        anywhere = [{"operator": "Exists"}]

        def judged(
            limits, more=(), rules=rules, capacity=capacity, select=select, anywhere=anywhere
        ):
            return outcome(
                pod(select={**select, **dict(more)}, limits=limits, tolerations=anywhere),
                rules,
                capacity,
            )

        assert judged(right) == "", machine.labels[TYPE]
        other = "arm64" if machine.labels[ARCH] == "amd64" else "amd64"
        found += [
            judged(right | wrong)
            for wrong in ({GPU: gpus + 1}, {"cpu": cpus}, {"memory": memory * 99 // 100})
        ]
        found.append(judged(right, {ARCH: other}))
    assert sum(map(bool, found)) >= 0.95 * len(found)


G5 = [node_pool((TYPE, "In", "g5.xlarge"), nodeClassRef=CLASS_REF)]


def test_the_figure_in_the_message_fits():
    assert "Request at most 13.75Gi of memory" in message(pod(limits={"memory": "20Gi"}), EKS, G5)
    assert outcome(pod(limits={"memory": "13.75Gi"}), EKS, G5) == ""


def test_an_estimate_only_warns_and_a_machine_s_raw_size_may_deny():
    strict = {**EKS, "actions": {"*": "deny"}}
    assert "Allowed because it rests on an estimate" in message(pod(limits={"cpu": 4}), strict, G5)
    assert outcome(pod(limits={"cpu": 5}), strict, G5) == "deny too-large"


def volume(name, size):
    return {"blockDeviceMappings": [{"deviceName": name, "ebs": {"volumeSize": size}}]}


AL2023 = {"amiSelectorTerms": [{"alias": "al2023@latest"}]}
STORAGE = {"limits": {"ephemeral-storage": "80Gi"}}


@pytest.mark.parametrize(
    ("spec", "options", "expected"),
    [
        (AL2023, STORAGE, "warn too-large"),
        (AL2023 | volume("/dev/xvda", "100Gi"), STORAGE, ""),
        ({"amiFamily": "Bottlerocket"} | volume("/dev/xvda", "100Gi"), STORAGE, "warn too-large"),
        ({"amiFamily": "Custom"} | volume("/dev/sdz", "100Gi"), STORAGE, ""),
        (AL2023 | {"instanceStorePolicy": "RAID0"}, STORAGE, ""),
        (AL2023, {"limits": {"memory": "14400Mi"}}, "warn too-large"),
        ({"kubelet": {"kubeReserved": {"memory": "256Mi"}}}, {"limits": {"memory": "14400Mi"}}, ""),
        ({"kubelet": {"systemReserved": {"cpu": "1"}}}, {"limits": {"cpu": 3}}, "warn too-large"),
        (
            {"kubelet": {"evictionHard": {"memory.available": "50%"}}},
            {"limits": {"memory": "8Gi"}},
            "warn too-large",
        ),
        ({"kubelet": {"maxPods": "vcpus * 8", "kubeReserved": {"cpu": "vcpus"}}}, {}, ""),
        (AL2023, {"select": {"kubernetes.io/os": "windows"}}, "warn no-matching-node"),
        ({"amiFamily": "Windows2022"}, {"select": {"kubernetes.io/os": "windows"}}, ""),
        ({}, {"select": {ZONE: "b"}}, "warn no-matching-node"),
        ({}, {"limits": {"vpc.amazonaws.com/efa": 1}}, "warn too-large"),
        ({}, {"select": {TYPE: "g5.xlarg"}}, "warn no-matching-node"),
    ],
)
def test_the_node_class_shapes_the_node(spec, options, expected):
    node_class = thing("karpenter.k8s.aws/v1", "EC2NodeClass", spec, "default")
    node_class["status"] = {"subnets": [{"zone": "a"}]}
    assert outcome(pod(**options), EKS, [*G5, node_class]) == expected


@pytest.mark.parametrize(("new", "expected"), [("c99", "deny gpu-total"), ("g99", "")])
def test_a_new_cpu_family_hides_no_gpu_limit(new, expected):
    pools = [node_pool(family("g5"), limits={GPU: 4}), node_pool(family("c7i", new), name="new")]
    assert outcome(stateful_set(9, gpus=1), EKS, pools) == expected


def test_an_azure_family_may_have_sizes_that_the_table_lacks():
    def pool(key, value):
        return [
            node_pool(
                (f"karpenter.azure.com/sku-{key}", "In", value), limits={GPU: 4}, labels={"a": "b"}
            )
        ]

    h100 = pod(select={"karpenter.azure.com/sku-gpu-name": "H200"}, gpus=1)
    assert outcome(h100, policy("aks"), pool("family", "N")) == "warn gpu-limit"
    assert (
        outcome(h100, policy("aks"), pool("name", "Standard_ND96isr_H200_v5")) == "deny gpu-limit"
    )


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("karpenter.k8s.aws/instance-famliy", "instance-family"),
        ("karpenter.azure.com/sku-gpu-nmae", "sku-gpu-name"),
        ("eks.amazonaws.com/capacitytype", "capacityType"),
    ],
)
def test_a_near_miss_in_a_cloud_s_label_gets_a_hint(key, meant):
    assert f"/{meant}?" in message(pod(select={key: "x"}), EKS, G5)


@pytest.mark.parametrize(
    "change",
    [
        {"status": {"conditions": [{"type": "Ready", "status": "False"}]}},
        {"metadata": {"name": "gpu", "deletionTimestamp": "2026-01-01T00:00:00Z"}},
    ],
)
def test_a_pool_that_is_out_of_order_matters_only_if_no_other_will_do(change):
    broken = {**G5[0], **change}
    assert outcome(pod(), {**EKS, "actions": {"*": "deny"}}, [broken]) == "warn source-not-ready"
    assert outcome(pod(), EKS, [broken, node_pool(name="other")]) == ""


@pytest.mark.parametrize(("year", "expected"), [(2020, "warn source-not-ready"), (2999, "")])
def test_a_gpu_node_gets_time_to_start(year, expected):
    bare = node(labels={TYPE: "g5.xlarge", "eks.amazonaws.com/nodegroup": "p"})
    bare["metadata"]["creationTimestamp"] = f"{year}-01-01T00:00:00Z"
    rules = policy("eks", pools=[{"name": "p", "machineTypes": ["g5.xlarge"]}])
    assert outcome(pod(gpus=1), rules, [bare]) == expected


@pytest.mark.parametrize(
    ("pool", "options", "expected"),
    [
        ({"machineTypes": ["g5.xlarge", "g5.12xlarge"]}, {"gpus": 4}, ""),
        (
            {"machineTypes": ["g5.xlarge", "g5.12xlarge"]},
            {"gpus": 4, "select": {TYPE: "g5.xlarge"}},
            "warn too-large",
        ),
        (
            {"machineTypes": ["g5.xlarge"], "capacity": {GPU: 4, "cpu": 9}},
            {"gpus": 4, "limits": {"cpu": 9}},
            "",
        ),
        (
            {"machineTypes": ["m7g.large"], "labels": {ARCH: "amd64"}},
            {"select": {ARCH: "amd64"}},
            "",
        ),
        ({"machineTypes": ["m5.large"], "diskSize": "50Gi"}, STORAGE, "warn too-large"),
        ({"diskSize": "100Gi"}, STORAGE, ""),
        ({"zones": ["a"]}, {"select": {ZONE: "b"}}, "warn no-matching-node"),
    ],
)
def test_a_pool_by_its_machine_types(pool, options, expected):
    assert outcome(pod(**options), policy("eks", pools=[{"name": "p", **pool}])) == expected


@pytest.mark.parametrize("options", [{"select": {ARCH: "arm64"}}, {"limits": {"cpu": 1}}])
def test_running_nodes_say_what_their_pool_omits_or_overstates(options):
    rules = policy("eks", pools=[{"name": "p", "capacity": {"cpu": 2}}], actions={"*": "deny"})
    running = node(labels={"eks.amazonaws.com/nodegroup": "p", ARCH: "amd64"}, cpu="940m")
    assert outcome(pod(**options), rules) == ""
    assert outcome(pod(**options), rules, [running]).startswith("warn")


def test_with_fixed_nodes_the_live_ones_are_all():
    rules = policy("none", fixedNodes=True)
    assert outcome(pod(gpus=1), rules, [node()]) == "warn too-large"
    assert verdict(pod(gpus=1), rules).unknown


@pytest.mark.parametrize(
    ("machine", "label", "value"),
    [
        ("m5.large", "nvidia.com/gpu.present", "true"),
        ("inf2.xlarge", "nvidia.com/gpu.present", "true"),
        ("g5.xlarge", "nvidia.com/device-plugin.config", "unknown"),
    ],
)
def test_a_label_that_tells_of_more_gpus_stands_over_the_machine_type(machine, label, value):
    pool = {"name": "p", "machineTypes": [machine], "maxNodes": 1, "labels": {label: value}}
    assert outcome(stateful_set(2, gpus=3), policy("eks", pools=[pool])) == ""
