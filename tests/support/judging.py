"""The engine, called as the commands call it."""

import json

from webhook.capacity.inventory import take_inventory
from webhook.capacity.kinds import SOURCE_KINDS
from webhook.documents.field import Field
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import Context, judge
from webhook.explain.context import context_of
from webhook.explain.patches import Patcher
from webhook.facts.bound_pods import read_bound_pod
from webhook.facts.kinds import FACT_KINDS
from webhook.policy.loader import load_policy
from webhook.workloads.kinds import kind_of
from webhook.workloads.reader import read_workload

_CAPACITY_READERS = {
    **{kind.name: lambda data, k=kind: k.read(Field(data, lenient=True)) for kind in SOURCE_KINDS},
    **{kind.name: kind.reduce for kind in FACT_KINDS},
    "Pod": read_bound_pod,
}


def workload_of(data):
    return read_workload(kind_of(data["apiVersion"], data["kind"]), data)


def snapshot_of(policy, capacity=(), **inventory):
    items = [_CAPACITY_READERS[found["kind"]](found) for found in capacity]
    return Snapshot(load_policy(json.dumps(policy), "policy"), take_inventory(items, **inventory))


def verdict(subject, policy, capacity=(), beside=(), old=None, **inventory):
    workloads = [workload_of(data) for data in (subject, *beside)]
    context = Context(workload_of(old)) if old else context_of(workloads, complete=True)
    return judge(workloads[0], snapshot_of(policy, capacity, **inventory), context)


def outcome(*arguments, **options):
    """The findings as text, such as "deny gpu-limit, warn too-large"; empty if there are none."""
    return ", ".join(f"{f.action} {f.rule}" for f in verdict(*arguments, **options).findings)


def said(*arguments, **options):
    """The same as `outcome`, but "unknown" or "fits" if there is no finding."""
    is_unknown = verdict(*arguments, **options).unknown
    return outcome(*arguments, **options) or ("unknown" if is_unknown else "fits")


def message(*arguments, **options):
    return verdict(*arguments, **options).findings[0].message


def added(*arguments, **options):
    return [str(taint) for taint in verdict(*arguments, **options).injected]


def patch_of(subject, policy, capacity=()):
    workload, snapshot = workload_of(subject), snapshot_of(policy, capacity)
    context = context_of([workload], complete=True)
    patcher = Patcher(snapshot.kinds.traits(workload), "", snapshot, context)
    return patcher.patch(subject, judge(workload, snapshot, context))
