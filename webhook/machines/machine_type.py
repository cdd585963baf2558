"""A machine as its cloud sells it. Amounts are in thousandths."""

from collections.abc import Mapping

from msgspec import Struct


class MachineType(Struct, frozen=True):
    # Its raw size, with GPUs in whole cards. What is left out is not known.
    capacity: Mapping[str, int]
    # The part of that which its node never reports, such as the hypervisor's memory.
    overhead: Mapping[str, int] = {}
    # What the type alone says of a node's labels.
    labels: Mapping[str, str] = {}
    # The resources of which `capacity` is only the most, since less can be ordered.
    adjustable: tuple[str, ...] = ()
    # The devices that it may have, in a number that is not known.
    uncounted: tuple[str, ...] = ()

    @property
    def charged(self) -> dict[str, int]:
        """What its node is sure to count against an autoscaler's limits."""
        return {
            name: amount - self.overhead.get(name, 0)
            for name, amount in self.capacity.items()
            if name not in self.adjustable
        }
