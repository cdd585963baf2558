"""The patch in a JSON finding."""

import json

import jsonpatch
import pytest

from harness.objects import (
    ACCELERATOR,
    GPU,
    L4,
    container,
    deployment,
    job,
    node,
    pod,
    policy,
    stateful_set,
    template,
    thing,
)
from tests.support.judging import patch_of

LIMITS = policy(nap={"nvidia-l4": 4}, schedulers=["volcano"])
ONE = {"select": L4, "gpus": 1}
POOL = {"name": "a", "labels": {"tier": "general"}, "taints": ["team=a:NoSchedule"]}
TOLERATION = {"key": "team", "operator": "Equal", "value": "a", "effect": "NoSchedule"}


def ray(replicas, most):
    group = {"groupName": "g", "replicas": replicas, "minReplicas": replicas, "maxReplicas": most}
    spec = {
        "enableInTreeAutoscaling": True,
        "workerGroupSpecs": [{**group, "template": template(**ONE)}],
    }
    return thing("ray.io/v1", "RayCluster", spec)


def groups(replicas):
    group = {"size": 3, "workerTemplate": template(**ONE)}
    spec = {"replicas": replicas, "leaderWorkerTemplate": group}
    return thing("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", spec)


def gang(count):
    spec = {
        "minAvailable": count,
        "tasks": [{"name": "a", "replicas": count, "template": template(**ONE)}],
    }
    return thing("batch.volcano.sh/v1alpha1", "Job", spec)


def with_sidecar(cpus):
    both = {"requests": {"cpu": cpus}, "limits": {"cpu": cpus, "memory": "1Gi"}}
    return pod(containers=[container("proxy", {"cpu": 1}), container(resources=both)])


@pytest.mark.parametrize(
    ("subject", "mended"),
    [
        (pod(select=L4, gpus=8), pod(select=L4, gpus=4)),
        (deployment(9, **ONE), deployment(4, **ONE)),
        (
            job(spec={"parallelism": 10, "completions": 6}, **ONE),
            job(spec={"parallelism": 4, "completions": 6}, **ONE),
        ),
        (ray(2, 10), ray(2, 4)),
        (ray(6, 10), ray(4, 4)),
        (groups(3), groups(1)),
        (gang(6), gang(4)),
        (pod(select={ACCELERATOR: "nvidia-l-4"}, gpus=1), pod(**ONE)),
        (pod(select={"cloud.google.com/gke-acelerator": "nvidia-l4"}, gpus=1), pod(**ONE)),
        (pod(select=L4, limits={f"{GPU}s": 1}), pod(**ONE)),
        (
            stateful_set(6, schedulerName="volcan", **ONE),
            stateful_set(4, schedulerName="volcano", **ONE),
        ),
    ],
)
def test_a_patch_changes_what_its_author_would(subject, mended):
    assert jsonpatch.apply_patch(subject, patch_of(subject, LIMITS)) == mended


def test_a_request_is_taken_from_the_largest_container():
    subject, rules = with_sidecar("10"), policy(fixedNodes=True)
    assert jsonpatch.apply_patch(subject, patch_of(subject, rules, [node(cpu=8)])) == with_sidecar(
        "7"
    )


def test_two_faults_are_mended_together_and_other_text_is_left_alone():
    def made(tier, **more):
        return pod(select={"tier": tier}, containers=[container(args=["genral"])], **more)

    patch = patch_of(made("genral"), policy("none", pools=[POOL]))
    assert jsonpatch.apply_patch(made("genral"), patch) == made("general", tolerations=[TOLERATION])


def test_there_is_none_for_what_its_author_cannot_mend_so():
    assert patch_of(pod(select={ACCELERATOR: "nvidia-tesla-t4"}, gpus=1), LIMITS) is None
    # The taint is another team's, and it is the selector that leads there.
    rules = policy("none", pools=[POOL, {"name": "b"}])
    assert patch_of(pod(select={"tier": "general"}), rules) is None


ALIASED = """
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  containers:
    - name: main
      resources:
        requests: &gpus {nvidia.com/gpu: "8"}
        limits: *gpus
"""


def test_check_gives_it_for_the_manifest_as_it_was_given(podfit, write):
    manifests = write("a.yaml", ALIASED), write("b.yaml", deployment(2, select=L4, gpus=2))
    done = podfit("check", "-o", "json", "--policy", write("policy.yaml", LIMITS), *manifests)
    ((limit,), (stall,)) = (result["findings"] for result in json.loads(done.stdout)["results"])
    resources = "/spec/containers/0/resources"
    assert sorted(limit["patch"], key=lambda operation: operation["path"]) == [
        {"op": "replace", "path": f"{resources}/{side}/nvidia.com~1gpu", "value": "4"}
        for side in ("limits", "requests")
    ]
    assert (stall["rule"], stall["patch"]) == ("rollout-stall", None)
