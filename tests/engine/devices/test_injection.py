"""The tolerations that claims imply."""

import subprocess
import sys

import pytest

from harness import wait_until
from harness.devices import (
    ATTRIBUTES,
    NVIDIA,
    allocated,
    claim_template,
    claiming,
    device_class,
    request,
    resource_slice,
)
from harness.installation import REGISTRATIONS
from harness.objects import GPU, L4, deployment, job, node, pod, policy
from tests.support.judging import added, outcome, said
from tests.support.monitoring import wait_past_creation_of

GPU_TAINT = f"{GPU}:NoSchedule"
ON_NODES = f"{GPU}=present:NoSchedule"
OWN = claiming("gpu")


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [
        ([f'device.driver == "{NVIDIA}" && {ATTRIBUTES}.type == "mig"'], [GPU_TAINT]),
        ([f"{ATTRIBUTES}.productName == 'NVIDIA L4'"], [GPU_TAINT]),
        (["device.driver.endsWith('.nvidia.com')", f"{ATTRIBUTES}.type == 'gpu'"], [GPU_TAINT]),
        (["device.driver == 'tpu.google.com'"], ["google.com/tpu:NoSchedule"]),
        (["device.driver == 'gpu.amd.com'"], ["amd.com/gpu:NoSchedule"]),
        (["device.driver == 'compute-domain.nvidia.com'"], []),
        ([f"device.driver != '{NVIDIA}'"], []),
        (["true"], []),
    ],
)
def test_a_site_s_own_class_gives_what_its_selectors_allow(selectors, expected):
    objects = [device_class("ours", *selectors), claim_template(request(of="ours"))]
    assert added(pod(**OWN), policy(), objects) == expected


def test_every_way_to_name_a_gpu_class_counts():
    either = claim_template([request(of="dra.net"), request(of="mig.nvidia.com")])
    assert added(job(**OWN), policy(), [either]) == [GPU_TAINT]
    assert added(pod(**claiming(shared=["held"])), policy(), [allocated("a", 0)]) == [GPU_TAINT]
    assert added(pod(gpus=1, **OWN), policy(), [either]) == [GPU_TAINT]
    too_large = pod(labels={f"l{n}": "x" * 60 for n in range(4000)}, **OWN)
    assert added(too_large, policy(), [either]) == [GPU_TAINT]
    assert added(pod(annotations={"podfit.dev/inject": "false"}, **OWN), policy(), [either]) == []


@pytest.mark.parametrize("known", [[], [claim_template(request(of="ours"))]])
def test_a_claim_that_is_not_known_may_yet_bring_a_gpu_s_tolerations_and_no_other(known):
    rules = policy(fixedNodes=True, inject=[{"resource": GPU, "taint": "for=gpu:NoSchedule"}])
    ours, others = node(taints=[ON_NODES, "for=gpu:NoSchedule"]), node(taints=["a=b:NoSchedule"])
    assert said(pod(**OWN), rules, [*known, ours]) == "unknown"
    assert said(pod(**OWN), rules, [*known, others]) == "warn untolerated-taint"


def test_a_daemon_set_must_have_it_already():
    subject = deployment(kind="DaemonSet", **OWN)
    assert outcome(subject, policy(), [claim_template()]) == "warn untolerated-taint"


def test_cel_is_loaded_only_for_a_claim(write):
    code = "import sys\nfrom webhook.cli.main import main\ntry: main()\n"
    code += "finally: print('cel' in sys.modules)"
    capacity = write("capacity.yaml", node(), device_class(), claim_template())
    rules = write("policy.yaml", policy())
    for subject, expected in ((pod(gpus=1), "False"), (pod(**OWN), "True")):
        arguments = ["check", "--policy", rules, "--capacity", capacity, write("pod.yaml", subject)]
        done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True)
        assert done.stdout.decode().split()[-1] == expected


def test_pods_with_claims_get_their_node_and_are_counted(installed, plane, namespace):
    def bound():
        return {p["metadata"]["name"] for p in plane.pods(namespace) if "nodeName" in p["spec"]}

    def apply(*objects):
        plane.apply(*objects, flags=["-n", namespace])

    installed.set_policy(policy(nap={"nvidia-l4": 2}))
    wait_past_creation_of(plane, REGISTRATIONS[0])
    ours = device_class("ours", f"device.driver == '{NVIDIA}'")
    plane.apply(node("a", L4, [ON_NODES]), resource_slice("a", "L4", "L4"), ours)
    apply(claim_template(request(of="ours")))
    path = f"/api/v1/namespaces/{namespace}/pods"
    wait_until(lambda: GPU in str(installed.dry_run(pod(**OWN), path).body["spec"]["tolerations"]))
    apply(pod("known", **OWN), pod("early", **claiming("later")))
    wait_until(lambda: bound() == {"known"})

    monitor = installed.start_monitor()
    apply(claim_template(request(of="ours"), name="later"))
    wait_until(lambda: bound() == {"known", "early"})
    assert monitor.metric("podfit_repairs_total", result="repaired") == 1
    for name in ("provisioned", "requested"):
        wait_until(lambda n=name: monitor.metric(f"podfit_limit_{n}", resource="nvidia-l4") == 2)
    wait_until(lambda: "all 2 nvidia-l4 are held" in installed.dry_run(pod(**OWN), path).warnings)
