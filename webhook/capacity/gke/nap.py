"""GKE node auto-provisioning: the pools that it would create."""

from collections.abc import Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from webhook.capacity.gke import nap_machines
from webhook.capacity.gke.nap_limits import NapLimits
from webhook.capacity.gke.nap_machines import Choice, shares_asked
from webhook.capacity.gke.nap_refusals import (
    as_problem,
    custom_label_problems,
    is_custom,
    refusals,
    smallest_slice,
    tpu_limit,
)
from webhook.capacity.source import (
    SYSTEM_SHARE,
    Limit,
    Match,
    Mismatch,
    NodeType,
    SourceResult,
    assumed_of,
    gather,
    mismatches_of,
    narrowed,
    untolerated,
    zones_of,
)
from webhook.machines import gce
from webhook.machines.gce_accelerators import GPU_TYPES
from webhook.machines.machine_type import MachineType
from webhook.model import labels, requirements
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.findings import Problem
from webhook.model.quantity import UNIT
from webhook.model.requirements import ABSENT, ANYTHING, Requirement, Term, one_of, wanted_for
from webhook.model.resources import NVIDIA_GPU, STORAGE, TPU
from webhook.model.taints import Taint, tolerated_by_name
from webhook.policy import gke
from webhook.policy.policy import Nap

_NAME = "NAP"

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

# The labels whose values are settled here, or by the choice of machine.
_MODELLED_KEYS = {
    *_MODEL_KEYS,
    *(labels.ARCH, labels.INSTANCE_TYPE, labels.GKE_MACHINE_FAMILY, labels.GKE_FLEX_START),
    *(labels.GKE_ACCELERATOR, labels.GKE_GPU, labels.GKE_TPU_ACCELERATOR, labels.GKE_TPU_TOPOLOGY),
    *(labels.GKE_PARTITION, labels.GKE_SHARED_CLIENTS, labels.GKE_SHARING),
}
# With one of these, a node's storage is not that of the default boot disk.
_DISK_KEYS = (
    "cloud.google.com/gke-ephemeral-storage-local-ssd",
    "cloud.google.com/gke-boot-disk-size",
)
_OTHER_RESOURCES = (*gke.STANDARD.resources, "cloud.google.com/")


class Priority(Struct, frozen=True):
    """One rule of a ComputeClass. Its pools need no limit of their own, and have no spot taint."""

    # The node labels that the rule sets.
    labels: Term = ()
    # GPUs for each node, and the boot disk; 0 if it does not say.
    cards: int = 0
    disk: int = 0
    has_local_disks: bool = False


