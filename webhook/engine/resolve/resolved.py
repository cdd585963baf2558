"""A workload and its demands as the scheduler will see them."""

from typing import NamedTuple

from webhook.engine.queueing.assignment import Choice
from webhook.model.demand import Demand, Selection, Workload
from webhook.model.findings import Problem, Unknown
from webhook.model.taints import Taint


class ResolvedDemand(Demand, frozen=True, kw_only=True):
    """A demand whose pod has its LimitRange's defaults and its RuntimeClass."""

    # What the scheduler sees, with all that podfit, the platform and the queue add.
    selection: Selection
    # The same selection, narrowed to the nodes that can mount the pod's volumes.
    with_volumes: Selection
    # True if narrowing it took too much work, so that the volumes were left out.
    lacks_volumes: bool = False
    # Why no node source can be asked about these pods; empty if they can.
    unjudged: str
    # Why podfit cannot tell that its claims for devices will be allocated.
    claim_doubts: tuple[str, ...] = ()
    # The flavors that Kueue may give them. `selection` then accepts the nodes of all of these.
    in_flavors: tuple["InFlavors", ...] = ()


class InFlavors(NamedTuple):
    """A demand's pods once Kueue has given them one choice of flavors."""

    choice: Choice
    demand: ResolvedDemand


class ResolvedWorkload(Workload, frozen=True, kw_only=True):
    """A workload with the pods that it really makes. Rules accept only this."""

    # The same workload with its pods as its author wrote them, for trying out a change.
    given: Workload
    demands: tuple[ResolvedDemand, ...] = ()
    other_demands: tuple[ResolvedDemand, ...] = ()
    # The taints for which its pods get a toleration.
    injected: tuple[Taint, ...] = ()
    # What keeps Kueue from giving it flavors, and what podfit cannot tell of that.
    queue_results: tuple[Problem | Unknown, ...] = ()
