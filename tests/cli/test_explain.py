"""`podfit explain` on files."""

import json
from pathlib import Path

import yaml

from harness import EXAMPLES
from harness.objects import pod, thing

LOG = Path(__file__).with_name("data") / "no-scale-up.json"


def test_a_file_gets_each_source_s_answer_and_then_the_fix(podfit):
    done = podfit("explain", "--policy", EXAMPLES / "policy.yaml", EXAMPLES / "over-limit-job.yaml")
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "Job/train in default",
        "  ✗ node auto-provisioning (NAP): 3 nvidia-tesla-t4 need a 4-GPU node, but the NAP limit "
        "is 3",
        "  ✗ pool batch: no node has cloud.google.com/gke-accelerator=nvidia-tesla-t4",
        "  ✗ pool web: no node has cloud.google.com/gke-accelerator=nvidia-tesla-t4",
        "",
        "Never: waiting will not give it a node.",
        "  fix    gpu-limit: 3 nvidia-tesla-t4 need a 4-GPU node, but the NAP limit is 3. "
        "Request at most 2, or ask an administrator to raise the limit to 4. It would run on "
        "nvidia-l4 (24 GB; select cloud.google.com/gke-accelerator=nvidia-l4).",
    ]


def test_a_source_that_can_run_the_pod_gets_a_tick(podfit):
    done = podfit(
        "explain", "--policy", EXAMPLES / "policy.yaml", EXAMPLES / "dedicated-nodes.yaml"
    )
    assert done.returncode == 0
    assert "  ✓ pool batch\n" in done.stdout


def test_explain_and_check_agree_on_a_rule_that_the_policy_ignores(podfit, write):
    rules = {**yaml.safe_load((EXAMPLES / "policy.yaml").read_text()), "actions": {"*": "ignore"}}
    arguments = "--policy", write("policy.yaml", rules), EXAMPLES / "over-limit-job.yaml"
    explained = podfit("explain", *arguments)
    assert (podfit("check", "--strict", *arguments).returncode, explained.returncode) == (0, 0)
    assert "the policy ignores gpu-limit" in explained.stdout


def test_an_autoscaler_log_entry_becomes_plain_words(podfit):
    shown = podfit("explain", "--log", LOG).stdout
    assert (
        "Job/train in lab (2 pods)\n  ✗ NAP: NAP has no limit for the GPU type (nvidia-tesla-t4)"
        in shown
    )
    assert "pool default-pool: A node of this pool would not take the pod (NodeAffinity)" in shown
    assert "pool cheap: This pool was skipped (max cluster cpu limit reached)" in shown
    assert "no.scale.up.nap.pod.of.next.year, which podfit does not know" in shown


def test_a_log_may_be_a_list_a_payload_or_yaml(podfit, write):
    entry = json.loads(LOG.read_text())
    expected = podfit("explain", "--log", LOG).stdout
    for text in (json.dumps([entry, entry]), yaml.safe_dump(entry["jsonPayload"])):
        assert podfit("explain", "--log", write("log", text)).stdout == expected


def test_a_file_that_is_no_log_entry_is_refused(podfit):
    done = podfit("explain", "--log", EXAMPLES / "spot-pod.yaml")
    assert done.returncode == 2
    assert "holds no noScaleUp entry" in done.stderr


def test_objects_that_come_with_a_workload_count_as_there(podfit, write):
    def runtime(name):
        return thing("node.k8s.io/v1", "RuntimeClass", {}, name)

    given = "--policy", EXAMPLES / "policy.yaml", "--capacity", write("c.yaml", runtime("other"))
    alone = write("alone.yaml", pod(runtimeClassName="box"))
    both = write("both.yaml", pod(runtimeClassName="box"), runtime("box"))
    for command in ("check", "explain"):
        assert "missing-object" in podfit(command, *given, alone).stdout
        assert "missing-object" not in podfit(command, *given, both).stdout
