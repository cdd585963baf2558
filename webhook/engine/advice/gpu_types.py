"""Naming the GPU types that would run a workload, and the label that a mistaken selector meant."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from msgspec.structs import replace

from webhook.capacity.gpu_offers import POOL_LABELS, TYPE_LABELS, GpuOffer, memory_named
from webhook.engine.advice.changes import has
from webhook.engine.advice.trials import Trials
from webhook.engine.fit.quick import quick_fit
from webhook.model.budget import OverBudgetError, spend
from webhook.model.demand import Pod
from webhook.model.findings import GPU_RULES, Problem, Rule
from webhook.model.fixes import Rename, Reselect, Tolerate, in_words
from webhook.model.labels import GKE_ACCELERATOR
from webhook.model.text import listing

_Labels: TypeAlias = set[tuple[str, str]]

_MOST_NAMED = 2
_MOST_TRIED = 12
_OF_TYPES = (*GPU_RULES, Rule.BUSY, Rule.GPU_RETIRED)
_OF_SELECTORS = (Rule.NO_MATCHING_NODE, Rule.NAP_CUSTOM_LABEL, Rule.UNTOLERATED_TAINT)


def with_gpu_types(problem: Problem, trials: Trials) -> Problem:
    if problem.rule not in (*_OF_TYPES, *_OF_SELECTORS):
        return problem
    pods = [demand.pod for demand in trials.workload.given.demands if has(demand, problem)]
    terms = (term for pod in pods if pod.gpus for term in pod.selection.terms)
    named = {(key, value) for term in terms for key, wanted in term for value in wanted.named}
    if not named:
        return problem
    spend(5 * len(named))
    if problem.rule in _OF_SELECTORS:
        # A pool may have a model in its name, and whoever selects it means that pool.
        models = {(k, v) for k, v in named if k not in POOL_LABELS and memory_named(v)}
        if found := _with_own_label(problem, models, trials):
            return found
        if chosen := _choosing_nothing(models, trials):
            # With a toleration the pod would run, but on whatever GPU comes.
            keys = listing(sorted(key for key, _ in chosen))
            fix = f"{keys} does not choose a GPU here. Select a type that `podfit gpus` lists."
            problem = replace(problem, fix=fix, fixes=(), edits=())
    else:
        chosen = {(key, value) for key, value in named if key in TYPE_LABELS}
    # A pod that names no type has been offered every type already.
    if not chosen or any(isinstance(edit, Rename) for edit in problem.edits):
        return problem
    return _with_others(problem, chosen, pods, trials)


def _with_others(problem: Problem, chosen: _Labels, pods: list[Pod], trials: Trials) -> Problem:
    resources = {name for pod in pods for name in pod.requests}
    found: dict[str, GpuOffer] = {}
    with suppress(OverBudgetError):
        for offer in _others(chosen, resources, trials)[:_MOST_TRIED]:
            fix = Reselect(frozenset(key for key, _ in chosen), offer.selector)
            if len(found) < _MOST_NAMED and offer.type not in found and _runs(problem, fix, trials):
                found[offer.type] = offer
    types = listing(map(_in_words, found.values()), "or")
    when = " now" * (problem.rule is Rule.BUSY)
    return (
        problem.with_fixes(problem.fixes, f"It would run{when} on {types}.") if found else problem
    )


def _others(chosen: _Labels, resources: set[str], trials: Trials) -> list[GpuOffer]:
    """List the other types: those with at least as much memory first, and the nearest first."""
    memory = max((memory_named(value) or 0 for _, value in chosen), default=0)
    offers = trials.snapshot.gpu_offers
    spend(5 * len(offers))
    values = {value for _, value in chosen}
    others = (
        offer
        for offer in offers
        if offer.selector and offer.resource in resources and offer.type not in values
    )
    return sorted(others, key=lambda o: ((o.memory or 0) < memory, abs((o.memory or 0) - memory)))


def _runs(problem: Problem, fix: Reselect, trials: Trials) -> bool:
    """Tell whether the workload is known to run with that selector, and not to have to wait."""
    if (prepared := trials.prepare(problem, fix)) is None:
        return False
    workload, snapshot = prepared
    # Most types fail here, which costs far less than finding out why.
    for demand in (d for d in workload.demands if has(d, problem) and not d.unjudged):
        if quick_fit(demand.pod, snapshot.ask(demand.with_volumes, estimate=True), 1) != []:
            return False
    outcome = trials.run(problem, fix, now=True)
    return outcome is not None and outcome.is_known and not outcome.obstacles


def _in_words(offer: GpuOffer) -> str:
    memory = f"{offer.memory} GB; " if offer.memory else ""
    return f"{offer.type} ({memory}select {', '.join(f'{k}={v}' for k, v in offer.selector)})"


def _with_own_label(problem: Problem, models: _Labels, trials: Trials) -> Problem | None:
    """Point a selector that names a GPU model to the label that this cluster has for it."""
    with suppress(OverBudgetError):
        for fix in _meant(models, trials):
            outcome = trials.run(problem, fix)
            if outcome and not any(other.rule in _OF_SELECTORS for other in outcome.obstacles):
                return replace(problem, fix=in_words([fix]), fixes=(fix,), edits=())
    return None


def _choosing_nothing(models: _Labels, trials: Trials) -> _Labels:
    """Find those of the labels that NAP would put on a node with any GPU."""
    if not models or any(key == GKE_ACCELERATOR for key, _ in models):
        return set()
    spend(3 * len(trials.problems))
    fixes = (fix for p in trials.problems if p.rule is Rule.NAP_CUSTOM_LABEL for fix in p.fixes)
    taints = (taint for fix in fixes if isinstance(fix, Tolerate) for taint in fix.taints)
    return models & {(taint.key, taint.value) for taint in taints}


def _meant(models: _Labels, trials: Trials) -> Iterator[Reselect]:
    for key, value in sorted(models):
        spend(5 * len(trials.snapshot.gpu_offers))
        for offer in trials.snapshot.gpu_offers:
            if offer.is_named_by(value) and offer.selector and key not in dict(offer.selector):
                yield Reselect(frozenset([key]), offer.selector)
