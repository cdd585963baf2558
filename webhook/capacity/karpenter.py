"""The nodes that Karpenter would launch for one NodePool."""

from functools import cache

from webhook.capacity.karpenter_extras import NodeClass, NodeOverlay
from webhook.capacity.karpenter_reader import (
    AUTO_MODE,
    AWS,
    AZURE,
    KarpenterPool,
    on_cloud,
    without_aliases,
)
from webhook.capacity.source import (
    Match,
    Mismatch,
    NodeType,
    SourceResult,
    assumed_of,
    best_equipped,
    gather,
    mismatches_of,
    untolerated,
    zones_of,
)
from webhook.machines.ec2 import PREFIX, instance_table
from webhook.model import labels
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.quantity import UNIT
from webhook.model.requirements import (
    ABSENT,
    ANYTHING,
    Requirement,
    Term,
    one_of,
    term_of,
    wanted_for,
)
from webhook.model.resources import CPU, GPUS, NODES, NVIDIA_GPU, maker_of
from webhook.model.text import listing
from webhook.policy.provider import Provider

_CORE_LABELS = {
    labels.KARPENTER_CAPACITY_TYPE: one_of("spot", "on-demand", "reserved"),
    labels.ARCH: one_of("amd64", "arm64"),
    labels.OS: ANYTHING,
    # Karpenter sets these on each node once it is up.
    "karpenter.sh/initialized": one_of("true"),
    "karpenter.sh/registered": one_of("true"),
    "k8s.io/cloud-provider-aws": ANYTHING,
    labels.ZONE: ANYTHING,
    labels.INSTANCE_TYPE: ANYTHING,
    "topology.kubernetes.io/region": ANYTHING,
    "node.kubernetes.io/windows-build": ANYTHING,
}
# Whole domains count as well known, so that a label newer than podfit rules nothing out.
_CLOUD_DOMAINS = {
    AWS: ("k8s.aws",),
    AZURE: (AZURE, "kubernetes.azure.com"),
    AUTO_MODE: (AUTO_MODE, "topology.k8s.aws"),
}
_CLOUDS_BY_PROVIDER = {"eks": AWS, "aks": AZURE}
_SIZE_PREFIXES = {AZURE: f"{AZURE}/sku-", AUTO_MODE: f"{AUTO_MODE}/instance-"}


