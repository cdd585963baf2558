"""The patch after which a manifest has no finding: its fixes, made and judged one after another."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import jsonpatch

from webhook.documents.errors import FieldError
from webhook.documents.field import Field, Object
from webhook.engine.advice.changes import changed, has
from webhook.engine.context import Context
from webhook.engine.resolve.workload import resolve
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import judge
from webhook.model.demand import Demand, TemplatePath, Workload
from webhook.model.findings import Outlook, Problem, Rule, Verdict
from webhook.model.fixes import Fix, Rename, RequestAtMost, Reselect, RunAtMost, Tolerate
from webhook.model.quantity import UNIT
from webhook.model.resources import PODS
from webhook.workloads import edits
from webhook.workloads.kind import Kind
from webhook.workloads.reader import read_workload
from webhook.workloads.roles import descend

_MOST_FIXES = 8


class Patcher:
    def __init__(self, kind: Kind, namespace: str, snapshot: Snapshot, context: Context) -> None:
        self._kind, self._namespace = kind, namespace
        self._snapshot, self._context = snapshot, context

    def patch(self, given: Object, verdict: Verdict) -> list[dict[str, Any]] | None:
        """Give an RFC 6902 patch, or None if its author cannot mend it so."""
        # An alias in YAML gives several parts one object, and a patch changes only one of them.
        data = json.loads(json.dumps(given))
        try:
            workload = self._read(data)
            for _ in range(_MOST_FIXES):
                heeded = {f.rule for f in verdict.findings} - {Rule.ROLLOUT_STALL}
                left = [problem for problem in verdict.problems if problem.rule in heeded]
                if not left:
                    operations: list[dict[str, Any]] = jsonpatch.make_patch(given, data).patch
                    return None if verdict.over_budget else operations or None
                fixes = ((problem, fix) for problem in left for fix in _fixes_of(problem, workload))
                if not any(self._make(data, workload, *pair) for pair in fixes):
                    return None
                workload = self._read(data)
                verdict = judge(workload, self._snapshot, self._context)
        except FieldError:
            pass
        return None

    def _read(self, data: Object) -> Workload:
        return read_workload(self._kind, data, self._namespace, self._snapshot.kinds)

    def _make(self, data: Object, old: Workload, problem: Problem, fix: Fix) -> bool:
        """Make a fix in the manifest, and tell whether that has changed its pods."""
        paths = [path for demand in old.demands if has(demand, problem) for path in demand.paths]
        for spec in filter(None, (edits.pod_spec(data, self._kind, path) for path in paths)):
            match fix:
                case Tolerate(taints):
                    edits.tolerate(spec, taints)
                case Rename():
                    edits.rename(spec, fix)
                case Reselect():
                    edits.reselect(spec, fix)
        if isinstance(fix, RunAtMost | RequestAtMost):
            resolved = resolve(old, self._snapshot, self._context)
            if new := changed(resolved, problem, fix):
                self._follow(data, resolved.given, new)
        return self._read(data) != old

    def _follow(self, data: Object, old: Workload, new: Workload) -> None:
        """Write the counts and amounts in which the workloads differ."""
        if new.peak and new.peak != old.peak:
            most = new.peak.replicas
            edits.lower_counts(data, ("spec",), lambda: _peak_of(self._read(data)) <= most, ())
        for before, after in zip(old.demands, new.demands, strict=True):
            if not self._kind.keeps_amounts:
                self._write_amounts(data, before, after)
            if after.most < before.most:
                self._write_count(data, before, after.most, sum(d.most for d in new.demands))
        if new.gang < old.gang:
            edits.cap_count(data, self._kind.gang, new.gang)

    def _write_amounts(self, data: Object, before: Demand, after: Demand) -> None:
        for path in before.paths:
            edits.set_resources(data, path, before.pod.containers, after.pod.containers)
        if after.pod.gpus < before.pod.gpus:
            for processes in self._kind.processes:
                edits.cap_count(data, processes, after.pod.gpus // UNIT)

    def _write_count(self, data: Object, demand: Demand, most: int, of_all_roles: int) -> None:
        def is_low_enough(path: TemplatePath) -> bool:
            return all(d.most <= most for d in self._read(data).demands if path in d.paths)

        kind = self._kind
        has_hpa = kind.has_hpa(descend(Field(data), kind.at))
        for bound in kind.bounds:
            edits.cap_count(data, bound, most if has_hpa else of_all_roles)
        for path in demand.paths:
            edits.lower_counts(data, path, partial(is_low_enough, path), kind.kept_counts)


def _peak_of(workload: Workload) -> int:
    return workload.peak.replicas if workload.peak else 0


def _fixes_of(problem: Problem, workload: Workload) -> Iterator[Fix]:
    """Yield the fixes that come with the problem, and then those that its numbers suggest."""
    yield from problem.edits
    # A slip that no edit reaches is not worked around, as by tolerating a misspelt label.
    if any(isinstance(edit, Rename) for edit in problem.edits):
        return
    yield from problem.fixes
    pods = sum(demand.most for demand in workload.demands if has(demand, problem))
    # Where there are too many pods, the message has the count if podfit can vouch for one.
    for short in (short for short in problem.shortages if short.resource != PODS):
        if problem.outlook is Outlook.PARTIAL:
            yield RunAtMost(pods * short.available // short.needed)
        elif problem.outlook is Outlook.NEVER and short.available:
            yield RequestAtMost(((short.resource, short.available),), "")
