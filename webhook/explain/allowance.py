"""What a namespace's ResourceQuotas and queues still allow of one resource."""

from collections.abc import Iterator
from contextlib import suppress

from webhook.engine.queueing.cohorts import CohortTree
from webhook.engine.resolve.charges import quotas_on
from webhook.engine.snapshot import Snapshot
from webhook.facts.kinds import CLUSTER_QUEUE, FLAVOR, LOCAL_QUEUE
from webhook.facts.queues import ClusterQueue, Flavor, FlavorResource
from webhook.facts.store import Facts, UnreadError
from webhook.model.budget import ENDLESS
from webhook.model.demand import Selection, Workload
from webhook.model.requirements import wanted_for


def allowance(pod: Workload, selection: Selection, resource: str, snapshot: Snapshot) -> int | None:
    """Give the least that its quotas and its best queue leave, or None if it has neither."""
    facts, key, left = snapshot.inventory.facts, f"requests.{resource}", []
    with suppress(UnreadError):
        for _, quota, charges in quotas_on(pod, facts):
            if charges and key in quota.hard:
                left.append(quota.hard[key] - quota.used.get(key, 0))
    with suppress(UnreadError):
        queues = _queues_of(pod.ref.namespace, facts)
        if in_queues := [_left_in(queue, selection, resource, facts) for queue in queues]:
            left.append(max(in_queues))
    return min(left, default=None)


def _queues_of(namespace: str, facts: Facts) -> Iterator[ClusterQueue]:
    for _, local in facts.each(LOCAL_QUEUE, namespace):
        if queue := facts.get(CLUSTER_QUEUE, local.cluster_queue):
            yield queue


def _left_in(queue: ClusterQueue, selection: Selection, resource: str, facts: Facts) -> int:
    def suits(key: FlavorResource) -> bool:
        labels = (facts.get(FLAVOR, key.flavor) or Flavor(key.flavor, {})).labels.items()
        return any(all(wanted_for(t, k).allows(v) for k, v in labels) for t in selection.terms)

    tree = CohortTree(queue, facts)
    keys = (key for key in queue.shares if key.resource == resource and suits(key))
    return sum(max(0, tree.ceiling(key, ENDLESS) - queue.reserved.of(key)) for key in keys)
