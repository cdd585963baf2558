"""What a pod counts against a ResourceQuota, and which quotas it counts against."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from webhook.facts.devices import DeviceClaim, DeviceClass
from webhook.facts.kinds import (
    DEVICE_CLAIM_TEMPLATE,
    DEVICE_CLASS,
    LIMIT_RANGE,
    PRIORITY_CLASS,
    QUOTA,
)
from webhook.facts.quotas import Quota
from webhook.facts.store import Facts
from webhook.model.budget import spend
from webhook.model.containers import add_to, total_of
from webhook.model.demand import Container, Demand, Pod, Workload
from webhook.model.devices import MOST_IN_A_CLAIM
from webhook.model.quantity import UNIT
from webhook.model.requirements import matches
from webhook.model.resources import CPU, MEMORY, PODS, is_extended

_SCOPES = ("BestEffort", "NotBestEffort", "Terminating", "NotTerminating", "PriorityClass")


class Charge(NamedTuple):
    """What one pod of a role counts against quotas."""

    demand: Demand
    requests: Mapping[str, int]
    limits: Mapping[str, int]
    # What the claims that are made for it count, by a quota's key.
    claims: Mapping[str, int]

    def of(self, key: str) -> int:
        """Give what it counts against one of a quota's keys, such as `limits.cpu`."""
        if key in (PODS, "count/pods"):
            return UNIT
        name, claimed = resource_in(key), self.claims.get(key, 0)
        if is_extended(name) and not key.startswith("requests."):
            return claimed
        return claimed + (self.limits if key.startswith("limits.") else self.requests).get(name, 0)


def resource_in(key: str) -> str:
    return key.removeprefix("requests.").removeprefix("limits.")


def quotas_on(workload: Workload, facts: Facts) -> Iterator[tuple[str, Quota, list[Charge]]]:
    """Yield each ResourceQuota of its namespace by name, with the roles that are in its scopes."""
    namespace = workload.ref.namespace
    if workload.is_admitted or not facts.within(QUOTA, namespace):
        return
    # This raises if a LimitRange is unreadable, since its defaults change what a pod counts.
    list(facts.each(LIMIT_RANGE, namespace))
    charges = [_charge(d, namespace, facts) for d in workload.demands if d.pod.containers]
    size = 1 + sum(1 + len(charge.demand.pod.containers) // 4 for charge in charges)
    for name, quota in facts.each(QUOTA, namespace):
        spend((5 + 3 * len(quota.hard) + len(quota.scopes)) * size)
        if all(scope in _SCOPES for scope, _ in quota.scopes):
            inside = [c for c in charges if matches(quota.scopes, _scopes_of(c.demand.pod, facts))]
            # No claim is in any scope.
            yield name, quota, [c._replace(claims={}) for c in inside] if quota.scopes else inside


def _scopes_of(pod: Pod, facts: Facts) -> dict[str, str | None]:
    sized = any(c.requests.get(n) or c.limits.get(n) for c in pod.containers for n in (CPU, MEMORY))
    defaults = (name for name, found in facts.each(PRIORITY_CLASS) if found.is_default)
    return {
        "NotBestEffort" if sized else "BestEffort": "",
        "Terminating" if pod.needs.has_deadline else "NotTerminating": "",
        "PriorityClass": pod.needs.priority_class or next(defaults, None),
    }


def _charge(demand: Demand, namespace: str, facts: Facts) -> Charge:
    pod, whole = demand.pod, summed(demand.pod.containers)
    overhead = {n: max(0, x - whole.requests.get(n, 0)) for n, x in pod.requests.items()}
    # A RuntimeClass's overhead counts as a limit too, but only where the pod has one.
    limits = {n: x + overhead.get(n, 0) for n, x in whole.limits.items() if x}
    requests = dict(whole.requests)
    add_to(requests, overhead)
    return Charge(demand, requests, limits, _of_claims(pod, namespace, facts))


def _of_claims(pod: Pod, namespace: str, facts: Facts) -> Counter[str]:
    """Add up what its templates' claims count. A ResourceClaim was counted when it was made."""
    counts: Counter[str] = Counter()
    for name in pod.needs.device_claim_templates:
        counts["count/resourceclaims.resource.k8s.io"] += UNIT
        # One that was not read must not keep the pod's other requests from being judged.
        template = facts.within(DEVICE_CLAIM_TEMPLATE, namespace).get(name)
        for alternatives in template.spec.requests if isinstance(template, DeviceClaim) else ():
            spend(10 * len(alternatives))
            largest: Counter[str] = Counter()
            for request in alternatives:
                amount = (request.count or MOST_IN_A_CLAIM) * UNIT
                largest |= Counter(dict.fromkeys(_keys_of(request.device_class, facts), amount))
            counts += largest
    return counts


def _keys_of(device_class: str, facts: Facts) -> Iterator[str]:
    yield f"{device_class}.deviceclass.resource.k8s.io/devices"
    # The API server keeps this field only where it counts claims as requests too.
    found = facts.within(DEVICE_CLASS).get(device_class)
    if isinstance(found, DeviceClass) and found.serves:
        yield f"requests.{found.serves}"
        yield f"requests.deviceclass.resource.kubernetes.io/{device_class}"


def summed(containers: Sequence[Container]) -> Container:
    return Container(total_of(containers), total_of(containers, limits=True))
