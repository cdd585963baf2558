"""What a node's labels and taints tell of devices that it does not list."""

from collections.abc import Iterable, Mapping

from webhook.machines.catalogue import machine_named
from webhook.machines.machine_type import MachineType
from webhook.model import labels
from webhook.model.resources import GPUS, NVIDIA_GPU, TPU, is_accelerator, is_extended
from webhook.model.taints import Taint

_DEVICES_BY_LABEL = {
    labels.GKE_ACCELERATOR: NVIDIA_GPU,
    labels.GKE_GPU: NVIDIA_GPU,
    labels.GKE_TPU_ACCELERATOR: TPU,
    labels.AKS_ACCELERATOR: NVIDIA_GPU,
    labels.AWS_GPU_NAME: NVIDIA_GPU,
    labels.AUTO_MODE_GPU_NAME: NVIDIA_GPU,
    "k8s.amazonaws.com/accelerator": NVIDIA_GPU,
    "nvidia.com/gpu.present": NVIDIA_GPU,
    labels.NVIDIA_PRODUCT: NVIDIA_GPU,
    "feature.node.kubernetes.io/pci-10de.present": NVIDIA_GPU,
}


def machine_of(found: Mapping[str, str]) -> MachineType:
    name = found.get(labels.INSTANCE_TYPE) or found.get("beta.kubernetes.io/instance-type")
    # A family alone still tells whether there are GPUs.
    family = found.get(labels.GKE_MACHINE_FAMILY)
    return machine_named(name or f"{family}-") if name or family else MachineType({})


def suspected_devices(
    found: Mapping[str, str], taints: Iterable[Taint], machine: MachineType
) -> set[str]:
    own = {*machine.uncounted, *filter(is_extended, machine.capacity)}
    labelled = (
        name for key, name in _DEVICES_BY_LABEL.items() if found.get(key, "false") != "false"
    )
    if found.get("nvidia.com/gpu.present") == "true" and not own & set(GPUS):
        own.add(NVIDIA_GPU)
    return own or {*labelled, *(taint.key for taint in taints if is_accelerator(taint.key))}


def splits_gpus(found: Mapping[str, str]) -> bool:
    return any(found.get(key, "all-disabled") != "all-disabled" for key in labels.NVIDIA_SHARING)
