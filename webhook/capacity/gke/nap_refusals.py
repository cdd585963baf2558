"""The pods for which NAP creates no pool, whatever their size."""

from collections.abc import Iterator
from typing import TypeAlias

from webhook.capacity.gke.nap_limits import NapLimits
from webhook.machines.gce_accelerators import GPU_TYPES, MAX_SHARED_CLIENTS, chips_in
from webhook.model import labels
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.findings import Problem, Rule, Shortage
from webhook.model.fixes import Advice, RaiseLimit, Tolerate
from webhook.model.quantity import UNIT
from webhook.model.requirements import Requirement, Term, wanted_for
from webhook.model.resources import TPU
from webhook.model.taints import EFFECTS, PREFER_NO_SCHEDULE, Taint, tolerated_by_name
from webhook.model.text import listing
from webhook.policy import gke

# A cause and its fix.
Refusal: TypeAlias = tuple[str, str]
# The labels that a node must have.
_Required: TypeAlias = dict[str, Requirement]

_CLIENTS = [str(count) for count in range(2, MAX_SHARED_CLIENTS + 1)]
# The only values that a new node can have, and how to say so.
_VALUES = {
    labels.OS: (["linux"], "linux"),
    labels.ARCH: (["amd64", "arm64"], "amd64 or arm64"),
    labels.GKE_SHARING: (["time-sharing", "mps"], "time-sharing or mps"),
    labels.GKE_SHARED_CLIENTS: (_CLIENTS, f"2 to {MAX_SHARED_CLIENTS}"),
    labels.GKE_FLEX_START: (["true"], "true"),
}


def as_problem(refusal: Refusal) -> Problem:
    cause, fix = refusal
    return Problem(Rule.NO_MATCHING_NODE, f"NAP creates no node, since {cause}", fix=fix)


def refusals(term: Term, selection: Selection, accelerator: str) -> Iterator[Refusal]:
    """Estimate why NAP refuses the pod, from GKE's source. Its production flags are not known."""
    required = {key: wanted for key, wanted in term if not wanted.may_be_absent}
    yield from _labels(required)
    yield from _partition(required, accelerator)
    yield from _ways_to_pay(required, selection)
    yield from _tpus(required, selection, accelerator)


def _labels(required: _Required) -> Iterator[Refusal]:
    for key, wanted in required.items():
        if key in _VALUES and not any(map(wanted.allows, _VALUES[key][0])):
            _, allowed = _VALUES[key]
            fix = f"Select {allowed}, or ask an administrator to declare a pool that has it."
            yield f"none can have {wanted.spell(key)}", fix
        elif key.startswith("node-role.kubernetes.io/") or _is_reserved(key):
            fix = "Drop that selector, or ask an administrator to declare a pool that has it."
            yield f"none can have the label {key}", fix


def _partition(required: _Required, accelerator: str) -> Iterator[Refusal]:
    wanted, known = required.get(labels.GKE_PARTITION), GPU_TYPES.get(accelerator)
    if wanted and wanted.named and known and not any(map(known.partitions_of, wanted.named)):
        sizes = known.partitions
        fix = f"Select {listing(sizes, 'or', 5)}." if sizes else "Drop that selector."
        yield f"{accelerator} has no MIG partition of {listing(sorted(wanted.named), 'or')}", fix


def _ways_to_pay(required: _Required, selection: Selection) -> Iterator[Refusal]:
    provisioning = required.get(labels.GKE_PROVISIONING)
    is_other = provisioning and not provisioning.allows("flex-start")
    if labels.GKE_FLEX_START in required and (
        is_other or {labels.GKE_SPOT, labels.GKE_PREEMPTIBLE} & required.keys()
    ):
        yield "flex-start goes with no other way to provision", "Select only one of them."
    if gke.requires_preemptible(tuple(required.items())) and tolerated_by_name(
        gke.SPOT_TAINT, selection.tolerations
    ):
        fix = "Drop the spot toleration, or select spot."
        yield "it tries only spot nodes for a pod that tolerates them", fix


def _tpus(required: _Required, selection: Selection, accelerator: str) -> Iterator[Refusal]:
    if TPU not in selection.devices:
        return
    if not accelerator:
        fix = f"Select {labels.GKE_TPU_ACCELERATOR} and a topology."
        yield "the pod requests TPUs and names no type", fix
    elif labels.GKE_ACCELERATOR in required:
        yield "no machine has both TPUs and GPUs", f"Drop {labels.GKE_ACCELERATOR}."


def tpu_limit(term: Term, tpu_type: str, limits: NapLimits, *, needs_one: bool) -> Problem | None:
    """Check a TPU slice against NAP's limit. A slice is created whole or not at all."""
    if (limit := limits.by_tpu_type.get(tpu_type)) is None:
        if limits.unlimited or not needs_one:
            return None
        cause = f"no limit is set for {tpu_type}, so NAP creates 0"
        return Problem(
            Rule.TPU_LIMIT,
            cause,
            fix="Select another TPU type, or ask an administrator to add a NAP limit, "
            "or to declare the pool that has these TPUs.",
        )
    chips = max(1, smallest_slice(term))
    if chips * UNIT <= limit.maximum:
        return None
    cause = f"its slice has {chips} chips, but {limit.title} is {limit.maximum // UNIT} {tpu_type}"
    return Problem.of(
        Rule.TPU_LIMIT,
        cause,
        Advice("select a smaller topology"),
        RaiseLimit(),
        shortages=(Shortage(limit.resource, chips * UNIT, limit.maximum),),
    )


def smallest_slice(term: Term) -> int:
    return min(map(chips_in, wanted_for(term, labels.GKE_TPU_TOPOLOGY).named), default=0)


def _is_reserved(key: str) -> bool:
    """Tell whether the key is in a domain like x-k8s.io, which NAP reserves and never sets."""
    return key.partition("/")[0].endswith("-k8s.io")


def is_custom(key: str) -> bool:
    return not (labels.in_domains(key, gke.STANDARD.domains) or _is_reserved(key))


def custom_label_problems(selection: Selection) -> Iterator[Problem]:
    # NAP reads all terms as one, although the scheduler takes them as alternatives.
    # A later `In` replaces an earlier one, but `Exists` replaces nothing.
    custom: dict[str, Requirement] = {}
    for key, wanted in (pair for term in selection.terms for pair in term):
        if is_custom(key) and not wanted.may_be_absent and (wanted.named or key not in custom):
            custom[key] = wanted
    spend(len(custom) * (10 + len(selection.tolerations) // 4))
    for key, wanted in custom.items():
        if len(wanted.named) != 1:
            yield Problem(
                Rule.NAP_CUSTOM_LABEL,
                f"NAP creates no pool for {wanted.spell(key)}: a custom label needs exactly "
                "one value",
                fix="Name one and tolerate it, drop the selector, "
                "or ask an administrator to declare the pool.",
            )
            continue
        (value,) = wanted.named
        taints = [Taint(key, value, effect) for effect in EFFECTS if effect != PREFER_NO_SCHEDULE]
        if not selection.more_tolerations_possible and not any(
            tolerated_by_name(taint, selection.tolerations) for taint in taints
        ):
            yield Problem.of(
                Rule.NAP_CUSTOM_LABEL,
                f"NAP creates no pool for the custom label {key}={value} unless the pod "
                "tolerates it",
                Tolerate((taints[0],)),
                Advice("drop the selector"),
                Advice("ask an administrator to declare the pool in podfit's policy"),
            )
