"""A policy, as plain values."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from msgspec import Struct

from webhook.model.findings import Action, Grade, Rule
from webhook.model.taints import Taint
from webhook.policy.provider import InjectRule, Provider
from webhook.policy.providers import PROVIDERS

EVERY_RULE = "*"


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


class NamespaceSettings(Struct, frozen=True):
    patterns: tuple[str, ...] = ()
    actions: Mapping[str, Action] = {}
    inject: bool = True


_NO_OVERRIDES = NamespaceSettings()


class Policy(Struct, frozen=True):
    provider: Provider
    # Names the text that it was read from.
    digest: str
    text: str = ""
    # None also when NAP is switched off, since its limits then bind no pool.
    nap: Nap | None = None
    pools: tuple[Pool, ...] = ()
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

    def settings_for(self, namespace: str) -> NamespaceSettings:
        for settings in self.namespaces:
            for pattern in settings.patterns:
                if fnmatchcase(namespace, pattern):
                    return settings
        return _NO_OVERRIDES

    def action_for(self, rule: Rule, namespace: str) -> Action:
        action = rule.default_action
        for actions in (self.actions, self.settings_for(namespace).actions):
            action = actions.get(rule) or actions.get(EVERY_RULE) or action
        return Action.WARN if action is Action.DENY and rule.grade is Grade.ESTIMATE else action


# It injects and refuses nothing. That holds under Karpenter's limits too, since nobody has yet
# said that its pools are all that the cluster has.
BUILT_IN = Policy(PROVIDERS["gke"], digest="built-in", actions={EVERY_RULE: Action.WARN})
