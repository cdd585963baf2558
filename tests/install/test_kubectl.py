"""What a person at kubectl sees."""

import json

import pytest

from harness import EXAMPLES, wait_until
from harness.objects import L4, SPOT, T4, deployment, job, node, pod, policy
from tests.support.ml_objects import OF_SIZE, kubeflow

ON_SPOT = {SPOT: "true"}
LIMITS = policy(nap={"nvidia-tesla-t4": 2, "nvidia-l4": 4})
SIDES = pytest.mark.parametrize("side", [[], ["--server-side"]], ids=["client-side", "server-side"])


@pytest.fixture(autouse=True)
def limits(installed):
    installed.set_policy(LIMITS)


@pytest.fixture(scope="module")
def spot_node(plane):
    plane.apply(node("spot", ON_SPOT, [f"{SPOT}=true:NoSchedule"]))


def scheduling(plane, namespace):
    """Each pod's node, or the scheduler's reason for giving it none."""

    def state(found):
        conditions = found["status"].get("conditions") or [{}]
        return found["spec"].get("nodeName") or conditions[0].get("reason")

    return [state(found) for found in plane.pods(namespace)]


@pytest.mark.usefixtures("spot_node")
def test_a_spot_pod_is_bound_with_podfit_and_pending_without(plane, namespace):
    subjects = pod(select=ON_SPOT), deployment(select=ON_SPOT)
    # The registrations leave kube-system out, so podfit never sees these two.
    plane.apply(*subjects, flags=["-n", "kube-system"])
    plane.apply(*subjects, flags=["-n", namespace])
    wait_until(lambda: scheduling(plane, "kube-system") == ["Unschedulable"] * 2)
    wait_until(lambda: scheduling(plane, namespace) == ["spot"] * 2)


def test_an_over_limit_job_is_refused_with_the_type_the_numbers_and_the_fix(kubectl):
    assert kubectl("apply", objects=[job(select=T4, gpus=4)]).endswith(
        "denied the request: gpu-limit: the pod requests 4 nvidia-tesla-t4, but the node "
        "auto-provisioning (NAP) limit is 2. "
        "Request at most 2, or ask an administrator to raise the limit to 4. "
        "It would run on nvidia-l4 (24 GB; select cloud.google.com/gke-accelerator=nvidia-l4). "
        "The limits of NAP are from podfit's policy, which `podfit import --update` renews.\n"
    )


def test_a_warning_reaches_the_terminal(plane, namespace):
    done = plane.kubectl("-n", namespace, "apply", "-f", EXAMPLES / "custom-label-job.yaml")
    assert done.stderr.startswith("Warning: nap-custom-label: ")


@SIDES
def test_a_dry_run_shows_the_outcome_and_stores_nothing(plane, namespace, side):
    flags = ["-n", namespace, "--dry-run=server", "-o", "json", *side]
    shown = json.loads(plane.apply(pod(select=ON_SPOT), flags=flags).stdout)
    warned = plane.apply(deployment(select=ON_SPOT), flags=flags)
    refused = plane.apply(job(select=T4, gpus=4), flags=flags, check=False)
    assert shown["spec"]["tolerations"][-1]["key"] == SPOT
    assert f"Warning: inject: its pods will get a toleration for {SPOT}=true" in warned.stderr
    assert "gpu-limit" in refused.stderr
    assert plane.kubectl("-n", namespace, "get", "pods,deployments,jobs", "-o", "name").stdout == ""


@SIDES
def test_applying_an_unchanged_pod_again_works_and_shows_no_diff(kubectl, side):
    # No Node has an L4, so the scheduler does not change this pod between the steps.
    subject = pod(
        select={**ON_SPOT, **L4}, gpus=1, tolerations=[{"key": "mine", "operator": "Exists"}]
    )
    assert kubectl("apply", *side, objects=[subject]) == ""
    assert kubectl("wait", "pod/subject", "--for=condition=PodScheduled=False") == ""
    assert kubectl("apply", *side, objects=[subject]) == ""
    assert kubectl("diff", *side, objects=[subject]) == ""


def test_a_deployment_that_predates_a_lower_limit_is_not_wedged(
    installed, plane, namespace, kubectl
):
    def names():
        return {found["metadata"]["name"] for found in plane.pods(namespace)}

    def wait_for(count, without=()):
        return wait_until(lambda: len(now := names()) == count and not now & set(without) and now)

    subject = deployment(4, spec={"strategy": {"type": "Recreate"}}, select=L4, gpus=1)
    assert kubectl("apply", objects=[subject]) == ""
    first = wait_for(4)
    installed.set_policy(policy(nap={"nvidia-l4": 0}))

    assert kubectl("label", "deployment/subject", "a=b") == ""
    assert kubectl("rollout", "restart", "deployment/subject") == ""
    victim = min(wait_for(4, without=first))
    assert kubectl("delete", "pod", victim) == ""
    wait_for(4, without=[victim])
    assert kubectl("scale", "deployment/subject", "--replicas=3") == ""
    wait_for(3)
    assert "gpu-limit" in kubectl("patch", "deployment/subject", "-p", '{"spec": {"replicas": 4}}')
    assert kubectl("delete", "deployment/subject") == ""


def test_a_suspended_job_is_refused_when_it_is_resumed(kubectl):
    assert kubectl("apply", objects=[job(spec={"suspend": True}, select=T4, gpus=4)]) == ""
    assert "gpu-limit" in kubectl("patch", "job/subject", "-p", '{"spec": {"suspend": false}}')


@pytest.mark.parametrize("ending", ["-", "="])
def test_leaving_kueue_s_queue_is_judged(kubectl, ending):
    queued = job(meta={"labels": {"kueue.x-k8s.io/queue-name": "q"}}, select=T4, gpus=4)
    assert kubectl("apply", objects=[queued]) == ""
    assert "gpu-limit" in kubectl(
        "label", "job/subject", "--overwrite", f"kueue.x-k8s.io/queue-name{ending}"
    )


@pytest.mark.parametrize("of_size", OF_SIZE, ids=lambda of_size: of_size(1)["kind"])
def test_an_ml_workload_is_judged_on_create_and_on_update(plane, kubectl, of_size):
    plane.define_kind_of(of_size(4))
    assert "gpu-total" in kubectl("apply", objects=[of_size(5)])
    assert kubectl("apply", objects=[of_size(4)]) == ""
    assert "gpu-total" in kubectl("apply", objects=[of_size(5)])


def test_a_suspended_training_job_is_refused_when_it_is_resumed(plane, kubectl):
    def training(**more):
        return kubeflow("PyTorchJob", "pytorchReplicaSpecs", 4, **more)

    plane.define_kind_of(training())
    assert kubectl("apply", objects=[training(runPolicy={"suspend": True})]) == ""
    assert "gpu-total" in kubectl("apply", objects=[training()])
