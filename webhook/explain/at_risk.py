"""The workloads that only today's Nodes can hold, and that could not get such nodes again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from webhook.capacity.inventory import Inventory
from webhook.capacity.nodes.index import NodeIndex
from webhook.engine.context import Context
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import judge
from webhook.model.demand import Ref, Workload
from webhook.model.findings import Outlook, Problem, Rule, Verdict
from webhook.model.text import printable, spelled_out

_GRAVITY = {Outlook.NEVER: 2, Outlook.PARTIAL: 1}


class AtRisk(NamedTuple):
    ref: Ref
    rule: Rule
    message: str


def snapshot_later(today: Snapshot, inventory: Inventory, was_described: bool) -> Snapshot:
    """Give the snapshot for an inventory without its autoscaled Nodes."""
    inventory = replace(inventory, fleet=inventory.fleet or NodeIndex(()))
    later = Snapshot(today.policy, inventory, earlier=today)
    if later.judges_capacity or not was_described:
        return later
    # The change takes the last autoscaler away, which is not the same as not knowing of one.
    return Snapshot(structs.replace(today.policy, fixed_nodes=True), inventory)


def at_risk(
    judged: Iterable[tuple[Workload, Verdict]], today: Snapshot, later: Snapshot, context: Context
) -> Iterator[AtRisk]:
    """Find the workloads whose outlook is graver once the autoscaled Nodes are gone."""
    for workload, verdict in judged:
        if workload.peak or today.kinds.traits(workload).follows_nodes:
            continue
        if workload.is_admitted:
            # Its node is part of a running Pod, and the Pod that replaces it has none.
            free = [
                structs.replace(d, pod=structs.replace(d.pod, pinned=False))
                for d in workload.demands
            ]
            workload = structs.replace(workload, demands=tuple(free))
            verdict = judge(workload, today, context)
        problem = _gravest(judge(workload, later, context))
        if problem and _gravity(problem) > _gravity(_gravest(verdict)):
            yield AtRisk(workload.ref, problem.rule, printable(spelled_out(problem.message)))


def _gravity(problem: Problem | None) -> tuple[int, float]:
    if problem is None or problem.outlook not in _GRAVITY:
        return 0, 0
    # Of a workload that is short already, fewer pods still may come back.
    return _GRAVITY[problem.outlook], -max(0, problem.fitting)


def _gravest(verdict: Verdict) -> Problem | None:
    heeded = {finding.rule for finding in verdict.findings}
    problems = (p for p in verdict.problems if p.of_sources and p.rule in heeded)
    return max(problems, key=_gravity, default=None)
