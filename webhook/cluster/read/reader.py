"""Listing a cluster page by page for a command, and noting what the user may not read."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from webhook.capacity.inventory import Inventory
from webhook.capacity.kinds import SOURCE_KINDS, WATCHED_KINDS
from webhook.capacity.listings import InventoryBuilder, Listing, Listings, Status
from webhook.capacity.nodes.summary import UsageSummary
from webhook.cluster.client.api import Api, ApiError, Resource, core
from webhook.cluster.client.page import Page
from webhook.cluster.informers.policy import policy_in
from webhook.cluster.installation import names
from webhook.cluster.installation.cloud import read_cloud
from webhook.cluster.installation.registrations import MUTATING, service_of
from webhook.cluster.installation.summary import read_summary
from webhook.cluster.resources import resource_of
from webhook.documents.errors import InputError
from webhook.documents.field import Field, Object
from webhook.facts.store import WatchedKind
from webhook.importers.overlay import Reading, laid_over
from webhook.policy.policy import Policy

T = TypeVar("T")

# The arguments are what is being read, how many objects have come, and how many there are.
Progress = Callable[[str, int, int], None]


def _if_allowed(read: Callable[[], T]) -> T | None:
    """Give what is read, or None if RBAC forbids it."""
    try:
        return read()
    except ApiError as error:
        if error.status != 403:
            raise
        return None


@dataclass
class Reader:
    api: Api
    progress: Progress
    _faults: list[str] = field(default_factory=list)
    _forbidden: list[str] = field(default_factory=list)
    _served: set[str] = field(default_factory=set)

    @property
    def gaps(self) -> list[str]:
        """What could not be read. Whatever depends on it is not judged."""
        forbidden = ", ".join(dict.fromkeys(self._forbidden))
        return self._faults + ([f"you may not list {forbidden}"] if forbidden else [])

    def note(self, gap: str) -> None:
        self._faults.append(gap)

    def note_forbidden(self, error: ApiError, what: str) -> None:
        """Note that the user may not list this. Any other error is raised again."""
        if error.status != 403:
            raise error
        self._forbidden.append(what)

    def objects(self, resource: Resource) -> Iterator[Object]:
        done = 0

        def report(page: Page) -> None:
            self._served.add(resource.name)
            self.progress(resource.name, done, done + page.metadata.remaining_item_count)

        for found in self.api.objects(resource, report):
            done += 1
            yield found

    @cached_property
    def home(self) -> str:
        """podfit's namespace."""
        registration = Field(_if_allowed(lambda: self.api.find(MUTATING, names.APP)))
        service = service_of(registration["webhooks"].value or ())
        return str(service["namespace"]) if service else names.NAMESPACE

    def policy(self) -> Policy | None:
        """Read the policy in podfit's ConfigMap, if there is one."""
        config_map = self.api.find(core("configmaps", self.home), names.POLICY_CONFIG_MAP)
        return policy_in(config_map) if config_map else None

    @cached_property
    def cloud(self) -> Reading | None:
        """What the monitor has read from GKE, if it does so and the user may see it."""
        return _if_allowed(lambda: read_cloud(self.api, self.home))

    def with_cloud(self, written: Policy) -> Policy:
        """Give the policy as the webhook would apply it."""
        return laid_over(written, self.cloud or Reading())

    def summary(self) -> UsageSummary | None:
        return _if_allowed(lambda: read_summary(self.api, self.home))

    def require_namespace(self, name: str) -> None:
        # A user may have rights inside a namespace and none to the Namespace itself.
        with suppress(ApiError):
            if name and self.api.find(core("namespaces"), name) is None:
                raise InputError(f"there is no namespace {name}")

    def inventory(self, kinds: tuple[WatchedKind[Any], ...], namespace: str = "") -> Inventory:
        """List these kinds into an inventory. If RBAC forbids all namespaces, try this one."""
        return InventoryBuilder().update({kind: self.listing(kind, namespace) for kind in kinds})

    def listings(self, namespace: str) -> Listings:
        return {kind: self.listing(kind, namespace) for kind in WATCHED_KINDS}

    def listing(self, kind: WatchedKind[Any], namespace: str, scope: str = "") -> Listing:
        resource, is_source = resource_of(kind, scope), kind in SOURCE_KINDS
        try:
            objects = list(map(kind.reduce, self.objects(resource)))
        except ApiError as error:
            if error.status >= 500 and not is_source:
                # The conversion webhook of its CustomResourceDefinition may be down.
                self.note(f"{resource.name}: {error.cause}")
                return Listing(status=Status.BROKEN)
            if error.status == 403 and kind.namespaced and scope != namespace:
                return self.listing(kind, namespace, namespace)
            if error.status == 403 and is_source:
                # The server's own words say who the user is.
                self.note(error.cause)
            else:
                self.note_forbidden(error, kind.plural)
            return Listing(status=Status.FORBIDDEN)
        status = Status.LISTED if resource.name in self._served else Status.NOT_SERVED
        listing = Listing(objects, status, scope)
        self._faults += listing.faults if is_source else []
        return listing
