"""One review's work and memory have a bound. Work is counted in function calls, never in time."""

import json
import sys
import tracemalloc
from dataclasses import replace

import pytest

from harness import costly, objects
from harness.objects import GPU, L4, deployment, node, pod, policy, review, stateful_set
from tests.support.judging import outcome, snapshot_of, workload_of
from tests.support.judging import verdict as verdict_of
from tests.support.memory import is_freed_at_once
from webhook.capacity import cache
from webhook.engine import verdict
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import judge
from webhook.facts.kinds import DAEMON_SET
from webhook.model.label_index import LabelIndex
from webhook.runtime.state import State
from webhook.server.admission import mutate, validate
from webhook.server.review import read_request

WORKLOADS = costly.workloads()


@pytest.fixture(scope="module")
def large():
    capacity = [*costly.open_pools(50, **{GPU: 8}), *costly.varied_nodes(5000)]
    return snapshot_of(policy("eks"), capacity)


@pytest.fixture
def state(large):
    cold = State()
    cold.snapshot = Snapshot(large.policy, large.inventory)
    return cold


def calls_of(function, *arguments):
    """The names of the Python functions that it called."""
    names = []
    sys.setprofile(
        lambda frame, event, _: event == "call" and names.append(frame.f_code.co_qualname)
    )
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return names


def request_for(subject):
    return read_request(json.dumps(review(subject)).encode())


def bytes_kept(function):
    tracemalloc.start()
    try:
        kept = function()
        return kept and tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", WORKLOADS)
def test_no_review_does_unbounded_work(state, name):
    for webhook in (validate, mutate):
        assert len(calls_of(webhook, request_for(WORKLOADS[name]), state)) < 200_000


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_verdict_does_not_depend_on_what_is_remembered(state, name):
    cold, warm = (judge(workload_of(WORKLOADS[name]), state.snapshot) for _ in range(2))
    assert (cold.findings, cold.unknown) == (warm.findings, warm.unknown)


def test_a_workload_of_several_roles_stops_at_the_first_source_that_fits(state):
    ray = workload_of(costly.ray_cluster())
    assert calls_of(judge, ray, state.snapshot).count("KarpenterSource.ask") <= 5
    assert (judge(ray, state.snapshot).findings, judge(ray, state.snapshot).unknown) == ((), ())


@pytest.mark.parametrize(
    ("subject", "rule"), [(pod(gpus=16), "gpu-limit"), (stateful_set(401, gpus=1), "gpu-total")]
)
def test_the_budget_is_enough_to_prove_a_denial_against_fifty_pools(state, subject, rule):
    agents = (deployment(name=f"agent-{n}", kind="DaemonSet") for n in range(20))
    state.snapshot = state.snapshot.with_facts([*map(DAEMON_SET.reduce, agents)])
    assert validate(request_for(subject), state).status.message.startswith(rule)


def test_past_the_budget_the_answer_is_unknown_and_is_counted(state):
    subject = WORKLOADS["31 roles of 32 terms"]
    assert (
        "more work than one review may do" in judge(workload_of(subject), state.snapshot).unknown[0]
    )
    assert validate(request_for(subject), state).allowed
    assert "\npodfit_over_budget_total 1.0" in state.metrics.render().decode()


def test_no_budget_makes_a_denial_of_an_update_that_is_no_worse(monkeypatch):
    old, new = (stateful_set(6, select=L4, gpus=1, limits={"cpu": cpu}) for cpu in (1, 2))
    found = set()
    for steps in range(0, 4000, 40):
        monkeypatch.setattr(verdict, "_STEPS", steps)
        found.add(outcome(new, policy(nap={"nvidia-l4": 4}), old=old))
    assert found == {"", "warn gpu-total"}


NAP = policy(nap={"nvidia-l4": 4})
DISKS = [
    made
    for n in range(64)
    for made in (objects.claim(f"d{n}", f"d{n}"), objects.volume(f"d{n}", "a"))
]
MOUNTS = [{"name": f"d{n}", "persistentVolumeClaim": {"claimName": f"d{n}"}} for n in range(64)]
MANY_TERMS = [[("example.com/rack", "NotIn", f"r{n}")] for n in range(16)]


