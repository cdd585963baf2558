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
from tests.support import operators
from tests.support.judging import message, patch_of

LIMITS = policy(nap={"nvidia-l4": 4}, schedulers=["volcano"])
ONE = {"select": L4, "gpus": 1}
POOL = {"name": "a", "labels": {"tier": "general"}, "taints": ["team=a:NoSchedule"]}
WEB = {"name": "web", "labels": {"tier": "web"}}
CPU_USE = {"type": "Resource", "resource": {"name": "cpu"}}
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


def job_set(replicas, pods=2):
    each = {"spec": {"parallelism": pods, "completions": pods, "template": template(**ONE)}}
    spec = {"replicatedJobs": [{"name": "a", "replicas": replicas, "template": each}]}
    return thing("jobset.x-k8s.io/v1alpha2", "JobSet", spec)


def elastic(least, most):
    spec = {
        "elasticPolicy": {"minReplicas": least, "maxReplicas": most},
        "pytorchReplicaSpecs": {"Worker": {"replicas": most, "template": template(**ONE)}},
    }
    return thing("kubeflow.org/v1", "PyTorchJob", spec)


def with_master(workers, most, **more):
    made = elastic(2, most)
    made["spec"]["elasticPolicy"].update(more)
    roles = made["spec"]["pytorchReplicaSpecs"]
    roles["Master"] = {"replicas": 1, "template": template(**ONE)}
    roles["Worker"]["replicas"] = workers
    return made


def torch(gpus, processes):
    roles = {"Worker": {"replicas": 1, "template": template(select=L4, gpus=gpus)}}
    spec = {"nprocPerNode": processes, "pytorchReplicaSpecs": roles}
    return thing("kubeflow.org/v1", "PyTorchJob", spec)


def mpi(gpus):
    roles = {"Worker": {"replicas": 1, "template": template(select=L4, gpus=gpus)}}
    spec = {"slotsPerWorker": gpus, "mpiReplicaSpecs": roles}
    return thing("kubeflow.org/v2beta1", "MPIJob", spec)


def model(gpus):
    own = {"modelFormat": {"name": "a"}, "resources": {"limits": {GPU: gpus, "cpu": 8}}}
    spec = {"predictor": {"nodeSelector": L4, "model": own}}
    return thing("serving.kserve.io/v1beta1", "InferenceService", spec)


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
        (job_set(4), job_set(2)),
        (elastic(6, 8), elastic(4, 4)),
        (elastic(2, 8), elastic(2, 4)),
        (with_master(7, 8), with_master(3, 4)),
        (with_master(2, 8, metrics=[CPU_USE]), with_master(2, 3, metrics=[CPU_USE])),
        (torch(8, "8"), torch(4, "4")),
        (torch(8, "1"), torch(4, "1")),
        (torch(8, "auto"), torch(4, "auto")),
        (mpi(8), mpi(4)),
        (model(8), model(4)),
        (operators.inference_service(8), operators.inference_service(4)),
        (operators.workflow(8), operators.workflow(4)),
        (pod(select={ACCELERATOR: "nvidia-tesla-l4"}, gpus=1), pod(**ONE)),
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


def pair(first, second, resource="memory"):
    return pod(containers=[container("a", {resource: first}), container("b", {resource: second})])


def at_pod_level(cpus):
    own = {"requests": {"cpu": 1}, "limits": {"cpu": cpus}}
    whole = {"requests": {"cpu": cpus}, "limits": {"cpu": cpus}}
    return pod(resources=whole, containers=[container(resources=own)])


@pytest.mark.parametrize(
    ("subject", "mended"),
    [
        (with_sidecar("10"), with_sidecar("7")),
        (pair("16Gi", "15Gi"), pair("7.5Gi", "7.5Gi")),
        (pair(4, 4, GPU), pair(1, 1, GPU)),
        (at_pod_level(10), at_pod_level(8)),
        # The API server warns of a figure that is no whole number of bytes, such as 15.03Gi.
        (pod(limits={"memory": "20Gi"}), pod(limits={"memory": "15Gi"})),
    ],
)
def test_a_request_is_taken_from_the_largest_containers(subject, mended):
    patch = patch_of(subject, policy(fixedNodes=True), [node(cpu=8, memory="15400Mi", gpus=3)])
    assert jsonpatch.apply_patch(subject, patch) == mended


