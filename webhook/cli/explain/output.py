"""Prints an explanation as text or as JSON."""

from typing import Any

import click

from webhook.cli import terminal
from webhook.cli.results import identity
from webhook.explain.conclusion import PodState
from webhook.explain.explanation import Explanation
from webhook.explain.source_fits import Fit
from webhook.model.text import plural, spelled_out

# `{}` stands for the cause, where no other line gives it.
_CONCLUSIONS = {
    "never": ("Never: waiting will not give it a node.", "red"),
    "partial": ("Only in part: its pods can never all run at once.", "red"),
    "waiting": ("Waiting: it can run once there is room.", "yellow"),
    "held": ("Held: {}.", "yellow"),
    "unknown": ("Unknown: {}.", "yellow"),
    "placed": ("Placed: it already has a node.", "green"),
    "fits": ("Fits: a source can run it.", "green"),
}


def as_json(explanation: Explanation) -> dict[str, Any]:
    unknown = explanation.verdict.unknown
    return {
        **identity(explanation.workload.ref),
        "state": explanation.state,
        "rule": explanation.rule,
        "message": spelled_out(explanation.message),
        "pending": len(explanation.waiting),
        "since": explanation.since or None,
        "sources": [
            {"role": role, "source": source, "answer": fit, "reasons": reasons}
            for role, fits in explanation.roles
            for source, fit, reasons in fits
        ],
        "full": [{"source": x.source, "text": x.text} for x in explanation.conclusion.full],
        "fixes": list(map(spelled_out, explanation.fixes)),
        "notes": explanation.notes,
        "unknown": unknown or [explanation.message] * (explanation.state is PodState.UNKNOWN),
    }


def print_explanation(explanation: Explanation) -> None:
    ref, conclusion = explanation.workload.ref, explanation.conclusion
    title = terminal.styled(f"{ref.kind}/{ref.name}", bold=True)
    click.echo(title + terminal.styled(f" in {ref.namespace}{_pending(explanation)}"))
    for full in conclusion.full:
        terminal.mark(False, spelled_out(f"{full.source}: {full.text}"), indent=2)
    if conclusion.is_in_queue and conclusion.state is not PodState.HELD:
        terminal.mark(False, f"Kueue: {conclusion.message}", indent=2)
    elif not conclusion.full and conclusion.state is not PodState.PLACED:
        _print_sources(explanation)
    click.echo()
    words, colour = _CONCLUSIONS[conclusion.state]
    if conclusion.state is PodState.WAITING and not conclusion.full:
        words = "Waiting: it can run once nothing is in its way."
    click.echo(terminal.styled(words.format(conclusion.message.rstrip(".")), colour))
    for fix in explanation.fixes:
        terminal.item("fix", fix)
    for note in explanation.notes:
        terminal.item("note", note)


def _pending(explanation: Explanation) -> str:
    if not explanation.waiting:
        return ""
    pods = f": {plural(len(explanation.waiting), 'pod')} without a node"
    return f"{pods}, for {terminal.age(explanation.since)}" if explanation.since else pods


def _print_sources(explanation: Explanation) -> None:
    for role, fits in explanation.roles:
        if role:
            click.echo(terminal.styled(f"  {role}"))
        for source, fit, reasons in fits:
            good = None if fit is Fit.UNKNOWN else fit is Fit.FITS
            text = f"{source}: {'; '.join(reasons)}" if reasons else source
            terminal.mark(good, spelled_out(text) if reasons else text, indent=4 if role else 2)
