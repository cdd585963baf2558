"""Each source's own answer for a pod, where a verdict gives only their sum."""

from enum import StrEnum
from typing import NamedTuple

from webhook.capacity.source import SourceResult
from webhook.engine.fit import diagnose
from webhook.engine.snapshot import Snapshot, why_unjudged
from webhook.model.demand import Demand, Pod, Selection, Workload


class Fit(StrEnum):
    FITS = "fits"
    NEVER = "never"
    UNKNOWN = "unknown"


class SourceFit(NamedTuple):
    source: str
    fit: Fit
    reasons: tuple[str, ...] = ()


def cannot_tell(reason: str) -> list[SourceFit]:
    return [SourceFit("every source", Fit.UNKNOWN, (reason,))]


def source_fits(workload: Workload, demand: Demand, snapshot: Snapshot) -> list[SourceFit]:
    if reason := why_unjudged(demand.pod):
        return cannot_tell(reason)
    survey = snapshot.survey(demand.pod, workload)
    fits = [_fit(demand.pod, survey.selection, result) for result in survey.results]
    if not snapshot.judges_capacity:
        reason = "the policy has no `nap` or `pools`, and there is no Karpenter pool"
        fits.append(SourceFit("new nodes", Fit.UNKNOWN, (reason,)))
    return fits


def overall(fits: list[SourceFit]) -> Fit:
    given = {source.fit for source in fits}
    return next((fit for fit in (Fit.FITS, Fit.UNKNOWN) if fit in given), Fit.NEVER)


def _fit(pod: Pod, selection: Selection, result: SourceResult) -> SourceFit:
    if result.unknown:
        return SourceFit(result.source, Fit.UNKNOWN, (result.unknown,))
    reasons = tuple(problem.cause for problem in diagnose(pod, selection, [result]))
    return SourceFit(result.source, Fit.NEVER if reasons else Fit.FITS, reasons)
