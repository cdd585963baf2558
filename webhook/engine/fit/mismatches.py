"""The problems of a pod whose selectors or tolerations suit no node, and what it may have meant."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from webhook.capacity.source import Mismatch, SourceResult
from webhook.model.budget import spend
from webhook.model.demand import Selection
from webhook.model.findings import Problem, Rule
from webhook.model.fixes import Advice, Fix, Rename, Tolerate, renaming
from webhook.model.taints import Taint
from webhook.model.text import listing, nearest
from webhook.policy.providers import PROVIDERS

# Keys have long common prefixes, so only a very close one is a likely misspelling.
_KEY_LIKENESS = 0.85
_REAL_KEYS = {rule.key for provider in PROVIDERS.values() for rule in provider.inject}


def untolerated_taint(
    tainted: Sequence[Sequence[Taint]], selection: Selection, results: Sequence[SourceResult]
) -> Problem:
    def distance(taints: Sequence[Taint]) -> tuple[int, bool]:
        return len(taints), not any(near_miss(taint, selection) for taint in taints)

    taints = min(tainted, key=distance)
    spelled = listing(map(str, taints))
    if any(set(other) != set(taints) for other in tainted):
        cause = f"a taint that it does not tolerate, such as {spelled}"
    else:
        cause = f"the taint {spelled}"
    hint = next(filter(None, (near_miss(taint, selection) for taint in taints)), "")
    fix: Fix = Advice("correct it") if hint else Tolerate(tuple(taints), are_named=True)
    edits: tuple[Fix, ...] = (Tolerate(tuple(taints)),) if hint else ()
    ruled_out = min((r.mismatches for r in results if r.mismatches), key=len, default=())
    if ruled_out and not any(_is_meant_for(taint, selection) for taint in taints):
        # A taint keeps nodes for someone, so it is more often the selector that is wrong.
        selector = listing(mismatch.wanted.spell(mismatch.key) for mismatch in ruled_out)
        hint = f"{hint} Its selector {selector} rules out other nodes.".lstrip()
        fix = Advice("correct that or, only if these nodes are meant for it, tolerate their taint")
        edits = ()
    cause = f"every node that could hold the pod has {cause}"
    return Problem.of(Rule.UNTOLERATED_TAINT, cause, fix, hint=hint, edits=edits)


def _is_meant_for(taint: Taint, selection: Selection) -> bool:
    """Tell whether the pod shows that it means to run on the nodes with this taint."""
    own = [t for t in selection.tolerations if t.key == taint.key]
    if own:
        return any(t.operator != "Equal" or t.value in ("", taint.value) for t in own)
    named = {word for label in selection.names for word in label}
    return (
        bool(near_miss(taint, selection))
        or not named.isdisjoint({taint.key, taint.value} - {"", "true"})
        or (taint.key in selection.devices)
    )


def near_miss(taint: Taint, selection: Selection) -> str:
    """Say what is wrong with a toleration that was surely meant for this taint."""
    for toleration in selection.tolerations:
        if toleration.key != taint.key:
            continue
        if toleration.effect not in ("", taint.effect):
            return f"Its toleration has the effect {toleration.effect}, not {taint.effect}."
        return f"Its toleration has the value {toleration.value!r}, not {taint.value!r}."
    close = nearest(taint.key, (t.key for t in selection.tolerations), _KEY_LIKENESS)
    return f"Its toleration has the key {close}, not {taint.key}." if close else ""


def no_matching_node(selection: Selection, results: Sequence[SourceResult]) -> Problem:
    failures = [result.mismatches for result in results if result.mismatches]
    if not selection.terms:
        cause = "its required node affinity has only empty terms, which match no node"
        return Problem(Rule.NO_MATCHING_NODE, cause)
    if not failures:
        fix = "Ask an administrator to check the pools' requirements."
        return Problem(Rule.NO_MATCHING_NODE, "no source can make a node at all", fix=fix)
    nearest_failure = min(failures, key=len)
    keys = set.intersection(*({mismatch.key for mismatch in failure} for failure in failures))
    everywhere = [mismatch for mismatch in nearest_failure if mismatch.key in keys]
    if everywhere:
        wanted = listing(mismatch.wanted.spell(mismatch.key) for mismatch in everywhere)
    else:
        # Each source fails on something else, so it is the combination that none has.
        wanted = listing(m.wanted.spell(m.key) for failure in failures for m in failure)
        wanted += " together" if len(selection.terms) == 1 else ""
    hints = (_spelling_hint(mismatch, failures, len(everywhere) > 1) for mismatch in everywhere)
    fix, edits = next(filter(None, hints), ("", ()))
    fix += "Change the selector, or ask an administrator to add a pool with that label."
    return Problem(Rule.NO_MATCHING_NODE, f"no node has {wanted}", fix=fix, edits=edits)


def _spelling_hint(
    mismatch: Mismatch, failures: Sequence[Sequence[Mismatch]], say_key: bool
) -> tuple[str, tuple[Rename, ...]] | None:
    """Suggest a correction, from the keys and values that all the sources have for this label."""
    key, named = mismatch.key, mismatch.wanted.named
    alike = [other for failure in failures for other in failure if other.key == key]
    names = sum(len(other.values) + len(other.keys) for other in alike)
    spend(names // 16 + sum(map(len, failures)) // 8)
    values = set[str]().union(*(other.values for other in alike))
    if not named.isdisjoint(values):
        # The value exists, but not together with the other requirements.
        return None
    for value in sorted(named)[:3]:
        if close := nearest(value, values):
            return f"Did you mean {close}? ", renaming(value, close, key)
    if values:
        known = listing(sorted(values), most=5)
        hint = f"Known values{f' of {key}' if say_key else ''}: {known}. "
        return (hint, ()) if named else None
    keys = {other_key for other in alike for other_key in other.keys}
    close = None if key in _REAL_KEYS else nearest(key, keys, _KEY_LIKENESS)
    return (f"Did you mean the key {close}? ", renaming(key, close)) if close else None


def with_labels_meant(
    problems: Iterable[Problem], results: Sequence[SourceResult]
) -> list[Problem]:
    """Point a label that an autoscaler would make a pool for to the pool's that it nearly is."""
    known: dict[str, set[str]] = {}
    for mismatch in (m for result in results for m in result.mismatches[:3] if m.values):
        spend(1 + len(mismatch.values) // 16)
        known.setdefault(mismatch.key, set()).update(mismatch.values)
    return [_with_label_meant(problem, known) if known else problem for problem in problems]


def _with_label_meant(problem: Problem, known: Mapping[str, set[str]]) -> Problem:
    taints = (taint for fix in problem.fixes if isinstance(fix, Tolerate) for taint in fix.taints)
    for key, value in ((taint.key, taint.value) for taint in taints if taint.key in known):
        if edits := renaming(value, nearest(value, known[key]), key):
            return replace(problem, fix=f"Did you mean {edits[0].new}? {problem.fix}", edits=edits)
    return problem
