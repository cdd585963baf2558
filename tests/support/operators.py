"""One object of each operator's kind, whose one GPU pod asks for so many L4s."""

from harness.objects import GPU, L4, deployment, template, thing


def rollout(gpus, replicas=1, **spec):
    own = deployment(replicas, select=L4, gpus=gpus)["spec"]
    return thing("argoproj.io/v1alpha1", "Rollout", {**own, **spec})


def knative_service(gpus, **scales):
    annotations = {f"autoscaling.knative.dev/{name}-scale": n for name, n in scales.items()}
    spec = {"template": template(select=L4, gpus=gpus, annotations=annotations)}
    return thing("serving.knative.dev/v1", "Service", spec)


def notebook(gpus, **metadata):
    spec = {"template": template(select=L4, gpus=gpus)}
    return thing("kubeflow.org/v1", "Notebook", spec, **metadata)


def inference_service(gpus):
    spec = {"predictor": template(select=L4, gpus=gpus)["spec"]}
    return thing("serving.kserve.io/v1beta1", "InferenceService", spec)


def train_job(gpus):
    trainer = {"resourcesPerNode": {"limits": {GPU: gpus}}}
    spec = {"runtimeRef": {"name": "torch"}, "trainer": trainer}
    return thing("trainer.kubeflow.org/v1alpha1", "TrainJob", spec)


def training_runtime():
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
    pod = {"spec": {"nodeSelector": L4, "containers": [{"name": "node", "image": "app"}]}}
    job = {"name": "node", "template": {"metadata": {"labels": labels}, "spec": {"template": pod}}}
    spec = {"mlPolicy": {"numNodes": 1}, "template": {"spec": {"replicatedJobs": [job]}}}
    return thing("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", spec, "torch")


def spark_application(gpus):
    executor = {"nodeSelector": L4, "gpu": {"name": GPU, "quantity": gpus}}
    spec = {"type": "Python", "driver": {}, "executor": executor}
    return thing("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec)


def workflow(gpus):
    (container,) = template(gpus=gpus)["spec"]["containers"]
    steps = [{"name": "train", "nodeSelector": L4, "container": container}]
    return thing("argoproj.io/v1alpha1", "Workflow", {"entrypoint": "train", "templates": steps})
