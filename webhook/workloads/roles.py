"""Where each kind keeps its pod templates, and how many pods it makes of each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from webhook.documents.errors import FieldError
from webhook.documents.field import Field

# KubeRay fills this in for a worker group that sets no maximum.
_RAY_UNBOUNDED = 2**31 - 1
# A revision's spec is a PodSpec with these fields added.
_KNATIVE_FIELDS = (
    "containerConcurrency",
    "timeoutSeconds",
    "responseStartTimeoutSeconds",
    "idleTimeoutSeconds",
)
_KNATIVE = "autoscaling.knative.dev/"


class UnjudgedError(Exception):
    """podfit cannot work out the object's pods. The message says why."""


class Role(NamedTuple):
    """A demand whose template is not read yet; see Demand for the fields."""

    template: Field
    least: int
    most: int
    name: str = ""
    per_replica: int = 0
    alone: bool = False
    # Why this one role cannot be judged; empty if it can.
    unknown: str = ""
    queued: int | None = None


def descend(field: Field, dotted: str) -> Field:
    for key in dotted.split(".") if dotted else ():
        field = field[key]
    return field


def at_paths(*pods: tuple[str, str]) -> Callable[[Field], Iterator[Role]]:
    """Make a role reader from dotted paths to each template and its count ("" means one pod)."""

    def roles(root: Field) -> Iterator[Role]:
        for template_path, count_path in pods:
            try:
                template = descend(root, template_path)
                count = descend(root, count_path).required().count(1) if count_path else 1
                template["spec"]["containers"].required()
            except FieldError as error:
                raise UnjudgedError(f"its pods are not where podfit looks: {error}") from None
            yield _fixed(template, count, template_path if len(pods) > 1 else "")

    return roles


def _fixed(template: Field, count: int, name: str = "") -> Role:
    return Role(template, count, count, name)


def replicated(spec: Field) -> Iterator[Role]:
    yield _fixed(spec["template"], spec["replicas"].count(1))._replace(per_replica=1)


def rollout_reference(spec: Field) -> str:
    named = spec["workloadRef"]
    return f"its {named['kind'].text():.100} {named['name'].text():.100}" if named else ""


def knative_revision(template: Field) -> Iterator[Role]:
    """Read a Knative revision, which is ready only once it has reached its initial scale."""
    annotations = template["metadata"]["annotations"]

    def scale(name: str, default: int) -> int:
        found = annotations[f"{_KNATIVE}{name}-scale"] or annotations[f"{_KNATIVE}{name}Scale"]
        return found.as_lenient().count(default)

    ceiling, least = scale("max", 0), max(scale("min", 0), scale("initial", 1))
    least = min(least, ceiling or least)
    spec = {k: v for k, v in template["spec"].mapping().items() if k not in _KNATIVE_FIELDS}
    pod = Field({"metadata": template["metadata"].value, "spec": spec}, template.path)
    yield Role(pod, least, max(least, ceiling, 1))


def daemon_set(spec: Field) -> Iterator[Role]:
    yield _fixed(spec["template"], 1)


def _parallel_pods(job_spec: Field) -> int:
    parallelism = job_spec["parallelism"].count(1)
    return min(parallelism, job_spec["completions"].count(parallelism))


def job(spec: Field) -> Iterator[Role]:
    yield _fixed(spec["template"], _parallel_pods(spec))
    if spec["scheduling"].value:
        yield Role(spec["scheduling"], 0, 0, unknown="podfit does not model its `scheduling`")


def scaled_job(job_spec: Field) -> Iterator[Role]:
    pods = _parallel_pods(job_spec)
    yield Role(job_spec["template"], 0, 0, per_replica=pods, queued=pods)


def job_set(spec: Field) -> Iterator[Role]:
    jobs = spec["replicatedJobs"].items()
    awaited = {
        dependency["name"].text()
        for entry in jobs
        for dependency in entry["dependsOn"].items()
        if dependency["status"].text() == "Complete"
    }
    for entry in jobs:
        name, job_spec = entry["name"].text(), entry["template"]["spec"]
        count = entry["replicas"].count(1) * _parallel_pods(job_spec)
        yield _fixed(job_spec["template"], count, name)._replace(alone=name in awaited)


