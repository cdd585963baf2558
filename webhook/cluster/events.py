"""The Events that say why pods are not created, or get no new node."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from webhook.cluster.api import ApiError, Object, Resource, core
from webhook.cluster.reading import Reader
from webhook.cluster.shortfall import POD_MAKERS, shortfall_of
from webhook.engine.signals import (
    AUTOSCALER_WORDS,
    CREATE_FAILURES,
    NOMINATED,
    PODS_MISSING,
    STOCK_OUT,
    Signal,
)

_CREATED = ("SuccessfulCreate", "SuccessfulCreatePod")
# The latest Event of a topic replaces the earlier ones. A failure to add a node is a topic of its
# own, because all that the autoscaler says next is that it is backing off.
_TOPICS = {
    **dict.fromkeys(AUTOSCALER_WORDS, "decision"),
    **dict.fromkeys(("FailedScaleUp", STOCK_OUT), "failure"),
    **dict.fromkeys((*CREATE_FAILURES, *_CREATED), "creation"),
}
# A selector cannot list alternatives, but it can leave out the bulk.
_NOT_ROUTINE = ",".join(
    f"reason!={reason}"
    for reason in ("Scheduled", "Pulling", "Pulled", "Created", "Started", "Killing", "Unhealthy")
)
_NODE_CLAIM = re.compile(r"nodeclaim/([\w.-]+)")


class _Event(NamedTuple):
    uid: str
    kind: tuple[str, str]
    name: str
    signal: Signal


# These make many pods at once, so that one was made does not show that the others can be.
_IN_BATCHES = POD_MAKERS.keys() - {("apps", "StatefulSet")}


def read_signals(reader: Reader, namespace: str) -> Mapping[str, list[Signal]]:
    """By the uid of the object that they are about. An empty namespace means all of them."""
    try:
        latest = _latest(_events(reader, namespace, _NOT_ROUTINE))
    except ApiError as error:
        reader.note_forbidden(error, "events")
        lacking = _short_of_pods(reader, namespace, POD_MAKERS)
        return {uid: [Signal(PODS_MISSING, "")] for uid in lacking}
    refused = [event for event in latest if event.signal.reason in CREATE_FAILURES]
    # An Event stays for an hour after its cause is mended, so the object's own count decides.
    lacking = _short_of_pods(reader, namespace, POD_MAKERS.keys() & {e.kind for e in refused})
    refused = [event for event in refused if event.uid in lacking or event.kind not in POD_MAKERS]
    scaling = [event for event in latest if event.signal.reason in AUTOSCALER_WORDS]
    signals: dict[str, list[Signal]] = {}
    for event in (*refused, *scaling, *_failed_launches(reader, scaling)):
        signals.setdefault(event.uid, []).append(event.signal)
    return signals


def _latest(events: Iterable[_Event]) -> list[_Event]:
    def order(event: _Event) -> tuple[str, bool]:
        # Times are in whole seconds, and a controller stops at its first failure.
        return event.signal.time, event.signal.reason in CREATE_FAILURES

    latest: dict[tuple[str, str], _Event] = {}
    for event in events:
        if event.signal.reason in _CREATED and event.kind in _IN_BATCHES:
            continue
        key = event.uid, _TOPICS[event.signal.reason]
        latest[key] = max(event, latest.get(key, event), key=order)
    return list(latest.values())


def _short_of_pods(reader: Reader, namespace: str, kinds: Iterable[tuple[str, str]]) -> set[str]:
    uids = set()
    for group, kind in kinds:
        resource = Resource(group, ("v1",), f"{kind.lower()}s", namespace)
        try:
            for found in reader.api.objects(resource):
                if shortfall_of(group, kind, found):
                    uids.add(found["metadata"]["uid"])
        except ApiError as error:
            reader.note_forbidden(error, resource.plural)
    return uids


def _failed_launches(reader: Reader, scaling: list[_Event]) -> list[_Event]:
    """Karpenter tells a pod only its NodeClaim, whose Events are in the namespace `default`."""
    claims = [
        (event, found[1])
        for event in scaling
        if event.signal.reason == NOMINATED and (found := _NODE_CLAIM.search(event.signal.message))
    ]
    failures = _events(reader, "default", f"reason={STOCK_OUT}") if claims else ()
    try:
        failed = {event.name: event.signal for event in failures}
    except ApiError as error:
        reader.note_forbidden(error, "Karpenter's events in the namespace default")
        return []
    return [event._replace(signal=failed[claim]) for event, claim in claims if claim in failed]


def _events(reader: Reader, namespace: str, selector: str) -> Iterator[_Event]:
    for found in reader.api.objects(core("events", namespace), None, fieldSelector=selector):
        reason, about = found.get("reason", ""), found.get("involvedObject", {})
        author = found.get("source", {}).get("component") or found.get("reportingComponent", "")
        # The scheduler uses this reason too, and its message is on the Pod already.
        is_schedulers = reason == "FailedScheduling" and "karpenter" not in author
        if reason in _TOPICS and not is_schedulers:
            kind = about.get("apiVersion", "").rpartition("/")[0], about.get("kind", "")
            signal = Signal(reason, found.get("message", ""), _last_seen(found))
            yield _Event(about.get("uid", ""), kind, about.get("name", ""), signal)


def _last_seen(event: Object) -> str:
    times = (
        (event.get("series") or {}).get("lastObservedTime"),
        event.get("lastTimestamp"),
        event.get("eventTime"),
        event["metadata"].get("creationTimestamp"),
    )
    return next(filter(None, times), "")
