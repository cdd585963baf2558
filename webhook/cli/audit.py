"""`podfit audit`: what the policy says of the workloads that a cluster already has."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from webhook.capacity.staleness import staleness
from webhook.cli import live, options, terminal
from webhook.cli.results import Result, context_of, judge_all
from webhook.cluster.api import Api
from webhook.documents.errors import InputError
from webhook.engine import phrases
from webhook.engine.snapshot import Snapshot
from webhook.engine.usage import Usage, gpu_usage
from webhook.engine.verdict import judge
from webhook.model.quantity import UNIT
from webhook.model.text import printable

_BAR_WIDTH = 20


@click.command("audit")
@options.policy("Preview this policy in place of the cluster's.")
@click.option("-n", "--namespace", help="[default: the context's]")
@click.option("-A", "--all-namespaces", is_flag=True, help="Read every namespace.")
@options.connection
@options.output()
def command(
    policy: str | None,
    namespace: str | None,
    all_namespaces: bool,
    kubeconfig: str | None,
    context: str | None,
    output: str,
) -> None:
    """List live workloads that would be denied or warned.

    It only reads, and needs no installed webhook. Exits 1 if any would be denied.
    """
    api = Api(kubeconfig, context)
    scope = "" if all_namespaces else namespace or api.namespace
    in_force = None
    with live.reading(api) as reader:
        chosen = live.choose_policy(reader, policy)
        with suppress(InputError):
            in_force = reader.policy() if policy else None
        reader.require_namespace(scope)
        snapshot = Snapshot(chosen, reader.inventory(scope))
        listed = reader.workloads(scope, snapshot.kinds)
    workloads = [found.workload for found in listed if not found.finished]
    # A controller's own ReplicaSets, Jobs and Pods would only repeat its findings.
    results = [Result(workload) for workload in workloads if not workload.judged_owner]
    around = context_of(workloads, complete=reader.read_all_workloads, namespace=scope)
    judge_all(results, snapshot, around)
    changes = None
    if in_force is not None:
        before = Snapshot(in_force, snapshot.inventory)
        outcomes = ((r, judge(r.workload, before, around).outcome) for r in results)
        changes = [(r, old) for r, old in outcomes if old != r.verdict.outcome]
    usage = gpu_usage(workloads, snapshot)
    stale = staleness(chosen, snapshot.inventory)
    if output == "json":
        report = _as_json(results, usage, changes, reader.gaps)
        terminal.print_json({**report, "stale": [sign._asdict() for sign in stale]})
    else:
        for result in results:
            terminal.print_result(result, injections=False)
        _draw(usage)
        if stale:
            click.echo(terminal.styled("The policy may be out of date", bold=True))
            for sign in stale:
                terminal.item("warn", str(sign))
            click.echo()
        if changes is not None:
            _print_changes(changes)
        where = f"namespace {printable(scope)} (-A reads all)" if scope else "all namespaces"
        click.echo(f"In {where}, {terminal.summary(results)}")
    raise SystemExit(int(any(not result.verdict.allowed for result in results)))


def _name(result: Result) -> str:
    ref = result.workload.ref
    return f"{ref.namespace}: {ref.kind}/{ref.name}"


def _as_json(
    results: Sequence[Result],
    usage: Sequence[Usage],
    changes: Sequence[tuple[Result, str]] | None,
    gaps: Sequence[str],
) -> dict[str, Any]:
    report: dict[str, Any] = {
        "results": [result.as_json() for result in results if result.verdict.findings],
        "workloads": len(results),
        "gpus": [
            {
                "type": phrases.counted(limit) if limit else None,
                "source": limit.title if limit else None,
                "requested": cards,
                "limit": limit.maximum // UNIT if limit else None,
            }
            for limit, cards in usage
        ],
        "unread": list(gaps),
    }
    if changes is not None:
        report["changes"] = [
            {**result.workload.ref._asdict(), "before": old, "after": result.verdict.outcome}
            for result, old in changes
        ]
    return report


def _print_changes(changes: Sequence[tuple[Result, str]]) -> None:
    heading = "Against the policy in force" + ("" if changes else ", no verdict changes")
    click.echo(terminal.styled(heading, bold=True))
    for result, old in changes:
        click.echo(printable(f"  {_name(result)}: {old} -> {result.verdict.outcome}"))
    click.echo()


def _draw(usage: Sequence[Usage]) -> None:
    if not usage:
        return
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    for limit, cards in usage:
        if limit is None:
            table.add_row("other", "", str(cards), "under no GPU limit, or free to use several")
            continue
        maximum = limit.maximum // UNIT
        filled = min(_BAR_WIDTH, -(-cards * _BAR_WIDTH // max(1, maximum)))
        bar = Text("█" * filled, "red" if cards > maximum else "green")
        bar.append("░" * (_BAR_WIDTH - filled), "dim")
        note = "no NAP limit" if limit.missing else limit.title
        note += f", over by {cards - maximum}" if cards > maximum else ""
        name = Text(printable(phrases.counted(limit)))
        table.add_row(name, bar, f"{cards} of {maximum}", Text(printable(note)))
    click.echo(terminal.styled("GPUs requested", bold=True))
    width = None if os.isatty(1) else 200
    Console(color_system="auto" if terminal.wants_colour() else None, width=width).print(table)
    click.echo()
