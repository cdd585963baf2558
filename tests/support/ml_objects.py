"""Short ways to write ML workloads."""

from harness.objects import L4, template, thing

ONE = template(select=L4, gpus=1)
# It differs from ONE, so the two cannot be counted as one role.
OTHER = template(select=L4, gpus=1, limits={"cpu": 1})


def kubeflow(kind, key, workers, **more):
    roles = {"Master": {"template": OTHER}, "Worker": {"replicas": workers, "template": ONE}}
    version = "v2beta1" if kind == "MPIJob" else "v1"
    return thing(f"kubeflow.org/{version}", kind, {key: roles, **more})


def ray(least, most=None, **more):
    group = {
        "groupName": "gpu",
        "minReplicas": least,
        "maxReplicas": most or least,
        "template": ONE,
    }
    return {"headGroupSpec": {"template": OTHER}, "workerGroupSpecs": [{**group, **more}]}


def job_set(*jobs):
    return thing("jobset.x-k8s.io/v1alpha2", "JobSet", {"replicatedJobs": list(jobs)})


def replicated_job(name, pods, made=ONE, **more):
    return {"name": name, "template": {"spec": {"parallelism": pods, "template": made}}, **more}


def volcano_job(tasks, **more):
    """Each task is a name, a number of pods and their template."""
    listed = [{"name": name, "replicas": pods, "template": made} for name, pods, made in tasks]
    return thing("batch.volcano.sh/v1alpha1", "Job", {"tasks": listed, **more})


def volcano(workers, **more):
    return volcano_job([("master", 1, OTHER), ("worker", workers, ONE)], **more)


def leader_worker_set(size, **more):
    group = {"size": size, "leaderTemplate": OTHER, "workerTemplate": ONE}
    return thing(
        "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", {"leaderWorkerTemplate": group, **more}
    )


# Each makes a workload of n pods, with one L4 each, that must run together.
OF_SIZE = [
    lambda n: kubeflow("PyTorchJob", "pytorchReplicaSpecs", n - 1),
    lambda n: kubeflow("TFJob", "tfReplicaSpecs", n - 1),
    lambda n: kubeflow("MPIJob", "mpiReplicaSpecs", n - 1),
    lambda n: thing("ray.io/v1", "RayCluster", ray(n - 1)),
    lambda n: thing("ray.io/v1", "RayCluster", ray(1, numOfHosts=n - 1)),
    lambda n: thing("ray.io/v1", "RayJob", {"rayClusterSpec": ray(n - 1)}),
    lambda n: thing("ray.io/v1", "RayService", {"rayClusterConfig": ray(n - 1)}),
    lambda n: volcano(n - 1),
    leader_worker_set,
]
