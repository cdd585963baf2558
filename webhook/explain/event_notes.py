"""What the Events of controllers and autoscalers say of pods that do not run."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from webhook.model.quantity import parse_quantity


class EventNote(NamedTuple):
    """The reason and message of an Event that still applies."""

    reason: str
    message: str
    # The time is ISO 8601 in UTC, so that it sorts as text.
    time: str = ""
    # This is false once an autoscaler would have given up on a node requested at that time.
    is_recent: bool = True


class FullQuota(NamedTuple):
    name: str
    text: str
    # These are the quota's hard limits for the resources that ran out.
    hard: Mapping[str, int]
    # This is false if the pod would exceed even an unused quota.
    would_fit: bool


CREATE_FAILURES = ("FailedCreate", "FailedCreatePod")
# This is about a Pod that exists, and whose ResourceClaim cannot be made from its template.
CLAIM_FAILURE = "FailedResourceClaimCreation"
_REFUSALS = (*CREATE_FAILURES, CLAIM_FAILURE)
# No Event has this reason: it stands in for those that could not be read.
PODS_MISSING = "PodsMissing"
STOCK_OUT = "InsufficientCapacityError"
NOMINATED = "Nominated"
# Cluster Autoscaler's reasons come first, then Karpenter's. A failure precedes its effects.
AUTOSCALER_WORDS = {
    "FailedScaleUp": "the autoscaler failed to add a node",
    "NotTriggerScaleUp": "the autoscaler adds no node",
    "TriggeredScaleUp": "the autoscaler has asked for a node",
    STOCK_OUT: "Karpenter failed to add a node",
    "FailedScheduling": "Karpenter adds no node",
    NOMINATED: "Karpenter has chosen a node",
}
_PROMISES = ("TriggeredScaleUp", NOMINATED)
# Karpenter puts this before every failure to launch, whatever its cause.
_KARPENTER_PREFIX = re.compile(r"insufficient capacity,", re.I)
# The first pattern that matches wins.
_CLOUD_FAILURES = (
    (
        re.compile(
            r"quota.?exceeded|(exceed|reached).{0,80}quota|quota.{0,120}reached"
            r"|(Vcpu|Instance)LimitExceeded|MaxSpot",
            re.I,
        ),
        "the cloud's quota is used up",
    ),
    (
        re.compile(
            r"out.of.resources|RESOURCE_POOL_EXHAUSTED|stock.?out|insufficient.?(instance)?capacity"
            r"|UnfulfillableCapacity|AllocationFailed|SkuNotAvailable"
            r"|unable to allocate resources|requested SKU is unavailable",
            re.I,
        ),
        "the cloud is out of stock",
    ),
    (
        re.compile(r"IP.space.exhausted|InsufficientFreeAddresses|SubnetIsFull", re.I),
        "the subnet has no addresses left",
    ),
)
_FULL_QUOTA = re.compile(r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: (\S+)")
_PREAMBLE = re.compile(
    r'^.*?(?:pods|resourceclaims\S*) "[^"]*" is forbidden: |^.*?Error creating: '
)


def refusal(notes: Sequence[EventNote]) -> str:
    """Return why the API server last refused one of its pods or their claims, or else ""."""
    return gist(latest) if (latest := _last_refusal(notes)) else ""


def _last_refusal(notes: Sequence[EventNote]) -> EventNote | None:
    failures = (note for note in notes if note.reason in _REFUSALS)
    return max(failures, key=lambda note: note.time, default=None)


def is_of_a_claim(notes: Sequence[EventNote]) -> bool:
    """Tell whether it was a pod's claim that the API server last refused."""
    latest = _last_refusal(notes)
    return latest is not None and latest.reason == CLAIM_FAILURE


def gist(note: EventNote) -> str:
    """Return the Event's message without the name of the refused pod."""
    return _PREAMBLE.sub("", note.message) or note.reason


def promised(notes: Sequence[EventNote]) -> int:
    """Count the pods for which an autoscaler says that a node is coming."""
    promises = (note for note in notes if note.reason in _PROMISES and note.is_recent)
    return 0 if _has_failed(notes) else sum(1 for _ in promises)


def is_declined(notes: Sequence[EventNote]) -> bool:
    """Whether Cluster Autoscaler has found no pool to grow, and is not merely backing off."""
    said = (note.message for note in notes if note.reason == "NotTriggerScaleUp")
    return any("backoff" not in message for message in said) and not _has_failed(notes)


def _has_failed(notes: Sequence[EventNote]) -> bool:
    return any(note.reason in ("FailedScaleUp", STOCK_OUT) for note in notes)


def full_quota(refused: str) -> FullQuota | None:
    found = _FULL_QUOTA.search(refused)
    if not found:
        return None
    asked, used, limits = (
        dict(pair.partition("=")[::2] for pair in part.split(",")) for part in found.groups()[1:]
    )
    figures = (
        f"{used.get(name, 0)} of {limit} {name} used, and a pod needs {asked[name]}"
        for name, limit in limits.items()
    )
    try:
        hard = {name: parse_quantity(limit) for name, limit in limits.items()}
        would_fit = all(parse_quantity(asked[name]) <= hard[name] for name in hard)
    except (KeyError, ValueError):
        return None
    return FullQuota(found[1], "; ".join(figures), hard, would_fit)


def autoscaler_news(notes: Sequence[EventNote]) -> list[str]:
    """Describe and quote the autoscalers' latest Event of each reason, failures first."""
    latest = {note.reason: note for note in sorted(notes, key=lambda note: note.time)}
    return [_worded(latest[reason]) for reason in AUTOSCALER_WORDS if reason in latest]


def _worded(note: EventNote) -> str:
    said = _KARPENTER_PREFIX.sub("", note.message)
    causes = [words for pattern, words in _CLOUD_FAILURES if pattern.search(said)]
    because = f", because {causes[0]}" if causes else ""
    return f"{AUTOSCALER_WORDS[note.reason]}{because} ({note.message.rstrip('.')})"
