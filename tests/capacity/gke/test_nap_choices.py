"""NAP's choice of machine, TPUs, and ComputeClasses under its limits."""

import pytest

from harness.objects import ACCELERATOR, L4, SPOT, compute_class, job, pod, policy, stateful_set
from tests.support.judging import message, outcome, verdict

GKE = "cloud.google.com/"
FAMILY, TYPE, ARCH = (
    GKE + "machine-family",
    "node.kubernetes.io/instance-type",
    "kubernetes.io/arch",
)
A100 = {ACCELERATOR: "nvidia-tesla-a100"}
V5E = "tpu-v5-lite-podslice"
LIMITS = policy(nap={"nvidia-l4": 16, "nvidia-tesla-a100": 4, V5E: 20})
STRICT = {**LIMITS, "actions": {"*": "deny"}}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"limits": {"cpu": 32}}, "31.85 in the e2 family"),
        ({"limits": {"ephemeral-storage": "80Gi"}}, "at most 43.75Gi"),
        ({"limits": {"nvidia.com/mig-1g.5gb": 1}}, "no allowed machine has nvidia.com/mig"),
        ({"select": {TYPE: "n2-standard-8"}}, f"Select {FAMILY}=n2"),
        ({"select": {TYPE: "n2-standrd-8", FAMILY: "n2"}}, "Did you mean n2-standard-8?"),
        ({"select": {FAMILY: "general"}}, "there is no machine family general"),
        ({"select": {FAMILY: "n1", ARCH: "arm64"}}, "does not go with"),
        ({"select": {FAMILY: "t2a"}}, "the taint kubernetes.io/arch=arm64"),
        ({"select": {**A100, FAMILY: "n2"}, "gpus": 1}, "make it a2"),
        ({"select": {**L4, TYPE: "a2-highgpu-1g"}, "gpus": 1}, "has no nvidia-l4"),
        ({"require": [[(FAMILY, "In", "n2", "n2d")]]}, "Name exactly one"),
        ({"select": {"kubernetes.io/os": "windows"}}, "Select linux"),
        ({"select": {"node-role.kubernetes.io/worker": "true"}}, "none can have the label"),
        ({"select": {"kueue.x-k8s.io/zone": "a"}}, "none can have the label"),
        (
            {"select": {**A100, GKE + "gke-gpu-partition-size": "1g.10gb"}, "gpus": 1},
            "Select 1g.5gb",
        ),
        ({"select": {**L4, GKE + "gke-max-shared-clients-per-gpu": "49"}, "gpus": 1}, "2 to 48"),
        (
            {"select": {GKE + "gke-flex-start": "true", SPOT: "true"}},
            "flex-start goes with no other",
        ),
        (
            {
                "select": {GKE + "gke-preemptible": "true"},
                "tolerations": [{"key": SPOT, "operator": "Exists"}],
            },
            "Drop the spot toleration",
        ),
        ({"select": {GKE + "compute-class": "Balanced"}}, "only Autopilot"),
    ],
)
def test_what_nap_is_likely_to_refuse_only_warns(options, words):
    assert verdict(pod(**options), STRICT).allowed
    assert words in message(pod(**options), STRICT)


@pytest.mark.parametrize(
    "options",
    [
        {"limits": {"cpu": 31}},
        {"select": {FAMILY: "n2"}, "limits": {"cpu": 100}},
        {"select": {FAMILY: "z9"}, "limits": {"cpu": 900}},
        {"select": {FAMILY: "n2", TYPE: "n2-custom-6-8192"}},
        {"select": {ARCH: "arm64"}, "limits": {"cpu": 60}},
        {"select": {GKE + "reservation-name": "ours"}, "limits": {"cpu": 100}},
        {"select": {GKE + "gke-boot-disk-size": "500"}, "limits": {"ephemeral-storage": "300Gi"}},
        {"select": L4, "gpus": 1, "limits": {"networking.gke.io.networks/rdma": 1}},
    ],
)
def test_what_it_can_make_is_left_alone(options):
    assert outcome(pod(**options), STRICT) == ""


