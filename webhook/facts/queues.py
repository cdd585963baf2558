"""Kueue's queues, cohorts and flavors."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from webhook.documents.field import Field
from webhook.model.quantity import parse_quantity
from webhook.model.requirements import Term
from webhook.model.taints import PREFER_NO_SCHEDULE, Taint, Toleration
from webhook.workloads.pod import wire
from webhook.workloads.pod.selectors import label_selector
from webhook.workloads.pod.template import read_toleration


class FlavorResource(NamedTuple):
    flavor: str
    resource: str


class Share(Struct, frozen=True):
    """The quota for one resource in one flavor. None means that there is no such limit."""

    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None


class ResourceGroup(NamedTuple):
    """Resources that a pod set gets from one flavor, and the flavors in the order of trial."""

    resources: frozenset[str]
    flavors: tuple[str, ...]


@dataclass(frozen=True)
class Reserved:
    """What a queue's Workloads hold. Any two are equal, so that a watch skips its many changes."""

    amounts: Mapping[FlavorResource, int] = field(compare=False)

    def of(self, key: FlavorResource) -> int:
        return self.amounts.get(key, 0)


class Cohort(Struct, frozen=True):
    """A node of the tree of quotas. Its leaves are the ClusterQueues."""

    parent: str
    shares: Mapping[FlavorResource, Share]


class ClusterQueue(Cohort, frozen=True):
    groups: tuple[ResourceGroup, ...]
    # None selects no namespace.
    namespaces: Term | None
    stop_policy: str
    # Kueue's own words for why it is not active; empty if it is, or if Kueue has not said.
    inactive: str
    is_strict_fifo: bool
    has_admission_checks: bool
    # True if it tries the next flavor before it borrows in one.
    avoids_borrowing: bool
    # Only a command, which lists the queues anew, may go by this.
    reserved: Reserved

    def has_nominal(self, flavor: str, amounts: Mapping[str, int]) -> bool:
        shares = ((self.shares.get(FlavorResource(flavor, r)), n) for r, n in amounts.items())
        return all(share and share.nominal >= amount for share, amount in shares)


class LocalQueue(Struct, frozen=True):
    cluster_queue: str
    stop_policy: str
    # This also tells of its ClusterQueue, to those who may not read that.
    inactive: str


class Flavor(Struct, frozen=True):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    has_topology: bool = False


def read_local_queue(root: Field) -> LocalQueue:
    return LocalQueue(root["spec"]["clusterQueue"].text(), _stop_policy(root), _inactive(root))


def read_cohort(root: Field) -> Cohort:
    spec = root["spec"]
    return Cohort(spec["parentName"].text() or spec["parent"].text(), _shares(spec))


def read_cluster_queue(root: Field) -> ClusterQueue:
    spec, selector = root["spec"], root["spec"]["namespaceSelector"]
    checks = spec["admissionChecks"] or spec["admissionChecksStrategy"]["admissionChecks"]
    return ClusterQueue(
        parent=spec["cohortName"].text() or spec["cohort"].text(),
        shares=_shares(spec),
        groups=tuple(map(_group, spec["resourceGroups"].items())),
        namespaces=(
            label_selector(wire.convert(selector, wire.LabelSelector), selector.path)
            if selector
            else None
        ),
        stop_policy=_stop_policy(root),
        inactive=_inactive(root),
        is_strict_fifo=spec["queueingStrategy"].text() == "StrictFIFO",
        has_admission_checks=bool(checks.items()),
        avoids_borrowing=spec["flavorFungibility"]["whenCanBorrow"].text() == "TryNextFlavor",
        reserved=_reserved(root["status"]),
    )


def read_flavor(root: Field) -> Flavor:
    spec = root["spec"]
    taints = (
        Taint(taint["key"].text(), taint["value"].text(), taint["effect"].text())
        for taint in spec["nodeTaints"].items()
    )
    listed = (wire.convert(item, wire.Toleration) for item in spec["tolerations"].items())
    return Flavor(
        name=root["metadata"]["name"].text(),
        labels=spec["nodeLabels"].text_map(),
        taints=tuple(taint for taint in taints if taint.effect != PREFER_NO_SCHEDULE),
        tolerations=tuple(map(read_toleration, listed)),
        has_topology=bool(spec["topologyName"]),
    )


def _reserved(status: Field) -> Reserved:
    flavors = (status["flavorsReservation"] or status["flavorsUsage"]).items()
    return Reserved(
        {
            FlavorResource(flavor["name"].text(), entry["name"].text()): _amount(entry["total"])
            or 0
            for flavor in flavors
            for entry in flavor["resources"].items()
        }
    )


def _inactive(root: Field) -> str:
    conditions = {found["type"].text(): found for found in root["status"]["conditions"].items()}
    active = conditions.get("Active", Field(None))
    return active["message"].text().rstrip(".") if active["status"].text() == "False" else ""


def _stop_policy(root: Field) -> str:
    policy = root["spec"]["stopPolicy"].text()
    return "" if policy == "None" else policy


def _group(group: Field) -> ResourceGroup:
    flavors = group["flavors"].items()
    resources = (entry["name"].text() for f in flavors for entry in f["resources"].items())
    return ResourceGroup(frozenset(resources), tuple(flavor["name"].text() for flavor in flavors))


def _shares(spec: Field) -> dict[FlavorResource, Share]:
    return {
        FlavorResource(flavor["name"].text(), entry["name"].text()): Share(
            _amount(entry["nominalQuota"]) or 0,
            _amount(entry["borrowingLimit"]),
            _amount(entry["lendingLimit"]),
        )
        for group in spec["resourceGroups"].items()
        for flavor in group["flavors"].items()
        for entry in flavor["resources"].items()
    }


def _amount(given: Field) -> int | None:
    return given.parsed(parse_quantity) if given else None
