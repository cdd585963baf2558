"""The Events that say why pods are not created, or get no new node."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from webhook.cluster.api import ApiError, Object, Resource, core
from webhook.cluster.reading import Reader
from webhook.engine.signals import AUTOSCALER_WORDS, CREATE_FAILURES, NOMINATED, STOCK_OUT, Signal

# The latest Event of a topic replaces the earlier ones. A failure to add a node is a topic of its
# own, because all that the autoscaler says next is that it is backing off.
_CREATION = "creation"
_TOPICS = {
    **dict.fromkeys(AUTOSCALER_WORDS, "decision"),
    **dict.fromkeys(("FailedScaleUp", STOCK_OUT), "failure"),
    **dict.fromkeys((*CREATE_FAILURES, "SuccessfulCreate", "SuccessfulCreatePod"), _CREATION),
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


def _lacks_replicas(spec: Object, status: Object) -> bool:
    return bool(status.get("replicas", 0) < spec.get("replicas", 1))


def _lacks_daemons(_: Object, status: Object) -> bool:
    return bool(status.get("currentNumberScheduled", 0) < status.get("desiredNumberScheduled", 0))


def _lacks_workers(spec: Object, status: Object) -> bool:
    # Each of a Job's conditions says that it is suspended, ending or ended.
    if spec.get("suspend") or any(c["status"] == "True" for c in status.get("conditions") or ()):
        return False
    parallelism, done = spec.get("parallelism", 1), status.get("succeeded", 0)
    # Without `completions`, no pod is started once one has succeeded.
    left = spec["completions"] - done if "completions" in spec else 0 if done else parallelism
    return bool(status.get("active", 0) < min(parallelism, left))


# An Event stays for an hour after its cause is mended, so the object's own count decides.
_LACKS_PODS: dict[tuple[str, str], Callable[[Object, Object], bool]] = {
    ("apps", "ReplicaSet"): _lacks_replicas,
    ("apps", "StatefulSet"): _lacks_replicas,
    ("apps", "DaemonSet"): _lacks_daemons,
    ("batch", "Job"): _lacks_workers,
    ("", "ReplicationController"): _lacks_replicas,
}


def read_signals(reader: Reader, namespace: str) -> Mapping[str, list[Signal]]:
    """By the uid of the object that they are about. An empty namespace means all of them."""
    latest: dict[tuple[str, str], _Event] = {}
    for event in _events(reader, namespace, _NOT_ROUTINE):
        is_success = event.signal.reason.startswith("Successful")
        if is_success and event.kind in _LACKS_PODS:
            continue
        key = event.uid, _TOPICS[event.signal.reason]
        if key not in latest or latest[key].signal.time <= event.signal.time:
            latest[key] = event
    refused = [event for event in latest.values() if event.signal.reason in CREATE_FAILURES]
    scaling = [event for event in latest.values() if event.signal.reason in AUTOSCALER_WORDS]
    signals: dict[str, list[Signal]] = {}
    for event in (
        *_still_refused(reader, namespace, refused),
        *scaling,
        *_failed_launches(reader, scaling),
    ):
        signals.setdefault(event.uid, []).append(event.signal)
    return signals


def _still_refused(reader: Reader, namespace: str, refused: list[_Event]) -> list[_Event]:
    lacking = {
        found["metadata"]["uid"]
        for group, kind in _LACKS_PODS.keys() & {event.kind for event in refused}
        for found in _listed(reader, Resource(group, ("v1",), f"{kind.lower()}s", namespace))
        if _LACKS_PODS[group, kind](found.get("spec", {}), found.get("status", {}))
    }
    return [event for event in refused if event.uid in lacking or event.kind not in _LACKS_PODS]


def _failed_launches(reader: Reader, scaling: list[_Event]) -> list[_Event]:
    """Karpenter tells a pod only its NodeClaim, whose Events are in the namespace `default`."""
    claims = [
        (event, found[1])
        for event in scaling
        if event.signal.reason == NOMINATED and (found := _NODE_CLAIM.search(event.signal.message))
    ]
    failures = _events(reader, "default", f"reason={STOCK_OUT}") if claims else ()
    failed = {event.name: event.signal for event in failures}
    return [event._replace(signal=failed[claim]) for event, claim in claims if claim in failed]


def _events(reader: Reader, namespace: str, selector: str) -> Iterator[_Event]:
    for found in _listed(reader, core("events", namespace), fieldSelector=selector):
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


def _listed(reader: Reader, resource: Resource, **query: str) -> Iterator[Object]:
    try:
        yield from reader.api.objects(resource, None, **query)
    except ApiError as error:
        if error.status != 403:
            raise
        if error.cause not in reader.gaps:
            reader.gaps.append(error.cause)