class KarpenterSource:
    def __init__(
        self,
        pool: KarpenterPool,
        provider: Provider,
        node_class: NodeClass | None,
        overlays: tuple[NodeOverlay, ...] | None,
    ) -> None:
        """`node_class` and `overlays` are None if they should have been read, and were not."""
        self._node_class, self._overlays = node_class, overlays
        self._pool = pool = on_cloud(pool, _CLOUDS_BY_PROVIDER.get(provider.name, ""))
        self._name = f"{pool.kind} {pool.name}"
        self._own = dict(pool.requirements)
        every_domain = (*(d for ds in _CLOUD_DOMAINS.values() for d in ds), *provider.domains)
        self._domains = _CLOUD_DOMAINS.get(pool.cloud, (pool.cloud, *every_domain))
        if pool.cloud in (AWS, AUTO_MODE):
            # Now, so that no review waits for the table's file.
            _ec2_sizes()
        self._table_node_types = self._node_types_from_table() if pool.cloud == AWS else []

    def ask(self, selection: Selection) -> SourceResult:
        terms = [without_aliases(term) for term in selection.terms]
        if self._pool.cloud == AWS and any(map(self._may_be_unlisted, terms)):
            return SourceResult(
                self._name, unknown="it may launch machines that podfit's table lacks"
            )
        result = gather(self._name, (self._match(term, selection) for term in terms))
        if (
            result.matches
            and selection.devices
            and (doubt := self._doubt(terms, selection, result))
        ):
            return SourceResult(self._name, unknown=doubt)
        return result

    def _doubt(self, terms: list[Term], selection: Selection, result: SourceResult) -> str:
        """What could give its nodes other devices than their machines have."""
        if self._overlays is None:
            return "podfit has not been able to read the NodeOverlays"
        for overlay in self._overlays:
            changed = [name for name in overlay.resources if name in selection.devices]
            if changed and any(self._meets((*term, *overlay.requirements)) for term in terms):
                return f"the NodeOverlay {overlay.name} sets its {listing(changed)}"
        has_gpus = (t.may_have([NVIDIA_GPU]) for match in result.matches for t in match.node_types)
        if maker_of(NVIDIA_GPU) not in map(maker_of, selection.devices) or not any(has_gpus):
            return ""
        if self._pool.cloud == AWS and self._node_class is None:
            return "podfit has not been able to read its EC2NodeClass"
        splits = self._node_class and self._node_class.splits_gpus
        if splits or any(key in self._own for key in labels.NVIDIA_SHARING):
            return "its GPUs may be split into shares after launch"
        return ""

    def _meets(self, pairs: Term) -> bool:
        term = term_of(pairs)
        if mismatches_of(term, self._has, ()):
            return False
        both = term_of(self._pool.requirements + term)
        return self._pool.cloud != AWS or bool(instance_table().matching(both))

    def _has(self, key: str) -> Requirement:
        if key in self._own:
            return self._own[key]
        if key in _CORE_LABELS:
            return _CORE_LABELS[key]
        return ANYTHING if labels.in_domains(key, self._domains) else ABSENT

    def _may_be_unlisted(self, term: Term) -> bool:
        if mismatches_of(term, self._has, ()):
            return False
        return instance_table().lacks_some(term_of(self._pool.requirements + term))

    def _match(self, term: Term, selection: Selection) -> list[Match] | list[Mismatch]:
        if mismatches := mismatches_of(term, self._has, (*self._own, *_CORE_LABELS)):
            return mismatches
        both = term_of(self._pool.requirements + term)
        if self._pool.cloud != AWS:
            node_types = self._node_types_from_labels(both)
        else:
            found = instance_table().matching(both)
            node_types = [
                node_type for members, node_type in self._table_node_types if members & found
            ]
        if not node_types:
            return self._machine_mismatches(term)
        spend(40 + len(self._table_node_types) // 8)
        blocked = untolerated(self._pool.taints, selection)
        known = instance_table().index.keys if self._pool.cloud == AWS else ()
        assumed = tuple(key for key in assumed_of(term, self._has) if key not in known)
        return [
            Match(
                best_equipped(node_types, selection.devices),
                blocked,
                (),
                zones_of(both, ANYTHING),
                assumed,
            )
        ]

    def _node_types_from_table(self) -> list[tuple[int, NodeType]]:
        own, limits = instance_table().matching(self._pool.requirements), self._pool.limits
        node_types = [
            (members, NodeType((self._pool, position), room, size, limits))
            for position, (members, room, size) in enumerate(_ec2_sizes())
            if members & own
        ]
        # Those within the limits come first, so that the search for a fit ends early.
        return sorted(
            node_types, key=lambda t: any(t[1].size.get(x.resource, 0) > x.maximum for x in limits)
        )

    def _machine_mismatches(self, term: Term) -> list[Mismatch]:
        """No instance type meets the pool and the pod together."""
        table = instance_table()
        own = table.matching(self._pool.requirements)
        mismatches = [
            Mismatch(key, wanted, table.index.values_among(key, own))
            for key, wanted in table.described(term)
        ]
        return [
            m for m in mismatches if not table.index.meeting(m.key, m.wanted) & own
        ] or mismatches

    def _node_types_from_labels(self, term: Term) -> list[NodeType]:
        """Machines of which nothing is known but the size labels that the term fixes."""
        prefix = _SIZE_PREFIXES.get(self._pool.cloud, "")
        cpus = _numbers(wanted_for(term, prefix + "cpu"))
        room = {CPU: max(cpus) * UNIT} if cpus else {}
        size = {NODES: UNIT, **({CPU: min(cpus) * UNIT} if cpus else {})}
        if self._pool.cloud == AUTO_MODE:
            room.update(dict.fromkeys(_absent_devices(term), 0))
        count = wanted_for(term, prefix + "gpu-count")
        gpu_sizes: list[dict[str, int]] = [
            {name: cards * UNIT for name in GPUS if name not in room}
            for cards in ([0] if count == ABSENT else _numbers(count))
        ]
        return [
            NodeType((self._pool, term, position), room | gpus, size | gpus, self._pool.limits)
            for position, gpus in enumerate(gpu_sizes or [{}])
        ]


@cache
def _ec2_sizes() -> list[tuple[int, dict[str, int], dict[str, int]]]:
    """Each size's members, room and charge, made once for all pools."""
    table = instance_table()
    none = dict.fromkeys(table.devices, 0)
    return [
        (members, {**none, **machine.capacity}, {**none, **machine.charged, NODES: UNIT})
        for members, machine in table.sizes
    ]


def _numbers(wanted: Requirement) -> list[int]:
    named = sorted(wanted.named)
    return [int(value) for value in named] if all(map(str.isdecimal, named)) else []


def _absent_devices(term: Term) -> set[str]:
    """The devices that no EC2 type with these Auto Mode labels has."""
    spend(300)
    table = instance_table()
    term = term_of((key.replace(_SIZE_PREFIXES[AUTO_MODE], PREFIX), value) for key, value in term)
    if table.lacks_some(term):
        return set()
    found = table.matching(term)
    rooms = [room for members, room, _ in _ec2_sizes() if members & found]
    return {name for name in table.devices if not any(room[name] for room in rooms)}
