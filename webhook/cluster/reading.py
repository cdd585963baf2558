"""One read-only pass over a live cluster, page by page, for the commands."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from webhook.capacity.inventory import CAPACITY_KINDS, CapacityItem, Inventory
from webhook.cluster import capacity_feed, names, target_feed
from webhook.cluster.api import Api, ApiError, Object, Resource, core
from webhook.cluster.page import Page
from webhook.cluster.policy_feed import policy_in
from webhook.cluster.registrations import MUTATING, service_of
from webhook.documents.errors import FieldError, InputError
from webhook.documents.field import Field
from webhook.model.demand import Workload
from webhook.policy.policy import Policy
from webhook.workloads.kinds import POD, Kind, Kinds
from webhook.workloads.reader import read_workload

# Told what is being read, how many objects have come, and how many there are in all.
Progress = Callable[[str, int, int], None]

_FINISHED = ("Complete", "Completed", "Failed", "Succeeded")


@dataclass(frozen=True)
class LiveWorkload:
    workload: Workload
    uid: str
    owner_uid: str
    finished: bool
    # For a Pod that has no node: what the scheduler says, which may be nothing yet.
    waiting: str | None = None


@dataclass
class Reader:
    api: Api
    progress: Progress
    # What could not be read. Whatever depends on it is not judged.
    gaps: list[str] = field(default_factory=list)

    def _objects(self, resource: Resource) -> Iterator[Object]:
        done = 0

        def report(page: Page) -> None:
            self.progress(resource.name, done, done + page.metadata.remaining_item_count)

        for found in self.api.objects(resource, report):
            done += 1
            yield found

    def _note_gap(self, error: ApiError) -> None:
        if error.status != 403:
            raise error
        self.gaps.append(error.cause)

    def policy(self) -> Policy | None:
        """The policy in podfit's ConfigMap; None if there is no such ConfigMap."""
        try:
            registration = Field(self.api.find(MUTATING, names.APP))
        except ApiError as error:
            if error.status != 403:
                raise
            registration = Field(None)
        service = service_of(registration["webhooks"].value or ())
        home = service["namespace"] if service else names.NAMESPACE
        config_map = self.api.find(core("configmaps", home), names.POLICY_CONFIG_MAP)
        return policy_in(config_map) if config_map else None

    def require_namespace(self, name: str) -> None:
        # A user may have rights inside a namespace and none to the Namespace itself.
        with suppress(ApiError):
            if name and self.api.find(core("namespaces"), name) is None:
                raise InputError(f"there is no namespace {name}")

    def inventory(self) -> Inventory:
        listed: dict[str, list[CapacityItem | str]] = {}
        for kind in CAPACITY_KINDS:
            try:
                objects = self._objects(capacity_feed.resource_of(kind))
                items = (capacity_feed.reduce_capacity(kind, found) for found in objects)
                listed[kind.name] = [item for item in items if item is not None]
                self.gaps += [item for item in listed[kind.name] if isinstance(item, str)]
            except ApiError as error:
                self._note_gap(error)
        return capacity_feed.inventory_of(listed)

    def workloads(self, namespace: str, kinds: Kinds) -> list[LiveWorkload]:
        """An empty namespace means all of them."""
        found: list[LiveWorkload] = []
        for kind in kinds:
            try:
                for data in self._objects(target_feed.resource_of(kind, namespace)):
                    try:
                        found.append(_live(kind, data, kinds))
                    except FieldError as error:
                        self.gaps.append(f"{kind.name} {data['metadata']['name']}: {error}")
            except ApiError as error:
                self._note_gap(error)
        return found


def _live(kind: Kind, data: Object, kinds: Kinds) -> LiveWorkload:
    root = Field(data)
    status, owners = root["status"], root["metadata"]["ownerReferences"].items()
    conditions = {c["type"].text(): c for c in status["conditions"].items()}
    finished = status["phase"].text() in _FINISHED or any(
        name in conditions and conditions[name]["status"].text() == "True" for name in _FINISHED
    )
    waiting = None
    if kind is POD and not finished and not root["spec"]["nodeName"]:
        waiting = conditions.get("PodScheduled", Field(None))["message"].text()
    return LiveWorkload(
        read_workload(kind, data, kinds=kinds),
        uid=root["metadata"]["uid"].text(),
        owner_uid=next((o["uid"].text() for o in owners if o["controller"].flag()), ""),
        finished=finished,
        waiting=waiting,
    )
