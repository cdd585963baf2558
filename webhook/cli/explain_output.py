"""An explanation as text or as JSON."""

from typing import Any

import click

from webhook.cli import terminal
from webhook.cli.results import identity
from webhook.engine.explanation import Explanation
from webhook.engine.source_fits import Fit
from webhook.model.text import listing, plural

_CONCLUSIONS = {
    "never": ("Never: waiting will not give it a node.", "red"),
    "partial": ("Only in part: its pods can never all run at once.", "red"),
    "waiting": (
        "Waiting for busy nodes: a source can run it, once a node frees up or starts.",
        "yellow",
    ),
    "unknown": ("Unknown: no finding rules it out, but podfit cannot see a node for it.", "yellow"),
    "held": ("Held.", "yellow"),
    "placed": ("Placed: it already has a node.", "green"),
    "fits": ("Fits: a source can run it.", "green"),
}


def as_json(explanation: Explanation) -> dict[str, Any]:
    return {
        **identity(explanation.workload.ref),
        "state": explanation.state,
        "pending": len(explanation.waiting),
        "sources": [
            {"role": role, "source": source, "answer": fit, "reasons": reasons}
            for role, fits in explanation.roles
            for source, fit, reasons in fits
        ],
        "fixes": explanation.fixes,
        "unknown": explanation.verdict.unknown,
    }


def print_explanation(explanation: Explanation) -> None:
    ref, waiting = explanation.workload.ref, explanation.waiting
    pending = f": {plural(len(waiting), 'pod')} without a node" if waiting else ""
    title = terminal.styled(f"{ref.kind}/{ref.name}", bold=True)
    click.echo(title + terminal.styled(f" in {ref.namespace}{pending}"))
    for role, fits in explanation.roles if explanation.state != "placed" else ():
        if role:
            click.echo(terminal.styled(f"  {role}"))
        for source, fit, reasons in fits:
            good = None if fit is Fit.UNKNOWN else fit is Fit.FITS
            text = f"{source}: {'; '.join(reasons)}" if reasons else source
            terminal.mark(good, text, indent=4 if role else 2)
    click.echo()
    click.echo(terminal.styled(*_CONCLUSIONS[explanation.state]))
    for fix in explanation.fixes:
        terminal.item("fix", fix)
    if explanation.ignored:
        terminal.item("note", f"the policy ignores {listing(p.rule for p in explanation.ignored)}")
    if said := next((item.message for item in waiting if item.message), ""):
        terminal.item("note", f"the scheduler says: {said}")
