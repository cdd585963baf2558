"""A figure in advice is one with which the workload then gets no finding."""

import copy
import re

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.objects import (
    ACCELERATOR,
    GPU,
    L4,
    T4,
    deployment,
    family,
    job,
    node,
    node_pool,
    pod,
    policy,
    stateful_set,
    template,
    thing,
)
from tests.support.judging import message, patch_of, verdict
from webhook.engine import verdict as entry

SMALL = ("node.kubernetes.io/instance-type", "In", "g5.xlarge")
TAINT = [{"key": "team", "value": "ml", "effect": "NoSchedule"}]


def training(count, **options):
    roles = {
        "Master": {"template": template(**options)},
        "Worker": {"replicas": count, "template": template(**options)},
    }
    return thing("kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": roles})


MAKERS = [
    lambda _, **options: pod(**options),
    lambda count, **options: job(spec={"parallelism": count}, **options),
    stateful_set,
    deployment,
    training,
]


def on_gke(limit, cpus):
    rules = policy(nap={"nvidia-l4": limit, "nvidia-tesla-t4": 2, "cpu": cpus})
    return rules, [], L4


def on_karpenter(limit, cpus):
    pool = node_pool(family("g5", "g6"), limits={GPU: limit, "cpu": cpus})
    return policy("eks"), [pool], {}


def on_a_tainted_pool(limit, cpus):
    return policy("eks"), [node_pool(SMALL, limits={GPU: limit, "cpu": cpus}, taints=TAINT)], {}


def on_a_declared_pool(limit, _):
    pool = {"name": "a", "machineTypes": ["g2-standard-24"], "maxNodes": limit}
    return policy(pools=[pool]), [], L4


def lasting(subject, rules, capacity):
    return [
        f.message for f in verdict(subject, rules, capacity).findings if f.rule != "rollout-stall"
    ]


def test_each_patch_and_each_advised_limit_leaves_no_finding():
    tried = {"patches": 0, "limits": 0}

    @settings(max_examples=300)
    @given(
        st.sampled_from([on_gke, on_karpenter, on_a_tainted_pool, on_a_declared_pool]),
        st.integers(1, 9),
        st.sampled_from([24, 100, 5000]),
        st.sampled_from(MAKERS),
        st.integers(1, 9),
        st.sampled_from([1, 1, 2, 3, 4, 8, 9]),
        st.sampled_from([1, 4, 8, 30]),
    )
    def holds(cluster, limit, cpus, make, count, gpus, cpu):
        rules, capacity, select = cluster(limit, cpus)
        subject = make(count, select=select, gpus=gpus, limits={"cpu": cpu})
        before = copy.deepcopy(subject)
        if patch := patch_of(subject, rules, capacity):
            tried["patches"] += 1
            assert lasting(jsonpatch.apply_patch(subject, patch), rules, capacity) == []
        assert subject == before
        for text in lasting(subject, rules, capacity):
            if advised := re.search(r"raise (?:the limit|maxNodes) to (\d+)", text):
                tried["limits"] += 1
                assert lasting(subject, *cluster(int(advised[1]), cpus)[:2]) == [], text

    holds()
    assert min(tried.values()) >= 30, tried


@pytest.mark.parametrize(
    ("subject", "rules", "capacity", "words"),
    [
        (
            stateful_set(4, limits={"cpu": 8}),
            policy("eks"),
            [
                node_pool(
                    ("node.kubernetes.io/instance-type", "In", "m6i.4xlarge"), limits={"cpu": 24}
                )
            ],
            "1 of 4 pods can run at once: the limit of NodePool gpu is 24 CPUs. Run at most 1,",
        ),
        (
            stateful_set(3, gpus=1, limits={"cpu": 4}),
            policy("eks"),
            [node_pool(SMALL, limits={GPU: 2})],
            "Run fewer pods, or ask an administrator to raise the limit. That alone is not enough: "
            "the pod requests 4 CPUs",
        ),
        (
            stateful_set(3, select=L4, gpus=8),
            policy(nap={"nvidia-l4": 4}),
            [],
            "Request at most 1, or ask an administrator to raise the limit to 24. That is with all",
        ),
        (
            stateful_set(5, gpus=2),
            policy("eks"),
            [
                node_pool(
                    ("node.kubernetes.io/instance-type", "In", "g5.12xlarge"), limits={GPU: 8}
                ),
                node("idle", {"karpenter.sh/nodepool": "gpu"}, gpus=1),
            ],
            "Run at most 2, or ask an administrator to raise the limit to 12. Even with 4, ",
        ),
        (
            stateful_set(3, gpus=1, select={"karpenter.k8s.aws/instance-local-nvme": "250"}),
            policy("eks"),
            [node_pool(SMALL, limits={GPU: 2})],
            "so only 2 can run. Run fewer pods, or",
        ),
    ],
)
def test_a_figure_goes_by_all_that_is_known(subject, rules, capacity, words):
    assert words in message(subject, rules, capacity)


def test_without_the_budget_to_judge_it_there_is_no_figure(monkeypatch):
    subject, rules = pod(select=T4, gpus=4), policy(nap={"nvidia-tesla-t4": 2, "nvidia-l4": 4})
    monkeypatch.setattr(entry, "steps_left", lambda: 0)
    monkeypatch.setattr(entry, "_MORE_FOR_ADVICE", 10)
    assert message(subject, rules).endswith(
        "is 2. Request fewer GPUs, or ask an administrator to raise the limit."
    )
    assert not verdict(subject, rules).allowed


