"""Policy, capacity and kinds at one moment. It never changes, so it can remember results."""

from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from webhook.capacity.inventory import Inventory, build_sources, is_described
from webhook.capacity.source import Match, SourceResult
from webhook.engine.inject import as_scheduled, missing_taints
from webhook.engine.resolve import resolve
from webhook.model.demand import Pod, Selection, Workload
from webhook.model.resources import NVIDIA_GPU, is_gpu_fraction
from webhook.model.taints import Taint
from webhook.policy.policy import Policy
from webhook.workloads.kinds import BUILT_IN_KINDS, Kinds

# A cluster has far fewer distinct selections than this; the bound keeps memory flat.
_REMEMBERED = 512
# Each term is put to every source, and one thread serves all requests.
_MAX_TERMS = 32


class Survey(NamedTuple):
    """Every source's result for one selection."""

    selection: Selection
    results: tuple[SourceResult, ...]
    # True if some source cannot tell.
    uncertain: bool
    # The matches on which nothing but size or a limit can stop the pod.
    clear: tuple[Match, ...]


def _as_if_tolerated(result: SourceResult) -> SourceResult:
    matches = (
        replace(m, untolerated=(), hoped_for=m.untolerated) if m.untolerated else m
        for m in result.matches
    )
    return replace(result, matches=tuple(matches))


class Snapshot:
    def __init__(
        self, policy: Policy, inventory: Inventory | None = None, kinds: Kinds = BUILT_IN_KINDS
    ) -> None:
        self.policy, self.kinds = policy, kinds
        self.inventory = inventory or Inventory()
        self.judges_capacity = is_described(policy, self.inventory)
        # The closures do not refer to the snapshot, so an outdated one is freed at once.
        sources = build_sources(policy, self.inventory)

        @lru_cache(_REMEMBERED)
        def missing(selection: Selection) -> tuple[Taint, ...]:
            return missing_taints(selection, policy)

        @lru_cache(_REMEMBERED)
        def survey(selection: Selection, injected: tuple[Taint, ...]) -> Survey:
            selection = as_scheduled(selection, injected, policy.provider)
            results = tuple(filter(None, (source.ask(selection) for source in sources)))
            if selection.more_tolerations_possible:
                results = tuple(map(_as_if_tolerated, results))
            clear = tuple(m for result in results for m in result.matches if m.clear)
            return Survey(selection, results, any(result.unknown for result in results), clear)

        self._missing, self._survey = missing, survey
        self._settings_for = lru_cache(_REMEMBERED)(policy.settings_for)

    def injected(self, pod: Pod, namespace: str) -> tuple[Taint, ...]:
        if pod.wants_injection and self._settings_for(namespace).inject:
            if pod.oversized:
                return missing_taints(pod.selection, self.policy)
            return self._missing(pod.selection)
        return ()

    def survey(self, pod: Pod, workload: Workload) -> Survey:
        resolved = resolve(pod, workload, self.policy, self.inventory)
        return self._survey(resolved.selection, self.injected(pod, workload.ref.namespace))

    def why_unjudged(self, pod: Pod) -> str:
        """Why no source can be asked about this pod; empty if they can."""
        devices, provider = pod.selection.devices, self.policy.provider
        if pod.pinned:
            return "it is pinned to a node"
        if pod.oversized or len(pod.selection.terms) > _MAX_TERMS:
            return "its selectors and tolerations are too many to fit"
        if pod.fragment:
            return "it has no containers, so it is only part of a manifest"
        if pod.has_claims:
            return "it asks for devices through resource claims"
        if len(devices) > 1 and NVIDIA_GPU in devices and any(map(is_gpu_fraction, devices)):
            return "it asks for a fraction of a GPU"
        is_virtual = not provider.virtual_labels.isdisjoint(pod.selection.names)
        if is_virtual or pod.scheduler in provider.virtual_schedulers:
            return "it asks for the platform's own nodes, which no pool describes"
        return ""
