"""The one function that the webhook and every command call."""

from collections.abc import Sequence

from msgspec.structs import replace

from webhook.engine import softening
from webhook.engine.capacity_rules import Assessment, assess_capacity
from webhook.engine.context import Context
from webhook.engine.pod_rules import CHECKS, daemon_problems
from webhook.engine.snapshot import Snapshot
from webhook.model.demand import Peak, Workload
from webhook.model.findings import Action, Finding, Outlook, Problem, Rule, Verdict
from webhook.model.taints import Taint
from webhook.model.text import plural, printable

__all__ = ["Context", "injected", "judge", "scaled"]

_IMPORTANCE = {rule: rank for rank, rule in enumerate(Rule)}
_STUCK = (Outlook.NEVER, Outlook.PARTIAL)
_DELETED = Verdict(unknown=("it is being deleted",))
_ALONE = Context()


def judge(workload: Workload, snapshot: Snapshot, context: Context = _ALONE) -> Verdict:
    if workload.deleting:
        return _DELETED
    problems, unknown = _assess(workload, snapshot, context)
    findings = _findings(workload, problems, snapshot, context) if problems else ()
    if any(p.rule.outlook in _STUCK and not p.optional for p in problems):
        # It is known not to fit, whatever else is not known.
        unknown = []
    return Verdict(findings, injected(workload, snapshot), tuple(problems), tuple(unknown))


def injected(workload: Workload, snapshot: Snapshot) -> tuple[Taint, ...]:
    kinds = snapshot.kinds
    if kinds.traits(workload).follows_nodes or kinds.owner_traits(workload).follows_nodes:
        return ()
    namespace = workload.ref.namespace
    if len(workload.demands) == 1:
        return snapshot.injected(workload.demands[0].pod, namespace)
    taints = (taint for d in workload.demands for taint in snapshot.injected(d.pod, namespace))
    return tuple(dict.fromkeys(taints))


def scaled(workload: Workload, replicas: int) -> Workload:
    counts = ((demand, demand.per_replica * replicas) for demand in workload.demands)
    return replace(workload, demands=tuple(replace(d, least=n, most=n) for d, n in counts))


def _assess(workload: Workload, snapshot: Snapshot, context: Context) -> Assessment:
    if workload.elsewhere:
        return Assessment([], [workload.elsewhere])
    if snapshot.kinds.traits(workload).follows_nodes:
        pod = workload.demands[0].pod
        is_covered = snapshot.injected(pod, workload.ref.namespace)
        problems = list(daemon_problems(pod, snapshot.policy)) if is_covered else []
        unknown = [f"a {workload.ref.kind} follows the nodes"]
    else:
        problems, unknown = (
            _assess_peak(workload, workload.peak, snapshot, context)
            if workload.peak
            else _assess_pods(workload, snapshot)
        )
        if context.outdated:
            problems = [replace(problem, doubt=context.outdated) for problem in problems]
    own = [
        problem
        for demand in workload.demands
        if not demand.pod.pinned
        for check in CHECKS
        for problem in check(demand.pod, workload, snapshot, context)
    ]
    if own:
        # A source may raise the same rule, but the pod's own finding says it better.
        rules = {problem.rule for problem in own}
        problems = [*(p for p in problems if p.rule not in rules), *dict.fromkeys(own)]
    return Assessment(problems, unknown)


def _assess_pods(workload: Workload, snapshot: Snapshot) -> Assessment:
    if not workload.demands:
        return Assessment([], ["no pod template was read"])
    return assess_capacity(workload, snapshot)


def _assess_peak(
    autoscaler: Workload, peak: Peak, snapshot: Snapshot, context: Context
) -> Assessment:
    if not peak.replicas:
        return Assessment([], [])
    # KEDA's own HPA does not show the cron windows that its ScaledObject does.
    if autoscaler.judged_owner:
        return Assessment([], [f"its {autoscaler.judged_owner} is judged instead"])
    target = context.find(peak.target) if peak.target else autoscaler
    if target is None or not any(demand.per_replica for demand in target.demands):
        return Assessment([], ["podfit has not read the workload that it scales"])
    # No pod is owed at the peak, so every total is a partial fit.
    demands = tuple(replace(d, least=0) for d in scaled(target, peak.replicas).demands)
    at_peak = replace(target, demands=demands, rolling_update=None)
    unit = (
        f"{plural(peak.replicas, 'replica')} of {target.ref.name}"
        if peak.target
        else plural(peak.replicas, "Job")
    )
    found, unknown = assess_capacity(at_peak, snapshot)
    problems = [
        problem.prefixed(f"at the peak of {unit} ({peak.source}), ")
        for problem in found
        # The target has its own warnings; only those about limits bear repeating.
        if target is autoscaler or problem.rule in (Rule.PARTIAL_FIT, Rule.GPU_LIMIT)
    ]
    return Assessment(problems, unknown)


def _findings(
    workload: Workload, problems: list[Problem], snapshot: Snapshot, context: Context
) -> tuple[Finding, ...]:
    denials = _denials(workload, problems, snapshot)
    excuse = _excuse(workload, denials, snapshot, context)
    findings = []
    for problem in sorted(problems, key=lambda problem: _IMPORTANCE[problem.rule]):
        action = snapshot.policy.action_for(problem.rule, workload.ref.namespace)
        text = problem.message
        if action is Action.DENY and (reason := excuse or _own_excuse(problem, workload)):
            action = Action.WARN
            text += f" Allowed because {reason}."
        if action is not Action.IGNORE:
            findings.append(Finding(problem.rule, action, printable(text)))
    return tuple(sorted(findings, key=lambda finding: finding.action is not Action.DENY))


def _denials(workload: Workload, problems: Sequence[Problem], snapshot: Snapshot) -> list[Problem]:
    action_for, namespace = snapshot.policy.action_for, workload.ref.namespace
    denied = (p for p in problems if action_for(p.rule, namespace) is Action.DENY)
    return [problem for problem in denied if not _own_excuse(problem, workload)]


def _own_excuse(problem: Problem, workload: Workload) -> str:
    if problem.optional:
        return "it can run without these pods"
    if workload.controlled and problem.rule.outlook is not Outlook.NEVER:
        return "its controller would otherwise get none of the pods that fit"
    return problem.doubt


def _excuse(
    workload: Workload, denials: Sequence[Problem], snapshot: Snapshot, context: Context
) -> str:
    if workload.peak:
        return "an autoscaler may never reach its peak"
    if workload.judged_owner:
        return f"its {workload.judged_owner} is judged instead"
    if reason := context.spared or softening.why_waiting(workload, snapshot.policy):
        return reason
    old = context.old
    if old and workload.controlled:
        return "its controller must be free to change it"
    if not (denials and old) or softening.why_waiting(old, snapshot.policy):
        return ""
    no_worse = softening.only_shrinks(workload, old) or softening.is_no_worse(
        workload, denials, old, _denials(old, _assess(old, snapshot, context).problems, snapshot)
    )
    return "this update makes nothing worse" if no_worse else ""
