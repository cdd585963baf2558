"""Building an inventory from what a cluster listed, for the commands and the watches alike."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

from webhook.capacity.inventory import Inventory, fleet_of, published_in, take_inventory
from webhook.capacity.kinds import NODE, SOURCE_KINDS
from webhook.capacity.nodes.reader import Node
from webhook.facts.kinds import COHORT, DEVICE_CLASS, DEVICE_SLICE, FACT_KINDS
from webhook.facts.store import Fact, Facts, Unreadable, WatchedKind


class Status(Enum):
    LISTED = auto()
    # The cluster has no such kind, as when Kueue is not installed.
    NOT_SERVED = auto()
    FORBIDDEN = auto()
    BROKEN = auto()


class Listing(NamedTuple):
    """All the objects of one kind, or the reason why podfit does not have them."""

    objects: Sequence[Fact] = ()
    status: Status = Status.LISTED
    # The one namespace that was listed, if the others were not.
    only_in: str = ""

    @property
    def has_failed(self) -> bool:
        return self.status in (Status.FORBIDDEN, Status.BROKEN)

    @property
    def faults(self) -> list[str]:
        """Say what is wrong with each object that could not be read."""
        return [found.value.why for found in self.objects if isinstance(found.value, Unreadable)]


Listings: TypeAlias = dict[WatchedKind[Any], Listing]


class InventoryBuilder:
    """Keeps an inventory in step with listings. A kind is unread until it has one."""

    def __init__(self) -> None:
        self.listings: Listings = {}
        unread = [kind.name for kind in SOURCE_KINDS]
        facts = Facts(unread=frozenset(FACT_KINDS))
        self.inventory = replace(take_inventory((), unread=unread), facts=facts)

    def update(self, changed: Listings) -> Inventory:
        """Rebuild only the parts of the inventory that these kinds affect."""
        listings = self.listings | changed
        sources = self.inventory
        facts, fleet, published = sources.facts, sources.fleet, sources.published
        for kind in changed.keys() & FACT_KINDS:
            facts = _with_listing(facts, kind, changed[kind])
        if not changed.keys().isdisjoint(SOURCE_KINDS):
            sources = _sources(listings)
        if DEVICE_SLICE in changed:
            published = published_in(facts)
        # Indexing the Nodes is the costly part.
        if not changed.keys().isdisjoint((NODE, DEVICE_SLICE, DEVICE_CLASS)):
            nodes = (found.value for found in listings.get(NODE, Listing()).objects)
            fleet = fleet_of([node for node in nodes if isinstance(node, Node)], published, facts)
        built = replace(sources, facts=facts, fleet=fleet, published=published)
        # After an error, no kind may count as read whose objects are missing.
        self.listings, self.inventory = listings, built
        return self.inventory


def _sources(listings: Listings) -> Inventory:
    """Take the inventory of the sources' objects, but for the Nodes."""
    listed = {kind: listings[kind] for kind in SOURCE_KINDS if kind in listings}
    # One object that cannot be read makes its whole kind unknown.
    read = [kind for kind, one in listed.items() if not (one.has_failed or one.faults)]
    unread = [kind.name for kind in SOURCE_KINDS if kind not in read]
    items = (found.value for kind in listed if kind is not NODE for found in listed[kind].objects)
    return take_inventory(items, classes_listed="ComputeClass" not in unread, unread=unread)


def _with_listing(facts: Facts, kind: WatchedKind[Any], listing: Listing) -> Facts:
    # An older Kueue has no Cohorts, and its cohorts then have no quota of their own.
    if listing.status is Status.LISTED or (listing.status is Status.NOT_SERVED and kind is COHORT):
        return facts.with_listed(kind, listing.objects, listing.only_in)
    tables = {other: table for other, table in facts.tables.items() if other is not kind}
    return Facts(tables, facts.unread | {kind} if listing.has_failed else facts.unread - {kind})
