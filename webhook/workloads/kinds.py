"""The kinds that podfit judges. A new kind is one more row."""

from collections.abc import Iterable, Iterator
from functools import partial

from webhook.model.demand import Queueing, Workload
from webhook.workloads import autoscalers, roles, strategies
from webhook.workloads.endings import by_condition, by_state
from webhook.workloads.kind import Kind
from webhook.workloads.operators import argo_workflows, kserve, spark, trainer


class Kinds:
    """A table of kinds, indexed for lookup."""

    def __init__(self, rows: Iterable[Kind]) -> None:
        self._rows = {(kind.group, kind.name): kind for kind in rows}
        self._by_name = {kind.name: kind for kind in reversed(self._rows.values())}
        self.scalable = {(kind.group, kind.plural): kind for kind in self if kind.scalable}

    def __iter__(self) -> Iterator[Kind]:
        return iter(self._rows.values())

    def get(self, group: str, name: str) -> Kind | None:
        return self._rows.get((group, name))

    def of(self, api_version: object, name: object) -> Kind | None:
        if not (isinstance(api_version, str) and isinstance(name, str)):
            return None
        return self.get(autoscalers.group_of(api_version), name)

    def traits(self, workload: Workload) -> Kind:
        """Return the workload's row. A kind that has none behaves as a bare Pod."""
        return self._rows.get((workload.ref.group, workload.ref.kind), POD)

    def owner_traits(self, workload: Workload) -> Kind:
        return self._by_name.get(workload.judged_owner, POD)


POD = Kind(
    "v1",
    "Pod",
    "pods",
    None,
    ended=by_state("phase", "Succeeded", "Failed"),
    queueing=Queueing.POD,
    short_names=("po",),
)

_apps = partial(Kind, "apps/v1")
_replicated = partial(Kind, "apps/v1", roles=roles.replicated, scalable=True)
_knative = partial(
    Kind, "serving.knative.dev/v1", roles=roles.knative_revision, queueing=Queueing.POD
)
_kubeflow = partial(
    Kind,
    suspend="spec.runPolicy.suspend",
    gang="spec.runPolicy.schedulingPolicy.minAvailable",
    managed_by="spec.runPolicy.managedBy",
    ended=by_condition("Succeeded", "Failed"),
)
_spark = partial(
    Kind,
    "sparkoperator.k8s.io/v1beta2",
    roles=spark.application,
    inlines_pod_spec=True,
    inherited=("nodeSelector",),
    keeps_amounts=True,
    together=False,
    queue_unmodelled="its own figures for Spark's CPU and memory",
    is_queued_by_gate=True,
)
_argo = partial(
    Kind,
    "argoproj.io/v1alpha1",
    roles=argo_workflows.workflow,
    inlines_pod_spec=True,
    inherited=argo_workflows.INHERITED,
    together=False,
    only_warns=argo_workflows.ONLY_WARNS,
    queueing=Queueing.POD,
)
_managed = partial(Kind, managed_by="spec.managedBy")
_ray = partial(Kind, "ray.io/v1", managed_by="spec.managedBy")
_keda = partial(Kind, "keda.sh/v1alpha1")
_JOB_ENDED = by_condition("Complete", "Failed")

