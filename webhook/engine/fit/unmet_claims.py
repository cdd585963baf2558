"""`no-matching-device`: what a claim asks for, and the nearest that there is."""

import re
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from webhook.capacity.cache import SourceResults
from webhook.capacity.devices.allocation import matching, may_meet
from webhook.capacity.devices.expressions import words_in
from webhook.capacity.source import SourceResult
from webhook.engine.fit.totals import PodCapacity, capacity_for
from webhook.model.budget import spend
from webhook.model.demand import Pod
from webhook.model.devices import CLAIMED, Ask, Device, Devices, Option, Property
from webhook.model.findings import Problem, Rule
from webhook.model.fixes import Advice, Fix
from webhook.model.quantity import parse_quantity
from webhook.model.text import listing, plural, sentence

_MOST_QUOTED = 160
_FIGURE = r"(?:quantity|semver)\(['\"]([^'\"]*)['\"]\)"
# These put the usual comparisons in words. Whatever is left is quoted as it was written.
_SPOKEN = tuple(
    (re.compile(pattern), words)
    for pattern, words in (
        (r"device\.(?:attributes|capacity)\[[^\]]*\]\.", ""),
        (rf"\.compareTo\({_FIGURE}\) ?>= ?0", r" of at least \1"),
        (rf"\.compareTo\({_FIGURE}\) ?<= ?0", r" of at most \1"),
        (rf"\.isGreaterThan\({_FIGURE}\)", r" of more than \1"),
        (rf"\.isLessThan\({_FIGURE}\)", r" of less than \1"),
    )
)
# Drivers publish a device's model under one of these names.
_MODEL_NAMES = ("productName", "model", "accelerator")
_SELECT_OTHERS = Advice("change its selector or class")
_OTHER_NODES = Advice("change the pod's node selector or affinity")
_FEWER = Advice("claim fewer devices for each pod")
_ADD_NODES = Advice("ask an administrator for nodes with such devices")
_CHECK_DRIVER = Advice("ask an administrator for nodes on which its DRA driver runs")


def no_matching_device(ask: Ask, results: Sequence[SourceResult]) -> Problem:
    node_types = (t for result in results for match in result.matches for t in match.node_types)
    nodes = {node_type.devices for node_type in node_types if node_type.devices}
    spend(sum(len(want.options) for want in ask.wants) * sum(map(len, nodes)))
    unmet = next((w for w in ask.wants if not any(may_meet(w, own) for own in nodes)), None)
    fixes: Sequence[Fix] = _FEWER, _ADD_NODES
    if unmet:
        # The last alternative is the least that the claim will settle for.
        shortfall, fixes = _shortfall(unmet.options[-1], nodes)
        cause = f"{unmet.claim}{', as its last choice,' * (len(unmet.options) > 1)} asks for "
        cause += shortfall
    else:
        claims = listing(want.claim for want in ask.wants)
        cause = f"no one Node has the devices for all the requests in {claims} at once"
    hint = " ".join(map(sentence, _ignoring(results)))
    return Problem.of(Rule.NO_MATCHING_DEVICE, cause, *fixes, hint=hint)


def with_claims_named(
    capacity: PodCapacity, ask: Ask, pod: Pod, offered: SourceResults
) -> PodCapacity:
    """Add to the causes of a count that the pod's claims keep it low, if they do."""
    others = replace(pod, requests={n: x for n, x in pod.requests.items() if n != CLAIMED})
    if capacity_for(others, offered.schedulable).pods <= capacity.pods:
        return capacity
    classes = listing(want.options[-1].request.device_class for want in ask.wants)
    cause = f"the Nodes have too few matching devices of {classes}"
    return capacity._replace(causes=(cause, *capacity.causes, *_ignoring(offered.results)))


def _ignoring(results: Sequence[SourceResult]) -> Iterable[str]:
    return dict.fromkeys(r.ignores_claim for r in results if r.matches and r.ignores_claim)


def _shortfall(option: Option, nodes: Collection[Devices]) -> tuple[str, Sequence[Fix]]:
    request = option.request
    count = plural(request.count, "device") if request.count else "all devices"
    asked = f"{count} of the class {request.device_class:.100}"
    of_class = {device for own in nodes for device, _ in own if device in option.of_class}
    if not of_class:
        if option.selected.sure:
            return f"{asked}, but its selectors rule out the Nodes that have one", [_OTHER_NODES]
        return f"{asked}, but no Node that the pod could use publishes one", [_CHECK_DRIVER]
    if request.selectors:
        asked += f" with {_spoken(request.selectors)}"
    if most := max(matching(option, own) for own in nodes):
        return f"{asked}, but no Node that the pod could use has over {most}", [_FEWER, _ADD_NODES]
    words = words_in(" ".join(request.selectors))
    properties = [one for device in of_class for one in device.properties]
    for name in sorted(option.selected.missing & words):
        places = {f"device.{p.section}['{p.domain}'].{name}" for p in properties if p.name == name}
        if not places:
            there = listing(sorted({one.name for one in properties}), most=12) or "nothing"
            return f"{asked}, but no such device has {name}; they have {there}", [_SELECT_OTHERS]
        if not any(place in "".join(request.selectors).replace('"', "'") for place in places):
            return f"{asked}, but such devices have that as {min(places)}", [_SELECT_OTHERS]
    return f"{asked}, but {_nearest(of_class, words)}", [_SELECT_OTHERS, _ADD_NODES]


def _spoken(selectors: Sequence[str]) -> str:
    text = " ".join(" && ".join(selectors)[: 10 * _MOST_QUOTED].split())
    for pattern, words in _SPOKEN:
        text = pattern.sub(words, text)
    return text if len(text) <= _MOST_QUOTED else f"{text[:_MOST_QUOTED]}..."


def _nearest(devices: Iterable[Device], words: Collection[str]) -> str:
    """Say what the devices have of the properties that the selectors read, the largest first."""
    ranks: dict[str, list[int]] = {}
    for device in devices:
        read = [one for one in device.properties if one.name in words and one.value is not None]
        models = (_value(one) for one in device.properties if one.name in _MODEL_NAMES)
        values = listing(f"{p.name} {_value(p)}" for p in read if p.name not in _MODEL_NAMES)
        model = next(models, f"a device of {device.driver}")
        sizes = [-parse_quantity(str(one.value)) for one in read if one.section == "capacity"]
        ranks[f"{model} publishes {values}" if values else model] = sizes
    found = sorted(ranks, key=lambda words: (ranks[words], words))
    has_values = any(" publishes " in words for words in found)
    return listing(found) if has_values else f"the Nodes have only {listing(found)}"


def _value(one: Property) -> str:
    if isinstance(one.value, tuple):
        return f"semver('{'.'.join(map(str, one.value))}')"
    return str(one.value).lower() if isinstance(one.value, bool) else str(one.value)
