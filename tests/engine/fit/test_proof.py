"""A denial is a proof: the engine may count more pods than can run, and never fewer."""

import itertools
import random

import pytest

from harness.objects import (
    GPU,
    L4,
    REQUIRED,
    T4,
    compute_class,
    node,
    pod,
    policy,
    stateful_set,
    template,
    thing,
)
from tests.support.judging import outcome
from tests.support.ml_objects import ONE, OTHER, ray, volcano_job
from webhook.capacity.source import Limit, NodeType
from webhook.engine.fit import knapsack
from webhook.engine.fit.counting import count_pods, placement_on, runs_alone

# Every kind of node is under a limit of at most this many nodes, so all clusters can be tried.
MOST_NODES = 4


def random_cluster(seed):
    """A pod's requests, and a few kinds of node whose limits overlap in any way."""
    rng = random.Random(seed)
    node_limits = [Limit(name, "nodes", rng.randint(1, MOST_NODES)) for name in "abc"]
    others = [
        Limit(name, resource, rng.randint(0, 20), bounds_gpus=resource == GPU)
        for name, resource in (("d", GPU), ("e", GPU), ("f", "cpu"))
    ]
    kinds = []
    for key in range(rng.randint(1, 3)):
        cards, cpus, shares = rng.randint(1, 8), rng.randint(2, 12), rng.choice([1, 1, 2, 3])
        size = {GPU: cards, "nodes": 1, **({"cpu": cpus} if rng.random() < 0.7 else {})}
        limits = (rng.choice(node_limits), *rng.sample(others, rng.randint(0, 3)))
        standing, fixed = rng.choice([0, 0, 0, 1, 2]), rng.random() < 0.15
        room = {GPU: cards * shares, "cpu": cpus}
        kinds.append(NodeType(key, room, size, limits, shares, standing, fixed))
    return {GPU: rng.randint(1, 3), "cpu": rng.randint(1, 3)}, kinds


def most_by_trying(requests, kinds):
    """Try every number of pods on every kind of node, with none of the engine's arithmetic."""

    def choices(kind):
        each = min(kind.allocatable[name] // amount for name, amount in requests.items())
        for nodes in range(
            kind.existing_nodes, (kind.existing_nodes if kind.cannot_grow else MOST_NODES) + 1
        ):
            fewest = nodes * each if "cpu" in kind.limit_cost else max(0, (nodes - 1) * each)
            yield from ((kind, nodes, pods) for pods in range(fewest, nodes * each + 1))

    def used(limit, cluster):
        name = limit.resource
        return sum(
            nodes * kind.limit_cost[name] if name in kind.limit_cost else pods * requests[name]
            for kind, nodes, pods in cluster
            if limit in kind.limits
        )

    def can_exist(cluster):
        grown = {
            x for kind, nodes, _ in cluster if nodes > kind.existing_nodes for x in kind.limits
        }
        return all(used(limit, cluster) <= limit.maximum for limit in grown)

    clusters = itertools.product(*map(choices, kinds))
    return max(sum(pods for *_, pods in cluster) for cluster in filter(can_exist, clusters))


@pytest.fixture(scope="module")
def clusters():
    return [(*found, most_by_trying(*found)) for found in map(random_cluster, range(1500))]


@pytest.mark.parametrize("gives_up_at", [None, "_MAX_KINDS", "_MAX_STEPS"])
@pytest.mark.parametrize("proof", [False, True])
def test_the_count_is_never_below_the_truth(clusters, monkeypatch, gives_up_at, proof):
    if gives_up_at:
        monkeypatch.setattr(knapsack, gives_up_at, 0)
    for requests, kinds, truth in clusters:
        counted = count_pods(placement_on(kind, requests, proof=proof) for kind in kinds)
        assert counted.pods >= truth, (requests, kinds)


def test_the_count_is_nearly_always_exact(clusters):
    exact = sum(
        count_pods(placement_on(kind, requests) for kind in kinds).pods == truth
        for requests, kinds, truth in clusters
    )
    assert exact > 0.85 * len(clusters)


def test_the_quick_yes_is_given_only_for_pods_that_can_run(clusters):
    for requests, (kind, *_), _ in clusters:
        truth = most_by_trying(requests, [kind])
        assert not runs_alone(kind, requests, truth + 1, 99), (requests, kind)
        assert not truth or runs_alone(kind, requests, truth, 99), (requests, kind)


LIMITS = policy(nap={"nvidia-l4": 4, "nvidia-tesla-t4": 4})


def test_no_limit_stops_a_node_that_is_already_there():
    standing = [node(labels=L4, gpus=8)]
    # The taint keeps the quick yes from answering, so the full diagnosis is what is tested.
    tainted = [node(labels=L4, taints=["team=a:NoSchedule"], gpus=8)]
    assert outcome(pod(select=L4, gpus=8), LIMITS) == "deny gpu-limit"
    assert outcome(pod(select=L4, gpus=8), LIMITS, standing) == ""
    assert outcome(pod(select=L4, gpus=8), LIMITS, tainted) == "warn untolerated-taint"
    assert outcome(stateful_set(8, select=L4, gpus=1), LIMITS, standing) == ""


@pytest.mark.parametrize("options", [{"nodeName": "big"}, {"resourceClaims": [{"name": "a"}]}, {}])
def test_pods_that_cost_no_known_gpu_may_make_up_a_gang(options):
    def gang_of(least):
        others = template(**options)
        return volcano_job([("a", 4, ONE), ("b", 4, OTHER), ("c", 4, others)], minAvailable=least)

    assert outcome(gang_of(8), LIMITS) == "warn partial-fit"
    assert outcome(gang_of(9), LIMITS) == "deny gpu-total"


@pytest.mark.parametrize(("suspend", "expected"), [(True, ""), (False, "deny gpu-total")])
def test_a_suspended_ray_group_runs_no_pods(suspend, expected):
    assert outcome(thing("ray.io/v1", "RayCluster", ray(8, suspend=suspend)), LIMITS) == expected


def test_a_pod_that_names_its_node_in_match_fields_is_not_fitted():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["big"]}]}
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}
    assert outcome(pod(select=L4, gpus=8, affinity=affinity), LIMITS) == ""


@pytest.mark.parametrize(
    ("fallback", "expected"), [("DoNotScaleUp", "warn too-large"), ("ScaleUpAnyway", "")]
)
def test_a_class_that_scales_up_anyway_may_give_other_machines(fallback, expected):
    subject = pod(select={"cloud.google.com/compute-class": "fast"}, gpus=2)
    assert outcome(subject, LIMITS, [compute_class("fast", whenUnsatisfiable=fallback)]) == expected


@pytest.mark.parametrize(("gib", "expected"), [(16, ""), (15, "warn resource-limit")])
def test_the_memory_limit_of_nap_is_in_gib(gib, expected):
    # The smallest L4 machine has 16 GiB, which is 17.2 GB.
    assert outcome(pod(select=L4, gpus=1), policy(nap={"nvidia-l4": 1, "memory": gib})) == expected


def test_an_update_is_not_excused_by_an_old_object_that_was_allowed():
    # The same GPUs of the same type, but each pod now needs a whole node of four.
    old = stateful_set(2, select=T4, gpus=1)
    new = stateful_set(2, select=T4, gpus=1, limits={"cpu": 60})
    assert outcome(old, LIMITS) == ""
    assert outcome(new, LIMITS, old=old) == "deny gpu-total"
