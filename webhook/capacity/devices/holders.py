"""The allocated claims, as holders of their Nodes' devices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from webhook.capacity.devices.published import Published
from webhook.capacity.devices.selectors import served_among, served_by_classes
from webhook.facts.bound_pods import BoundPod
from webhook.facts.devices import DeviceClaim
from webhook.facts.kinds import DEVICE_CLAIM
from webhook.facts.store import Facts
from webhook.model.devices import Device, Selected, cards_among, counted

# Preemption frees no device, so a claim outranks every pod.
_HIGHEST_PRIORITY = 2**31 - 1


def holders_of(
    published: Published | None, facts: Facts, bound_pods: Iterable[BoundPod]
) -> Iterator[BoundPod]:
    """Yield a holder for each allocated claim. Its owner is that of the Pod which uses it."""
    if not (published and published.on_node and DEVICE_CLAIM in facts.tables):
        return
    pods = {(pod.namespace, pod.pod): pod for pod in bound_pods if pod.node in published.on_node}
    served = served_by_classes(published.everything, facts)
    amounts_of = cache(lambda devices: _amounts(devices, served))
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
            owner = (
                ("Pod", claim.allocation.user)
                if claim.allocation.user
                else (DEVICE_CLAIM.name, name)
            )
            kind, owner_name, uid = (user.kind, user.name, user.uid) if user else (*owner, "")
            # A Pod's plain request counts already.
            is_counted = user and claim.allocation.is_for_a_request
            for node, devices in by_node.items():
                held = tuple(devices)
                amounts = () if is_counted else amounts_of(held)
                own = kind, owner_name, _HIGHEST_PRIORITY, amounts, uid
                yield BoundPod(node, namespace, *own, devices=held)


def _amounts(
    devices: Sequence[Device], served: Mapping[str, Selected]
) -> tuple[tuple[str, int], ...]:
    """Give what these devices take of their Node's resources."""
    own = counted(devices)
    return tuple(
        pair for pair in {**cards_among(own), **served_among(own, served)}.items() if pair[1]
    )
