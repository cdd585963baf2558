"""Caching each node source's results, and reusing the source while its inputs are unchanged."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import ParamSpec

from msgspec.structs import replace

from webhook.capacity.daemons import with_daemons
from webhook.capacity.devices.offers import with_claimed
from webhook.capacity.pools.live_nodes import LiveNodeSource
from webhook.capacity.source import Limit, Match, NodeType, Source, SourceResult
from webhook.facts.daemons import Daemon
from webhook.model.budget import Memo, Space, spend
from webhook.model.demand import Selection

P = ParamSpec("P")

# The live Nodes' results get this much memory, and all other sources share as much again.
_MEMO_BYTES = 16 * 2**20


class CachedSource:
    def __init__(
        self, recipe: object, source: Source, space: Space, daemons: Sequence[Daemon]
    ) -> None:
        self.recipe = recipe
        # The closure does not refer to this object, so an outdated one is freed at once.
        self.ask = Memo[Selection, SourceResult | None](
            lambda selection: _ask(source, selection, daemons),
            partial(_weigh, bool(daemons)),
            space,
        )


class Relimited(CachedSource):
    """A source as it would answer if its node types had other limits."""

    def __init__(
        self, source: CachedSource, limits_of: Callable[[NodeType], tuple[Limit, ...]]
    ) -> None:
        def relimited(match: Match) -> Match:
            spend(len(match.node_types))
            node_types = (replace(t, limits=limits_of(t)) for t in match.node_types)
            return replace(match, node_types=tuple(node_types))

        def ask(selection: Selection) -> SourceResult | None:
            found = source.ask(selection)
            return found and replace(found, matches=tuple(map(relimited, found.matches)))

        self.ask = Memo(ask, lambda *_: (1, 1), Space(_MEMO_BYTES))


class SourceResults:
    """The sources' results for one selection. A source is asked only when its turn comes."""

    def __init__(self, selection: Selection, sources: Sequence[CachedSource]) -> None:
        self.selection, self._unasked = selection, iter(sources)
        self._results: list[SourceResult] = []

    def __iter__(self) -> Iterator[SourceResult]:
        yield from self._results
        for source in self._unasked:
            if result := source.ask(self.selection):
                self._results.append(result)
                yield result

    @cached_property
    def results(self) -> list[SourceResult]:
        found = list(self)
        # This pays for the engine's passes over the node types.
        spend(sum(len(match.node_types) for result in found for match in result.matches) // 2)
        return found

    @property
    def uncertain(self) -> bool:
        return any(result.unknown for result in self.results)

    @property
    def schedulable(self) -> list[Match]:
        """List the matches on which only size or a limit can stop the pod."""
        return [
            match for result in self.results for match in result.matches if match.is_schedulable
        ]


class Sources:
    """Builds a list of sources, reusing each earlier one that was made from equal arguments."""

    def __init__(
        self, earlier: Sequence[CachedSource] = (), daemons: Sequence[Daemon] = ()
    ) -> None:
        self._daemons = daemons
        self._earlier, self.added = earlier, list[CachedSource]()
        self._space = earlier[0].ask.space if earlier else Space(_MEMO_BYTES)

    def add(self, make: Callable[P, Source], *arguments: P.args, **options: P.kwargs) -> None:
        recipe = make, arguments, options, self._daemons
        found = next((source for source in self._earlier if source.recipe == recipe), None)
        # Results for live Nodes are large and short-lived, and must not evict the rest.
        space = Space(_MEMO_BYTES) if make is LiveNodeSource else self._space
        self.added.append(
            found or CachedSource(recipe, make(*arguments, **options), space, self._daemons)
        )


def _ask(source: Source, selection: Selection, daemons: Sequence[Daemon]) -> SourceResult | None:
    spend(5 + sum(8 + 5 * len(term) for term in selection.terms) + selection.weight // 2000)
    result = source.ask(selection)
    if result and selection.ask:
        result = with_claimed(result, selection.ask)
    if result and daemons:
        matches = (with_daemons(match, selection, daemons) for match in result.matches)
        result = replace(result, matches=tuple(matches))
    if result and selection.more_tolerations_possible:
        return replace(result, matches=tuple(map(_as_if_tolerated, result.matches)))
    return result


def _as_if_tolerated(match: Match) -> Match:
    return replace(match, untolerated=(), maybe_tolerated=match.untolerated)


def _weigh(has_daemons: bool, selection: Selection, result: SourceResult | None) -> tuple[int, int]:
    weight = 300
    for match in result.matches if result else ():
        # Node types for existing nodes, or with DaemonSets subtracted, are made for each selection.
        is_own = match.node_types[0].existing_nodes or has_daemons or selection.ask
        weight += 600 + len(match.node_types) * (400 if is_own else 8)
    for mismatch in result.mismatches if result else ():
        weight += 200 + (8 * len(mismatch.values) if isinstance(mismatch.values, list) else 0)
    return selection.weight, weight
