"""The nodes that could hold a pod, in groups that its constraints cannot tell apart."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import product, repeat
from typing import NamedTuple

from msgspec.structs import replace

from webhook.capacity.cache import SourceResults
from webhook.capacity.daemons import may_run_on
from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.source import Limit, Match, NodeType, left_of
from webhook.capacity.usage.occupancy import shape_of
from webhook.engine.fit.certainty import growth_doubt, in_words, unknown_properties
from webhook.engine.fit.counting import UNBOUNDED, pods_per_node
from webhook.engine.placement.constraints import CLUSTER
from webhook.facts.daemons import Daemon
from webhook.model.budget import spend
from webhook.model.demand import Pod
from webhook.model.label_index import chosen
from webhook.model.labels import HOSTNAME, ZONE_KEYS
from webhook.model.requirements import ABSENT, ANYTHING

# No label can have these values. The first is the hostname of a node that no constraint names.
ANY_NODE, UNKNOWN = "*", "?"


class Site(NamedTuple):
    node_types: Sequence[NodeType]
    # Their value of each topology key, or None where they lack the label.
    domains: Mapping[str, str | None]
    # Those of the DaemonSets in the pod's way that run there.
    daemons: Sequence[Daemon] = ()
    # Why podfit is not sure that they hold the pod; empty if it is.
    doubt: str = ""
    # For live Nodes: how many, the name of one, and their shape's position.
    nodes: int = 0
    example: str = ""
    shape: int | None = None
    # The most pods on one of them, beside what runs there.
    room: int = UNBOUNDED
    # For new nodes: whether the cloud chooses the zone, and whether planned domains count.
    has_chance_zone: bool = False
    plans: bool = False


class Distinctions(NamedTuple):
    """What tells one node from another, for a pod's constraints."""

    keys: Iterable[str]
    # Each of these Nodes is a site of its own.
    nodes: Iterable[str]
    daemons: Sequence[Daemon]


class Usage(NamedTuple):
    """What is in use now, where that should count."""

    provisioned: Mapping[Limit, int]
    # Gives the room on a Node, from its name and its shape's position. None without the Pods.
    room: Callable[[str, int], int] | None
    # If this is set, only so many of the selected Nodes are looked at.
    sample: int | None = None