def test_a_named_machine_counts_all_its_cards():
    assert outcome(pod(select={**A100, TYPE: "a2-highgpu-8g"}, gpus=1), LIMITS) == "deny gpu-limit"


def on_tpus(hosts, topology, chips=4, kind=V5E):
    select = {GKE + "gke-tpu-accelerator": kind, GKE + "gke-tpu-topology": topology}
    return job(spec={"parallelism": hosts}, select=select, limits={"google.com/tpu": chips})


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (on_tpus(4, "4x4"), ""),
        (on_tpus(1, "2x4", 8), ""),
        (on_tpus(2, "2x4", 4), ""),
        (on_tpus(5, "4x4"), "warn partial-fit"),
        (on_tpus(8, "4x8"), "warn tpu-limit"),
        (on_tpus(1, "2x2", kind="tpu-v6e-slice"), "warn tpu-limit"),
        (on_tpus(1, "2x2", 2), "warn no-matching-node"),
        (on_tpus(1, "4x4", 8), "warn too-large"),
        (on_tpus(1, "3x3"), "warn no-matching-node"),
    ],
)
def test_tpus_come_in_whole_hosts_and_whole_slices(subject, expected):
    assert outcome(subject, LIMITS) == expected


def gpu(kind="nvidia-l4", count=1, **more):
    return {"gpu": {"type": kind, "count": count, **more}}


SHARED = {"gpuSharing": {"sharingStrategy": "TIME_SHARING", "maxSharedClientsPerGPU": 20}}
ANYWAY = {"whenUnsatisfiable": "ScaleUpAnyway"}


@pytest.mark.parametrize(
    ("spec", "replicas", "gpus", "expected"),
    [
        ({}, 16, 1, ""),
        ({}, 300, 1, "deny gpu-total"),
        (ANYWAY, 20, 1, ""),
        (ANYWAY, 300, 1, "deny gpu-total"),
        ({"priorities": [gpu(), gpu("nvidia-tesla-t4")]}, 300, 1, ""),
        ({"priorities": [gpu(**SHARED)]}, 300, 1, ""),
        ({"priorities": [gpu("nvidia-tesla-a100", 8)]}, 1, 1, "deny gpu-limit"),
        ({"priorities": [{"machineType": "a2-highgpu-8g"}]}, 1, 1, "deny gpu-limit"),
        ({"priorities": [{"machineFamily": "n2"}]}, 1, 1, "warn too-large"),
        ({}, 1, 2, "warn too-large"),
        (ANYWAY, 1, 2, ""),
        ({"priorities": [gpu(), {"nodepools": ["by-hand"]}]}, 300, 1, ""),
        ({"autopilot": {"enabled": True}}, 300, 1, ""),
        ({"nodePoolAutoCreation": {}}, 300, 1, "warn no-matching-node"),
    ],
)
def test_nap_s_limits_bind_a_class(spec, replicas, gpus, expected):
    subject = stateful_set(replicas, select={GKE + "compute-class": "c"}, gpus=gpus)
    assert outcome(subject, LIMITS, [compute_class("c", **spec)]) == expected


def test_with_nap_off_they_do_not():
    subject = stateful_set(300, select={GKE + "compute-class": "c"}, gpus=1)
    off = policy(pools=[{"name": "base"}])
    assert outcome(subject, off, [compute_class("c")]) == ""


@pytest.mark.parametrize(("spot", "expected"), [(True, ""), (False, "warn no-matching-node")])
def test_a_pod_that_selects_spot_needs_a_spot_rule(spot, expected):
    subject = pod(select={GKE + "compute-class": "c", SPOT: "true"}, gpus=1)
    assert (
        outcome(subject, STRICT, [compute_class("c", priorities=[{**gpu(), "spot": spot}])])
        == expected
    )
