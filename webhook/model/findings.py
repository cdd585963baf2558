"""The rules, and their results: problems, findings and verdicts."""

from enum import StrEnum
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from webhook.model.budget import OVER_BUDGET
from webhook.model.demand import Demand, TemplatePath
from webhook.model.fixes import Fix, in_words
from webhook.model.taints import Taint


class Action(StrEnum):
    DENY = "deny"
    WARN = "warn"
    IGNORE = "ignore"


class Outlook(StrEnum):
    """What a rule says of the workload's pods, the gravest first. `explain` concludes with it."""

    NEVER = "never"
    PARTIAL = "partial"
    WAITING = "waiting"


class Grade(StrEnum):
    PROOF = "proof"
    # An estimate only ever warns, whatever the policy's actions say.
    ESTIMATE = "estimate"


class Rule(StrEnum):
    """The table of rules. Its order is that of a verdict's findings, the most important first."""

    default_action: Action
    # This is None if the rule says nothing against the pods as they are now.
    outlook: Outlook | None
    grade: Grade

    GPU_LIMIT = "gpu-limit", Action.DENY, Outlook.NEVER, Grade.PROOF
    GPU_TOTAL = "gpu-total", Action.DENY, Outlook.PARTIAL, Grade.PROOF
    TPU_LIMIT = "tpu-limit", Action.WARN, Outlook.NEVER, Grade.PROOF
    NO_MATCHING_NODE = "no-matching-node", Action.WARN, Outlook.NEVER, Grade.PROOF
    TOO_LARGE = "too-large", Action.WARN, Outlook.NEVER, Grade.PROOF
    NO_MATCHING_DEVICE = "no-matching-device", Action.WARN, Outlook.NEVER, Grade.ESTIMATE
    UNTOLERATED_TAINT = "untolerated-taint", Action.WARN, Outlook.NEVER, Grade.PROOF
    NAP_CUSTOM_LABEL = "nap-custom-label", Action.WARN, Outlook.NEVER, Grade.PROOF
    RESOURCE_LIMIT = "resource-limit", Action.WARN, Outlook.NEVER, Grade.PROOF
    GPU_RETIRED = "gpu-retired", Action.WARN, Outlook.NEVER, Grade.PROOF
    CLOUD_QUOTA = "cloud-quota", Action.WARN, Outlook.NEVER, Grade.ESTIMATE
    SOURCE_NOT_READY = "source-not-ready", Action.WARN, Outlook.NEVER, Grade.ESTIMATE
    VOLUME_CONFLICT = "volume-conflict", Action.WARN, Outlook.NEVER, Grade.PROOF
    MISSING_OBJECT = "missing-object", Action.WARN, Outlook.NEVER, Grade.PROOF
    OVER_QUOTA = "over-quota", Action.WARN, Outlook.NEVER, Grade.PROOF
    QUEUE_MISMATCH = "queue-mismatch", Action.WARN, Outlook.NEVER, Grade.PROOF
    UNKNOWN_SCHEDULER = "unknown-scheduler", Action.WARN, Outlook.NEVER, Grade.PROOF
    POD_AFFINITY = "pod-affinity", Action.WARN, Outlook.NEVER, Grade.PROOF
    POD_CONFLICT = "pod-conflict", Action.WARN, Outlook.NEVER, Grade.ESTIMATE
    PARTIAL_FIT = "partial-fit", Action.WARN, Outlook.PARTIAL, Grade.PROOF
    ROLLOUT_STALL = "rollout-stall", Action.WARN, None, Grade.PROOF
    BUSY = "busy", Action.WARN, Outlook.WAITING, Grade.ESTIMATE

    def __new__(cls, name: str, *row: Any) -> Self:
        rule = str.__new__(cls, name)
        rule._value_ = name
        rule.default_action, rule.outlook, rule.grade = row
        return rule


GPU_RULES = frozenset({Rule.GPU_LIMIT, Rule.GPU_TOTAL})


# This is the `doubt` of a problem that only an estimate shows.
ESTIMATED = "it rests on an estimate"
OF_SOME_VERSIONS = "only some versions of its operator make such pods"


class Unknown(Struct, frozen=True):
    """A reason why podfit cannot tell whether some pods fit."""

    reason: str
    over_budget: bool = False


OUT_OF_BUDGET = Unknown(OVER_BUDGET, over_budget=True)


class Shortage(Struct, frozen=True):
    """The numbers behind a problem. Amounts are in thousandths, those of `pods` too."""

    resource: str
    needed: int
    available: int


