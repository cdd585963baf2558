"""`explain` against a cluster, where a workload may have pods that are already waiting."""

from collections.abc import Sequence

from webhook.cli import live
from webhook.cli.results import Result, context_of
from webhook.cluster.api import Api
from webhook.cluster.reading import LiveWorkload
from webhook.documents.errors import InputError
from webhook.engine.explanation import Explanation, Waiting, explain
from webhook.engine.snapshot import Snapshot
from webhook.model.text import nearest, suggestion
from webhook.workloads.kinds import BUILT_IN_KINDS, Kind, Kinds

# Real chains are at most three long; the bound only guards against a cycle of owners.
_MAX_OWNERS = 8


def _spellings(kind: Kind) -> set[str]:
    names = {kind.name.lower(), kind.plural, *kind.short_names}
    return names | {f"{name}.{kind.group}" for name in names if kind.group}


def _kind_named(name: str, kinds: Kinds) -> Kind:
    for kind in kinds:
        if name.lower() in _spellings(kind):
            return kind
    hint = suggestion(name, {kind.name.lower() for kind in kinds})
    raise InputError(f"{name!r} is neither a file nor a kind that podfit judges{hint}")


class LiveExplainer:
    def __init__(
        self, kubeconfig: str | None, context: str | None, namespace: str | None, policy: str | None
    ) -> None:
        self._api, self._policy = Api(kubeconfig, context), policy
        self.namespace = namespace or self._api.namespace
        self.kinds = BUILT_IN_KINDS

    def _read(self) -> tuple[Snapshot, list[LiveWorkload], bool]:
        with live.reading(self._api) as reader:
            snapshot = Snapshot(live.choose_policy(reader, self._policy), reader.inventory())
            return snapshot, reader.workloads(self.namespace, snapshot.kinds), not reader.gaps

    def explain_new(self, results: Sequence[Result]) -> list[Explanation]:
        snapshot, found, complete = self._read()
        new = [result.workload for result in results]
        everything = [*(item.workload for item in found), *new]
        around = context_of(everything, complete=complete, namespace=self.namespace)
        return [explain(workload, snapshot, around) for workload in new]

    def explain_named(self, subject: str) -> list[Explanation]:
        kind_name, _, name = subject.partition("/")
        kind = _kind_named(kind_name, self.kinds)
        if not name:
            raise InputError(f"name one {kind.name}, as in {kind_name}/NAME")
        snapshot, found, complete = self._read()
        of_kind = {
            i.workload.ref.name: i for i in found if i.workload.ref[:2] == (kind.group, kind.name)
        }
        if name not in of_kind:
            close = nearest(name, of_kind)
            hint = f"; did you mean {close}?" if close else ""
            raise InputError(f"there is no {kind.name} {name} in namespace {self.namespace}{hint}")
        chosen = of_kind[name]
        owners = {item.uid: item.owner_uid for item in found}
        waiting = [
            Waiting(item.workload, item.waiting)
            for item in found
            if item.waiting is not None and _descends(item.uid, chosen.uid, owners)
        ]
        workloads = [item.workload for item in found]
        around = context_of(workloads, complete=complete, namespace=self.namespace)
        return [explain(chosen.workload, snapshot, around, waiting)]


def _descends(uid: str, ancestor: str, owners: dict[str, str]) -> bool:
    for _ in range(_MAX_OWNERS):
        if uid == ancestor:
            return True
        uid = owners.get(uid, "")
    return False
