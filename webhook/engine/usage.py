"""The GPUs that workloads request, against each limit."""

from collections.abc import Iterable
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from webhook.capacity.inventory import gpu_limits
from webhook.capacity.source import Limit
from webhook.engine.snapshot import Snapshot
from webhook.engine.totals import all_node_types
from webhook.model.demand import Workload
from webhook.model.quantity import UNIT
from webhook.model.resources import GPUS
from webhook.workloads.kinds import Kinds


class Usage(NamedTuple):
    # None for pods that are under no limit, or that may use any of several.
    limit: Limit | None
    cards: int


def gpu_usage(workloads: Iterable[Workload], snapshot: Snapshot) -> list[Usage]:
    limits, kinds = gpu_limits(snapshot.policy, snapshot.inventory), snapshot.kinds
    cards: dict[Limit | None, Fraction] = dict.fromkeys(limits, Fraction(0))
    for workload in (w for w in workloads if _is_counted(w, kinds)):
        for demand in workload.demands:
            pod = demand.pod
            if not (pod.gpus and demand.least):
                continue
            survey = snapshot.survey(pod, workload)
            node_types = [
                node_type
                for node_type in all_node_types(survey)
                if node_type.may_have(pod.selection.devices)
            ]
            own = {next((x for x in t.limits if x.resource in GPUS), None) for t in node_types}
            limit = own.pop() if len(own) == 1 and not survey.uncertain else None
            shares = max((node_type.shares for node_type in node_types), default=1)
            cards[limit] = cards.get(limit, 0) + Fraction(demand.least * pod.gpus, shares * UNIT)
    return [Usage(limit, ceil(total)) for limit, total in cards.items()]


def _is_counted(workload: Workload, kinds: Kinds) -> bool:
    """Pods count once: with their topmost owner, or with a Job that is made over and over."""
    own, owner = kinds.traits(workload), kinds.owner_traits(workload)
    return not (
        workload.suspended
        or workload.deleting
        or own.makes_jobs
        or own.follows_nodes
        or (workload.judged_owner and not owner.makes_jobs)
    )
