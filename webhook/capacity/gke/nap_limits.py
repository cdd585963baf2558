"""NAP's limits, which bind every node of the cluster: its own, declared pools and live Nodes."""

from typing import Self

from msgspec import Struct

from webhook.capacity.source import Limit, MissingLimit
from webhook.machines.gce_accelerators import GPU_TYPES, is_gpu_type, is_tpu_type, nearest_gpu_type
from webhook.machines.gpu_models import is_same_gpu
from webhook.model.resources import CPU, MEMORY, NVIDIA_GPU, TPU
from webhook.policy.policy import Nap

_TITLE = "the NAP limit"


class NapLimits(Struct, frozen=True):
    unlimited: bool
    general: tuple[Limit, ...]
    by_gpu_type: dict[str, Limit]
    by_tpu_type: dict[str, Limit]

    @classmethod
    def of(cls, nap: Nap | None) -> Self:
        maximums = nap.limits if nap else {}
        general = (
            Limit(_TITLE, name, maximums[name]) for name in (CPU, MEMORY) if name in maximums
        )
        by_gpu_type = {
            name: Limit(_TITLE, NVIDIA_GPU, maximum, name, bounds_gpus=True)
            for name, maximum in maximums.items()
            if is_gpu_type(name)
        }
        by_tpu_type = {
            name: Limit(_TITLE, TPU, n, name) for name, n in maximums.items() if is_tpu_type(name)
        }
        return cls(not maximums, tuple(general), by_gpu_type, by_tpu_type)

    def on_existing(self, gpu_type: str) -> tuple[Limit, ...]:
        """Give the limits on an existing pool. A GPU type that has no limit is not capped."""
        limit = self.by_gpu_type.get(gpu_type) or self.by_tpu_type.get(gpu_type)
        return (*self.general, limit) if limit else self.general

    def on_new(self, gpu_type: str) -> tuple[Limit, ...]:
        """Give the limits on a new pool. NAP creates none of a GPU type that has no limit."""
        if self.unlimited or gpu_type in self.by_gpu_type:
            return self.on_existing(gpu_type)
        meant = None if gpu_type in GPU_TYPES else nearest_gpu_type(gpu_type)
        missing = MissingLimit("NAP", meant, is_same_gpu(gpu_type, meant or ""))
        limit = Limit(_TITLE, NVIDIA_GPU, 0, gpu_type, bounds_gpus=True, missing=missing)
        return (*self.general, limit)