@pytest.mark.parametrize("claims", [8, 16, 32, 64])
def test_volumes_never_use_up_the_budget_of_a_denial(claims):
    options = {"select": L4, "require": MANY_TERMS, "volumes": MOUNTS[:claims]}
    old, new = (deployment(gpus=gpus, **options) for gpus in (1, 8))
    assert outcome(new, NAP, DISKS) == outcome(new, NAP, DISKS, old=old) == "deny gpu-limit"


def test_volumes_that_were_left_out_make_it_unknown():
    subject = deployment(require=MANY_TERMS, volumes=MOUNTS)
    assert verdict_of(subject, NAP, DISKS).over_budget


@pytest.mark.parametrize(
    ("options", "other"),
    [
        (
            {"select": {"cloud.google.com/compute-class": "wide"}},
            objects.compute_class("wide", priorities=[{"gpu": {"type": "nvidia-l4"}}] * 500),
        ),
        (
            {"runtimeClassName": "wide"},
            {
                **objects.thing("node.k8s.io/v1", "RuntimeClass", {}, "wide"),
                "scheduling": {"nodeSelector": {f"k{n}": "v" for n in range(5000)}},
            },
        ),
        (
            {},
            objects.thing(
                "v1",
                "LimitRange",
                {"limits": [{"type": "Container", "default": {"cpu": 1}}] * 20_000},
            ),
        ),
    ],
    ids=["ComputeClass", "RuntimeClass", "LimitRange"],
)
def test_a_large_object_of_the_cluster_counts_against_the_budget(options, other):
    subject = pod(require=MANY_TERMS, **options)
    assert len(calls_of(judge, workload_of(subject), snapshot_of(NAP, [other]))) < 80_000


def test_injection_asks_no_source(state):
    called = calls_of(mutate, request_for(pod(gpus=16)), state)
    assert "injection_patch" in called
    assert not [name for name in called if name.endswith(".ask")]


def test_a_new_node_discards_only_what_was_known_of_nodes(state):
    def asked():
        called = calls_of(validate, request_for(pod(gpus=16)), state)
        return {name for name in called if name.endswith("Source.ask")}

    assert {"KarpenterSource.ask", "LiveNodeSource.ask"} <= asked()
    fleet = snapshot_of(policy(), [node()]).inventory.fleet
    state.use_inventory(replace(state.snapshot.inventory, fleet=fleet))
    assert asked() == {"LiveNodeSource.ask"}


def test_remembered_results_are_bounded_in_bytes(large, monkeypatch):
    monkeypatch.setattr(cache, "_MEMO_BYTES", 2**20)
    snapshot = Snapshot(large.policy, replace(large.inventory, node_pools=()))
    some = {"example.com/feature-0": "value-0"}
    subjects = [workload_of(pod(select=some, tolerations=costly.tolerating(n))) for n in range(30)]
    assert bytes_kept(lambda: all(judge(subject, snapshot) for subject in subjects)) < 2**20


@pytest.mark.parametrize("subject", [pod(gpus=1), pod(select=L4, gpus=8), deployment(9, gpus=1)])
def test_judging_keeps_no_hold_on_the_bound_pods(subject):
    def occupancy_after_judging():
        rules = policy(nap={"nvidia-l4": 4, "nvidia-tesla-a100": 16})
        snapshot = snapshot_of(rules, [node(labels=L4, gpus=1)]).with_bound_pods([])
        judge(workload_of(subject), snapshot)
        return snapshot.in_use

    assert is_freed_at_once(occupancy_after_judging)


def test_the_label_index_grows_in_step_with_the_nodes():
    def size(count):
        labels = [[("name", f"node-{n}"), ("zone", f"zone-{n % 3}")] for n in range(count)]
        return bytes_kept(lambda: LabelIndex(labels))

    assert size(50_000) < 1.5 * 5 * size(10_000)
