"""The policy, the inventory and the kinds at one moment."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial

from msgspec import structs

from webhook.capacity.cache import CachedSource, Relimited, SourceResults
from webhook.capacity.gpu_offers import GpuOffer, gpu_offers, has_same_offers
from webhook.capacity.inventory import Inventory, build_sources, is_described
from webhook.capacity.source import Limit, NodeType, left_of
from webhook.capacity.usage.occupancy import Occupancy, shape_of
from webhook.engine.inject import Injector
from webhook.facts.bound_pods import BoundPod
from webhook.facts.kinds import DAEMON_SET
from webhook.facts.store import Fact
from webhook.model.budget import ENDLESS, Budget
from webhook.model.demand import Pod, Selection
from webhook.model.taints import Taint
from webhook.policy.policy import Policy
from webhook.workloads.kinds import Kinds


class Snapshot:
    """All that a verdict depends on besides the workload. It never changes, so it can cache."""

    def __init__(
        self,
        policy: Policy,
        inventory: Inventory | None = None,
        kinds: Kinds | None = None,
        earlier: "Snapshot | None" = None,
    ) -> None:
        """Build the node sources. Those of `earlier` that are unchanged keep their caches."""
        self.policy, self.kinds = policy, kinds or policy.kinds
        self.inventory = inventory or Inventory()
        self.judges_capacity = is_described(policy, self.inventory)
        kept = (*earlier._sources, *earlier._estimated_sources) if earlier else ()
        self._sources: tuple[CachedSource, ...] = build_sources(
            policy, self.inventory, kept, estimate=False
        )
        self._estimated_sources: tuple[CachedSource, ...] = build_sources(
            policy, self.inventory, (*self._sources, *kept), estimate=True
        )
        is_same = earlier and earlier.policy is policy
        self.injector: Injector = earlier.injector if earlier and is_same else Injector(policy)
        is_unchanged = earlier and is_same and has_same_offers(earlier.inventory, self.inventory)
        self._gpu_offers: Sequence[GpuOffer] | None = (
            earlier._gpu_offers if earlier and is_unchanged else None
        )
        labels = self.inventory.namespace_labels
        self.policy_in = lru_cache(512)(lambda name: policy.for_namespace(name, labels.get(name)))

    def ask(self, selection: Selection, *, estimate: bool = False) -> SourceResults:
        """Ask the sources for all that they could offer, or for an estimate of what they will."""
        if selection.ask and not estimate:
            # Slices vanish while a driver restarts, so no proof rests on them.
            selection = structs.replace(selection, ask=None)
        return SourceResults(selection, self._estimated_sources if estimate else self._sources)

    def injected(self, pod: Pod, namespace: str) -> tuple[Taint, ...]:
        """Give the taints for which `/mutate` adds a toleration to this pod."""
        return self.injector.injected(pod) if self.policy_in(namespace).inject else ()

    def with_facts(self, facts: Sequence[Fact]) -> "Snapshot":
        """Add the objects that are applied along with the workloads."""
        inventory = replace(self.inventory, facts=self.inventory.facts.with_more(facts))
        return Snapshot(self.policy, inventory, self.kinds, self) if facts else self

    def with_limit(self, limit: Limit, maximum: int) -> "Snapshot":
        """Give a view in which one limit has another value."""
        raised = structs.replace(limit, maximum=maximum)
        changed = cache(lambda own: tuple(raised if other == limit else other for other in own))
        return self._relimited(lambda node_type: changed(node_type.limits))

    def with_nodes_kept(self) -> "Snapshot":
        """Give a view in which today's Nodes stay, so that new ones get the rest of a limit."""
        if not (self.inventory.fleet and any((used := self.in_use.provisioned).values())):
            return self
        rest = cache(partial(left_of, used))
        return self._relimited(lambda t: rest(t.limits) if shape_of(t) is None else ())

    def _relimited(self, limits_of: Callable[[NodeType], tuple[Limit, ...]]) -> "Snapshot":
        # No source is built anew, so a review can afford this.
        view = copy(self)
        view._sources, view._estimated_sources = (
            tuple(Relimited(source, limits_of) for source in own)
            for own in (self._sources, self._estimated_sources)
        )
        return view

    def with_bound_pods(self, bound_pods: Sequence[BoundPod]) -> "Snapshot":
        return Snapshot(self.policy, replace(self.inventory, holders=bound_pods), self.kinds, self)

    @property
    def gpu_offers(self) -> Sequence[GpuOffer]:
        if self._gpu_offers is None:
            with Budget(ENDLESS):
                self._gpu_offers = gpu_offers(self.policy, self.inventory)
        return self._gpu_offers

    @cached_property
    def has_repelling_daemons(self) -> bool:
        return any(d.presence.anti_affinities for d in self.inventory.facts.readable(DAEMON_SET))

    @cached_property
    def in_use(self) -> Occupancy:
        """Work out what is in use, as far as the inventory tells."""
        return Occupancy(self.policy, self.inventory)

    @property
    def occupancy(self) -> Occupancy | None:
        """The same, or None without the Nodes, or with neither their Pods nor the summary."""
        return self.in_use if self.inventory.knows_usage else None
