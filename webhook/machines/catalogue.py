"""Any cloud's machine type, by its name. The clouds' names cannot be taken for one another."""

from webhook.machines import ec2, gce
from webhook.machines.machine_type import MachineType
from webhook.model.resources import AMD_GPU, NVIDIA_GPU


def machine_named(name: str) -> MachineType:
    """As much as is known of it, which may be nothing."""
    if name.lower().startswith("standard_"):
        has_gpus = name.lower().startswith("standard_n")
        return MachineType({}, uncounted=(NVIDIA_GPU, AMD_GPU) if has_gpus else ())
    return ec2.machine_named(name) if "." in name else gce.machine_named(name)
