"""The rules that look at pod templates alone, and ask no node source."""

from collections.abc import Iterator

from webhook.engine.context import Context
from webhook.engine.filters.scene import Scene, When
from webhook.engine.resolve.resolved import ResolvedDemand, ResolvedWorkload
from webhook.engine.rules.check import for_each_role
from webhook.engine.snapshot import Snapshot
from webhook.model.findings import Problem, Rule
from webhook.model.fixes import Rename, renaming
from webhook.model.labels import is_set_by_controllers
from webhook.model.requirements import matches, term_of
from webhook.model.resources import NVIDIA_GPU
from webhook.model.text import listing, nearest
from webhook.policy.providers import LABEL_CHECKS

_DEFAULT_SCHEDULER = "default-scheduler"
# A list, because real resources are as close as these: nvidia.com/pgpu, nvidia.com/vgpu.
_GPU_TYPOS = ("nvidia.com/gpus", "nvidia.com/GPU", "nvidia/gpu", "nvidia.io/gpu")


@for_each_role
def unknown_scheduler(
    demand: ResolvedDemand, _: ResolvedWorkload, snapshot: Snapshot, __: Context
) -> Iterator[Problem]:
    name, policy = demand.pod.scheduler or _DEFAULT_SCHEDULER, snapshot.policy
    known = (_DEFAULT_SCHEDULER, *policy.schedulers)
    if name not in known and not name.startswith(policy.provider.schedulers):
        close = nearest(name, known, cutoff=0.8)
        yield Problem(
            Rule.UNKNOWN_SCHEDULER,
            f"no known scheduler is named {name!r:.100}, and no other takes its pods",
            fix=(f"Did you mean {close}? " if close else "")
            + "Remove schedulerName or, if that scheduler runs, list it under `schedulers` in "
            "podfit's policy.",
            edits=renaming(name, close),
        )


@for_each_role
def misspelt_or_retired(demand: ResolvedDemand, *_: object) -> Iterator[Problem]:
    pod = demand.pod
    for label_problems in LABEL_CHECKS:
        yield from label_problems(pod)
    for name in pod.selection.devices:
        if name in _GPU_TYPOS:
            fix = f"Did you mean {NVIDIA_GPU}?"
            yield Problem(
                Rule.TOO_LARGE, f"no machine has {name}", fix=fix, edits=(Rename(name, NVIDIA_GPU),)
            )


@for_each_role
def pod_affinity(
    demand: ResolvedDemand, workload: ResolvedWorkload, snapshot: Snapshot, context: Context
) -> Iterator[Problem]:
    """Check that something makes a pod which all the terms select, as the scheduler requires."""
    terms, neighbours = demand.pod.affinities, context.neighbours
    if not (terms and neighbours):
        return
    scene = Scene(demand, workload, snapshot, context, When.EVER)
    wanted = term_of(pair for term in terms for pair in term.selector)
    selector = tuple(pair for pair in wanted if not is_set_by_controllers(pair[0]))

    def is_covered(namespace: str) -> bool:
        return all(scene.covers(term, scene.namespace, namespace) for term in terms)

    is_local = any(term.is_within(scene.namespace) for term in terms)
    if matches(selector, demand.pod.labels) and is_covered(scene.namespace):
        return
    if not neighbours.include(selector, is_covered, scene.namespace if is_local else ""):
        labels = listing(requirement.spell(key) for key, requirement in wanted)
        yield Problem(
            Rule.POD_AFFINITY,
            f"it must run beside a pod with {labels or 'any labels'}, but nothing that was read "
            "makes one",
            fix="Deploy that too, or correct the labelSelector or the term's namespaces.",
        )
