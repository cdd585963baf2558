"""GKE's node auto-provisioning (NAP) and its limits."""

import pytest

from harness.objects import (
    ACCELERATOR,
    GPU,
    L4,
    SPOT,
    T4,
    ZONE,
    container,
    job,
    pod,
    policy,
    stateful_set,
)
from tests.support.judging import message, outcome, verdict

A100 = {ACCELERATOR: "nvidia-tesla-a100"}
CLIENTS = "cloud.google.com/gke-max-shared-clients-per-gpu"
PARTITION = "cloud.google.com/gke-gpu-partition-size"
THE_LIMIT = "the node auto-provisioning (NAP) limit"
LIMITS = {"nvidia-tesla-t4": 3, "nvidia-tesla-a100": 1, "nvidia-h200-141gb": 4, "nvidia-z9": 3}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"select": T4, "gpus": 2}, ""),
        ({"select": T4, "gpus": 3}, "deny gpu-limit"),
        ({"select": T4, "gpus": 8}, "deny gpu-limit, warn too-large"),
        ({"select": {ACCELERATOR: "nvidia-h200-141gb"}, "gpus": 1}, "deny gpu-limit"),
        ({"select": A100, "gpus": 1, "limits": {"cpu": 13}}, "deny gpu-limit"),
        ({"select": A100, "gpus": 1, "limits": {"cpu": 500}}, "warn too-large"),
        ({"select": L4, "gpus": 1}, "deny gpu-limit"),
        ({"select": L4}, "warn no-matching-node"),
        ({"select": T4}, ""),
        ({"select": {ACCELERATOR: "nvidia-z9"}, "gpus": 3}, ""),
        ({"select": {ACCELERATOR: "nvidia-z9"}, "gpus": 4}, "deny gpu-limit"),
        ({"gpus": 3}, ""),
        ({"gpus": 4}, "deny gpu-limit"),
        (
            {"require": [[(ACCELERATOR, "In", "nvidia-l4")], [(ACCELERATOR, "Exists")]], "gpus": 1},
            "",
        ),
        ({"limits": {"cpu": 10_001}}, "warn too-large, warn resource-limit"),
        ({"select": {SPOT: "false"}}, "warn no-matching-node"),
        ({"select": {"team": "ml"}}, "warn nap-custom-label"),
        ({"select": {"team": "ml"}, "tolerations": [{"key": "team", "value": "ml"}]}, ""),
        (
            {"select": {"team": "ml"}, "tolerations": [{"operator": "Exists"}]},
            "warn nap-custom-label",
        ),
        ({"require": [[("team", "In", "a", "b")]]}, "warn nap-custom-label"),
        ({"require": [[("team", "NotIn", "a")]]}, ""),
        ({"select": {"iam.gke.io/gke-metadata-server-enabled": "true"}}, ""),
        ({"select": {**T4, "team": "ml"}, "gpus": 4}, "deny gpu-limit, warn nap-custom-label"),
    ],
)
def test_one_pod_against_the_limits(options, expected):
    assert outcome(pod(**options), policy(nap=LIMITS)) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"limits": {"nvidia.com/gpumem": 3000}},
        {"nodeName": "big"},
        {"select": {"kubernetes.io/hostname": "big"}},
        {"select": {"cloud.google.com/gke-nodepool": "made-by-hand"}},
        {"select": {"cloud.google.com/compute-class": "fast"}},
    ],
)
def test_what_podfit_cannot_know_is_not_refused(options):
    assert outcome(pod(gpus=8, **options), policy(nap=LIMITS)) == ""


@pytest.mark.parametrize(
    ("select", "gpus", "limit", "most"),
    [
        (T4, 1, 3, 3),
        (T4, 3, 7, 1),
        (A100, 5, 24, 4),
        ({ACCELERATOR: "nvidia-h200-141gb"}, 1, 15, 8),
        ({**T4, CLIENTS: "4"}, 1, 2, 8),
        ({**A100, PARTITION: "1g.5gb", CLIENTS: "2"}, 1, 1, 14),
        (T4, 1, 2_000_000_000, 2_000_000_000),
    ],
)
def test_replicas_are_counted_in_whole_nodes_and_shares(select, gpus, limit, most):
    limits = policy(nap={select[ACCELERATOR]: limit, "cpu": 10**12, "memory": 10**12})
    assert outcome(stateful_set(most, select=select, gpus=gpus), limits) == ""
    assert outcome(stateful_set(most + 1, select=select, gpus=gpus), limits) == "deny gpu-total"


def test_a_job_s_pods_can_take_turns():
    many = job(spec={"parallelism": 5}, select=T4, gpus=1)
    few = job(spec={"parallelism": 5, "completions": 3}, select=T4, gpus=1)
    assert outcome(many, policy(nap=LIMITS)) == "warn partial-fit"
    assert outcome(few, policy(nap=LIMITS)) == ""


def test_cpu_and_memory_limits_only_warn():
    tight = policy(nap={"cpu": 20, "nvidia-tesla-a100": 8})
    assert outcome(stateful_set(2, select=A100, gpus=1), tight) == "warn partial-fit"
    assert outcome(pod(select=A100, gpus=2), tight) == "warn resource-limit"
    assert outcome(stateful_set(21, limits={"cpu": 1}), tight) == "warn partial-fit"


def test_sidecars_add_to_the_request_and_other_init_containers_do_not():
    def with_init(**more):
        return pod(select=T4, gpus=2, initContainers=[container("init", {GPU: 1}, **more)])

    assert outcome(with_init(), policy(nap=LIMITS)) == ""
    assert outcome(with_init(restartPolicy="Always"), policy(nap=LIMITS)) == "deny gpu-limit"


