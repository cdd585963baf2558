"""The findings that come of the scheduler's filters: for good, in an update, and for now."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as changed
from functools import partial

from msgspec.structs import replace

from webhook.capacity.source import NodeType
from webhook.engine.filters import constraints_in
from webhook.engine.filters.scene import Scene, When
from webhook.engine.fit.counting import pods_per_node
from webhook.engine.fit.rollouts import rollout_stall, surge_of
from webhook.engine.fit.totals import PodCapacity, partial_fit
from webhook.engine.placement.constraints import Bound, Constraint, OneEach
from webhook.engine.placement.outcome import Outcome
from webhook.engine.placement.sites import Usage
from webhook.engine.rules.check import Results
from webhook.model.findings import Problem, Rule, Unknown
from webhook.model.fixes import Advice, Fix
from webhook.model.text import clauses

_WAIT = Advice("wait for other pods to end")
_MORE_ROOM = Advice("ask an administrator for more room")
_SAMPLED_NODES = 50


def for_good(scene: Scene) -> Results:
    """Find what keeps one role's pods, or those of its update, from a node even in an idle cluster.

    It says nothing where sizes and limits alone allow no more.
    """
    most, update = scene.demand.most, scene.workload.rolling_update
    constraints = constraints_in(scene)
    yield from (one for one in constraints if isinstance(one, Unknown))
    if all(isinstance(one, Unknown) for one in constraints):
        return
    found = _outcome(scene, max(1, most), constraints)
    if found.most.pods < found.unconstrained:
        problem = partial_fit(most, _capacity(found)) if found.most.pods else _no_node(found)
        problem = _graded(problem, scene, most, constraints)
        # Its pods may have got their nodes before a Node came that now holds new ones back.
        if not (problem.is_estimate and scene.is_as_stored and scene.may_be_running):
            yield problem
        elif not scene.knows_pods:
            yield Unknown(problem.cause)
        return
    yield from map(Unknown, found.doubts())
    if update and found.most.pods == most and (surge := surge_of(update, most)):
        constraints = constraints_in(changed(scene, when=When.IN_UPDATE))
        found = _outcome(scene, most + surge, constraints)
        if found.most.pods < found.unconstrained:
            # Loosening a constraint is itself an update, which the old pods would stall.
            stall = rollout_stall(update, most, _capacity(found), has_remedy=False)
            yield _graded(stall, scene, most + surge, constraints)


def for_now(scene: Scene) -> Results:
    """Find what keeps one role's pods from a node now: other pods, and Nodes out of service."""
    constraints = constraints_in(scene)
    in_use, wanted = scene.snapshot.in_use, scene.demand.most
    usage = Usage(in_use.provisioned, partial(room_on, scene) if scene.knows_pods else None)
    if _fits_on_a_sample(scene, constraints, usage):
        return
    found = _outcome(scene, wanted, constraints, usage)
    # Without the Pods, a limit that Nodes use up says nothing: they may be idle, and get replaced.
    if not (scene.knows_pods or found.obstacles):
        return
    if found.most.pods >= wanted:
        yield from map(Unknown, found.doubts())
        return
    ever = _outcome(scene, wanted, constraints_in(changed(scene, when=When.EVER)))
    if found.most.pods < ever.most.pods:
        yield replace(_held_back(found, wanted), is_passing=True).as_estimate()


def _fits_on_a_sample(scene: Scene, constraints: Sequence[Constraint], usage: Usage) -> bool:
    """Try a few Nodes of a large cluster, since working out the room on all of them is slow."""
    is_large = scene.node_index and len(scene.node_index.names) > _SAMPLED_NODES
    # Under a bound on each domain, more Nodes can mean fewer pods.
    if not (is_large and usage.room) or any(isinstance(one, Bound) for one in constraints):
        return False
    found = _outcome(scene, scene.demand.most, constraints, usage._replace(sample=_SAMPLED_NODES))
    return found.most.pods >= scene.demand.most and not found.doubts()


def room_on(scene: Scene, node: str, shape: int) -> int:
    """Count the pods that a Node has room for, beside those that stay."""
    in_use, ask = scene.snapshot.in_use, scene.demand.selection.ask
    if node in scene.own_nodes:
        free = in_use.free(node, shape, ask, scene.stays)
    else:
        free = in_use.free_above(node, shape, ask, scene.rank)
    return pods_per_node(NodeType(node, free, {}), scene.pod.requests)


def _outcome(
    scene: Scene, wanted: int, constraints: Sequence[Constraint], usage: Usage | None = None
) -> Outcome:
    offered = scene.snapshot.ask(scene.demand.with_volumes, estimate=True)
    return Outcome(scene.pod, wanted, constraints, offered, scene.node_index, usage)


def _graded(
    problem: Problem, scene: Scene, wanted: int, constraints: Sequence[Constraint]
) -> Problem:
    """Leave it a proof only if all that the sources could offer does not lift it."""
    proven = [one for one in constraints if isinstance(one, OneEach) and one.is_proof]
    if proven and problem.rule in (Rule.PARTIAL_FIT, Rule.ROLLOUT_STALL):
        offered = scene.snapshot.ask(scene.demand.selection)
        if Outcome(scene.pod, wanted, proven, offered, scene.node_index).most.pods < wanted:
            return problem
    return problem.as_estimate()


def _causes(found: Outcome) -> Iterator[str]:
    if found.obstacles:
        yield clauses(obstacle.cause for obstacle in found.obstacles)
    if found.full:
        more = sum(site.nodes for site in found.full) - 1
        yield f"other pods fill Node {found.full[0].example}" + (
            f" and {more} more" if more else ""
        )
    yield from found.most.causes


def _fixes(found: Outcome) -> list[Fix]:
    return list(dict.fromkeys([*(obstacle.fix for obstacle in found.obstacles), *found.most.fixes]))


def _capacity(found: Outcome) -> PodCapacity:
    causes = ("; ".join(_causes(found)),) if found.obstacles else found.most.causes
    return PodCapacity(found.most.pods, causes, _fixes(found)[0])


def _no_node(found: Outcome) -> Problem:
    # With no obstacle, it is a spread that the pods which run have used up.
    rule = found.obstacles[0].rule if found.obstacles else Rule.POD_CONFLICT
    cause = "; ".join(_causes(found))
    if rule is not Rule.NO_MATCHING_NODE:
        cause = f"no node takes the pod: {cause}"
    return Problem.of(rule, cause, *_fixes(found)[:2], is_passing=not found.obstacles)


def _held_back(found: Outcome, wanted: int) -> Problem:
    pods, causes = found.most.pods, "; ".join(_causes(found))
    # A node that lacks a topology key is no room at any time.
    obstacles = [one for one in found.obstacles if one.rule is not Rule.NO_MATCHING_NODE]
    lead = f"only {pods} of {wanted} pods can run now" if pods else "no node takes the pod now"
    if not obstacles:
        cause = f"{lead}: {causes if found.full else f'other pods use the room; {causes}'}"
        return Problem.of(Rule.BUSY, cause.rstrip("; "), _WAIT, _MORE_ROOM, fitting=pods / wanted)
    fixes = list(dict.fromkeys(obstacle.fix for obstacle in obstacles))[:2]
    rule = Rule.PARTIAL_FIT if pods else obstacles[0].rule
    return Problem.of(rule, f"{lead}: {causes}", *fixes, fitting=pods / wanted)
