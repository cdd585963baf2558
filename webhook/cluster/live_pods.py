"""What a command keeps of a cluster's Pods, which are too many to keep whole."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from webhook.cluster.api import Object
from webhook.cluster.live_workload import LiveWorkload, chain_of, controller_of, read_live
from webhook.engine.context import Labelled
from webhook.facts.holders import Holder, read_holder
from webhook.workloads.kinds import POD, Kinds


@dataclass
class LivePods:
    # Pods of other namespaces count only as holders. Empty means all namespaces.
    namespace: str
    kinds: Kinds
    # The workloads that may own them, by UID.
    owners: Mapping[str, LiveWorkload]
    # If false, a Pod that has a node and a judged owner leaves only its Holder and its labels.
    keep_placed: bool
    kept: list[LiveWorkload] = field(default_factory=list)
    holders: list[Holder] = field(default_factory=list)
    _labels: set[tuple[str, ...]] = field(default_factory=set)

    def add(self, data: Object) -> None:
        owner, metadata = controller_of(data), data["metadata"]
        if holder := read_holder(data):
            self.holders += with_top_owner([holder], self.owners)
        if self.namespace not in ("", metadata["namespace"]):
            return
        is_judged = owner and self.kinds.get(owner.ref.group, owner.ref.kind)
        if self.keep_placed or not (is_judged and data["spec"].get("nodeName")):
            self.kept.append(read_live(POD, data, self.kinds))
        elif holder:
            self._labels.add(flat_labels(data))

    def labels(self) -> Iterator[Labelled]:
        """Of the running Pods that were not kept, for pod affinity."""
        return map(labelled, self._labels)


def with_top_owner(
    holders: Iterable[Holder], owners: Mapping[str, LiveWorkload]
) -> Iterator[Holder]:
    """Each named after its topmost owner that is judged, so that a workload knows its own pods."""
    tops: dict[str, tuple[str, str, str]] = {}
    for holder in holders:
        if holder.uid in owners:
            if holder.uid not in tops:
                chain = chain_of(owners[holder.uid].as_owner, owners)
                top = [owner for owner in chain if owner.uid in owners][-1]
                tops[holder.uid] = top.ref.kind, top.ref.name, top.uid
            kind, name, uid = tops[holder.uid]
            holder = replace(holder, kind=kind, name=name, uid=uid)
        yield holder


def flat_labels(pod: Object) -> tuple[str, ...]:
    """Its namespace, then each key and its value: flat and interned, many of them stay small."""
    metadata = pod["metadata"]
    texts = (text for label in metadata.get("labels", {}).items() for text in label)
    return tuple(map(sys.intern, (metadata["namespace"], *texts)))


def labelled(flat: tuple[str, ...]) -> Labelled:
    return flat[0], dict(zip(flat[1::2], flat[2::2], strict=True))
