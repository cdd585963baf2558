"""The allocated claims, as holders of their Nodes' devices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from webhook.capacity.devices.published import Published
from webhook.capacity.devices.selectors import served_by_classes
from webhook.facts.bound_pods import BoundPod, requested
from webhook.facts.devices import DeviceClaim
from webhook.facts.kinds import DEVICE_CLAIM
from webhook.facts.store import Facts
from webhook.model.devices import Device, Selected, cards_among, counted
from webhook.model.quantity import UNIT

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
            for node, devices in by_node.items():
                own = (user.kind, user.name) if user else (DEVICE_CLAIM.name, name)
                amounts = amounts_of(held := tuple(devices))
                # The scheduler makes a claim of a plain request too, which the Pod counts itself.
                if user and any(requested(user, resource) for resource, _ in amounts):
                    amounts = ()
                uid = user.uid if user else ""
                yield BoundPod(node, namespace, *own, _HIGHEST_PRIORITY, amounts, uid, devices=held)


def _amounts(
    devices: Sequence[Device], served: Mapping[str, Selected]
) -> tuple[tuple[str, int], ...]:
    """Give what these devices take of their Node's resources."""
    plain = {name: UNIT * sum(d in own.sure for d in devices) for name, own in served.items()}
    return tuple(pair for pair in {**cards_among(counted(devices)), **plain}.items() if pair[1])
