"""A message must not send its reader the wrong way."""

import pytest

from harness.objects import GPU, L4, family, job, node, node_pool, pod, policy, stateful_set
from tests.support.judging import message, snapshot_of

LIMITS = policy(nap={"nvidia-l4": 4, "nvidia-tesla-a100": 4})


def pools(*labels):
    return policy("none", pools=[{"name": f"p{n}", "labels": own} for n, own in enumerate(labels)])


def test_known_values_are_those_of_the_missing_label_in_every_pool():
    rules = pools(
        {"disk": "hdd", "team": "red"}, {"disk": "ssd", "team": "blue"}, {"team": "green"}
    )
    assert message(pod(select={"disk": "ssd", "team": "x"}), rules) == (
        "no-matching-node: no node has team=x. Known values: blue, green and red. Change the "
        "selector, or ask an administrator to add a pool with that label."
    )


def test_a_hint_says_which_of_two_missing_labels_it_is_for():
    text = message(pod(select={"disk": "x", "team": "x"}), pools({"team": "red"}))
    assert "Known values of team: red." in text


def test_a_pod_that_names_no_gpu_type_is_not_said_to_request_one():
    assert message(pod(gpus=16), LIMITS).startswith(
        "gpu-limit: the pod requests 16 nvidia.com/gpu, but the node auto-provisioning (NAP) limit "
        "is 4 nvidia-tesla-a100."
    )
    assert "need 5 nvidia.com/gpu" in message(stateful_set(5, gpus=1), policy(nap={"nvidia-l4": 4}))


@pytest.mark.parametrize(
    "make", [stateful_set, lambda n, **pods: job(spec={"parallelism": n}, **pods)]
)
def test_live_gpus_are_named_when_they_set_the_supply(make):
    live = [node(name, L4, gpus=4) for name in "ab"]
    assert "4 nvidia-l4 (the nodes that are there have 8)" in message(
        make(3, select=L4, gpus=4), LIMITS, live
    )
    assert "that are there" not in message(make(3, select=L4, gpus=4), LIMITS, live[:1])


THEIRS = {
    "name": "a",
    "labels": {"team": "vision", "disk": "ssd"},
    "taints": ["team=vision:NoSchedule"],
}
TEAMS = policy("none", pools=[THEIRS, {"name": "open"}])


@pytest.mark.parametrize(
    ("subject", "advice"),
    [
        (pod(select={"disk": "ssd"}), "Its selector disk=ssd rules out other nodes. Correct that"),
        (
            pod(select={"team": "vision"}, tolerations=[{"key": "team", "value": "speech"}]),
            "not 'vision'. Its selector team=vision rules out other nodes.",
        ),
        (pod(select={"team": "vision"}), "Add a toleration for it."),
    ],
)
def test_another_team_s_taint_points_to_the_selector_first(subject, advice):
    assert advice in message(subject, TEAMS)


@pytest.mark.parametrize(
    ("entries", "warning"),
    [
        ([["team-*"], ["team-a"]], "'team-a' never matches, since 'team-*' comes first"),
        ([["*"], ["lab-?"]], "'lab-?' never matches, since '*' comes first"),
        ([["Sandbox"]], "'Sandbox' never matches"),
        ([["^dev-.*$"]], "never matches"),
        ([["a, b"]], "never matches"),
        ([[]], "is empty"),
        ([["team-a"], ["team-*"], ["lab-[ab]", "*"]], None),
        ([["team-?"], ["team-*"]], None),
    ],
)
def test_a_namespace_entry_that_can_never_match_gets_a_warning(entries, warning):
    found = snapshot_of(policy(namespaces=[{"match": entry} for entry in entries])).policy.warnings
    assert [warning in text for text in found] == ([True] if warning else [])


def test_several_limits_share_one_clause():
    several = policy(nap={"nvidia-l4": 2, "nvidia-tesla-t4": 1})
    text = message(stateful_set(5, gpus=1), several)
    assert "(NAP) limit is 2 nvidia-l4 and 1 nvidia-tesla-t4, so only 3 can run" in text
    pools = [node_pool(family("g6"), name=name, limits={GPU: 1}) for name in "ab"]
    text = message(stateful_set(5, gpus=1), policy("eks"), pools)
    assert f"the limits are 1 {GPU} for NodePool a and 1 {GPU} for NodePool b, so" in text
