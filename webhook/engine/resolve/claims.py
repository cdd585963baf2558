"""A pod's claims for devices, as the accelerators that they imply and as one more request."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from webhook.capacity.devices.published import Published
from webhook.capacity.devices.selectors import accelerators_of, narrowed
from webhook.capacity.inventory import Inventory
from webhook.facts.devices import DeviceClaim, DeviceClass
from webhook.facts.kinds import DEVICE_CLAIM, DEVICE_CLAIM_TEMPLATE, DEVICE_CLASS
from webhook.facts.store import Facts, Unreadable
from webhook.model.budget import OVER_BUDGET, attempt, spend
from webhook.model.demand import Pod, Selection
from webhook.model.devices import ACCELERATOR_DRIVERS, CLAIMED, Ask, Option, Request, Selected, Want
from webhook.model.text import listing

# Serving them is a search, one level deep for each.
_MOST_REQUESTS = 32
# About how many bytes one request adds to a selection.
_WEIGHT_OF_EACH = 1000
_NOTHING = Selected(frozenset())


class Named(NamedTuple):
    """A ResourceClaim or a template that a pod names."""

    name: str
    found: DeviceClaim | Unreadable | None
    is_template: bool

    @property
    def title(self) -> str:
        return f"the ResourceClaim{'Template' * self.is_template} {self.name:.100}"


class Claims(NamedTuple):
    ask: Ask | None = None
    # Why podfit cannot tell that they will be allocated, even where `ask` is met.
    doubts: tuple[str, ...] = ()
    # True if podfit does not know them all, so that they may yet bring a toleration.
    are_partly_unknown: bool = False


NO_CLAIMS = Claims()


def named_by(pod: Pod, namespace: str, facts: Facts) -> Iterator[Named]:
    claims, templates = (facts.within(k, namespace) for k in (DEVICE_CLAIM, DEVICE_CLAIM_TEMPLATE))
    for name in dict.fromkeys(pod.needs.device_claims):
        yield Named(name, claims.get(name), is_template=False)
    # A Pod keeps the claim that it was given, whatever has become of the template since.
    for name, made in zip_longest(pod.needs.device_claim_templates, pod.made_claims):
        yield Named(name, claims.get(made) or templates.get(name), is_template=True)


def with_accelerators(pod: Pod, namespace: str, facts: Facts) -> Pod:
    """Note the accelerators that the pod's claims may give it, which imply tolerations."""
    named = (one.found for one in named_by(pod, namespace, facts))
    specs = {found.spec for found in named if isinstance(found, DeviceClaim)}
    classes = {name for spec in specs for name in spec.classes}
    claimed = {resource for name in classes for resource in accelerators_of(name, facts)}
    return replace(pod, selection=replace(pod.selection, claimed=tuple(sorted(claimed))))


def claims_of(pod: Pod, namespace: str, inventory: Inventory, steps: int) -> Claims:
    """Work out what the pod's claims ask of a node, in so many steps at most."""
    found = attempt(steps, lambda: _Resolver(inventory).resolve(pod, namespace))
    return found or Claims(doubts=(OVER_BUDGET,), are_partly_unknown=True)


def with_any_accelerator(pod: Pod) -> Pod:
    """Give the pod as it is if the claims that podfit does not know are on every accelerator."""
    everything = tuple(ACCELERATOR_DRIVERS.values())
    return replace(pod, selection=replace(pod.selection, claimed=everything))


def with_ask(ask: Ask, pod: Pod, selection: Selection) -> tuple[Pod, Selection]:
    """Give the pod and its selection as the arithmetic takes them."""
    weight = selection.weight + _WEIGHT_OF_EACH * len(ask.wants)
    requests = {**pod.requests, CLAIMED: ask.size}
    return replace(pod, requests=requests), replace(selection, ask=ask, weight=weight)


class _Resolver:
    def __init__(self, inventory: Inventory) -> None:
        self._facts, self._published = inventory.facts, inventory.published
        self._has_nodes = inventory.fleet is not None
        self._doubts: list[str] = []

    def resolve(self, pod: Pod, namespace: str) -> Claims:
        wants: list[Want] = []
        named = list(named_by(pod, namespace, self._facts))
        spend(5 * len(named))
        unknown = [one for one in named if not isinstance(one.found, DeviceClaim)]
        self._doubts += (
            f"podfit cannot read {one.found.why}"
            if isinstance(one.found, Unreadable)
            else f"podfit has not read {one.title}"
            for one in unknown
        )
        if not named:
            return Claims(None, ("its resourceClaims name no claim",), are_partly_unknown=True)
        for one in named:
            # An allocated claim has its devices, and a filter ties the pod to their Node.
            if isinstance(one.found, DeviceClaim) and not one.found.allocation:
                wants += self._wants(one, one.found)
        if len(wants) > _MOST_REQUESTS:
            return Claims(
                doubts=(f"its claims have more than {_MOST_REQUESTS} requests",),
                are_partly_unknown=True,
            )
        ask = Ask(tuple(wants), self._needed(wants)) if wants else None
        specs = (one.found.spec for one in named if isinstance(one.found, DeviceClaim))
        classes = (self._facts.within(DEVICE_CLASS).get(n) for s in specs for n in s.classes)
        has_all = not unknown and all(isinstance(found, DeviceClass) for found in classes)
        return Claims(ask, tuple(dict.fromkeys(self._doubts)), are_partly_unknown=not has_all)

    def _wants(self, named: Named, claim: DeviceClaim) -> Iterator[Want]:
        spec, shared_as = claim.spec, "" if named.is_template else named.name
        if spec.unmodelled:
            self._doubts.append(
                f"podfit does not model {listing(spec.unmodelled)} in {named.title}"
            )
        for requests in spec.requests:
            spend(10 * len(requests))
            # That a class does not exist is a rule of its own.
            if any(self._facts.lacks(DEVICE_CLASS, one.device_class) for one in requests):
                continue
            options = tuple(self._option(one, named.title) for one in requests)
            if self._published and any(
                o.selected.possible & self._published.remote for o in options
            ):
                self._doubts.append(f"{named.title} may get devices that are not a Node's own")
            else:
                yield Want(named.title, options, shared_as, bool(spec.unmodelled))

    def _option(self, request: Request, title: str) -> Option:
        everything = self._everything(self._published)
        found = self._facts.within(DEVICE_CLASS).get(request.device_class)
        if not isinstance(found, DeviceClass):
            self._doubts.append(f"podfit has not read the DeviceClass {request.device_class:.100}")
            return Option(request, everything.sure, Selected(frozenset(), everything.sure))
        of_class = narrowed(everything, found.selectors)
        selected = narrowed(of_class, request.selectors)
        # The scheduler gives up at the first such device, even if another would do.
        if selected.missing:
            names = listing(sorted(selected.missing))
            self._doubts.append(f"a selector for {title} reads {names}, which some devices lack")
        if selected.unsure:
            self._doubts.append(f"podfit cannot evaluate a selector for {title}")
        return Option(request, of_class.possible, selected)

    def _everything(self, published: Published | None) -> Selected:
        if published is None and self._has_nodes:
            self._doubts.append("podfit has not read the ResourceSlices")
        return published.everything if published else _NOTHING

    def _needed(self, wants: list[Want]) -> frozenset[str]:
        """Give the accelerators of the requests that have no alternative to one."""
        needed: set[str] = set()
        for want in wants:
            given = [accelerators_of(o.request.device_class, self._facts) for o in want.options]
            needed |= set(given[0]) if len(set(given)) == len(given[0]) == 1 else set()
        return frozenset(needed)
