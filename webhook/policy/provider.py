"""What a platform labels, taints and tolerates by itself."""

from collections.abc import Callable

from msgspec import Struct

from webhook.model.demand import Selection
from webhook.model.taints import Taint, Toleration


class InjectRule(Struct, frozen=True):
    """Tolerate `taint` in pods that name the label `key`, or that request `resource`."""

    taint: Taint
    key: str = ""
    # None stands for any value.
    value: str | None = None
    resource: str = ""


class Grant(Struct, frozen=True):
    """A toleration that the platform gives to pods that name a label; with no key, to all."""

    toleration: Toleration
    key: str = ""
    value: str | None = None

    def applies(self, selection: Selection) -> bool:
        return not self.key or any(
            key == self.key and self.value in (None, value) for key, value in selection.names
        )


class Provider(Struct, frozen=True):
    name: str
    inject: tuple[InjectRule, ...] = ()
    # The labels that hold a node pool's name.
    pool_labels: tuple[str, ...] = ()
    # Domains of the labels that the platform puts on nodes unasked.
    domains: tuple[str, ...] = ()
    # Such labels that have no domain, and how the names of the resources that it adds begin.
    bare_labels: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    # What it labels a node with NVIDIA's GPUs.
    gpu_labels: tuple[tuple[str, str], ...] = ()
    # Whether nodes with a device are tainted with its name, and pods that request it tolerate that.
    taints_devices: bool = True
    device_taint_value: str = ""
    grants: tuple[Grant, ...] = ()
    # Whether tolerating a taint would cost the pod the nodes that it asks for.
    is_harmful: Callable[[Taint, Selection], bool] | None = None
    # How the names of its own schedulers begin.
    schedulers: tuple[str, ...] = ()
    # The labels and the schedulers by which a pod asks for nodes that no pool describes.
    virtual_labels: frozenset[tuple[str, str]] = frozenset()
    virtual_schedulers: tuple[str, ...] = ()
