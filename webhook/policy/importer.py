"""A commented policy from a GKE cluster's description, or from a NAP configuration file."""

import json
import re
from collections.abc import Iterator, Sequence

from webhook.documents.field import Field
from webhook.model import labels
from webhook.model.quantity import GIB, MIB, UNIT
from webhook.model.resources import MEMORY, NVIDIA_GPU
from webhook.model.taints import PREFER_NO_SCHEDULE, Taint
from webhook.model.text import printable
from webhook.policy.gke_pools import GkePool, read_pool

_NEEDS_NO_QUOTES = re.compile(r"(?!(?:true|false|null|yes|no|on|off|y|n)$)[a-z][-a-z0-9_./]*", re.I)
_SPOT_LABELS = (labels.GKE_SPOT, labels.GKE_PREEMPTIBLE)
# The provider's own rules tolerate these.
_BUILT_IN_TAINTS = (*_SPOT_LABELS, NVIDIA_GPU, labels.ARCH, labels.GKE_COMPUTE_CLASS)


def _scalar(value: str | int) -> str:
    return (
        value if isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value) else json.dumps(value)
    )


def _amount(pool: GkePool, resource: str, amount: int) -> str | int:
    if resource != MEMORY:
        return amount // UNIT
    return f"{amount // MIB}Mi" if "custom" in pool.machine_type else f"{amount / GIB:g}Gi"


def _list(values: Sequence[str]) -> str:
    return f"[{', '.join(map(_scalar, values))}]"


def import_policy(root: Field) -> str:
    is_cluster = bool(root["nodePools"] or root["autoscaling"] or root["autopilot"])
    if not (is_cluster or root["resourceLimits"]):
        raise root.error(
            "expected the output of `gcloud container clusters describe`, or a NAP "
            "configuration file with resourceLimits"
        )
    is_autopilot = root["autopilot"]["enabled"].flag()
    origin = f"the cluster {root['name'].text()}".strip() if is_cluster else "a NAP configuration"
    lines = [
        f"# A podfit policy, imported from {printable(origin)}.",
        "# Import again whenever a limit or a pool changes: podfit denies by these figures.",
        "version: 1",
        f"provider: {'gke-autopilot' if is_autopilot else 'gke'}",
    ]
    if is_autopilot:
        return "\n".join(
            [*lines, "# Autopilot manages its own nodes, and has no limits to set.", ""]
        )
    nap = root["autoscaling"] if is_cluster else root
    # gcloud leaves out what is false.
    enabled = nap["enableNodeAutoprovisioning"].flag(not is_cluster)
    lines += _nap(nap) if enabled else ["", "# Node auto-provisioning is off."]
    zones = root["locations"].texts()
    pools = [read_pool(pool, zones) for pool in root["nodePools"].items()]
    pools = [pool for pool in pools if not (enabled and _nap_would_remake(pool, nap))]
    if pools:
        lines += ["", "pools:", *(line for pool in pools for line in _pool(pool))]
    if not is_cluster:
        lines += ["", "# Add `pools` for each hand-made GPU pool that can be at zero nodes."]
    return "\n".join([*lines, *_inject(pools), ""])


def _nap_would_remake(pool: GkePool, nap: Field) -> bool:
    """Its own pools come and go. But one whose GPU type has lost its limit can still grow."""
    limited = {limit["resourceType"].text() for limit in nap["resourceLimits"].items()}
    gpu_type = pool.labels.get(labels.GKE_ACCELERATOR)
    return pool.made_by_nap and (gpu_type is None or gpu_type in limited or not limited)


def _nap(nap: Field) -> Iterator[str]:
    limits = nap["resourceLimits"].items()
    yield from (
        "",
        "# Cluster-wide, in cores, GiB and cards. NAP creates no GPU type that has no limit.",
    )
    yield "nap:"
    yield "  resourceLimits:" if limits else "  resourceLimits: []"
    for limit in limits:
        name, maximum = limit["resourceType"].required().text(), limit["maximum"].count(0)
        yield f"    - {{resourceType: {_scalar(name)}, maximum: {maximum}}}"
    if zones := nap["autoprovisioningLocations"].texts():
        yield f"  autoprovisioningLocations: {_list(zones)}"


def _pool(pool: GkePool) -> Iterator[str]:
    yield f"  - name: {_scalar(pool.name)}"
    capacity = {name: _amount(pool, name, amount) for name, amount in pool.capacity.items()}
    for key, values in (("labels", pool.labels), ("capacity", capacity)):
        if values:
            yield f"    {key}:"
            yield from (f"      {_scalar(k)}: {_scalar(v)}" for k, v in values.items())
    if len(pool.zones) > 1:
        yield f"    zones: {_list(pool.zones)}"
    if pool.taints:
        yield f"    taints: {_list([str(taint) for taint in pool.taints])}"
    yield f"    minNodes: {pool.min_nodes}  # {pool.remark}"
    if pool.max_nodes is not None:
        yield f"    maxNodes: {pool.max_nodes}"


def _inject(pools: Sequence[GkePool]) -> Iterator[str]:
    rules = dict(pair for pool in pools for pair in _rules(pool, pools))
    if not rules:
        return
    yield from (
        "",
        "# GKE's own spot and GPU taints need no rule. These are for your other taints.",
    )
    yield "inject:" if any(rules.values()) else "# inject:"
    yield from (f"  - {rule}" for rule, certain in rules.items() if certain)
    if doubtful := [rule for rule, certain in rules.items() if not certain]:
        yield "  # Each of these would open a pool that may be reserved on purpose:"
        yield from (f"  # - {rule}" for rule in doubtful)


def _rules(pool: GkePool, pools: Sequence[GkePool]) -> Iterator[tuple[str, bool]]:
    """Each rule, and whether it is certain: no pod that it applies to could run without it."""

    def on_all(label: str, taint: Taint) -> bool:
        return all(taint in other.taints for other in pools if label in other.labels)

    for taint in pool.taints:
        if taint.key in _BUILT_IN_TAINTS or taint.effect == PREFER_NO_SCHEDULE:
            continue
        kinds = [key for key in (*_SPOT_LABELS, labels.GKE_ACCELERATOR) if key in pool.labels]
        spelled = f"taint: {_scalar(str(taint))}"
        if pool.labels.get(taint.key) == taint.value:
            yield f"{{selector: {_scalar(f'{taint.key}={taint.value}')}, {spelled}}}", bool(kinds)
            continue
        for label in kinds:
            is_gpu = label == labels.GKE_ACCELERATOR
            trigger = (
                f"resource: {NVIDIA_GPU}" if is_gpu else f"selector: {_scalar(f'{label}=true')}"
            )
            hint = ("gpu", "nvidia", "accelerator") if is_gpu else ("spot", "preempt")
            named_for_it = any(word in str(taint).lower() for word in hint)
            yield f"{{{trigger}, {spelled}}}", named_for_it and on_all(label, taint)
