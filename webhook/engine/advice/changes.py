"""A workload as it would be with one fix made."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from webhook.engine.resolve.admission import narrowed
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.resolve.workload import scaled
from webhook.model.budget import spend
from webhook.model.demand import Container, Demand, Pod, Workload
from webhook.model.findings import Problem
from webhook.model.fixes import Fix, RequestAtMost, Reselect, RunAtMost
from webhook.model.quantity import UNIT, least_request

_RUNNING = ("main", "sidecar")


def changed(workload: ResolvedWorkload, problem: Problem, fix: Fix) -> Workload | None:
    """Make a fix to the pods that have the problem. Give None if they cannot take it."""
    spend(10 * len(workload.demands))
    match fix:
        case RunAtMost(pods):
            return _with_fewer(workload.given, problem, pods)
        case RequestAtMost(amounts):
            return _with_less(workload, problem, dict(amounts))
        case Reselect():
            return _with_pods(workload.given, problem, lambda pod: _reselected(pod, fix))
    return None


def has(demand: Demand, problem: Problem) -> bool:
    return not problem.paths or not set(demand.paths).isdisjoint(problem.paths)


def in_whole_replicas(workload: Workload, problem: Problem, fix: Fix) -> Fix:
    """Round a count of pods down to one that its author can write, as for groups of three."""
    if isinstance(fix, RunAtMost) and (step := _pods_per_replica(workload, problem)):
        return RunAtMost(fix.pods - fix.pods % step)
    return fix


def _pods_per_replica(workload: Workload, problem: Problem) -> int:
    """Give 0 unless the replicas alone set the number of pods with the problem."""
    own = [demand.per_replica for demand in workload.demands if has(demand, problem)]
    return sum(own) if all(own) else 0


def _with_demands(workload: Workload, change: Callable[[Demand], Demand]) -> Workload:
    demands, others = (tuple(map(change, d)) for d in (workload.demands, workload.other_demands))
    return replace(workload, demands=demands, other_demands=others)


def _with_pods(workload: Workload, problem: Problem, change: Callable[[Pod], Pod]) -> Workload:
    return _with_demands(
        workload, lambda d: replace(d, pod=change(d.pod)) if has(d, problem) else d
    )


def _with_fewer(workload: Workload, problem: Problem, pods: int) -> Workload | None:
    if (peak := workload.peak) and problem.shortages:
        replicas = peak.replicas * pods * UNIT // problem.shortages[0].needed
        return replace(workload, peak=replace(peak, replicas=replicas)) if replicas else None
    if step := _pods_per_replica(workload, problem):
        return scaled(workload, pods // step) if pods >= step else None
    own = [demand for demand in workload.demands if has(demand, problem)]
    # The largest role gives way, as the workers would beside a master.
    largest = max(own, key=lambda demand: demand.most, default=None)
    if largest is None or (most := pods - sum(d.most for d in own) + largest.most) < 1:
        return None

    def fewer(demand: Demand) -> Demand:
        queued = demand.queued and min(demand.queued, most)
        own = replace(demand, least=min(demand.least, most), most=most, queued=queued)
        return own if demand.paths == largest.paths else demand

    found = _with_demands(workload, fewer)
    return replace(found, gang=min(found.gang, sum(demand.most for demand in found.demands)))


def _with_less(
    workload: ResolvedWorkload, problem: Problem, amounts: Mapping[str, int]
) -> Workload | None:
    found = next((d.pod for d in workload.demands if has(d, problem)), None)
    if found is None:
        return None
    # The amounts are of the pod with its defaults and its overhead, and those stay.
    excess = {name: found.requests.get(name, 0) - amount for name, amount in amounts.items()}
    given = _with_pods(workload.given, problem, lambda pod: _reduced(pod, excess))
    parts = (c for demand in given.demands for c in demand.pod.containers)
    return None if any(c.requests.get(name, 0) < 0 for c in parts for name in amounts) else given


def _reduced(pod: Pod, excess: Mapping[str, int]) -> Pod:
    """Take the excess from the containers that request most. An init container is capped."""
    requests, containers = dict(pod.requests), list(pod.containers)
    spend(5 * len(containers) * len(excess))
    for name, over in excess.items():
        most = requests[name] = max(1, requests.get(name, 0) - over)
        each = _ceiling([c.requests.get(name, 0) for c in containers if c.part in _RUNNING], most)
        each -= each % least_request(name)
        containers = [
            _capped(c, name, (each or -1) if c.part in _RUNNING else most) for c in containers
        ]
        # The API server refuses a container's limit that is above its pod's.
        for whole in [c.limits[name] for c in containers if c.part == "pod" and name in c.limits]:
            containers = [_limited(c, name, whole) for c in containers]
    return replace(pod, requests=requests, containers=tuple(containers))


def _ceiling(amounts: Sequence[int], total: int) -> int:
    """Find the highest cap under which the amounts add up to no more than the total."""
    left = total
    for done, amount in enumerate(sorted(amounts)):
        if amount > (share := left // (len(amounts) - done)):
            return share
        left -= amount
    return total


def _capped(container: Container, name: str, most: int) -> Container:
    if (asked := container.requests.get(name, 0)) <= most:
        return container
    # A limit that equals the request goes down with it.
    found = _limited(container, name, most) if container.limits.get(name) == asked else container
    return replace(found, requests={**container.requests, name: most})


def _limited(container: Container, name: str, most: int) -> Container:
    is_over = container.limits.get(name, most) > most
    return replace(container, limits={**container.limits, name: most}) if is_over else container


def _reselected(pod: Pod, fix: Reselect) -> Pod:
    own = pod.selection
    terms = (tuple(pair for pair in term if pair[0] not in fix.keys) for term in own.terms)
    names = frozenset(pair for pair in own.names if pair[0] not in fix.keys)
    rest = replace(own, terms=tuple(dict.fromkeys(terms)), names=names)
    return replace(pod, selection=narrowed(rest, dict(fix.selector)))