def leader_worker_set(spec: Field) -> Iterator[Role]:
    groups, group = spec["replicas"].count(1), spec["leaderWorkerTemplate"]
    workers = max(1, group["size"].count(1))
    if group["leaderTemplate"]:
        workers -= 1
        yield Role(group["leaderTemplate"], groups, groups, "leader", per_replica=1)
    if workers:
        count = groups * workers
        yield Role(group["workerTemplate"], count, count, "worker", per_replica=workers)


def ray_cluster(spec: Field, *, waits_for_all: bool = False) -> Iterator[Role]:
    if spec["headGroupSpec"]:
        yield _fixed(spec["headGroupSpec"]["template"], 1, "head")
    for group in spec["workerGroupSpecs"].items():
        least, most = group["minReplicas"].count(0), group["maxReplicas"].count(_RAY_UNBOUNDED)
        unbounded = most >= _RAY_UNBOUNDED
        present = min(max(least, group["replicas"].count(0)), most)
        if not spec["enableInTreeAutoscaling"].flag():
            # The operator itself never moves towards a bound.
            least, most = present if waits_for_all or (unbounded and not least) else least, present
        elif unbounded:
            # With no ceiling there is no peak to judge, only the present size.
            most = present
        hosts = 0 if group["suspend"].flag() else group["numOfHosts"].count(1)
        name = group["groupName"].text()
        queued = group["replicas"].count(0) * group["numOfHosts"].count(1)
        yield Role(group["template"], min(least, most) * hosts, most * hosts, name, queued=queued)


def ray_job(spec: Field) -> Iterator[Role]:
    """Read a RayJob's cluster. The job is submitted only when all of the cluster's pods run."""
    return ray_cluster(spec, waits_for_all=True)


def pytorch_has_hpa(spec: Field) -> bool:
    """Tell whether the operator makes an HPA, which adds workers."""
    return bool(spec["elasticPolicy"]["metrics"] and spec["elasticPolicy"]["maxReplicas"])


def pytorch_job(spec: Field) -> Iterator[Role]:
    roles, elastic = spec["pytorchReplicaSpecs"], spec["elasticPolicy"]
    masters = sum(role.most for role in _replica_specs(roles) if not _is_worker(role.name))
    for role in _replica_specs(roles):
        if elastic and _is_worker(role.name):
            # If one bound is missing, the other is used for both. The bounds count the master.
            most = elastic["maxReplicas"].count(elastic["minReplicas"].count(role.most + masters))
            least = min(role.most, max(0, elastic["minReplicas"].count(most) - masters))
            scaled = pytorch_has_hpa(spec)
            role = role._replace(least=least, most=max(least, most) if scaled else role.most)
        yield role


def tf_job(spec: Field) -> Iterator[Role]:
    for role in _replica_specs(spec["tfReplicaSpecs"]):
        if role.name.lower() == "evaluator":
            # Training does not wait for it.
            role = role._replace(least=0)
        elif _is_worker(role.name) and spec["enableDynamicWorker"].flag():
            role = role._replace(least=min(1, role.least))
        yield role


def mpi_job(spec: Field) -> Iterator[Role]:
    return _replica_specs(spec["mpiReplicaSpecs"], default_workers=0)


def _replica_specs(specs: Field, default_workers: int = 1) -> Iterator[Role]:
    for name, role in specs.entries():
        count = role["replicas"].count(default_workers if _is_worker(name) else 1)
        yield Role(role["template"], count, count, name, queued=count)


def _is_worker(name: str) -> bool:
    return name.lower() == "worker"


def volcano_job(spec: Field) -> Iterator[Role]:
    shared = {key: spec[key].text() for key in ("schedulerName", "priorityClassName")}
    if shared["schedulerName"] == "volcano":
        # A Volcano Job implies this scheduler, so the policy need not list it.
        del shared["schedulerName"]
    for task in spec["tasks"].items():
        count, partitions = task["replicas"].count(0), task["partitionPolicy"]
        default = partitions["minPartitions"].count(0) * partitions["partitionSize"].count(0)
        least = min(count, task["minAvailable"].count(default or count))
        yield Role(_with_defaults(task["template"], shared), least, count, task["name"].text())


def _with_defaults(template: Field, defaults: dict[str, str]) -> Field:
    lacking = {key: value for key, value in defaults.items() if not template["spec"][key].value}
    if not (template["spec"] and any(lacking.values())):
        return template
    return Field(template.value | {"spec": template["spec"].value | lacking}, template.path)