LIMITS = policy(
    nap={"nvidia-l4": 2, "nvidia-tesla-t4": 4, "nvidia-tesla-a100": 4, "nvidia-a100-80gb": 4}
)


def test_a_denial_names_two_types_that_would_run_it_with_enough_memory_first():
    assert message(pod(select=L4, gpus=4), LIMITS).endswith(
        f"It would run on nvidia-tesla-a100 (40 GB; select {ACCELERATOR}=nvidia-tesla-a100) or "
        f"nvidia-a100-80gb (80 GB; select {ACCELERATOR}=nvidia-a100-80gb)."
    )
    assert "would run" not in message(stateful_set(2, select=L4, gpus=4), LIMITS)
    assert "would run" not in message(pod(gpus=8), LIMITS)


def test_busy_names_only_a_type_that_has_room_now():
    rules = policy(nap={"nvidia-l4": 1, "nvidia-tesla-t4": 1})
    full = [node("l4", L4, gpus=1), pod("a", nodeName="l4", gpus=1), node("t4", T4, gpus=1)]
    assert "It would run now on nvidia-tesla-t4 (16 GB" in message(
        pod(select=L4, gpus=1), rules, full
    )
    full.append(pod("b", nodeName="t4", gpus=1))
    assert "would run" not in message(pod(select=L4, gpus=1), rules, full)


@pytest.mark.parametrize(
    ("wrong", "rules", "capacity", "right"),
    [
        ({"nvidia.com/gpu.product": "NVIDIA-L4"}, LIMITS, [], L4),
        ({"accelerator": "t4"}, LIMITS, [], T4),
        ({"gpu": "NVIDIA-A100-SXM4-80GB"}, LIMITS, [], {ACCELERATOR: "nvidia-a100-80gb"}),
        (
            {"nvidia.com/gpu.product": "NVIDIA-L4"},
            {**LIMITS, "pools": [{"name": "a", "labels": L4, "taints": ["team=a:NoSchedule"]}]},
            [],
            L4,
        ),
        (
            L4,
            policy("eks"),
            [node_pool(family("g6"))],
            {"karpenter.k8s.aws/instance-gpu-name": "l4"},
        ),
    ],
)
def test_a_mistaken_selector_is_pointed_to_the_platform_s_own_label(wrong, rules, capacity, right):
    subject = pod(select=wrong, gpus=1)
    ((key, value),) = right.items()
    for finding in verdict(subject, rules, capacity).findings:
        assert finding.message.endswith(f"Select {key}={value} in place of {next(iter(wrong))}.")
    patched = jsonpatch.apply_patch(subject, patch_of(subject, rules, capacity))
    assert patched == pod(select=right, gpus=1)


@pytest.mark.parametrize("pools", [[], [{"name": "a", "labels": L4, "taints": ["a=b:NoSchedule"]}]])
def test_a_mistaken_selector_for_a_type_that_cannot_be_had_gets_no_toleration(pools):
    subject = pod(select={"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-80GB"}, gpus=1)
    rules = policy(nap={"nvidia-tesla-t4": 4}, pools=pools)
    findings = verdict(subject, rules).findings
    assert findings
    for finding in findings:
        assert "nvidia.com/gpu.product does not choose a GPU here" in finding.message
        assert "It would run on nvidia-tesla-t4" in finding.message
        assert "toleration" not in finding.message
    assert patch_of(subject, rules) is None


def test_a_pool_with_a_model_in_its_name_is_no_mistaken_selector():
    rules = {**LIMITS, "pools": [{"name": "our-l4", "labels": L4, "taints": ["a=b:NoSchedule"]}]}
    subject = pod(select={"cloud.google.com/gke-nodepool": "our-l4"}, gpus=1)
    assert "in place of" not in message(subject, rules)


def test_a_count_is_of_whole_groups():
    spec = {
        "replicas": 3,
        "leaderWorkerTemplate": {"size": 3, "workerTemplate": template(select=T4, gpus=1)},
    }
    subject = thing("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", spec)
    assert "Run at most 3," in message(subject, LIMITS)


def test_a_figure_below_the_largest_machine_s_is_explained():
    said = message(pod(select=L4, gpus=1, limits={"memory": "400Gi"}), LIMITS)
    note = "A larger request would not run: .* needs an 8-GPU node"
    assert re.search(rf"Request at most 116.5Gi .* {note}", said)


def test_too_many_gpus_are_the_author_s_to_mend_even_with_too_much_memory():
    subject = pod(select=L4, gpus=8, limits={"memory": "500Gi"})
    assert re.search("Request (at most|fewer)", verdict(subject, LIMITS).findings[0].message)


def test_busy_names_only_the_limit_that_stops_every_machine():
    rules = policy(nap={"nvidia-l4": 4, "cpu": 64})
    full = [node("l4", L4, gpus=4, cpu=48), pod("a", nodeName="l4", gpus=4)]
    assert "the limit of 4 nvidia-l4 is reached;" in message(pod(select=L4, gpus=1), rules, full)