@pytest.mark.parametrize(
    ("page", "asked", "there", "each"),
    [("1Gi", "4Gi", "5Gi", "2Gi"), ("2Mi", "200Mi", "250Mi", "124Mi")],
)
def test_huge_pages_stay_whole(page, asked, there, each):
    name, machine = f"hugepages-{page}", node()
    machine["status"]["allocatable"][name] = there
    patch = patch_of(pair(asked, asked, name), policy(fixedNodes=True), [machine])
    assert jsonpatch.apply_patch(pair(asked, asked, name), patch) == pair(each, each, name)


@pytest.mark.parametrize(("given", "mended"), [((6, 1), (4, 1)), ((1, 8), (1, 4))])
def test_a_train_job_is_mended_in_its_own_fields(given, mended):
    def made(nodes, gpus):
        each = {"numProcPerNode": gpus, "resourcesPerNode": {"limits": {GPU: gpus}}}
        trainer = {"numNodes": nodes, **each}
        return thing(version, "TrainJob", {"runtimeRef": {"name": "torch"}, "trainer": trainer})

    version = "trainer.kubeflow.org/v1alpha1"
    each = {
        "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
        "spec": {"template": template(select=L4, containers=[container("node")])},
    }
    jobs = {"replicatedJobs": [{"name": "node", "template": each}]}
    spec = {"mlPolicy": {"numNodes": 1, "torch": {}}, "template": {"spec": jobs}}
    patch = patch_of(
        made(*given), LIMITS, [thing(version, "ClusterTrainingRuntime", spec, "torch")]
    )
    assert jsonpatch.apply_patch(made(*given), patch) == made(*mended)


@pytest.mark.parametrize(
    ("given", "there", "is_patched"),
    [
        ("genral", "general", True),
        ("wbe", "web", True),
        ("High_Mem", "high-mem", True),
        ("team-a", "team-b", False),
        ("arm64", "amd64", False),
        ("us-east-1a", "us-west-1a", False),
        ("h100", "a100", False),
        ("l40", "l40s", False),
        ("data-2", "data-1", False),
        ("prodaction", "production", True),
        ("tpu", "gpu", False),
        ("untrusted", "trusted", False),
        ("nonpreemptible", "preemptible", False),
        ("cn-northeast-1", "cn-northwest-1", False),
        ("ip-10-0-1-23", "ip-10-0-12-3", False),
    ],
)
def test_only_a_slip_is_corrected_and_never_another_name(given, there, is_patched):
    subject = pod(select={"tier": given})
    rules = policy("none", pools=[{"name": "a", "labels": {"tier": there}}])
    assert f"Did you mean {there}?" in message(subject, rules)
    mended = [{"op": "replace", "path": "/spec/nodeSelector/tier", "value": there}]
    assert patch_of(subject, rules) == (mended if is_patched else None)


def test_a_slip_is_corrected_for_its_own_label_alone():
    def made(tier):
        return pod(require=[[("tier", "In", tier), ("other", "NotIn", "genral")]])

    rules = policy("none", pools=[{"name": "a", "labels": {"tier": "general"}}])
    assert jsonpatch.apply_patch(made("genral"), patch_of(made("genral"), rules)) == made("general")


def test_a_slip_in_a_pool_s_label_is_not_made_a_pool_of_its_own():
    subject, rules = pod(select={"tier": "webb"}), {**LIMITS, "pools": [WEB]}
    assert "Did you mean web? " in message(subject, rules)
    assert jsonpatch.apply_patch(subject, patch_of(subject, rules)) == pod(select=WEB["labels"])
    assert "Did you mean" not in message(pod(select={"tier": "batch"}), rules)


def test_two_faults_are_mended_together_and_other_text_is_left_alone():
    def made(tier, **more):
        return pod(select={"tier": tier}, containers=[container(args=["genral"])], **more)

    patch = patch_of(made("genral"), policy("none", pools=[POOL]))
    assert jsonpatch.apply_patch(made("genral"), patch) == made("general", tolerations=[TOLERATION])


