"""Whether one pod can ever get a node, and if not, every reason."""

from collections.abc import Sequence
from typing import NamedTuple

from webhook.capacity.source import Limit, Match, NodeType, SourceResult, best_equipped
from webhook.engine.fit import mismatches, oversized
from webhook.engine.fit.counting import node_charge, pod_charge, pods_per_node, runs_alone
from webhook.engine.fit.oversized import ExceededLimit
from webhook.engine.fit.unmet_claims import no_matching_device
from webhook.model.budget import spend
from webhook.model.demand import Pod, Selection
from webhook.model.devices import CLAIMED
from webhook.model.findings import Problem
from webhook.model.resources import GPUS


class Candidate(NamedTuple):
    """A node type that is large enough for the pod, and the limits that its node is over."""

    match: Match
    over_gpu_limits: tuple[ExceededLimit, ...]
    over_other_limits: tuple[ExceededLimit, ...]

    @property
    def obstacles(self) -> frozenset[str]:
        named = {problem.rule.value for problem in self.match.problems}
        named.update(["taint"] if self.match.untolerated else [])
        named.update(["limit"] if self.over_other_limits else [])
        return frozenset(named)


def why_unschedulable(
    pod: Pod, selection: Selection, results: Sequence[SourceResult]
) -> list[Problem]:
    """List why none of these sources can ever run the pod. The list is empty if one can."""
    matches = [match for result in results for match in result.matches]
    if not matches:
        return [mismatches.no_matching_node(selection, results)]
    first_types = (t for match in matches if match.is_schedulable for t in match.node_types[:1])
    if any(runs_alone(node_type, pod.requests, 1, 1) for node_type in first_types):
        # Only the totals are in question.
        return []
    pairs = [(match, node_type) for match in matches for node_type in match.node_types]
    candidates = [_candidate(m, t, pod) for m, t in pairs if pods_per_node(t, pod.requests)]
    if within_gpu_limits := [c for c in candidates if not c.over_gpu_limits]:
        return _lesser_problems(_least_obstructed(within_gpu_limits), selection, results)
    if selection.ask and not any(node_type.may_have([CLAIMED]) for _, node_type in pairs):
        return [no_matching_device(selection.ask, results)]
    # A machine without the pod's devices would only give a wrong cause, however large it is.
    devices = (*pod.selection.devices, CLAIMED) if selection.ask else pod.selection.devices
    node_types = best_equipped([node_type for _, node_type in pairs], devices)
    if not candidates:
        spend(len(pairs) * (2 + len(pod.requests) // 4))
        exceeded = [over for result in results for over in _exceeded_by_request(result, pod)]
        problems = [oversized.gpu_limit(pod, exceeded, node_types)] if exceeded else []
        everywhere = (p for p in matches[0].problems if all(p in m.problems for m in matches))
        return [*problems, oversized.too_large(pod, node_types), *everywhere]
    exceeded = [over for candidate in candidates for over in candidate.over_gpu_limits]
    over_limit = oversized.gpu_limit(pod, exceeded, node_types)
    return [over_limit, *_lesser_problems(_least_obstructed(candidates), selection, results)]


def _is_on_gpus(limit: Limit, pod: Pod) -> bool:
    return limit.resource in GPUS and limit.resource in pod.requests


def _candidate(match: Match, node_type: NodeType, pod: Pod) -> Candidate:
    spend(7 + len(match.problems))
    exceeded = [
        ExceededLimit(limit, charge, node_type.shares)
        for limit in (() if node_type.existing_nodes else node_type.limits)
        if (charge := node_charge(node_type, limit.resource, pod.requests)) > limit.maximum
    ]
    on_gpus = tuple(over for over in exceeded if _is_on_gpus(over.limit, pod))
    return Candidate(match, on_gpus, tuple(x for x in exceeded if x not in on_gpus))


def _exceeded_by_request(result: SourceResult, pod: Pod) -> list[ExceededLimit]:
    """List the GPU limits that the request alone exceeds, if they block the whole source."""
    by_node_type = [
        [
            ExceededLimit(limit, None, node_type.shares)
            for limit in node_type.limits
            if _is_on_gpus(limit, pod)
            and pod_charge(node_type, limit.resource, pod.requests) > limit.maximum
        ]
        for match in result.matches
        for node_type in match.node_types
        if not node_type.existing_nodes and node_type.may_have(pod.selection.devices)
    ]
    return [over for exceeded in by_node_type for over in exceeded] if all(by_node_type) else []


def _least_obstructed(candidates: list[Candidate]) -> list[Candidate]:
    """Drop each candidate that has all of another's obstacles and more, as it only adds noise."""
    obstacles = [candidate.obstacles for candidate in candidates]
    kinds = set(obstacles)
    return [
        c for c, own in zip(candidates, obstacles, strict=True) if not any(k < own for k in kinds)
    ]


def _lesser_problems(
    candidates: list[Candidate], selection: Selection, results: Sequence[SourceResult]
) -> list[Problem]:
    own = dict.fromkeys(problem for c in candidates for problem in c.match.problems)
    problems = mismatches.with_labels_meant(own, results) if own else []
    if tainted := list(filter(None, dict.fromkeys(c.match.untolerated for c in candidates))):
        problems.append(mismatches.untolerated_taint(tainted, selection, results))
    if by_candidate := [c.over_other_limits for c in candidates if c.over_other_limits]:
        problems.append(oversized.resource_limit(by_candidate))
    return problems
