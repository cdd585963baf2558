"""The cluster as `audit` is asked to imagine it, and what is at risk there."""

from collections.abc import Sequence
from dataclasses import replace

from webhook.capacity import what_if
from webhook.capacity.inventory import Inventory, is_described
from webhook.capacity.kinds import NODE
from webhook.capacity.listings import InventoryBuilder, Listings
from webhook.cli.results import Result
from webhook.cluster.read.contents import Contents
from webhook.engine.context import Context
from webhook.engine.snapshot import Snapshot
from webhook.explain.at_risk import AtRisk, at_risk, snapshot_later
from webhook.facts.store import Fact
from webhook.policy.policy import Policy


def changed_listings(
    listings: Listings, changes: Sequence[Fact], gone: Sequence[str], namespace: str
) -> Listings:
    for subject in dict.fromkeys(gone):
        listings = what_if.without(listings, subject, namespace)
    return what_if.laid_over(listings, changes) if changes else listings


def inventory_of(listings: Listings, contents: Contents) -> Inventory:
    if listings is contents.listings:
        return contents.inventory
    built, read = InventoryBuilder().update(listings), contents.inventory
    return replace(built, holders=read.holders, summary=read.summary)


def find_at_risk(
    results: Sequence[Result],
    today: Snapshot,
    listings: Listings,
    before: tuple[Policy, Inventory],
    context: Context,
) -> list[AtRisk]:
    """`today` and `listings` are of the changed cluster, and `before` is the cluster as it is."""
    # A pool that the preview drops from the policy was still made by its autoscaler.
    pools = {pool.name: pool for pool in (*today.policy.pools, *before[0].pools)}
    left = what_if.without_autoscaled_nodes(listings, pools.values())
    if today.policy.fixed_nodes or len(left[NODE].objects) == len(listings[NODE].objects):
        return []
    later = snapshot_later(today, InventoryBuilder().update(left), is_described(*before))
    return list(at_risk(((r.workload, r.verdict) for r in results), today, later, context))
