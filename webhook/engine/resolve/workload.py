"""Resolving a workload: working out, once, what the scheduler will see of its pods."""

from msgspec.structs import asdict, astuple, replace

from webhook.engine.context import Context
from webhook.engine.resolve import claims, queue, volumes
from webhook.engine.resolve.admission import admitted, as_selected
from webhook.engine.resolve.completion import completed
from webhook.engine.resolve.resolved import ResolvedDemand, ResolvedWorkload
from webhook.engine.snapshot import Snapshot
from webhook.model.budget import attempt, spend
from webhook.model.demand import Demand, Pod, Selection, Workload
from webhook.model.resources import NVIDIA_GPU, is_gpu_fraction
from webhook.model.taints import Taint
from webhook.policy.provider import Provider

# Volumes and claims must leave enough of the budget for proving a denial. The roles share these.
_VOLUME_STEPS = 10_000
_CLAIM_STEPS = 15_000


def resolve(
    workload: Workload,
    snapshot: Snapshot,
    context: Context,
    *,
    replicas: int | None = None,
    inject: bool = True,
) -> ResolvedWorkload:
    """Apply what its operator, the API server, podfit and the platform will do to its pods.

    `replicas` scales it. `inject` is false for pods that were made without podfit.
    """
    if isinstance(workload, ResolvedWorkload):
        return workload
    workload = completed(workload, snapshot.inventory.facts, context)
    if replicas is not None:
        workload = scaled(workload, replicas)
    workload = queue.with_default_queue(workload, snapshot, context)

    def resolved(demands: tuple[Demand, ...]) -> tuple[ResolvedDemand, ...]:
        return tuple([_resolved(demand, workload, snapshot, inject) for demand in demands])

    fields = asdict(workload)
    fields["demands"] = resolved(workload.demands)
    fields["other_demands"] = resolved(workload.other_demands)
    taints = injected(workload, snapshot) if inject else ()
    found = ResolvedWorkload(**fields, given=workload, injected=taints)
    return queue.through_queue(found, workload, snapshot, context, inject) if found.queue else found


def injected(workload: Workload, snapshot: Snapshot) -> tuple[Taint, ...]:
    """Give the taints for which the workload's pods get a toleration."""
    kinds = snapshot.kinds
    if kinds.traits(workload).follows_nodes or kinds.owner_traits(workload).follows_nodes:
        return ()
    namespace = workload.ref.namespace
    if len(workload.demands) == 1:
        return snapshot.injected(_claiming(workload.demands[0].pod, namespace, snapshot), namespace)
    pods = (_claiming(demand.pod, namespace, snapshot) for demand in workload.demands)
    return tuple(dict.fromkeys(t for pod in pods for t in snapshot.injected(pod, namespace)))


def _claiming(pod: Pod, namespace: str, snapshot: Snapshot) -> Pod:
    if not pod.has_claims:
        return pod
    return claims.with_accelerators(pod, namespace, snapshot.inventory.facts)


def scaled(workload: Workload, replicas: int) -> Workload:
    """Give the workload as it is with this `spec.replicas`."""
    counts = ((demand, demand.per_replica * replicas) for demand in workload.demands)
    return replace(workload, demands=tuple(replace(d, least=n, most=n) for d, n in counts))


def _resolved(
    demand: Demand, workload: Workload, snapshot: Snapshot, inject: bool
) -> ResolvedDemand:
    # This also pays for the rules' own look at the pod.
    spend(50 + demand.pod.selection.weight // 150 + 2 * len(demand.pod.requests))
    inventory, namespace = snapshot.inventory, workload.ref.namespace
    roles = len(workload.demands) + len(workload.other_demands)
    pod = admitted(_claiming(demand.pod, namespace, snapshot), workload, inventory.facts)
    unjudged = _why_unjudged(pod, snapshot.policy.provider)
    claimed = claims.NO_CLAIMS
    if pod.has_claims and not (unjudged or snapshot.kinds.traits(workload).follows_nodes):
        claimed = claims.claims_of(pod, namespace, inventory, _CLAIM_STEPS // roles)
    selection = pod.selection
    if not pod.oversized:
        own = as_selected(pod, workload, snapshot.policy, inventory)
        # The monitor adds a claim's toleration once it knows the claim.
        asking = claims.with_any_accelerator(pod) if claimed.are_partly_unknown else pod
        taints = snapshot.injected(asking, namespace) if inject else ()
        selection = snapshot.injector.as_scheduled((own, taints))
    if claimed.ask:
        pod, selection = claims.with_ask(claimed.ask, pod, selection)
    narrowed: Selection | None = selection
    if (pod.needs.claims or pod.needs.claim_templates) and not unjudged:
        steps = _VOLUME_STEPS // roles
        narrowed = attempt(steps, volumes.narrowed, selection, demand, namespace, inventory)
    return ResolvedDemand(
        pod,
        *astuple(demand)[1:],
        selection=selection,
        with_volumes=narrowed or selection,
        lacks_volumes=narrowed is None,
        unjudged=unjudged,
        claim_doubts=claimed.doubts,
    )


def _why_unjudged(pod: Pod, provider: Provider) -> str:
    devices = pod.selection.devices
    if pod.pinned:
        return "it is pinned to a node"
    if pod.oversized:
        return "its selectors, tolerations or resources are too many to fit"
    if pod.fragment:
        return "it has no containers, so it is only part of a manifest"
    if len(devices) > 1 and NVIDIA_GPU in devices and any(map(is_gpu_fraction, devices)):
        return "it asks for a fraction of a GPU"
    is_virtual = not provider.virtual_labels.isdisjoint(pod.selection.names)
    if is_virtual or pod.scheduler in provider.virtual_schedulers:
        return "it asks for the platform's own nodes, which no pool describes"
    return ""
