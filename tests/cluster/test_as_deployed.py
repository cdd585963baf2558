"""What only a real deployment uses: a pod's own credentials, and the API server's audit log."""

import json
import sys

import pytest

from harness import wait_until
from harness.installation import Installation
from harness.objects import SPOT, pod, policy
from harness.plane import ControlPlane
from tests.support.in_a_pod import command_in_a_pod


@pytest.fixture
def installation(need, tmp_path, write):
    for name in ("etcd", "kube-apiserver", "kubectl"):
        need(name)
    rules = [{"level": "Metadata", "verbs": ["create"], "omitStages": ["RequestReceived"]}]
    audit = write("audit.yaml", {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules})
    flags = [f"--audit-policy-file={audit}", f"--audit-log-path={tmp_path / 'audit.log'}"]
    with (
        ControlPlane(tmp_path, scheduler=False, controllers=False, api_flags=flags) as plane,
        Installation(plane) as made,
    ):
        made.apply_manifest()
        yield made


def test_a_replica_works_with_a_pod_s_credentials(installation):
    installation.start_replicas(command=command_in_a_pod(installation.plane, sys.executable))
    installation.set_policy(policy(nap={}))
    assert installation.dry_run(pod(gpus=1)).status == 403
    assert installation.doctor() == (0, [])


def test_decisions_reach_the_audit_log(installation, tmp_path):
    def annotations():
        events = map(json.loads, (tmp_path / "audit.log").read_text().split("\n")[:-1])
        named = (e for e in events if e.get("objectRef", {}).get("name") == "audited")
        return next((event["annotations"] for event in named), None)

    installation.start_replicas()
    installation.set_policy(policy(nap={}))
    installation.dry_run(pod("audited", select={SPOT: "true"}, gpus=1))
    found = wait_until(annotations)
    assert SPOT in found["mutate.podfit.dev/injected"]
    assert found["validate.podfit.dev/denied"] == "gpu-limit"
