"""A policy, as plain values."""

from collections.abc import Mapping

from msgspec import Struct

from webhook.model.findings import Action
from webhook.model.taints import Taint
from webhook.policy.exemptions import Exemption
from webhook.policy.namespaces import EVERY_RULE, NamespacePolicy, NamespaceSettings, choose_entry
from webhook.policy.provider import InjectRule, Provider
from webhook.policy.providers import PROVIDERS
from webhook.workloads.kinds import BUILT_IN_KINDS, Kinds


class Nap(Struct, frozen=True):
    # Maximums in thousandths, by resource type. Empty means unlimited.
    limits: Mapping[str, int]
    locations: tuple[str, ...] = ()
    # The boot disk of a new node; 0 for GKE's default.
    disk: int = 0


class Pool(Struct, frozen=True):
    name: str
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    startup_taints: tuple[Taint, ...]
    capacity: Mapping[str, int]
    min_nodes: int
    max_nodes: int | None
    zones: tuple[str, ...] = ()
    machine_types: tuple[str, ...] = ()
    # In thousandths of a byte; 0 if it is not known.
    disk: int = 0


class Policy(Struct, frozen=True):
    provider: Provider
    # Names the text that it was read from.
    digest: str
    text: str = ""
    # None also when NAP is switched off, since its limits then bind no pool.
    nap: Nap | None = None
    pools: tuple[Pool, ...] = ()
    # The built-in ones too.
    kinds: Kinds = BUILT_IN_KINDS
    inject: tuple[InjectRule, ...] = ()
    schedulers: tuple[str, ...] = ()
    kueue: bool = True
    autoscalers: tuple[str, ...] = ()
    actions: Mapping[str, Action] = {}
    namespaces: tuple[NamespaceSettings, ...] = ()
    # Doubts that did not stop it from loading, each with its file and line.
    warnings: tuple[str, ...] = ()
    # True if the live Nodes are all that there will be.
    fixed_nodes: bool = False
    # True if a warning may name the workloads that hold what a pod waits for.
    show_holders: bool = False
    exceptions: tuple[Exemption, ...] = ()
    # Where a workload's author can turn.
    help: str = ""

    def for_namespace(self, name: str, labels: Mapping[str, str] | None) -> NamespacePolicy:
        """`labels` is None if they are not known."""
        return NamespacePolicy(self.actions, *choose_entry(self.namespaces, name, labels))


# It injects and refuses nothing. That holds under Karpenter's limits too, since nobody has yet
# said that its pools are all that the cluster has.
BUILT_IN = Policy(PROVIDERS["gke"], digest="built-in", actions={EVERY_RULE: Action.WARN})
