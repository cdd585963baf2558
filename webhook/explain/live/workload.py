"""A workload as a cluster has it: with its owner, its age, and whether it waits for a node."""

import hashlib
import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from webhook.documents.field import Field, Object
from webhook.explain.live.missing_pods import MissingPods, missing_pods_of
from webhook.model.demand import Pod, Ref, Workload
from webhook.workloads.autoscalers import group_of
from webhook.workloads.kind import Kind
from webhook.workloads.kinds import POD, Kinds
from webhook.workloads.reader import read_workload


class Owner(NamedTuple):
    uid: str
    ref: Ref
    api_version: str


@dataclass(frozen=True, slots=True)
class LiveWorkload:
    workload: Workload
    api_version: str
    # This is its controller, which may be of any kind.
    owner: Owner | None
    finished: bool
    # Only a Pod without a node has this: the scheduler's message, which may still be empty.
    waiting: str | None = None
    # This is an ISO time, or empty.
    created: str = ""
    # This is true for a Pod that has a scheduling gate.
    gated: bool = False
    missing_pods: MissingPods | None = None
    # Workloads that differ only in their names have the same digest here.
    likeness: bytes = b""

    @property
    def uid(self) -> str:
        return self.workload.uid

    @property
    def as_owner(self) -> Owner:
        return Owner(self.uid, self.workload.ref, self.api_version)


def read_live(kind: Kind, data: Object, kinds: Kinds) -> LiveWorkload:
    root = Field(data)
    status = root["status"]
    finished = kind.ended is not None and kind.ended(status)
    waiting = None
    if kind is POD and not finished and not root["spec"]["nodeName"]:
        conditions = {c["type"].text(): c for c in status["conditions"].items()}
        waiting = conditions.get("PodScheduled", Field(None))["message"].text()
    workload = read_workload(kind, data, kinds=kinds)
    return LiveWorkload(
        workload,
        api_version=sys.intern(root["apiVersion"].text()),
        owner=controller_of(data),
        finished=finished,
        waiting=waiting,
        created=root["metadata"]["creationTimestamp"].text(),
        gated=kind is POD and bool(root["spec"]["schedulingGates"].value),
        missing_pods=missing_pods_of(kind.group, kind.name, data),
        likeness=_likeness(workload),
    )


def _likeness(workload: Workload) -> bytes:
    # A Job's pods have its name in their labels, which matter only to its own constraints.
    def nameless_pod(pod: Pod) -> Pod:
        return replace(pod, labels=pod.labels if pod.heeds_other_pods else {}, made_claims=())

    demands = tuple(replace(d, pod=nameless_pod(d.pod)) for d in workload.demands)
    ref = workload.ref._replace(name="")
    nameless = replace(workload, ref=ref, demands=demands, uid="", resource_version="", steps=0)
    return hashlib.blake2b(repr(nameless).encode(), digest_size=16).digest()


def controller_of(data: Object) -> Owner | None:
    """Return its controller. The API server has validated the metadata, so this needs no Field."""
    metadata = data["metadata"]
    for owner in metadata.get("ownerReferences") or ():
        if owner.get("controller"):
            names = owner["apiVersion"], owner["kind"], metadata["namespace"], owner["name"]
            return _shared_owner(owner["uid"], *names)
    return None


@lru_cache(maxsize=4096)
def _shared_owner(uid: str, api_version: str, kind: str, namespace: str, name: str) -> Owner:
    group, kind, namespace = map(sys.intern, (group_of(api_version), kind, namespace))
    return Owner(uid, Ref(group, kind, namespace, name), sys.intern(api_version))