_ROWS = (
    POD,
    _replicated(
        "Deployment",
        "deployments",
        strategy=strategies.of_deployment,
        queueing=Queueing.POD,
        short_names=("deploy",),
    ),
    _replicated(
        "StatefulSet",
        "statefulsets",
        claim_templates="spec.volumeClaimTemplates",
        queueing=Queueing.POD_GROUP,
        short_names=("sts",),
    ),
    _replicated("ReplicaSet", "replicasets", queueing=Queueing.POD, short_names=("rs",)),
    _apps(
        "DaemonSet",
        "daemonsets",
        roles.daemon_set,
        follows_nodes=True,
        queueing=Queueing.POD,
        short_names=("ds",),
    ),
    _managed("batch/v1", "Job", "jobs", roles.job, together=False, ended=_JOB_ENDED),
    Kind(
        "batch/v1",
        "CronJob",
        "cronjobs",
        roles.job,
        at="spec.jobTemplate.spec",
        job_template="spec.jobTemplate",
        managed_by="spec.jobTemplate.spec.managedBy",
        together=False,
        makes_jobs=True,
        short_names=("cj",),
    ),
    _managed(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        "jobsets",
        roles.job_set,
        kept_counts=("parallelism",),
        together=False,
        ended=by_condition("Completed", "Failed"),
    ),
    Kind(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        "leaderworkersets",
        roles.leader_worker_set,
        queueing=Queueing.POD_GROUP,
        admits_replicas_apart=True,
        scalable=True,
        short_names=("lws",),
    ),
    _ray("RayCluster", "rayclusters", roles.ray_cluster),
    _ray(
        "RayJob",
        "rayjobs",
        roles.ray_job,
        at="spec.rayClusterSpec",
        borrows="spec.clusterSelector",
        queue_unmodelled="the pod that submits the job",
        ended=by_state("jobDeploymentStatus", "Complete", "Failed", "ValidationFailed"),
    ),
    _ray("RayService", "rayservices", roles.ray_cluster, at="spec.rayClusterConfig"),
    _kubeflow(
        "kubeflow.org/v1",
        "PyTorchJob",
        "pytorchjobs",
        roles.pytorch_job,
        bounds=("spec.elasticPolicy.minReplicas", "spec.elasticPolicy.maxReplicas"),
        has_hpa=roles.pytorch_has_hpa,
        processes=("spec.nprocPerNode", "spec.elasticPolicy.nProcPerNode"),
    ),
    _kubeflow("kubeflow.org/v1", "TFJob", "tfjobs", roles.tf_job),
    _kubeflow(
        "kubeflow.org/v2beta1",
        "MPIJob",
        "mpijobs",
        roles.mpi_job,
        processes=("spec.slotsPerWorker",),
        older_versions=("v1",),
    ),
    _spark(
        "SparkApplication",
        "sparkapplications",
        ended=by_state("applicationState.state", "COMPLETED", "FAILED"),
        short_names=("sparkapp",),
    ),
    _spark("ScheduledSparkApplication", "scheduledsparkapplications", at="spec.template"),
    _argo(
        "Workflow",
        "workflows",
        ended=by_state("phase", "Succeeded", "Failed", "Error"),
        short_names=("wf",),
    ),
    _argo("CronWorkflow", "cronworkflows", at="spec.workflowSpec", short_names=("cwf",)),
    _argo("WorkflowTemplate", "workflowtemplates", short_names=("wftmpl",)),
    Kind(
        "batch.volcano.sh/v1alpha1",
        "Job",
        "jobs",
        roles.volcano_job,
        gang="spec.minAvailable",
        ended=by_state("state.phase", "Completed", "Failed", "Terminated", "Aborted"),
        queueing=Queueing.POD,
        short_names=("vcjob", "vj"),
    ),
    Kind(
        "argoproj.io/v1alpha1",
        "Rollout",
        "rollouts",
        roles.replicated,
        strategy=strategies.of_rollout,
        lacks=roles.rollout_reference,
        queueing=Queueing.POD,
        scalable=True,
        short_names=("ro",),
    ),
    _knative("Service", "services", at="spec.template", short_names=("ksvc",)),
    _knative("Configuration", "configurations", at="spec.template"),
    _knative("Revision", "revisions", at="", lenient_suspend=True),
    Kind(
        "kubeflow.org/v1",
        "Notebook",
        "notebooks",
        roles.at_paths(("spec.template", "")),
        at="",
        stopped_by=("kubeflow-resource-stopped", ""),
        queueing=Queueing.POD,
    ),
    Kind(
        "serving.kserve.io/v1beta1",
        "InferenceService",
        "inferenceservices",
        kserve.roles,
        at="",
        stopped_by=("serving.kserve.io/stop", "true"),
        lacks=kserve.lacks,
        inlines_pod_spec=True,
        queueing=Queueing.POD,
        short_names=("isvc",),
    ),
    _managed(
        "trainer.kubeflow.org/v1alpha1",
        "TrainJob",
        "trainjobs",
        trainer.without_runtime,
        lacks=trainer.lacks,
        processes=("spec.trainer.numProcPerNode",),
        ended=_JOB_ENDED,
    ),
    Kind(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "horizontalpodautoscalers",
        None,
        peak=autoscalers.horizontal_pod_autoscaler,
        short_names=("hpa",),
    ),
    _keda(
        "ScaledObject", "scaledobjects", None, peak=autoscalers.scaled_object, short_names=("so",)
    ),
    _keda(
        "ScaledJob",
        "scaledjobs",
        roles.scaled_job,
        at="spec.jobTargetRef",
        managed_by="spec.jobTargetRef.managedBy",
        makes_jobs=True,
        peak=autoscalers.scaled_job,
        short_names=("sj",),
    ),
)
BUILT_IN_KINDS = Kinds(_ROWS)


def kind_of(api_version: object, name: object) -> Kind | None:
    return BUILT_IN_KINDS.of(api_version, name)
