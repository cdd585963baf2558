"""`podfit import` on GKE's clusters and NAP files."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness.objects import ACCELERATOR, GPU, L4, SPOT, job, pod, stateful_set
from tests.support.judging import outcome

CLUSTER = Path(__file__).with_name("data") / "cluster.yaml"


@pytest.fixture
def imported(podfit):
    return yaml.safe_load(podfit("import", CLUSTER).stdout)


def test_pools_are_counted_over_their_zones_and_nap_s_own_are_left_out(imported):
    counts = {pool["name"]: (pool["minNodes"], pool["maxNodes"]) for pool in imported["pools"]}
    assert counts == {"default-pool": (6, 6), "cheap": (0, 10), "sliced": (1, 2)}


def test_machines_spot_and_shared_gpus_carry_over(imported):
    plain, cheap, sliced = imported["pools"]
    assert plain["capacity"] == {"cpu": 4, "memory": "16Gi"}
    assert (cheap["capacity"], cheap["labels"][SPOT]) == ({"cpu": 8, "memory": "16384Mi"}, "true")
    assert sliced["capacity"] == {"cpu": 12, "memory": "85Gi", GPU: 4}


def test_a_spot_taint_gets_a_rule_and_a_team_s_taint_only_a_suggestion(podfit, imported):
    assert imported["inject"] == [
        {"selector": f"{SPOT}=true", "taint": "lifecycle=spot:NoSchedule"}
    ]
    assert (
        '# - {resource: nvidia.com/gpu, taint: "team=vision:NoSchedule"}'
        in podfit("import", CLUSTER).stdout
    )


def test_the_policy_judges_as_the_cluster_would(podfit, imported):
    jsonschema.validate(imported, json.loads(podfit("schema").stdout))
    a100 = {
        "select": {ACCELERATOR: "nvidia-tesla-a100"},
        "gpus": 1,
        "tolerations": [{"operator": "Exists"}],
    }
    assert outcome(pod(select=L4, gpus=8), imported) == "deny gpu-limit"
    assert outcome(stateful_set(8, **a100), imported) == ""
    assert outcome(stateful_set(9, **a100), imported) == "deny gpu-total"


def test_json_on_standard_input_gives_the_same_policy(podfit):
    as_json = json.dumps(yaml.safe_load(CLUSTER.read_text()))
    assert podfit("import", stdin=as_json).stdout == podfit("import", CLUSTER).stdout


def test_a_nap_file_becomes_a_config_map_that_check_takes(podfit, write):
    nap = write("nap.yaml", {"resourceLimits": [{"resourceType": "nvidia-l4", "maximum": 1}]})
    config_map = write("map.yaml", podfit("import", "--configmap", nap).stdout)
    done = podfit("check", "--policy", config_map, write("job.yaml", job(select=L4, gpus=2)))
    assert "(NAP) limit is 1" in done.stdout


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ({"autopilot": {"enabled": True}}, {"version": 1, "provider": "gke-autopilot"}),
        ({"autoscaling": {"autoscalingProfile": "BALANCED"}}, {"version": 1, "provider": "gke"}),
    ],
)
def test_a_cluster_without_nap_gets_no_limits(podfit, write, cluster, expected):
    assert yaml.safe_load(podfit("import", write("c.yaml", cluster)).stdout) == expected


def test_another_file_is_refused_with_what_was_expected(podfit, write):
    done = podfit("import", write("pod.yaml", pod()))
    assert (done.returncode, done.stdout) == (2, "")
    assert "pod.yaml:1: expected the output of `gcloud container clusters describe`" in done.stderr


def pools_of(podfit, write, *pools):
    cluster = {**yaml.safe_load(CLUSTER.read_text()), "nodePools": list(pools)}
    return yaml.safe_load(podfit("import", write("c.yaml", cluster)).stdout).get("pools", [])


@pytest.mark.parametrize(
    ("name", "gpu_type", "kept"),
    [("by-hand", "nvidia-l4", 1), ("nap-1", "nvidia-tesla-t4", 1), ("nap-1", "nvidia-l4", 0)],
)
def test_a_pool_is_left_out_only_if_nap_would_make_it_again(podfit, write, name, gpu_type, kept):
    config = {"accelerators": [{"acceleratorType": gpu_type, "acceleratorCount": 1}]}
    pool = {"name": name, "autoscaling": {"autoprovisioned": True}, "config": config}
    assert len(pools_of(podfit, write, pool)) == kept


def test_zones_and_tpu_labels_carry_over(podfit, write):
    config, placement = {"machineType": "tpu7-standard-4t"}, {"tpuTopology": "2x2x2"}
    (pool,) = pools_of(podfit, write, {"name": "t", "config": config, "placementPolicy": placement})
    assert pool["zones"] == ["us-central1-a", "us-central1-b", "us-central1-c"]
    assert pool["labels"]["cloud.google.com/gke-tpu-accelerator"] == "tpu7"
    assert pool["labels"]["cloud.google.com/gke-tpu-topology"] == "2x2x2"
