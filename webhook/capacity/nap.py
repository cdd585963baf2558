"""GKE node auto-provisioning: the pools that it would create."""

from collections.abc import Iterator
from functools import partial

from webhook.capacity.gke_node_types import custom_types, gpu_node_types, shares_asked
from webhook.capacity.nap_limits import NapLimits
from webhook.capacity.source import (
    Match,
    Mismatch,
    NodeType,
    SourceResult,
    assumed_of,
    gather,
    mismatches_of,
    untolerated,
    zones_of,
)
from webhook.machines.gce import GPU_TYPES, GpuType
from webhook.model import labels, requirements
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.findings import Problem, Rule
from webhook.model.quantity import GIB, UNIT
from webhook.model.requirements import (
    ABSENT,
    ANYTHING,
    Requirement,
    Term,
    one_of,
    wanted_for,
)
from webhook.model.resources import CPU, MEMORY, NVIDIA_GPU
from webhook.model.taints import EFFECTS, NO_SCHEDULE, PREFER_NO_SCHEDULE, Taint, tolerated_by_name
from webhook.model.text import listing
from webhook.policy import gke
from webhook.policy.policy import Nap

_NAME = "NAP"
_FRACTIONAL = {name for known in GPU_TYPES.values() for name in known.fractional_machines}
_GPU_TAINT = Taint(NVIDIA_GPU, "present", NO_SCHEDULE)

# Each way to pay for a node: its labels, and its taint.
_MODELS: tuple[tuple[dict[str, str], Taint | None], ...] = (
    ({labels.GKE_PROVISIONING: "standard"}, None),
    ({labels.GKE_PROVISIONING: "flex-start"}, None),
    ({labels.GKE_PROVISIONING: "spot", labels.GKE_SPOT: "true"}, gke.SPOT_TAINT),
    (
        {labels.GKE_PROVISIONING: "preemptible", labels.GKE_PREEMPTIBLE: "true"},
        gke.PREEMPTIBLE_TAINT,
    ),
)
_MODEL_KEYS = (labels.GKE_PROVISIONING, labels.GKE_SPOT, labels.GKE_PREEMPTIBLE)

_ZONE_KEYS = (labels.ZONE, labels.LEGACY_ZONE)
# The labels whose values other code here settles.
_MODELLED_KEYS = {
    *_MODEL_KEYS,
    labels.GKE_ACCELERATOR,
    labels.GKE_GPU,
    labels.GKE_PARTITION,
    labels.GKE_SHARED_CLIENTS,
    labels.GKE_SHARING,
}
# What a pod can have of the largest machine that NAP picks unasked.
_USUAL_ROOM = {CPU: 31 * UNIT, MEMORY: 116 * GIB, NVIDIA_GPU: 0}