def test_a_limit_on_one_type_is_not_why_a_pod_is_too_large_for_all():
    subject = pod(gpus=4, limits={"memory": "1000Gi"}, select={"team": "a"})
    assert (
        outcome(subject, policy(nap={"nvidia-l4": 8, "nvidia-tesla-t4": 2}))
        == "warn too-large, warn nap-custom-label"
    )


def test_a_misspelt_type_is_matched_by_its_model():
    subject = pod(select={ACCELERATOR: "nvidia-t4"}, gpus=1)
    assert "Did you mean nvidia-tesla-t4?" in message(subject, policy(nap=LIMITS))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"select": {"cloud.google.com/gke-acelerator": "nvidia-l4"}}, "warn no-matching-node"),
        ({"select": {"cloud.google.com/gke-node-pool": "a"}}, "warn no-matching-node"),
        ({"select": {"cloud.google.com/gke-accelerator-count": "1"}}, ""),
        ({"limits": {"nvidia.com/gpus": 1}}, "warn too-large"),
        ({"limits": {"nvidia.com/pgpu": 1}, "schedulingGates": [{"name": "a"}]}, ""),
    ],
)
def test_a_misspelt_name_does_not_pass_for_an_unknown_one(options, expected):
    assert outcome(pod(**options), policy(nap=LIMITS)) == expected


def test_a_huge_selection_gets_its_toleration_and_is_not_fitted():
    avoided = [[("kubernetes.io/hostname", "NotIn", *(f"node-{n:040}" for n in range(500)))]]
    result = verdict(pod(select=T4, gpus=8, require=avoided), policy(nap=LIMITS))
    assert (result.findings, len(result.injected)) == ((), 1)


def test_an_empty_list_of_limits_is_unlimited():
    unlimited = {**policy(), "nap": {"resourceLimits": []}}
    assert outcome(stateful_set(1000, select=L4, gpus=8), unlimited) == ""


def test_the_limits_bind_no_pool_once_nap_is_off():
    off = policy(nap={"nvidia-l4": 1}, pools=[{"name": "p", "labels": L4, "capacity": {GPU: 4}}])
    off["nap"]["enableNodeAutoprovisioning"] = False
    assert outcome(pod(select=L4, gpus=4), off) == ""
    assert outcome(pod(select=T4, gpus=1), off) == "warn no-matching-node"


def test_nap_keeps_to_the_region_of_its_locations():
    zonal = policy(nap={})
    zonal["nap"]["autoprovisioningLocations"] = ["us-east1-b"]
    assert outcome(pod(select={ZONE: "us-east1-c"}), zonal) == ""
    assert "Did you mean us-east1-b?" in message(pod(select={ZONE: "us-east4-b"}), zonal)


def test_a_retired_type_is_named_once_with_or_without_limits():
    k80 = pod(select={ACCELERATOR: "nvidia-tesla-k80"}, gpus=1)
    both = pod(require=[[(ACCELERATOR, "In", "nvidia-tesla-k80", "nvidia-tesla-p100")]], gpus=1)
    assert outcome(both, {**policy(), "nap": {}}) == "warn gpu-retired"
    assert outcome(k80, policy()) == "warn gpu-retired"
    assert outcome(k80, policy(nap={"nvidia-tesla-k80": 2})) == "warn gpu-retired"


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (
            pod(select=T4, gpus=3),
            f"gpu-limit: 3 nvidia-tesla-t4 need a 4-GPU node, but {THE_LIMIT} is 3. "
            "Request at most 2, or ask an administrator to raise the limit to 4.",
        ),
        (
            pod(select=T4, gpus=4),
            f"gpu-limit: the pod requests 4 nvidia-tesla-t4, but {THE_LIMIT} is 3. "
            "Request at most 2, or ask an administrator to raise the limit to 4.",
        ),
        (
            pod(select=A100, gpus=1, limits={"cpu": 20}),
            f"gpu-limit: 1 nvidia-tesla-a100 with 20 CPUs needs a 2-GPU node, but {THE_LIMIT} is "
            "1. Request at most 11.9 CPUs, or ask an administrator to raise the limit to 2. It "
            "would run on nvidia-tesla-t4 (16 GB; select "
            "cloud.google.com/gke-accelerator=nvidia-tesla-t4).",
        ),
        (
            stateful_set(3, select=T4, gpus=2),
            f"gpu-total: 3 pods need 6 nvidia-tesla-t4, but {THE_LIMIT} is 3 nvidia-tesla-t4, so "
            "only 1 can run. Run at most 1, or ask an administrator to raise the limit to 6.",
        ),
    ],
)
def test_a_denial_gives_the_cause_the_numbers_and_the_fix(subject, expected):
    assert message(subject, policy(nap=LIMITS)) == expected


def test_a_machine_with_a_part_of_a_card_is_charged_a_whole_one():
    def four_on(machine):
        select = {ACCELERATOR: "nvidia-rtx-pro-6000", "node.kubernetes.io/instance-type": machine}
        return outcome(
            stateful_set(4, select=select, gpus=1), policy(nap={"nvidia-rtx-pro-6000": 1})
        )

    assert (four_on("g4-standard-12"), four_on("g4-standard-48")) == ("deny gpu-total",) * 2


def test_a_total_within_the_limit_says_that_whole_nodes_count():
    subject = stateful_set(3, select=A100, gpus=1, limits={"cpu": 20})
    text = message(subject, policy(nap={"nvidia-tesla-a100": 4}))
    assert "Limits count whole nodes, and one that holds such a pod has at least 2 GPUs." in text
    assert "whole nodes" not in message(stateful_set(3, select=A100, gpus=1), policy(nap=LIMITS))
