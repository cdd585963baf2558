"""The Events that say why pods are not created, or get no new node."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from webhook.cluster.client.api import ApiError, Resource, core
from webhook.cluster.read.reader import Reader
from webhook.documents.field import Object
from webhook.explain.event_notes import (
    AUTOSCALER_WORDS,
    CLAIM_FAILURE,
    CREATE_FAILURES,
    NOMINATED,
    PODS_MISSING,
    STOCK_OUT,
    EventNote,
)
from webhook.explain.live.missing_pods import POD_MAKERS, missing_pods_of

_CREATED = ("SuccessfulCreate", "SuccessfulCreatePod")
# The latest Event of a topic replaces the earlier ones. A failure to add a node is a topic of its
# own, because all that the autoscaler says next is that it is backing off.
_TOPICS = {
    **dict.fromkeys(AUTOSCALER_WORDS, "decision"),
    **dict.fromkeys(("FailedScaleUp", STOCK_OUT), "failure"),
    **dict.fromkeys((*CREATE_FAILURES, *_CREATED), "creation"),
    CLAIM_FAILURE: "claim",
}
# A selector cannot list alternatives, but it can leave out the bulk.
NOT_ROUTINE = ",".join(
    f"reason!={reason}"
    for reason in ("Scheduled", "Pulling", "Pulled", "Created", "Started", "Killing", "Unhealthy")
)
# EKS Auto Mode runs Karpenter under a name of its own.
_KARPENTER = re.compile("karpenter|eks-auto-mode")
# By default, Cluster Autoscaler and Karpenter both wait this long for a new node.
_PROVISIONING_TIME = timedelta(minutes=15)
_NODE_CLAIM = re.compile(r"nodeclaim/([\w.-]+)")


class ObjectEvent(NamedTuple):
    """What podfit keeps of an Event: the object that it is about, and what it says."""

    uid: str
    kind: tuple[str, str]
    name: str
    note: EventNote


# These create pods in batches, so one success does not show that the rest can be created.
_IN_BATCHES = {("apps", "ReplicaSet"), ("apps", "DaemonSet")}
# So does a Job, but it also misses pods while it backs off, so a later batch must count.
_JOB, _BATCH_TIME = ("batch", "Job"), timedelta(seconds=2)


def read_event_notes(reader: Reader, namespace: str) -> Mapping[str, list[EventNote]]:
    """Read the Events, keyed by their object's UID. An empty namespace means all namespaces."""
    try:
        events = latest(_object_events(reader, namespace, NOT_ROUTINE))
    except ApiError as error:
        reader.note_forbidden(error, "events")
        lacking = _short_of_pods(reader, namespace, POD_MAKERS)
        return {uid: [EventNote(PODS_MISSING, "")] for uid in lacking}
    refused = {event.kind for event in events if event.note.reason in CREATE_FAILURES}
    lacking = _short_of_pods(reader, namespace, POD_MAKERS.keys() & refused)
    if any(event.note.reason == NOMINATED for event in events):
        # A NodeClaim's Events are in the namespace `default`.
        try:
            events += _object_events(reader, "default", f"reason={STOCK_OUT}")
        except ApiError as error:
            reader.note_forbidden(error, "Karpenter's events in the namespace default")
    return notes_by_uid(events, lacking)


def read_object_event(event: Object) -> ObjectEvent | None:
    reason, about = event.get("reason", ""), event.get("involvedObject", {})
    author = event.get("source", {}).get("component") or event.get("reportingComponent", "")
    kind = about.get("apiVersion", "").rpartition("/")[0], about.get("kind", "")
    # The scheduler uses this reason too, and its message is on the Pod already.
    is_schedulers = reason == "FailedScheduling" and not _KARPENTER.search(author)
    if reason not in _TOPICS or is_schedulers or (reason in _CREATED and kind in _IN_BATCHES):
        return None
    note = EventNote(reason, event.get("message", ""), _last_seen(event))
    return ObjectEvent(about.get("uid", ""), kind, about.get("name", ""), note)


def latest(events: Iterable[ObjectEvent]) -> list[ObjectEvent]:
    def order(event: ObjectEvent) -> tuple[datetime, bool]:
        reason, time = event.note.reason, datetime.fromisoformat(event.note.time)
        # Times are in whole seconds, and a controller stops at its first failure.
        is_batch = reason in _CREATED and event.kind == _JOB
        return time - _BATCH_TIME * is_batch, reason in CREATE_FAILURES

    found: dict[tuple[str, str], ObjectEvent] = {}
    for event in events:
        key = event.uid, _TOPICS[event.note.reason]
        found[key] = max(event, found[key], key=order) if key in found else event
    return list(found.values())


def notes_by_uid(
    events: Sequence[ObjectEvent], lacking: Container[str]
) -> dict[str, list[EventNote]]:
    """Group the `latest` Events that still apply by UID. `lacking` has controllers missing pods."""
    failed = {e.name: e.note for e in events if e.note.reason == STOCK_OUT}
    notes: defaultdict[str, list[EventNote]] = defaultdict(list)
    recently = datetime.now(UTC) - _PROVISIONING_TIME
    for uid, kind, _, note in events:
        # An Event stays for an hour after its cause is mended, so the object's own count decides.
        is_refused = note.reason in CREATE_FAILURES and (uid in lacking or kind not in POD_MAKERS)
        if is_refused or note.reason in (*AUTOSCALER_WORDS, CLAIM_FAILURE):
            is_recent = datetime.fromisoformat(note.time) > recently
            notes[uid].append(note if is_recent else note._replace(is_recent=False))
        # Karpenter's Event on a pod only names the NodeClaim, which has the failure.
        claim = note.reason == NOMINATED and _NODE_CLAIM.search(note.message)
        if claim and claim[1] in failed:
            notes[uid].append(failed[claim[1]])
    return dict(notes)


def _short_of_pods(reader: Reader, namespace: str, kinds: Iterable[tuple[str, str]]) -> set[str]:
    uids = set()
    for group, kind in kinds:
        resource = Resource(group, ("v1",), f"{kind.lower()}s", namespace)
        try:
            for found in reader.api.objects(resource):
                if missing_pods_of(group, kind, found):
                    uids.add(found["metadata"]["uid"])
        except ApiError as error:
            reader.note_forbidden(error, resource.plural)
    return uids


def _object_events(reader: Reader, namespace: str, selector: str) -> Iterator[ObjectEvent]:
    events = reader.api.objects(core("events", namespace), None, fieldSelector=selector)
    return filter(None, map(read_object_event, events))


def _last_seen(event: Object) -> str:
    times = (
        (event.get("series") or {}).get("lastObservedTime"),
        event.get("lastTimestamp"),
        event.get("eventTime"),
        event["metadata"].get("creationTimestamp"),
    )
    return next(filter(None, times), "")
