"""Label syntax, and the label names that several layers use."""

import re
from functools import lru_cache

HOSTNAME = "kubernetes.io/hostname"
ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
ZONE = "topology.kubernetes.io/zone"
LEGACY_ZONE = "failure-domain.beta.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
NAMESPACE_NAME = "kubernetes.io/metadata.name"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"

GKE_SPOT = "cloud.google.com/gke-spot"
GKE_PREEMPTIBLE = "cloud.google.com/gke-preemptible"
GKE_PROVISIONING = "cloud.google.com/gke-provisioning"
GKE_GPU = "cloud.google.com/gke-gpu"
GKE_ACCELERATOR = "cloud.google.com/gke-accelerator"
GKE_TPU_ACCELERATOR = "cloud.google.com/gke-tpu-accelerator"
GKE_TPU_TOPOLOGY = "cloud.google.com/gke-tpu-topology"
GKE_MACHINE_FAMILY = "cloud.google.com/machine-family"
GKE_FLEX_START = "cloud.google.com/gke-flex-start"
GKE_SHARING = "cloud.google.com/gke-gpu-sharing-strategy"
GKE_SHARED_CLIENTS = "cloud.google.com/gke-max-shared-clients-per-gpu"
GKE_PARTITION = "cloud.google.com/gke-gpu-partition-size"
GKE_NODE_POOL = "cloud.google.com/gke-nodepool"
NAP_POOL_PREFIX = "nap-"
GKE_COMPUTE_CLASS = "cloud.google.com/compute-class"

AKS_SCALE_SET_PRIORITY = "kubernetes.azure.com/scalesetpriority"
AKS_PRIORITY = "kubernetes.azure.com/priority"
AKS_ACCELERATOR = "kubernetes.azure.com/accelerator"

EKS_CAPACITY_TYPE = "eks.amazonaws.com/capacityType"
AUTO_MODE_GPU_NAME = "eks.amazonaws.com/instance-gpu-name"
AWS_GPU_NAME = "karpenter.k8s.aws/instance-gpu-name"

AZURE_GPU_NAME = "karpenter.azure.com/sku-gpu-name"
NVIDIA_PRODUCT = "nvidia.com/gpu.product"

KARPENTER_CAPACITY_TYPE = "karpenter.sh/capacity-type"
KARPENTER_NODE_POOL = "karpenter.sh/nodepool"
KARPENTER_PROVISIONER = "karpenter.sh/provisioner-name"
EKSCTL_LIFECYCLE = "node-lifecycle"

ZONE_KEYS = (ZONE, LEGACY_ZONE)
OS_KEYS = (OS, "beta.kubernetes.io/os")
# With one of these, NVIDIA's software may advertise more GPUs than the machine has.
NVIDIA_SHARING = ("nvidia.com/device-plugin.config", "nvidia.com/mig.config")
UNKNOWN = "unknown"
# `podfit import` writes these where a pool's nodes have the label, but it cannot tell the value.
ANY_VALUE = {(key, UNKNOWN) for key in (NVIDIA_SHARING[0], EKSCTL_LIFECYCLE)}

# The labels by which a pod chooses its GPU type.
GPU_TYPE_LABELS = frozenset(
    {
        GKE_ACCELERATOR,
        AWS_GPU_NAME,
        AUTO_MODE_GPU_NAME,
        INSTANCE_TYPE,
        "karpenter.k8s.aws/instance-family",
        "eks.amazonaws.com/instance-family",
        AZURE_GPU_NAME,
        "karpenter.azure.com/sku-name",
    }
)

# Controllers add these to pods, with one value for each revision of the template.
REVISION_LABELS = frozenset({"pod-template-hash", "controller-revision-hash"})
_CONTROLLERS_LABELS = REVISION_LABELS | {"job-name", "controller-uid", "rollouts-pod-template-hash"}
_CONTROLLERS_DOMAINS = (
    "batch.kubernetes.io",
    "apps.kubernetes.io",
    "statefulset.kubernetes.io",
    "sigs.k8s.io",
    "ray.io",
    "kubeflow.org",
    "volcano.sh",
    "knative.dev",
    "kserve.io",
)

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_VALUE = re.compile(f"(?:{_NAME})?")
_KEY = re.compile(rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_NAME}")


def check_key(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise ValueError(f"{key[:100]!r} is not a valid label key")
    return key


def check_value(value: str) -> str:
    if not _VALUE.fullmatch(value):
        raise ValueError(f"{value[:100]!r} is not a valid label value")
    return value


def is_set_by_controllers(key: str) -> bool:
    """Whether controllers put this label on pods, so that no template shows it."""
    return key in _CONTROLLERS_LABELS or in_domains(key, _CONTROLLERS_DOMAINS)


@lru_cache(maxsize=1024)
def in_domains(key: str, domains: tuple[str, ...]) -> bool:
    """Whether the key's prefix is one of the domains, or a subdomain of one."""
    prefix, slash, _ = key.partition("/")
    return bool(slash) and any(prefix == d or prefix.endswith("." + d) for d in domains)