def spark(shared=None, **own):
    spec = {"mode": "client", "executor": own, **(shared or {})}
    return thing("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec)


def steps(shared=None, **own):
    listed = [{"name": "a", "container": container(), **own}]
    return thing("argoproj.io/v1alpha1", "Workflow", {"templates": listed, **(shared or {})})


def served(**own):
    spec = {"predictor": {"containers": [container()], **own}}
    return thing("serving.kserve.io/v1beta1", "InferenceService", spec)


@pytest.mark.parametrize("made", [spark, steps, served])
def test_a_role_without_a_template_is_mended_in_its_own_fields(made):
    subject = made(nodeSelector={"tier": "genral"})
    mended = made(nodeSelector={"tier": "general"}, tolerations=[TOLERATION])
    assert jsonpatch.apply_patch(subject, patch_of(subject, policy("none", pools=[POOL]))) == mended


@pytest.mark.parametrize("made", [spark, steps])
def test_a_slip_that_the_roles_share_is_corrected_where_it_is(made):
    subject = made({"nodeSelector": {"tier": "webb"}})
    patch = patch_of(subject, {**LIMITS, "pools": [WEB]})
    assert jsonpatch.apply_patch(subject, patch) == made({"nodeSelector": WEB["labels"]})


def test_what_a_step_overrides_is_left_alone():
    def made(tier):
        return steps({"nodeSelector": {"tier": "webb"}}, nodeSelector={"tier": tier})

    patch = patch_of(made("webb"), {**LIMITS, "pools": [WEB]})
    assert jsonpatch.apply_patch(made("webb"), patch) == made("web")


def test_a_slip_in_a_step_s_resource_is_corrected():
    def made(name):
        return steps(nodeSelector=L4, container=container(limits={name: 1}))

    assert jsonpatch.apply_patch(made(f"{GPU}s"), patch_of(made(f"{GPU}s"), LIMITS)) == made(GPU)


def test_a_slip_that_no_patch_reaches_is_not_tolerated():
    subject = spark({"sparkConf": {"spark.kubernetes.node.selector.tier": "webb"}})
    assert patch_of(subject, {**LIMITS, "pools": [WEB]}) is None


def test_a_misplaced_field_stays_without_effect():
    def made(**more):
        stray = {"tolerations": [{"operator": "Exists"}]}
        return deployment(spec=stray, select=POOL["labels"], **more)

    patch = patch_of(made(), policy("none", pools=[POOL]))
    assert jsonpatch.apply_patch(made(), patch) == made(tolerations=[TOLERATION])


def test_a_sidecar_of_a_step_keeps_its_amounts():
    def made(memory):
        small = {"requests": {"memory": "1Gi"}, "limits": {"memory": "20Gi"}}
        main = container(limits={"memory": memory})
        return steps(container=main, sidecars=[container("log", resources=small)])

    patch = patch_of(made("20Gi"), policy(fixedNodes=True), [node(memory="16Gi")])
    assert jsonpatch.apply_patch(made("20Gi"), patch) == made("15Gi")


def test_a_shared_selector_is_left_alone_if_the_fault_is_a_step_s():
    def made(key, value):
        affinity = template(require=[[(key, "In", value)]])["spec"]["affinity"]
        shared = {"nodeSelector": {"kubernetes.io/os": "linux"}}
        return steps(shared, affinity=affinity, container=container(limits={GPU: 1}))

    subject = made("nvidia.com/gpu.product", "NVIDIA-L4")
    mended = made(ACCELERATOR, "nvidia-l4")
    assert jsonpatch.apply_patch(subject, patch_of(subject, LIMITS)) == mended


def test_a_malformed_field_that_no_rule_reads_costs_only_the_patch():
    subject = spark(nodeSelector={"tier": "webb"}, volumes=5)
    assert patch_of(subject, {**LIMITS, "pools": [WEB]}) is None


def test_a_step_that_gets_tolerations_of_its_own_keeps_those_of_its_workflow():
    other = {"key": "other", "operator": "Exists"}
    shared = {"nodeSelector": POOL["labels"], "tolerations": [other]}
    patch = patch_of(steps(shared), policy("none", pools=[POOL]))
    mended = steps(shared, tolerations=[other, TOLERATION])
    assert jsonpatch.apply_patch(steps(shared), patch) == mended


def test_there_is_none_for_what_its_author_cannot_mend_so():
    assert patch_of(pod(select={ACCELERATOR: "nvidia-tesla-t4"}, gpus=1), LIMITS) is None
    other_model = pod(select={ACCELERATOR: "nvidia-tesla-a10"}, gpus=1)
    assert patch_of(other_model, policy(nap={"nvidia-tesla-a100": 4})) is None
    # Four of six ranks would wait for the other two for ever.
    assert patch_of(job_set(1, pods=6), LIMITS) is None
    # Spark's own settings must agree with this figure.
    assert patch_of(operators.spark_application(8), LIMITS) is None
    assert patch_of(spark(template=template(select=L4, gpus=8)), LIMITS) is None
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
