"""The tolerations that a pod's selectors and requests imply."""

from collections import defaultdict
from itertools import chain, islice

from msgspec.structs import replace

from webhook.model.budget import Memo, Space
from webhook.model.demand import Pod, Selection
from webhook.model.resources import is_accelerator
from webhook.model.taints import Taint, Toleration, tolerated
from webhook.policy.policy import Policy
from webhook.policy.provider import InjectRule, Provider
from webhook.policy.providers import ORDINARY_VALUED_LABELS

_MEMO_BYTES = 4 * 2**20
# No node has nearly this many device types. Only MIG profiles can exceed it, and they sort last.
_MOST_DEVICES = 64


class Injector:
    """Caches the tolerations that one policy injects. It outlives every change of capacity."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._missing = Memo[Selection, tuple[Taint, ...]](
            lambda selection: missing_taints(selection, policy),
            lambda selection, _: (selection.weight, 400),
            Space(_MEMO_BYTES),
        )
        self.as_scheduled = Memo[tuple[Selection, tuple[Taint, ...]], Selection](
            lambda key: _as_scheduled(*key, policy.provider),
            lambda _, selection: (selection.weight, 800),
            Space(_MEMO_BYTES),
        )

    def injected(self, pod: Pod) -> tuple[Taint, ...]:
        return self._missing(pod.selection) if pod.wants_injection else ()


def missing_taints(
    selection: Selection, policy: Policy, *, keyless_counts: bool = False
) -> tuple[Taint, ...]:
    """Find the untolerated taints that the pod's selectors and requests imply."""
    provider = policy.provider
    rules = (*provider.inject, *policy.inject)
    keys = {key for key, _ in selection.names}
    devices = (*selection.claimed, *selection.devices)
    asked = [rule.taint for rule in rules if _applies(rule, selection, keys)]
    if provider.taints_devices:
        asked += map(Taint, islice(filter(is_accelerator, devices), _MOST_DEVICES))
    if provider.is_harmful:
        asked = [taint for taint in asked if not provider.is_harmful(taint, selection)]
    by_key: defaultdict[str, list[Toleration]] = defaultdict(list)
    for toleration in selection.tolerations:
        by_key[toleration.key].append(toleration)
    missing = []
    for taint in asked:
        tolerations = chain(by_key[taint.key], by_key[""] if keyless_counts else ())
        if not tolerated(as_on_nodes(taint, provider), tolerations):
            missing.append(taint)
            by_key[taint.key].append(taint.toleration())
    return tuple(missing)


def _as_scheduled(
    selection: Selection, injected: tuple[Taint, ...], provider: Provider
) -> Selection:
    """Add the tolerations from podfit and the platform, to give what the scheduler sees."""
    added = [taint.toleration() for taint in injected]
    if provider.taints_devices:
        devices = (*selection.devices, *selection.zero_devices)
        added += [Taint(name).toleration() for name in devices]
    added += [grant.toleration for grant in provider.grants if grant.applies(selection)]
    return replace(selection, tolerations=(*selection.tolerations, *added))


def _applies(rule: InjectRule, selection: Selection, keys: set[str]) -> bool:
    if rule.resource:
        return rule.resource in selection.devices or rule.resource in selection.claimed
    if rule.value is None:
        return rule.key in keys
    if (rule.key, rule.value) in selection.names:
        return True
    return (rule.key, None) in selection.names and rule.key not in ORDINARY_VALUED_LABELS


def as_on_nodes(taint: Taint, provider: Provider) -> Taint:
    if not taint.value and is_accelerator(taint.key):
        return replace(taint, value=provider.device_taint_value)
    return taint
