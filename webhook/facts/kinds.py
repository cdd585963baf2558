"""The kinds of object that are read as facts. They are part of the table in `capacity/kinds.py`."""

from collections.abc import Callable
from typing import Any, TypeVar

from webhook.documents.field import Field
from webhook.facts import classes, daemons, devices, queues, quotas, runtimes, volumes
from webhook.facts.store import WatchedKind

T = TypeVar("T")

# Each is an API group, followed by its versions from the newest to the oldest.
_CORE = "", "v1"
_APPS = "apps", "v1"
_NODE = "node.k8s.io", "v1"
_SCHEDULING = "scheduling.k8s.io", "v1"
_STORAGE = "storage.k8s.io", "v1"
_DRA = "resource.k8s.io", "v1", "v1beta2", "v1beta1"
KUEUE = "kueue.x-k8s.io", "v1beta2", "v1beta1"
_KSERVE = "serving.kserve.io", "v1alpha1"
_TRAINER = "trainer.kubeflow.org", "v1alpha1"

# `doctor` names these as what podfit cannot check without the kind.
_VOLUMES, _QUOTAS, _NAMES = "volume-conflict", "over-quota", "missing-object"
_FLAVORS = "queue-mismatch"
_DEVICES = "the tolerations and the devices of pods with claims"
_SERVING, _TRAINING = "the pods of InferenceServices", "the pods of TrainJobs"


def _kind(
    api: tuple[str, ...],
    name: str,
    read: Callable[[Field], T],
    needed_for: str,
    namespaced: bool = False,
) -> WatchedKind[T]:
    plural = name.lower() + ("es" if name.endswith("s") else "s")
    group, *versions = api
    return WatchedKind(group, tuple(versions), name, plural, read, needed_for, namespaced)


CLAIM = _kind(_CORE, "PersistentVolumeClaim", volumes.read_claim, _VOLUMES, namespaced=True)
VOLUME = _kind(_CORE, "PersistentVolume", volumes.read_volume, _VOLUMES)
STORAGE_CLASS = _kind(
    _STORAGE, "StorageClass", volumes.read_storage_class, f"{_VOLUMES} and {_NAMES}"
)
QUOTA = _kind(_CORE, "ResourceQuota", quotas.read_quota, _QUOTAS, namespaced=True)
LIMIT_RANGE = _kind(_CORE, "LimitRange", quotas.read_limit_range, _QUOTAS, namespaced=True)
RUNTIME_CLASS = _kind(_NODE, "RuntimeClass", classes.read_runtime_class, _NAMES)
PRIORITY_CLASS = _kind(_SCHEDULING, "PriorityClass", classes.read_priority_class, _NAMES)
DEVICE_CLASS = _kind(_DRA, "DeviceClass", devices.read_device_class, _DEVICES)
DEVICE_CLAIM = _kind(_DRA, "ResourceClaim", devices.read_device_claim, _DEVICES, namespaced=True)
DEVICE_CLAIM_TEMPLATE = _kind(
    _DRA, "ResourceClaimTemplate", devices.read_device_claim, _DEVICES, namespaced=True
)
DEVICE_SLICE = _kind(_DRA, "ResourceSlice", devices.read_slice, "no-matching-device")
LOCAL_QUEUE = _kind(
    KUEUE,
    "LocalQueue",
    queues.read_local_queue,
    f"{_QUOTAS}, {_FLAVORS} and {_NAMES}",
    namespaced=True,
)
CLUSTER_QUEUE = _kind(KUEUE, "ClusterQueue", queues.read_cluster_queue, f"{_QUOTAS} and {_FLAVORS}")
COHORT = _kind((*KUEUE, "v1alpha1"), "Cohort", queues.read_cohort, _QUOTAS)
FLAVOR = _kind(KUEUE, "ResourceFlavor", queues.read_flavor, _FLAVORS)
DAEMON_SET = _kind(
    _APPS, "DaemonSet", daemons.read_daemon_set, "the DaemonSets' part of a node", namespaced=True
)
SERVING_RUNTIME = _kind(
    _KSERVE, "ServingRuntime", runtimes.read_serving_runtime, _SERVING, namespaced=True
)
CLUSTER_SERVING_RUNTIME = _kind(
    _KSERVE, "ClusterServingRuntime", runtimes.read_serving_runtime, _SERVING
)
TRAINING_RUNTIME = _kind(
    _TRAINER, "TrainingRuntime", runtimes.read_training_runtime, _TRAINING, namespaced=True
)
CLUSTER_TRAINING_RUNTIME = _kind(
    _TRAINER, "ClusterTrainingRuntime", runtimes.read_training_runtime, _TRAINING
)

FACT_KINDS: tuple[WatchedKind[Any], ...] = (
    CLAIM,
    VOLUME,
    STORAGE_CLASS,
    QUOTA,
    LIMIT_RANGE,
    RUNTIME_CLASS,
    PRIORITY_CLASS,
    DEVICE_CLASS,
    DEVICE_CLAIM,
    DEVICE_CLAIM_TEMPLATE,
    DEVICE_SLICE,
    LOCAL_QUEUE,
    CLUSTER_QUEUE,
    COHORT,
    FLAVOR,
    DAEMON_SET,
    SERVING_RUNTIME,
    CLUSTER_SERVING_RUNTIME,
    TRAINING_RUNTIME,
    CLUSTER_TRAINING_RUNTIME,
)
