"""All that `audit` and `explain` read of a cluster: its inventory, workloads and Pods."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from webhook.capacity.inventory import Inventory
from webhook.capacity.listings import InventoryBuilder, Listings
from webhook.cluster.client.api import ApiError
from webhook.cluster.read.reader import Reader
from webhook.cluster.resources import resource_of
from webhook.documents.errors import FieldError
from webhook.documents.field import Object
from webhook.engine.context import Context, Labelled
from webhook.explain.context import context_of
from webhook.explain.live.owner_graph import OwnerGraph
from webhook.explain.live.pods import LivePods, labels_of
from webhook.explain.live.queued import accepted_by_kueue
from webhook.explain.live.workload import LiveWorkload, read_live
from webhook.explain.queueing.backlog import Backlog
from webhook.explain.queueing.entries import WORKLOAD
from webhook.facts.bound_pods import read_bound_pod
from webhook.model.demand import Workload
from webhook.policy.policy import Policy
from webhook.workloads.kind import Kind
from webhook.workloads.kinds import POD, Kinds


class Contents(NamedTuple):
    inventory: Inventory
    workloads: list[LiveWorkload]
    owner_graph: OwnerGraph
    # These are the labels of the running Pods, which `workloads` may leave out.
    other_pods: Iterable[Labelled]
    # This is false if a workload or a Pod was missed. Pod affinity then proves nothing.
    is_complete: bool
    backlog: Backlog
    # What the inventory was built from.
    listings: Listings

    def context(self, namespace: str, workloads: Sequence[Workload], policy: Policy) -> Context:
        """Give the context for judging these workloads, which were read from that namespace."""
        context = context_of(
            workloads,
            complete=self.is_complete,
            namespace=namespace,
            more_pods=self.other_pods,
            accepted=accepted_by_kueue(self.backlog, self.owner_graph),
        )
        return replace(context, outdated=policy.why_outdated(), tells_origin=True)


def read_contents(
    reader: Reader, namespace: str, kinds: Kinds, *, keep_placed: bool = True
) -> Contents:
    """Read the workloads of one namespace, or of all if it is empty, and the whole inventory.

    Without `keep_placed`, the running Pods of judged owners are left out of the workloads.
    """
    listings = reader.listings(namespace)
    inventory = InventoryBuilder().update(listings)
    owners: dict[str, LiveWorkload] = {}
    is_complete = True

    def read_all(kind: Kind, scope: str, keep: Callable[[Object], None], what: str) -> bool:
        """Hand each object of the kind to `keep`, and tell whether listing them was allowed."""
        nonlocal is_complete
        try:
            for data in reader.objects(resource_of(kind, scope)):
                try:
                    keep(data)
                except FieldError as error:
                    reader.note(f"{kind.name} {data['metadata']['name']}: {error}")
                    is_complete = False
        except ApiError as error:
            reader.note_forbidden(error, what)
            is_complete &= scope != namespace
            return False
        return True

    for kind in (kind for kind in kinds if kind is not POD):

        def keep_owner(data: Object, kind: Kind = kind) -> None:
            owners[data["metadata"]["uid"]] = read_live(kind, data, kinds)

        read_all(kind, namespace, keep_owner, kind.plural)
    pods = LivePods(namespace, kinds, owners, keep_placed)
    has_all = read_all(POD, "", pods.add, "pods of all namespaces")
    if namespace and not has_all:
        read_all(POD, namespace, pods.add, "pods")
    bound_pods = pods.bound_pods()
    if has_all:
        inventory = replace(inventory, holders=bound_pods)
    else:
        inventory = replace(inventory, summary=reader.summary())
    workloads = [*pods.kept, *owners.values()]
    backlog = Backlog(reader.listing(WORKLOAD, namespace), inventory.facts)
    return Contents(
        inventory,
        workloads,
        pods.owner_graph(),
        labels_of(bound_pods),
        is_complete,
        backlog,
        listings,
    )


def read_usage(reader: Reader, namespace: str) -> Inventory:
    """Read the inventory with the bound Pods, or with the summary for those who may not."""
    inventory = InventoryBuilder().update(reader.listings(namespace))
    try:
        pods = list(filter(None, map(read_bound_pod, reader.objects(resource_of(POD)))))
    except ApiError as error:
        if (summary := reader.summary()) is None or error.status != 403:
            reader.note_forbidden(error, "pods of all namespaces")
        return replace(inventory, summary=summary)
    return replace(inventory, holders=pods)