class SiteFinder:
    def __init__(
        self, pod: Pod, by: Distinctions, node_index: NodeIndex | None, usage: Usage | None
    ) -> None:
        self._pod, self._usage, self._daemons = pod, usage, by.daemons
        self._node_index = node_index or NodeIndex(())
        self._keys = sorted(set(by.keys) - {CLUSTER, HOSTNAME})
        self._named = {name: name for name in by.nodes}
        # A cached method would make a cycle, and keep all the bound Pods until a collection.
        self._left_of = cache(partial(left_of, usage.provisioned if usage else {}))

    def find(self, offered: SourceResults) -> list[Site]:
        sites: list[Site] = []
        live: dict[int, tuple[NodeType, str]] = {}
        for result in offered.results:
            if result.unknown:
                anything = NodeType(result.source, {}, {})
                doubt = f"{result.source}: {result.unknown}"
                sites.append(Site([anything], self._domains(repeat(UNKNOWN)), doubt=doubt))
            for match in (match for match in result.matches if match.is_schedulable):
                alike: dict[tuple[int, str], list[NodeType]] = {}
                for node_type, doubt in self._holding(match, result.source):
                    if (shape := shape_of(node_type)) is not None:
                        live[shape] = node_type, doubt
                    else:
                        alike.setdefault((id(node_type.daemons), doubt), []).append(node_type)
                for (_, doubt), node_types in alike.items():
                    sites += self._new(match, node_types, doubt, bool(result.planned))
        if live:
            found = self._node_index.matching(offered.selection.terms)
            if self._usage and self._usage.sample:
                found = self._node_index.index.first(self._usage.sample, found)
            sites += self._live(found, live)
        return sites

    def _holding(self, match: Match, source: str) -> Iterator[tuple[NodeType, str]]:
        spend(len(match.node_types))
        for node_type in match.node_types:
            if pods_per_node(node_type, self._pod.requests):
                gaps = unknown_properties(self._pod, match, node_type)
                yield node_type, f"{source}: {in_words(gaps)}" if gaps else ""

    def _domains(self, values: Iterable[str | None], node: str = ANY_NODE) -> dict[str, str | None]:
        return {CLUSTER: CLUSTER, HOSTNAME: node, **dict(zip(self._keys, values, strict=False))}

    def _new(
        self, match: Match, node_types: list[NodeType], doubt: str, plans: bool
    ) -> Iterator[Site]:
        if self._usage:
            node_types = [replace(t, limits=self._left_of(t.limits)) for t in node_types]
        spend(len(self._daemons) * (5 + len(node_types[0].daemons)))
        daemons = [daemon for daemon in self._daemons if daemon in node_types[0].daemons]
        if any(daemon not in daemons and may_run_on(daemon, match) for daemon in self._daemons):
            doubt = doubt or in_words(["which new nodes a DaemonSet in its way will run on"])
        for values in product(*(self._values_of(match, key) for key in self._keys)):
            spend(10)
            site = Site(node_types, self._domains(values), daemons, doubt)
            yield site._replace(has_chance_zone=match.has_chance_zone, plans=plans)

    def _values_of(self, match: Match, key: str) -> Sequence[str | None]:
        if key in ZONE_KEYS:
            return sorted(match.zones or [UNKNOWN])
        state = match.has(key) if match.has else ANYTHING
        if not state.inverted and not state.may_be_absent:
            return sorted(state.values)
        # Whatever gave today's Nodes a label, such as a CSI driver, may give it to new ones.
        return [None] if state == ABSENT and key not in self._node_index.index.keys else [UNKNOWN]

    def _live(self, found: int, live: Mapping[int, tuple[NodeType, str]]) -> Iterator[Site]:
        node_index, room = self._node_index, self._usage and self._usage.room
        members = node_index.members(found) if room else ()
        rooms = (room(*member) if room and member[1] in live else 0 for member in members)
        rows = node_index.rows(
            found,
            map(self._named.get, chosen(node_index.names, found), repeat(ANY_NODE)),
            rooms if room else repeat(UNBOUNDED, found.bit_count()),
            *(chosen(node_index.index.column(key), found) for key in self._keys),
            *(chosen(node_index.flags(node_index.running(d)), found) for d in self._daemons),
        )
        growing = {}
        for row, nodes, example in rows:
            shape, name, most, *values = row
            if shape not in live:
                continue
            spend(10 + len(values))
            node_type, doubt = live[shape]
            runs = zip(self._daemons, values[len(self._keys) :], strict=True)
            daemons = [daemon for daemon, flag in runs if flag == "1"]
            # Where usage counts, the limits are already less these Nodes.
            limits = () if self._usage else node_type.limits
            own = replace(
                node_type, key=row, existing_nodes=nodes, limits=limits, undeclared_pool=""
            )
            site = Site(
                [own], self._domains(values, name), daemons, doubt, nodes, example, shape, most
            )
            yield site
            if node_type.undeclared_pool:
                growing[shape] = self._more_like(node_type, site)
        yield from growing.values()

    def _more_like(self, node_type: NodeType, site: Site) -> Site:
        """Make the site of the Nodes that an undeclared pool may add, in any domain."""
        limits = self._left_of(node_type.limits) if self._usage else node_type.limits
        more = replace(node_type, existing_nodes=0, cannot_grow=False, limits=limits)
        values = (None if site.domains[key] is None else UNKNOWN for key in self._keys)
        doubt = growth_doubt([node_type.undeclared_pool])
        return Site([more], self._domains(values), site.daemons, doubt)
