"""The scheduler's filters that depend on other pods or on a Node's state, one in each module.

Selectors, taints and sizes need no filter here: the node sources and `fit` judge those.
"""

from collections.abc import Callable, Iterator

from webhook.engine.filters import (
    affinity,
    anti_affinity,
    claims,
    device_claims,
    health,
    host_ports,
    spread,
)
from webhook.engine.filters.scene import Scene
from webhook.engine.placement.constraints import Constraint

# Where several keep a pod off one node, a message names the first.
FILTERS: tuple[Callable[[Scene], Iterator[Constraint]], ...] = (
    claims.constraints,
    device_claims.constraints,
    host_ports.constraints,
    anti_affinity.constraints,
    affinity.constraints,
    spread.constraints,
    health.constraints,
)


def constraints_in(scene: Scene) -> list[Constraint]:
    return [constraint for constraints in FILTERS for constraint in constraints(scene)]
