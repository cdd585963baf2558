"""Prints an audit as text or as JSON."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from webhook.capacity.usage.staleness import Staleness
from webhook.cli import terminal
from webhook.cli.audit import causes, exceptions, usage
from webhook.cli.results import Result, identity
from webhook.explain.at_risk import AtRisk
from webhook.explain.limit_usage import Usage
from webhook.explain.live.pending_owners import PendingOwner
from webhook.model.text import printable, spelled_out


class Report(NamedTuple):
    stuck: Sequence[PendingOwner]
    results: Sequence[Result]
    usage: Sequence[Usage]
    stale: Sequence[Staleness]
    # Each comes with its outcome under the current policy. Without a preview, this is None.
    changes: Sequence[tuple[Result, str]] | None
    gaps: Sequence[str]
    exceptions: Sequence[exceptions.Listed]
    at_risk: Sequence[AtRisk]


def as_json(report: Report) -> dict[str, Any]:
    found: dict[str, Any] = {
        "stuck": [_stuck_as_json(stuck) for stuck in report.stuck],
        "results": [result.as_json() for result in report.results if result.verdict.findings],
        "workloads": len(report.results),
        **usage.as_json(report.usage),
        "unread": list(report.gaps),
        "stale": [sign._asdict() for sign in report.stale],
        "exceptions": [listed.as_json() for listed in report.exceptions],
        "atRisk": [
            {**identity(one.ref), "rule": one.rule, "message": one.message}
            for one in report.at_risk
        ],
    }
    if report.changes is not None:
        found["changes"] = [
            {**result.workload.ref._asdict(), "before": old, "after": result.verdict.outcome}
            for result, old in report.changes
        ]
    return found


def _stuck_as_json(stuck: PendingOwner) -> dict[str, Any]:
    state, rule, message, *_ = stuck.cause
    counts = {"pods": stuck.pods, "since": stuck.since}
    return {
        **identity(stuck.owner.ref),
        **counts,
        "state": state,
        "rule": rule,
        "message": spelled_out(message),
    }


def print_report(report: Report, scope: str, *, complete: bool) -> None:
    """Print an audit as text. `complete` is false if some workloads or Pods were not read."""
    if report.stuck:
        causes.print_stuck(report.stuck)
    else:
        terminal.heading("Nothing is stuck" if complete else "Nothing that could be read is stuck")
        click.echo()
    causes.print_findings(report.results, report.stuck)
    causes.print_at_risk(report.at_risk)
    usage.draw(report.usage)
    exceptions.draw(report.exceptions)
    if report.stale:
        terminal.print_warnings("The policy may be out of date", report.stale)
        click.echo()
    if report.changes is not None:
        _print_changes(report.changes)
    where = f"namespace {printable(scope)} (-A reads all)" if scope else "all namespaces"
    stuck = f"; {len(report.stuck)} stuck" if report.stuck else ""
    risks = f"; {len(report.at_risk)} at risk" if report.at_risk else ""
    click.echo(f"In {where}, {terminal.summary(report.results)}{stuck}{risks}")


def _print_changes(changes: Sequence[tuple[Result, str]]) -> None:
    terminal.heading(
        "Against the cluster as it is"
        + ("" if changes else ", no verdict changes on today's Nodes")
    )
    for result, old in changes:
        ref = result.workload.ref
        name = f"{ref.namespace}: {ref.kind}/{ref.name}"
        click.echo(printable(f"  {name}: {old} -> {result.verdict.outcome}"))
    click.echo()