class NapSource:
    def __init__(self, nap: Nap, limits: NapLimits) -> None:
        self._limits = limits
        self._locations = nap.locations
        self._regions = set(map(_region, nap.locations))

    def ask(self, selection: Selection) -> SourceResult:
        problems = tuple(_custom_label_problems(selection))
        result = gather(_NAME, (self._match(term, selection, problems) for term in selection.terms))
        others = [name for name in selection.devices if name != NVIDIA_GPU]
        if any(_FRACTIONAL & wanted_for(t, labels.INSTANCE_TYPE).named for t in selection.terms):
            others.append("a part of a GPU")
        if others and result.matches:
            return SourceResult(
                _NAME, unknown=f"podfit has no table of its machines with {listing(others)}"
            )
        return result

    def _has(self, term: Term, key: str) -> Requirement:
        if key == labels.GKE_COMPUTE_CLASS:
            return ABSENT
        if key not in _ZONE_KEYS or not self._locations:
            return ANYTHING
        # The locations are only defaults: a pod may name any zone of their region.
        named = (zone for name in _ZONE_KEYS for zone in wanted_for(term, name).named)
        return one_of(*self._locations, *(z for z in named if _region(z) in self._regions))

    def _match(
        self, term: Term, selection: Selection, problems: tuple[Problem, ...]
    ) -> list[Match] | list[Mismatch]:
        has = partial(self._has, term)
        mismatches = mismatches_of(term, has, ()) + _creation_mismatches(term)
        model_term = tuple(pair for pair in term if pair[0] in _MODEL_KEYS)
        model_taints = [
            taint for model, taint in _MODELS if requirements.matches(model_term, model)
        ]
        if not model_taints:
            mismatches += [
                Mismatch(key, wanted, {model[key] for model, _ in _MODELS if key in model})
                for key, wanted in model_term
            ]
        if mismatches:
            return mismatches
        blocked = _blocking_model_taint(model_taints, selection)
        zones = zones_of(term, has(labels.ZONE))
        assumed = tuple(
            k for k in assumed_of(term, has) if k not in _MODELLED_KEYS and not _is_custom(k)
        )
        gpu_types = self._gpu_types(term, NVIDIA_GPU in selection.devices)
        matches = []
        for name in gpu_types:
            known = GPU_TYPES.get(name, GpuType())
            node_types = gpu_node_types(
                name, shares_asked(name, term), self._limits.on_new(name), custom_types(term)
            )
            taints = (_GPU_TAINT, gke.ARM_TAINT) if known.arm else (_GPU_TAINT,)
            retired = (gke.retirement([name]),) if known.retired else ()
            matches.append(
                Match(
                    node_types,
                    blocked + untolerated(taints, selection),
                    problems + retired,
                    zones,
                    assumed,
                )
            )
        if matches:
            return matches
        if gpu_labels := _required_gpu_labels(term):
            return [Mismatch(key, wanted, self._limits.by_gpu_type) for key, wanted in gpu_labels]
        rooms = _USUAL_ROOM, {NVIDIA_GPU: 0}
        plain = tuple(NodeType(_NAME, room, {}, self._limits.general) for room in rooms)
        return [Match(plain, blocked, problems, zones, assumed)]

    def _gpu_types(self, term: Term, requests_gpus: bool) -> list[str]:
        wanted, limits = wanted_for(term, labels.GKE_ACCELERATOR), self._limits
        if not wanted_for(term, labels.GKE_GPU).allows("true"):
            return []
        if not (requests_gpus or _required_gpu_labels(term)):
            return []
        if wanted.inverted:
            types = list(
                filter(wanted.allows, GPU_TYPES if limits.unlimited else limits.by_gpu_type)
            )
            if requests_gpus and not types:
                # The empty name stands for "any GPU", for which there is no limit.
                return [""]
        else:
            types = sorted(wanted.values)
        # A pod that requests no GPU can only join a node that was made for another pod.
        return [t for t in types if requests_gpus or limits.unlimited or t in limits.by_gpu_type]


def _region(zone: str) -> str:
    return zone.rpartition("-")[0]


def _required_gpu_labels(term: Term) -> list[tuple[str, Requirement]]:
    keys = (labels.GKE_ACCELERATOR, labels.GKE_GPU)
    return [(key, wanted) for key, wanted in term if key in keys and not wanted.may_be_absent]


def _creation_mismatches(term: Term) -> list[Mismatch]:
    """NAP chooses the names of its pools and nodes, so a pod cannot ask it for one."""
    names = (labels.GKE_NODE_POOL, labels.HOSTNAME)
    return [Mismatch(key, wanted) for key, wanted in term if key in names and not wanted.inverted]


def _blocking_model_taint(taints: list[Taint | None], selection: Selection) -> tuple[Taint, ...]:
    required = [taint for taint in taints if taint is not None]
    if len(required) < len(taints):
        return ()
    if any(tolerated_by_name(taint, selection.tolerations) for taint in required):
        return ()
    return (required[0],)


def _is_custom(key: str) -> bool:
    return not labels.in_domains(key, gke.STANDARD.domains)


def _custom_label_problems(selection: Selection) -> Iterator[Problem]:
    # NAP reads all terms as one, although the scheduler takes them as alternatives.
    # A later `In` replaces an earlier one, but `Exists` replaces nothing.
    custom: dict[str, Requirement] = {}
    for key, wanted in (pair for term in selection.terms for pair in term):
        if _is_custom(key) and not wanted.may_be_absent and (wanted.named or key not in custom):
            custom[key] = wanted
    spend(len(custom) * (10 + len(selection.tolerations) // 4))
    for key, wanted in custom.items():
        if len(wanted.named) != 1:
            yield Problem(
                Rule.NAP_CUSTOM_LABEL,
                f"NAP creates no pool for {wanted.spell(key)}: a custom label needs exactly "
                "one value",
                fix="Name one and tolerate it, drop the selector, or declare the pool.",
            )
            continue
        (value,) = wanted.named
        taints = [Taint(key, value, effect) for effect in EFFECTS if effect != PREFER_NO_SCHEDULE]
        if not selection.more_tolerations_possible and not any(
            tolerated_by_name(taint, selection.tolerations) for taint in taints
        ):
            yield Problem(
                Rule.NAP_CUSTOM_LABEL,
                f"NAP creates no pool for the custom label {key}={value} unless the pod "
                "tolerates it",
                fix=f"Add a toleration for {taints[0]}, drop the selector, or declare "
                "the pool in podfit's policy.",
            )