class Problem(Struct, frozen=True):
    """A violation of a rule, before the policy decides what to do about it.

    `text` and `fix` are for people. Code reads the other fields, and never these two.
    """

    rule: Rule
    # The cause, under its released name: one sentence, without its full stop.
    text: str
    # How near the workload comes to fitting, so that an update can be compared with the old
    # object. If 3 of 4 pods can run it is 0.75. If none can it is below zero: a pod that needs
    # 8 GPUs under a limit of 2 has 2/8 - 1 = -0.75.
    fitting: float = -1
    # True if it is about pods that the workload can do without for now.
    optional: bool = False
    # How to fix it, in whole sentences.
    fix: str = ""
    # Why this one is no proof, and so only warns; empty if it is one.
    doubt: str = ""
    # True if it is about the workload's own queue, so that being queued is no excuse.
    of_queue: bool = False
    # True if only an estimate shows it.
    is_estimate: bool = False
    shortages: tuple[Shortage, ...] = ()
    # The alternatives that `fix` puts in words.
    fixes: tuple[Fix, ...] = ()
    # The role whose pods have it, and where their templates are in the object.
    role: str = ""
    paths: tuple[TemplatePath, ...] = ()
    # True if it rests on other pods or on a Node's health, and so can end with no change made.
    is_passing: bool = False
    # True if it rests on the node sources, and so on their figures being current.
    of_sources: bool = False
    # What a patch may change beyond `fixes`: a slip that `fix` hints at, or a further fault.
    edits: tuple[Fix, ...] = ()

    @classmethod
    def of(
        cls, rule: Rule, cause: str, *fixes: Fix, hint: str = "", note: str = "", **fields: Any
    ) -> "Problem":
        """Make a problem from its fixes. The sentences `hint` and `note` go around their words."""
        words = " ".join(filter(None, (hint, in_words(fixes), note)))
        return cls(rule, cause, fix=words, fixes=fixes, **fields)

    @property
    def outlook(self) -> Outlook | None:
        """The rule's outlook, with NEVER changed to PARTIAL if some of the pods can run."""
        if self.is_passing:
            return Outlook.WAITING
        is_partial = self.rule.outlook is Outlook.NEVER and self.fitting > 0
        return Outlook.PARTIAL if is_partial else self.rule.outlook

    @property
    def is_lasting(self) -> bool:
        """Whether the problem remains however long the pods wait."""
        return self.outlook in (Outlook.NEVER, Outlook.PARTIAL)

    @property
    def cause(self) -> str:
        return self.text

    @property
    def message(self) -> str:
        return f"{self.rule}: {self.cause}. {self.fix}".rstrip()

    def with_fixes(self, fixes: tuple[Fix, ...], note: str = "") -> "Problem":
        """Put these in the place of its fixes, and add a sentence at the end."""
        words = self.fix.replace(in_words(self.fixes), in_words(fixes)) if fixes else self.fix
        return replace(self, fixes=fixes, fix=f"{words} {note}".strip())

    def prefixed(self, words: str) -> "Problem":
        return replace(self, text=words + self.cause)

    def about(self, demand: Demand) -> "Problem":
        """Attribute it to a demand's pods. It is optional if the workload can run without them."""
        named = self.prefixed(demand.prefix)
        return replace(named, role=demand.role, paths=demand.paths, optional=not demand.least)

    def doubted(self, doubt: str) -> "Problem":
        """Make it only warn, for this reason unless it has one already."""
        return replace(self, doubt=self.doubt or doubt)

    def as_estimate(self) -> "Problem":
        return replace(self, doubt=ESTIMATED, is_estimate=True)


class Finding(Struct, frozen=True):
    rule: Rule
    action: Action
    message: str
    # The policy's exception that made it a warning, in words.
    exception: str = ""


class Verdict(Struct, frozen=True, eq=False):
    findings: tuple[Finding, ...] = ()
    # The taints for which the workload's pods get a toleration.
    injected: tuple[Taint, ...] = ()
    # The problems behind the findings, and those that the policy ignores.
    problems: tuple[Problem, ...] = ()
    # Why podfit cannot tell whether the pods fit. Empty if it knows that they do, or do not.
    unknown: tuple[str, ...] = ()
    # True if judging was cut short, because it took too many steps.
    over_budget: bool = False

    def __eq__(self, other: object) -> bool:
        """Two verdicts are the same if they do the same, however they came about."""
        effect = self.findings, self.injected
        return isinstance(other, Verdict) and effect == (other.findings, other.injected)

    def __hash__(self) -> int:
        return hash((self.findings, self.injected))

    @property
    def allowed(self) -> bool:
        return all(finding.action is not Action.DENY for finding in self.findings)

    @property
    def outcome(self) -> str:
        if not self.allowed:
            return "denied"
        return "warned" if self.findings else "allowed"
