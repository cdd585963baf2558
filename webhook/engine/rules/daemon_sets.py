"""A DaemonSet, which needs a place on every Node that it selects and tolerates."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.nodes.reader import NodeShape
from webhook.capacity.source import untolerated
from webhook.engine.context import Context
from webhook.engine.filters import anti_affinity, host_ports
from webhook.engine.filters.scene import Scene, When
from webhook.engine.fit import phrases
from webhook.engine.fit.mismatches import near_miss
from webhook.engine.inject import as_on_nodes, missing_taints
from webhook.engine.placement.constraints import Barred, NotBeside, Obstacle
from webhook.engine.resolve.resolved import ResolvedWorkload
from webhook.engine.rules.check import Results, budget_for_pods
from webhook.engine.rules.placement import room_on
from webhook.engine.snapshot import Snapshot
from webhook.model.budget import spend
from webhook.model.findings import Problem, Rule, Unknown
from webhook.model.fixes import Advice, Tolerate
from webhook.model.label_index import chosen
from webhook.model.labels import HOSTNAME
from webhook.model.text import listing, plural

_FULL = Obstacle(
    Rule.BUSY,
    "other pods use the room",
    Advice("request less, or give it a PriorityClass that preempts them"),
)


def tolerates_its_nodes(workload: ResolvedWorkload, snapshot: Snapshot, _: Context) -> Results:
    """Check a DaemonSet's own tolerations. Its controller reads them, so a patch comes too late."""
    if not (workload.demands and snapshot.kinds.traits(workload).follows_nodes):
        return
    pod, policy = workload.demands[0].pod, snapshot.policy
    if not snapshot.injected(pod, workload.ref.namespace):
        return
    if missing := missing_taints(pod.selection, policy, keyless_counts=True):
        real = (as_on_nodes(taint, policy.provider) for taint in missing)
        hint = next(filter(None, (near_miss(taint, pod.selection) for taint in real)), "")
        yield Problem(
            Rule.UNTOLERATED_TAINT,
            f"a DaemonSet gets no pod on nodes with the taint {listing(map(str, missing))}, and "
            "podfit cannot patch it",
            fix=f"Add the toleration to its template. {hint}".rstrip(),
            fixes=(Tolerate(missing),),
            paths=workload.demands[0].paths,
        )


def fits_its_nodes(workload: ResolvedWorkload, snapshot: Snapshot, context: Context) -> Results:
    """Check a DaemonSet's pod against each live Node. To select none is normal."""
    if not (workload.demands and snapshot.kinds.traits(workload).follows_nodes):
        return
    demand, node_index = workload.demands[0], snapshot.inventory.fleet
    if demand.unjudged or not node_index:
        yield Unknown(demand.unjudged or f"a {workload.ref.kind} follows the nodes")
        return
    pod, scene = demand.pod, Scene(demand, workload, snapshot, context, When.NOW)
    if pod.has_claims:
        yield Unknown(f"podfit does not model the claims of a {workload.ref.kind}")
    if pod.unmodelled or pod.affinities or pod.spreads:
        what = pod.unmodelled or "pod affinity or topology spread"
        yield Unknown(f"podfit does not model its {what}")
    by_rule: defaultdict[tuple[Rule, bool], dict[str, Obstacle]] = defaultdict(dict)
    with budget_for_pods(snapshot):
        for node, obstacle, is_passing in _obstacles(scene, node_index):
            by_rule[obstacle.rule, is_passing][node] = obstacle
    for (rule, is_passing), by_node in by_rule.items():
        first, nodes = next(iter(by_node.values())), plural(len(by_node), "Node")
        cause = f"its pod cannot run on {nodes} that it selects ({listing(by_node)}): {first.cause}"
        found = Problem.of(rule, cause, first.fix, paths=demand.paths).as_estimate()
        yield replace(found, is_passing=is_passing)


def _obstacles(scene: Scene, node_index: NodeIndex) -> Iterator[tuple[str, Obstacle, bool]]:
    """Yield each Node that cannot take the pod, with why, and whether that may pass."""
    selection = scene.demand.selection
    kept_off = [bool(untolerated(shape.taints, selection)) for shape in node_index.shapes]
    found = node_index.matching(selection.terms) & ~node_index.mask_of(kept_off, ())
    small = [_too_small(scene, shape) for shape in node_index.shapes]
    by_daemons, by_pods = _conflicts(scene, node_index, found)
    if not (any(small) or by_daemons or scene.knows_pods):
        return
    for node, shape in node_index.members(found):
        spend(1)
        # A pod that is there has its place, whatever has come since.
        if scene.is_as_stored and node in scene.own_nodes:
            continue
        if obstacle := small[shape] or by_daemons.get(node):
            yield node, obstacle, False
        elif node in by_pods or (scene.knows_pods and not room_on(scene, node, shape)):
            yield node, by_pods.get(node, _FULL), True


def _conflicts(
    scene: Scene, node_index: NodeIndex, found: int
) -> tuple[dict[str, Obstacle], dict[str, Obstacle]]:
    """Give the obstacles by Node: those of other DaemonSets, and those of bound Pods."""
    by_daemons: dict[str, Obstacle] = {}
    by_pods: dict[str, Obstacle] = {}
    for one in (*host_ports.constraints(scene), *anti_affinity.constraints(scene)):
        if isinstance(one, NotBeside) and one.key == HOSTNAME:
            shared = chosen(node_index.names, found & node_index.running(one.daemon))
            by_daemons |= dict.fromkeys(shared, one.obstacle)
        elif isinstance(one, Barred) and one.key == HOSTNAME:
            by_pods |= one.domains
    return by_daemons, by_pods


def _too_small(scene: Scene, shape: NodeShape) -> Obstacle | None:
    allocatable, selection = dict(shape.allocatable), scene.demand.selection
    spend(2 + len(scene.pod.requests))
    for name, amount in scene.pod.requests.items():
        is_lacking = name in selection.devices and name not in (*selection.served, *shape.uncounted)
        if (there := allocatable.get(name, 0 if is_lacking else amount)) < amount:
            cause = f"it requests {phrases.amount(name, amount)}, and such a Node has "
            fix = Advice("request less, or select only the Nodes that have enough")
            return Obstacle(Rule.TOO_LARGE, cause + phrases.amount(name, there), fix)
    return None
