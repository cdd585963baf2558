"""A cluster's objects with some changed or gone, for `audit` to preview."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from webhook.capacity.kinds import NODE, WATCHED_KINDS, watched_kind_of
from webhook.capacity.listings import Listing, Listings, Status
from webhook.capacity.nodes.reader import Node
from webhook.documents.errors import InputError
from webhook.documents.field import Field
from webhook.documents.files import expand, read_objects
from webhook.facts.store import Fact, WatchedKind
from webhook.model.labels import GKE_COMPUTE_CLASS, NAP_POOL_PREFIX
from webhook.model.text import suggestion
from webhook.policy.policy import Pool


def read_changes(paths: Iterable[str], namespace: str) -> list[Fact]:
    """Read the objects to lay over a cluster's. `namespace` is for those that name none."""
    found = []
    for path in paths:
        documents = (document for file in expand([path]) for document in read_objects(file))
        own = [(d, kind) for d in documents if (kind := watched_kind_of(d.data))]
        if not own:
            raise InputError("holds no Node, NodePool, nor another kind that podfit uses", path)
        for document, kind in own:
            # `reduce` would only mark it as unreadable, and a preview of that says nothing.
            with document.placing_errors():
                kind.read(Field(document.data, lenient=True))
                found.append(kind.reduce(document.data, namespace))
    return found


def laid_over(listings: Listings, changes: Sequence[Fact]) -> Listings:
    """Put each object in the place of the one with its name, or add it."""
    changed = dict(listings)
    for kind in {fact.kind for fact in changes}:
        old, new = listings[kind], [fact for fact in changes if fact.kind is kind]
        objects = list({fact[1:3]: fact for fact in (*old.objects, *new)}.values())
        changed[kind] = Listing(
            objects, old.status if old.has_failed else Status.LISTED, old.only_in
        )
    return changed


def without(listings: Listings, subject: str, namespace: str) -> Listings:
    """Take out the object that is named as KIND/NAME, in this namespace if it has one."""
    kind_name, _, name = subject.partition("/")
    kind = _kind_named(kind_name)
    if not name:
        raise InputError(f"name one {kind.name}, as in {kind_name}/NAME")
    listing, key = listings[kind], (namespace if kind.namespaced else "", name)
    kept = [fact for fact in listing.objects if fact[1:3] != key]
    if len(kept) == len(listing.objects):
        where = f" in {namespace}; name another namespace with -n" if kind.namespaced else ""
        lack = "podfit could not read the" if listing.has_failed else "there is no"
        raise InputError(f"{lack} {kind.name} {name}{where}")
    return {**listings, kind: listing._replace(objects=kept)}


def _kind_named(name: str) -> WatchedKind[Any]:
    for kind in WATCHED_KINDS:
        if name.lower().removesuffix(f".{kind.group}") in (kind.name.lower(), kind.plural):
            return kind
    hint = suggestion(name, {kind.name.lower() for kind in WATCHED_KINDS})
    raise InputError(f"{name!r} is not a kind that podfit reads for capacity{hint}")


def without_autoscaled_nodes(listings: Listings, pools: Collection[Pool]) -> Listings:
    """Take out the Nodes that Karpenter, NAP or the autoscaler of one of these pools made."""
    autoscaled = {
        pool.name for pool in pools if pool.is_size_known and pool.max_nodes != pool.min_nodes
    }

    def is_autoscaled(node: object) -> bool:
        if not isinstance(node, Node):
            return False
        pool, is_of_a_class = node.shape.pool, GKE_COMPUTE_CLASS in dict(node.labels)
        is_of_nap = pool.startswith(NAP_POOL_PREFIX) or (is_of_a_class and not pool)
        return bool(node.shape.karpenter_pool) or is_of_nap or pool in autoscaled

    kept = [fact for fact in listings[NODE].objects if not is_autoscaled(fact.value)]
    return {**listings, NODE: listings[NODE]._replace(objects=kept)}
