"""What the policy makes of a problem: its action, its exceptions and its `help`."""

from datetime import date

from webhook.engine.context import Context
from webhook.engine.snapshot import Snapshot
from webhook.model.demand import Ref
from webhook.model.findings import Action, Finding, Problem, Rule
from webhook.model.text import listing, printable, sentence
from webhook.policy.exemptions import Exemption
from webhook.policy.policy import Policy


def is_denied(rule: Rule, ref: Ref, snapshot: Snapshot, today: date | None) -> bool:
    """Tell whether the policy denies this workload for this rule."""
    local = snapshot.policy_in(ref.namespace)
    if local.action_for(rule) is not Action.DENY or local.may_soften(rule):
        return False
    exemption = _last_to_end(rule, ref, snapshot)
    return not (exemption and today) or exemption.has_ended(today)


def finding_of(
    problem: Problem, ref: Ref, snapshot: Snapshot, context: Context, excuse: str
) -> Finding:
    """Apply the policy to a problem. An `excuse` turns a denial into a warning, and says why."""
    rule, text, local = problem.rule, problem.message, snapshot.policy_in(ref.namespace)
    today = context.today
    if (action := local.action_for(rule)) is not Action.DENY:
        return Finding(rule, action, printable(text))
    exemption = _last_to_end(rule, ref, snapshot) if today else None
    if exemption and today and not exemption.has_ended(today):
        text += f" Allowed because it has an exception until {exemption.until}: {exemption.reason}"
        text += "" if text.endswith((".", "!", "?")) else "."
        return Finding(rule, Action.WARN, printable(text), printable(str(exemption)))
    if not excuse and local.may_soften(rule):
        excuse = f"podfit has not read the labels of namespace {ref.namespace}, which may allow it"
    if excuse:
        return Finding(rule, Action.WARN, printable(f"{text} Allowed because {excuse}."))
    origin = _origin(snapshot.policy) if problem.of_sources and context.tells_origin else ""
    ended = f"Its exception ended on {exemption.until}." if exemption else ""
    parts = text, origin, ended, snapshot.policy.help
    return Finding(rule, action, printable(" ".join(filter(None, parts))))


def _origin(policy: Policy) -> str:
    """Say where the figures that podfit does not watch in the cluster came from."""
    if not (policy.nap or policy.pools):
        return ""
    what = listing(["the limits of NAP"] * bool(policy.nap) + ["the pools"] * bool(policy.pools))
    if not (policy.cloud and policy.cloud.confirmed):
        return sentence(f"{what} are from podfit's policy, which `podfit import --update` renews")
    own = listing(policy.cloud.written_pools)
    others = f", apart from {own} in podfit's policy" if own else ""
    return sentence(f"{what} were read from GKE at {policy.cloud.when}{others}")


def _last_to_end(rule: Rule, ref: Ref, snapshot: Snapshot) -> Exemption | None:
    own = (x for x in snapshot.policy.exceptions if rule in x.rules and x.names(ref))
    return max(own, key=lambda exemption: exemption.until, default=None)
