"""The kinds that podfit judges. A new kind is one more row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from webhook.documents.field import Field
from webhook.model.demand import Peak, Workload
from webhook.workloads import argo_workflows, autoscalers, kserve, roles, spark, trainer


@dataclass(frozen=True)
class Kind:
    # As in a manifest. Every other version of the group is read in the same way.
    api_version: str
    name: str
    plural: str
    # None for a Pod, which is its own template, and for what only scales another workload.
    roles: Callable[[Field], Iterator[roles.Role]] | None
    # Dotted paths: what `roles` is given, and the flag that stops the pods.
    at: str = "spec"
    suspend: str = "spec.suspend"
    # True if a `suspend` that cannot be read leaves the object valid: a policy's path may be wrong.
    lenient_suspend: bool = False
    # The dotted path of the template of the Jobs that it makes, which may be queued or suspended.
    job_template: str = ""
    # The dotted path of the fewest pods, of any roles, that a gang scheduler starts it with.
    gang: str = ""
    # The dotted path of a strategy like a Deployment's.
    strategy: str = ""
    # True if that strategy holds the settings of `rollingUpdate` itself, and has no default.
    canary: bool = False
    # The dotted path of the name of the controller that runs it, where that may be another.
    managed_by: str = ""
    # The dotted path of a field that, if set, makes it use pods that are already there.
    borrows: str = ""
    # The dotted path of claims that it makes for each pod, as a StatefulSet does.
    claim_templates: str = ""
    # An annotation that stops the pods, and its value; any value if that is empty.
    stopped_by: tuple[str, str] | None = None
    # Given what `roles` is: the other object without which its pods are not fully known, in words.
    lacks: Callable[[Field], str] | None = None
    # Why it is never refused. Its Pods are then judged for themselves.
    only_warns: str = ""
    # True if its pods cannot take turns.
    together: bool = True
    # True if its controller makes one pod for each node that the template itself tolerates.
    follows_nodes: bool = False
    # True if it makes Jobs over and over, and has no pods between them.
    makes_jobs: bool = False
    # True if Kueue admits its pods one by one, or group by group.
    admitted_apart: bool = False
    # True if it has the /scale subresource.
    scalable: bool = False
    peak: Callable[[Field, str], Peak] | None = None
    short_names: tuple[str, ...] = ()
    older_versions: tuple[str, ...] = ()

    @cached_property
    def group(self) -> str:
        return autoscalers.group_of(self.api_version)


class Kinds:
    """Some rows, and the ways to look one up."""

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
        """What has no row behaves as a bare Pod does."""
        return self._rows.get(workload.ref[:2], POD)

    def owner_traits(self, workload: Workload) -> Kind:
        return self._by_name.get(workload.judged_owner, POD)


POD = Kind("v1", "Pod", "pods", None, short_names=("po",))

_knative = partial(
    Kind, "serving.knative.dev/v1", roles=roles.knative_revision, admitted_apart=True
)
_kubeflow = partial(
    Kind,
    suspend="spec.runPolicy.suspend",
    gang="spec.runPolicy.schedulingPolicy.minAvailable",
    managed_by="spec.runPolicy.managedBy",
)
_spark = partial(Kind, "sparkoperator.k8s.io/v1beta2", roles=spark.application, together=False)
_argo = partial(
    Kind,
    "argoproj.io/v1alpha1",
    roles=argo_workflows.workflow,
    together=False,
    only_warns=argo_workflows.ONLY_WARNS,
)
_managed = partial(Kind, managed_by="spec.managedBy")

BUILT_IN_KINDS = Kinds(
    (
        POD,
        Kind(
            "apps/v1",
            "Deployment",
            "deployments",
            roles.replicated,
            strategy="spec.strategy",
            admitted_apart=True,
            scalable=True,
            short_names=("deploy",),
        ),
        Kind(
            "apps/v1",
            "StatefulSet",
            "statefulsets",
            roles.replicated,
            claim_templates="spec.volumeClaimTemplates",
            scalable=True,
            short_names=("sts",),
        ),
        Kind(
            "apps/v1",
            "ReplicaSet",
            "replicasets",
            roles.replicated,
            admitted_apart=True,
            scalable=True,
            short_names=("rs",),
        ),
        Kind(
            "apps/v1",
            "DaemonSet",
            "daemonsets",
            roles.daemon_set,
            follows_nodes=True,
            short_names=("ds",),
        ),
        _managed("batch/v1", "Job", "jobs", roles.job, together=False),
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
        _managed("jobset.x-k8s.io/v1alpha2", "JobSet", "jobsets", roles.job_set, together=False),
        Kind(
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            "leaderworkersets",
            roles.leader_worker_set,
            admitted_apart=True,
            scalable=True,
            short_names=("lws",),
        ),
        _managed("ray.io/v1", "RayCluster", "rayclusters", roles.ray_cluster),
        _managed(
            "ray.io/v1",
            "RayJob",
            "rayjobs",
            roles.ray_job,
            at="spec.rayClusterSpec",
            borrows="spec.clusterSelector",
        ),
        _managed(
            "ray.io/v1", "RayService", "rayservices", roles.ray_cluster, at="spec.rayClusterConfig"
        ),
        _kubeflow("kubeflow.org/v1", "PyTorchJob", "pytorchjobs", roles.pytorch_job),
        _kubeflow("kubeflow.org/v1", "TFJob", "tfjobs", roles.tf_job),
        _kubeflow(
            "kubeflow.org/v2beta1", "MPIJob", "mpijobs", roles.mpi_job, older_versions=("v1",)
        ),
        _spark("SparkApplication", "sparkapplications", short_names=("sparkapp",)),
        _spark("ScheduledSparkApplication", "scheduledsparkapplications", at="spec.template"),
        _argo("Workflow", "workflows", short_names=("wf",)),
        _argo("CronWorkflow", "cronworkflows", at="spec.workflowSpec", short_names=("cwf",)),
        _argo("WorkflowTemplate", "workflowtemplates", short_names=("wftmpl",)),
        Kind(
            "batch.volcano.sh/v1alpha1",
            "Job",
            "jobs",
            roles.volcano_job,
            gang="spec.minAvailable",
            short_names=("vcjob", "vj"),
        ),
        Kind(
            "argoproj.io/v1alpha1",
            "Rollout",
            "rollouts",
            roles.replicated,
            strategy="spec.strategy.canary",
            canary=True,
            lacks=roles.rollout_reference,
            admitted_apart=True,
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
        ),
        Kind(
            "serving.kserve.io/v1beta1",
            "InferenceService",
            "inferenceservices",
            kserve.roles,
            at="",
            stopped_by=("serving.kserve.io/stop", "true"),
            lacks=kserve.lacks,
            admitted_apart=True,
            short_names=("isvc",),
        ),
        _managed(
            "trainer.kubeflow.org/v1alpha1",
            "TrainJob",
            "trainjobs",
            trainer.alone,
            lacks=trainer.lacks,
        ),
        Kind(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            "horizontalpodautoscalers",
            None,
            peak=autoscalers.horizontal_pod_autoscaler,
            short_names=("hpa",),
        ),
        Kind(
            "keda.sh/v1alpha1",
            "ScaledObject",
            "scaledobjects",
            None,
            peak=autoscalers.scaled_object,
            short_names=("so",),
        ),
        Kind(
            "keda.sh/v1alpha1",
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
)


def kind_of(api_version: object, name: object) -> Kind | None:
    return BUILT_IN_KINDS.of(api_version, name)
