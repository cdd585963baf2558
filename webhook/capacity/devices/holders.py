"""The allocated claims, as holders of their Nodes' devices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from webhook.capacity.devices.published import Published
from webhook.facts.bound_pods import BoundPod, requested
from webhook.facts.devices import DeviceClaim
from webhook.facts.kinds import DEVICE_CLAIM
from webhook.facts.store import Facts
from webhook.model.devices import Device, cards_among, counted

# Preemption frees no device, so a claim outranks every pod.
_HIGHEST_PRIORITY = 2**31 - 1


def holders_of(
    published: Published | None, facts: Facts, bound_pods: Iterable[BoundPod]
) -> Iterator[BoundPod]:
    """Yield a holder for each allocated claim. Its owner is that of the Pod which uses it."""
    if not (published and published.on_node and DEVICE_CLAIM in facts.tables):
        return
    pods = {(pod.namespace, pod.pod): pod for pod in bound_pods if pod.node in published.on_node}
    # Several claims may share one device, and it counts once.
    seen: set[tuple[str, str, str]] = set()
    for namespace, claims in facts.tables[DEVICE_CLAIM].by_namespace.items():
        for name, claim in claims.items():
            if not (isinstance(claim, DeviceClaim) and claim.allocation):
                continue
            by_node: defaultdict[str, list[Device]] = defaultdict(list)
            for key in claim.allocation.devices:
                if key not in seen and (found := published.find(*key)):
                    by_node[found[0]].append(found[1])
                seen.add(key)
            user = pods.get((namespace, claim.allocation.user))
            for node, devices in by_node.items():
                yield _holder(node, namespace, name, devices, user)


def _holder(
    node: str, namespace: str, claim: str, devices: list[Device], user: BoundPod | None
) -> BoundPod:
    # The scheduler makes a claim of a plain request too, and then the Pod counts those cards.
    cards = cards_among(counted(devices)).items()
    requests = tuple((name, n) for name, n in cards if not (user and requested(user, name)))
    kind, name, uid = (user.kind, user.name, user.uid) if user else (DEVICE_CLAIM.name, claim, "")
    return BoundPod(
        node, namespace, kind, name, _HIGHEST_PRIORITY, requests, uid, devices=tuple(devices)
    )