class NapSource:
    def __init__(self, nap: Nap, limits: NapLimits, estimate: bool) -> None:
        self._limits, self._estimate = limits, estimate
        self._locations, self._disk = nap.locations, nap.disk or gce.DEFAULT_DISK
        self._regions = set(map(_region, nap.locations))
        # Load the machine table now, so that no review waits for its file.
        gce.by_gpu_type()

    def ask(self, selection: Selection) -> SourceResult:
        result = gather(_NAME, (self.match(term, selection) for term in selection.terms))
        return without_claimed_gpus(result, selection)

    def _has(self, term: Term, key: str) -> Requirement:
        if key == labels.GKE_COMPUTE_CLASS:
            return ABSENT
        if key not in labels.ZONE_KEYS or not self._locations:
            return ANYTHING
        # The locations are only defaults: a pod may name any zone of their region.
        named = (zone for name in labels.ZONE_KEYS for zone in wanted_for(term, name).named)
        return one_of(*self._locations, *(z for z in named if _region(z) in self._regions))

    def match(
        self, term: Term, selection: Selection, rule: Priority | None = None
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
        assumed = (k for k in assumed_of(term, has) if k not in _MODELLED_KEYS and not is_custom(k))
        base = Match(
            node_types=(),
            untolerated=() if rule else _blocking_model_taint(model_taints, selection),
            problems=tuple(custom_label_problems(selection)),
            zones=zones_of(term, has(labels.ZONE)),
            assumed=tuple(assumed),
        )
        matches = [
            self._pool(base, term, selection, rule, *kind)
            for kind in self._kinds(term, selection, rule)
        ]
        return matches or [
            Mismatch(key, wanted, self._limits.by_gpu_type)
            for key, wanted in _required_gpu_labels(term)
        ]

    def _kinds(
        self, term: Term, selection: Selection, rule: Priority | None
    ) -> Iterator[tuple[str, str, Choice]]:
        """Yield the device, the device's type and the machines of each pool that NAP may create."""
        tpu_types = wanted_for(term, labels.GKE_TPU_ACCELERATOR)
        if TPU in selection.devices or not tpu_types.may_be_absent:
            for name in sorted(tpu_types.named) or [""]:
                yield TPU, name, nap_machines.with_tpus(term, name)
            return
        # The estimate is that a rule which names no GPU gives none.
        requests_gpus = NVIDIA_GPU in selection.devices and not (rule and self._estimate)
        gpu_labels = _required_gpu_labels(term)
        gpu_types = self._gpu_types(term, requests_gpus or bool(rule and gpu_labels))
        for name in gpu_types:
            yield NVIDIA_GPU, name, nap_machines.with_gpus(term, name, rule.cards if rule else 0)
        if not (gpu_types or gpu_labels):
            yield "", "", nap_machines.without_accelerators(term)

    def _pool(
        self,
        base: Match,
        term: Term,
        selection: Selection,
        rule: Priority | None,
        device: str,
        name: str,
        choice: Choice,
    ) -> Match:
        limits, problems = self._limits_on(term, device, name, rule)
        machines = choice.estimated if self._estimate else choice.possible
        if self._estimate:
            found = [*refusals(term, selection, name), *filter(None, [choice.refusal])]
            problems += map(as_problem, found[:1])
        if name in GPU_TYPES and GPU_TYPES[name].retired:
            problems.append(gke.retirement([name]))
        taints = [Taint(device, "present")] if device else []
        if machines and machines[0].labels.get(labels.ARCH) == "arm64" and not rule:
            taints.append(gke.ARM_TAINT)
        lacking = [n for n in selection.devices if n != device and self._lacks(n, selection)]
        shares = shares_asked(name, term) if device == NVIDIA_GPU else 1
        blank = NodeType(
            key=(name, shares, limits),
            allocatable=dict.fromkeys(lacking, 0),
            limit_cost={},
            limits=limits,
            shares=shares,
            remark=choice.remark,
        )
        has_own_disks = (rule and rule.has_local_disks) or any(key in _DISK_KEYS for key, _ in term)
        disk = None if has_own_disks else (rule.disk if rule else 0) or self._disk
        spend(12 * len(machines))
        return replace(
            base,
            node_types=tuple(self._node_type(blank, machine, disk) for machine in machines)
            or (blank,),
            untolerated=base.untolerated + untolerated(taints, selection),
            has=narrowed(partial(_label_of_pool, device, name), term),
            problems=(*base.problems, *problems),
            assumed=base.assumed if machines or not self._estimate else (*base.assumed, "machines"),
        )

    def _lacks(self, resource: str, selection: Selection) -> bool:
        # A gate's controller may yet replace the resource.
        is_final = self._estimate and not selection.more_tolerations_possible
        return resource == NVIDIA_GPU or (is_final and not resource.startswith(_OTHER_RESOURCES))

    def _limits_on(
        self, term: Term, device: str, name: str, rule: Priority | None
    ) -> tuple[tuple[Limit, ...], list[Problem]]:
        if device == NVIDIA_GPU and not rule:
            return self._limits.on_new(name), []
        is_tpu = device == TPU
        if is_tpu and name and (problem := tpu_limit(term, name, self._limits, needs_one=not rule)):
            return self._limits.general, [problem]
        limits = self._limits.on_existing(name)
        in_slice = smallest_slice(term) * UNIT if is_tpu and self._estimate else 0
        return tuple(_in_whole_slices(x, in_slice) if x.resource == TPU else x for x in limits), []

    def _node_type(self, blank: NodeType, machine: MachineType, disk: int | None) -> NodeType:
        allocatable = (
            gce.allocatable(machine, disk or 0) if self._estimate else dict(machine.capacity)
        )
        if disk is None:
            allocatable.pop(STORAGE, None)
        if NVIDIA_GPU in allocatable:
            allocatable[NVIDIA_GPU] *= blank.shares
        cost = machine.charged
        remark = (blank.remark or SYSTEM_SHARE) if self._estimate else ""
        key = blank.key, *machine.capacity.values(), *cost.values(), allocatable.get(STORAGE)
        allocatable = allocatable | dict(blank.allocatable)
        return replace(blank, key=key, allocatable=allocatable, limit_cost=cost, remark=remark)

    def _gpu_types(self, term: Term, requests_gpus: bool) -> list[str]:
        wanted, limits = wanted_for(term, labels.GKE_ACCELERATOR), self._limits
        if not wanted_for(term, labels.GKE_GPU).allows("true"):
            return []
        if not (requests_gpus or _required_gpu_labels(term)):
            return []
        if wanted.inverted:
            offered = GPU_TYPES if limits.unlimited else limits.by_gpu_type
            types = list(filter(wanted.allows, offered))
            # A family or a machine type rules out the other types, whatever their limits.
            if in_family := [t for t in nap_machines.gpu_types_of(term) if wanted.allows(t)]:
                current = [t for t in in_family if not (t in GPU_TYPES and GPU_TYPES[t].retired)]
                types = [t for t in types if t in in_family or t not in GPU_TYPES] or current
            if requests_gpus and not types:
                # The empty name stands for "any GPU", for which there is no limit.
                return [""]
        else:
            types = sorted(wanted.values)
        # A pod that requests no GPU can only join a node that was made for another pod.
        return [t for t in types if requests_gpus or limits.unlimited or t in limits.by_gpu_type]


def without_claimed_gpus(result: SourceResult, selection: Selection) -> SourceResult:
    if not (selection.ask and selection.ask.needs_gpus):
        return result
    reason = "node auto-provisioning (NAP) creates no pool for a claim on GPUs"
    return replace(result, ignores_claim=reason)


def _label_of_pool(device: str, name: str, key: str) -> Requirement:
    known = {labels.OS: "linux", labels.GKE_ACCELERATOR: name if device == NVIDIA_GPU else ""}
    return one_of(known[key]) if known.get(key) else ANYTHING


def _in_whole_slices(limit: Limit, in_slice: int) -> Limit:
    if not in_slice or not limit.maximum % in_slice:
        return limit
    maximum = limit.maximum // in_slice * in_slice
    return replace(limit, title=f"{limit.title} in whole slices", maximum=maximum)


def _region(zone: str) -> str:
    return zone.rpartition("-")[0]


def _required_gpu_labels(term: Term) -> list[tuple[str, Requirement]]:
    keys = (labels.GKE_ACCELERATOR, labels.GKE_GPU)
    return [(key, wanted) for key, wanted in term if key in keys and not wanted.may_be_absent]


def _creation_mismatches(term: Term) -> list[Mismatch]:
    """Reject selectors on a pool's or a node's name, since NAP chooses those names itself."""
    names = (labels.GKE_NODE_POOL, labels.HOSTNAME)
    return [Mismatch(key, wanted) for key, wanted in term if key in names and not wanted.inverted]


def _blocking_model_taint(taints: list[Taint | None], selection: Selection) -> tuple[Taint, ...]:
    required = [taint for taint in taints if taint is not None]
    if len(required) < len(taints):
        return ()
    if any(tolerated_by_name(taint, selection.tolerations) for taint in required):
        return ()
    return (required[0],)
