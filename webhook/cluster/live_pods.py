"""What a command keeps of a cluster's Pods, which are too many to keep whole."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from webhook.cluster.api import Object
from webhook.cluster.live_workload import LiveWorkload, chain_of, controller_of, read_live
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
            if owner and owner.uid in self.owners:
                # The topmost that is judged, so that a workload knows its own pods.
                top = [o.ref for o in chain_of(owner, self.owners) if o.uid in self.owners][-1]
                holder = replace(holder, kind=top.kind, name=sys.intern(top.name))
            self.holders.append(holder)
        if self.namespace not in ("", metadata["namespace"]):
            return
        is_judged = owner and self.kinds.get(owner.ref.group, owner.ref.kind)
        if self.keep_placed or not (is_judged and data["spec"].get("nodeName")):
            self.kept.append(read_live(POD, data, self.kinds))
        elif holder:
            texts = (text for label in metadata.get("labels", {}).items() for text in label)
            self._labels.add((holder.namespace, *map(sys.intern, texts)))

    def labels(self) -> Iterator[tuple[str, dict[str, str]]]:
        """The namespace and labels of the running Pods that were not kept, for pod affinity."""
        for namespace, *texts in self._labels:
            yield namespace, dict(zip(texts[::2], texts[1::2], strict=True))
