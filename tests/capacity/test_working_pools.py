"""What keeps a pool from ever working, and autoscalers as they are."""

import pytest

from harness.objects import (
    GPU,
    HOSTNAME,
    ZONE,
    container,
    deployment,
    expressions,
    family,
    node,
    node_pool,
    pod,
    policy,
    stateful_set,
    taint,
    thing,
)
from tests.support.judging import message, outcome, said, verdict

EKS = policy("eks")
TYPE, ARCH = "node.kubernetes.io/instance-type", "kubernetes.io/arch"
AWS, CAPACITY_TYPE = "karpenter.k8s.aws/instance-", "karpenter.sh/capacity-type"
CLASS = {"nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "main"}}
ANYWHERE = {"tolerations": [{"operator": "Exists"}]}


def node_class(name="main", status=None, **spec):
    return {**thing("karpenter.k8s.aws/v1", "EC2NodeClass", spec, name), "status": status or {}}


def daemon_set(name="agent", **options):
    return deployment(name=name, kind="DaemonSet", **options)


def old(made):
    made["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z"
    return made


def launched(name, machine, taints=(), **room):
    return node(name, {"karpenter.sh/nodepool": "gpu", TYPE: machine}, taints, **room)


def test_a_startup_taint_that_stays():
    pool, cold = node_pool(startupTaints=[taint("cold:NoSchedule")]), ["cold:NoSchedule"]
    stuck, young = old(launched("a", "m5.large", cold)), launched("b", "m5.large", cold)
    assert "startup taint cold" in message(pod(), EKS, [pool, stuck, young])
    assert said(pod(**ANYWHERE), EKS, [pool, stuck]) == "fits"
    assert said(pod(), EKS, [pool, young]) == "fits"
    assert said(pod(), EKS, [pool, stuck, launched("c", "m5.large")]) == "fits"


def test_a_device_plugin_must_tolerate_the_pool():
    pool = node_pool(family("g5"), taints=[taint("team:NoSchedule")], **CLASS)
    image = [{**container(), "image": "example.com/nvidia/k8s-device-plugin:v1"}]
    plugin, subject = daemon_set(containers=image), pod(gpus=1, **ANYWHERE)
    assert "plugin does not tolerate their taint team" in message(subject, EKS, [pool, plugin])
    assert said(pod(**ANYWHERE), EKS, [pool, plugin]) == "fits"
    for remedy in (
        daemon_set("second", containers=image, **ANYWHERE),
        node_class(amiFamily="Bottlerocket"),
        launched("a", "g5.xlarge", gpus=1),
    ):
        assert said(stateful_set(3, gpus=1, **ANYWHERE), EKS, [pool, plugin, remedy]) == "fits"
    elsewhere = daemon_set(containers=image, select={"pool": "another"})
    assert said(subject, EKS, [pool, elsewhere]) == "fits"


def test_daemon_sets_use_up_max_pods():
    around = [node_pool(**CLASS), node_class(kubelet={"maxPods": 2}), daemon_set("a")]
    assert said(pod(), EKS, around) == "fits"
    assert "maxPods" in message(pod(), EKS, [*around, daemon_set("b")])


def test_a_node_class_is_missing_only_if_others_were_read():
    assert said(pod(), EKS, [node_pool(**CLASS)]) == "fits"
    assert "does not exist" in message(pod(), EKS, [node_pool(**CLASS), node_class("other")])


def test_a_device_that_the_nodes_of_a_machine_type_all_lack():
    efa = "vpc.amazonaws.com/efa"
    rules = policy("eks", pools=[{"name": "p", "machineTypes": ["p4d.24xlarge"], "maxNodes": 4}])
    labels = {"eks.amazonaws.com/nodegroup": "p", TYPE: "p4d.24xlarge"}
    subject = pod(limits={efa: 1})
    assert outcome(subject, rules, [old(node("a", labels, gpus=8))]) == "warn source-not-ready"
    assert outcome(subject, rules, [node("a", labels, gpus=8)]) == ""
    broken = old(launched("a", "g5.xlarge"))
    only, either = (node_pool((TYPE, "In", "g5.xlarge", *more)) for more in ((), ["g5.2xlarge"]))
    assert outcome(pod(gpus=1), EKS, [only, broken]) == "warn source-not-ready"
    assert said(pod(gpus=1), EKS, [either, broken]) == "fits"


@pytest.mark.parametrize(
    ("machines", "select", "expected"),
    [
        (["m6i.xlarge"], {ARCH: "amd64"}, "warn too-large"),
        (["m6i.xlarge"], {"team": "another"}, "fits"),
        (["g5.xlarge"], {AWS + "gpu-manufacturer": "nvidia"}, "warn too-large"),
        # Karpenter 1.13 charges these to a pool that does not rule the label out.
        (["m6i.xlarge"], {AWS + "gpu-manufacturer": "nvidia"}, "unknown"),
        (["m6i.xlarge", "m7g.xlarge"], {ARCH: "amd64"}, "unknown"),
    ],
)
def test_a_daemon_set_is_charged_to_the_machines_that_it_selects(machines, select, expected):
    around = [node_pool((TYPE, "In", *machines)), daemon_set(select=select, limits={"cpu": 1})]
    assert said(pod(limits={"cpu": "3500m"}), EKS, around) == expected
    assert said(pod(limits={"cpu": 2}), EKS, around) == "fits"


def test_karpenter_learns_a_type_s_memory_from_a_node():
    pool, subject = node_pool((TYPE, "In", "g5.xlarge")), stateful_set(3, limits={"memory": "14Gi"})
    assert outcome(subject, EKS, [pool]) == "warn too-large"
    assert said(subject, EKS, [pool, launched("a", "g5.xlarge", memory="15800Mi")]) == "fits"


@pytest.mark.parametrize(
    ("requirement", "expected"),
    [
        ((HOSTNAME, "NotIn", "a"), "warn no-matching-node"),
        (("karpenter.sh/initialized", "Exists"), "unknown"),
        ((AWS + "type", "NotIn", "t3.small"), "unknown"),
        ((AWS + "hypervisor", "In", "nitro"), "fits"),
        ((CAPACITY_TYPE, "In", "spot"), "fits"),
    ],
)
def test_karpenter_ignores_a_pod_that_requires_a_restricted_label(requirement, expected):
    assert said(pod(require=[[requirement]]), EKS, [node_pool()]) == expected


def at_least(count, *requirement):
    return {"requirements": [{**expressions(requirement)[0], "minValues": count}]}


@pytest.mark.parametrize(
    ("pool", "options", "expected"),
    [
        (at_least(2, *family("m6i", "t3")), {}, "fits"),
        (at_least(2, *family("m6i", "t3")), {"select": {AWS + "family": "m6i"}}, "unknown"),
        (at_least(2, *family("m6i", "t3")), {"limits": {"cpu": 30}}, "unknown"),
        (at_least(2, ZONE, "In", "a", "b"), {}, "fits"),
        (at_least(2, ZONE, "In", "a", "b"), {"select": {ZONE: "a"}}, "unknown"),
        ({"requirements": expressions((AWS + "local-nvme", "Gt", "1"))}, {}, "unknown"),
        ({"expireAfter": "720h"}, {}, "fits"),
        ({"newField": "set"}, {}, "unknown"),
    ],
)
def test_what_a_pool_sets_and_podfit_cannot_follow(pool, options, expected):
    assert said(pod(**options), EKS, [node_pool(**pool)]) == expected


def test_an_unknown_of_a_pool_lifts_no_limit():
    pool = node_pool(family("g5"), limits={GPU: 1}, newField="set")
    assert outcome(pod(gpus=4), EKS, [pool]) == "deny gpu-limit"


def test_a_node_class_narrows_its_pool():
    amd64 = node_class(status={"amis": [{"requirements": expressions((ARCH, "In", "amd64"))}]})
    reserved = node_pool((CAPACITY_TYPE, "In", "reserved"), **CLASS)
    booked = node_class(capacityReservationSelectorTerms=[{"id": "cr-1"}])
    on_arm = pod(select={ARCH: "arm64"})
    assert outcome(on_arm, EKS, [node_pool(**CLASS), amd64]) == "warn no-matching-node"
    assert outcome(pod(), EKS, [reserved, node_class()]) == "warn no-matching-node"
    assert said(pod(), EKS, [reserved, booked]) == "unknown"
    assert said(pod(), EKS, [node_pool(**CLASS), node_class(cpuOptions={"a": 1})]) == "unknown"


@pytest.mark.parametrize(
    ("pool", "options"),
    [
        ({"machineTypes": ["m5.large"], "diskSize": "99Gi"}, {"limits": {"ephemeral-storage": 1}}),
        ({"machineTypes": ["inf2.xlarge"]}, {"limits": {"aws.amazon.com/neuron": 1}}),
        ({"machineTypes": ["m5.large", "m5.4xlarge"]}, {"limits": {"cpu": 8}}),
    ],
)
def test_cluster_autoscaler_pictures_an_empty_group_in_part(pool, options):
    rules, subject = policy("eks", pools=[{"name": "p", **pool}]), stateful_set(9, **options)
    labels = {"eks.amazonaws.com/nodegroup": "p", TYPE: pool["machineTypes"][-1]}
    running = node("a", labels, cpu=16, **{"aws.amazon.com/neuron": 1, "ephemeral-storage": "9Gi"})
    assert said(subject, rules) == "unknown"
    assert said(subject, rules, [running]) == "fits"


def test_a_family_s_own_gpu_type_needs_a_limit():
    def on(name, **limits):
        subject = pod(gpus=4, select={"cloud.google.com/machine-family": name})
        return message(subject, policy(nap={"nvidia-l4": 8, **limits}))

    assert "4 nvidia-tesla-a100 or nvidia-a100-80gb, but no limit is set" in on("a2")
    assert "(NAP) limit is 2 nvidia-tesla-a100" in on("a2", **{"nvidia-tesla-a100": 2})
    assert on("e2").startswith("no-matching-node")


@pytest.mark.parametrize("gpus", [1, 4, 16])
def test_a_pool_without_gpus_changes_no_cause(gpus):
    subject, limits = pod(gpus=gpus, limits={"cpu": 150}), {"nvidia-l4": 2}
    beside = policy(nap=limits, pools=[{"name": "big", "capacity": {"cpu": 200}}])
    assert verdict(subject, beside).findings == verdict(subject, policy(nap=limits)).findings
