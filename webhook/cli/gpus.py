"""`podfit gpus`: which GPUs can be had, how many, and the selector for each."""

from collections.abc import Sequence
from typing import Any

import click

from webhook.cli import options, terminal
from webhook.engine.snapshot import Snapshot
from webhook.explain.context import context_of
from webhook.explain.gpus import GpuRow, gpu_rows
from webhook.model.resources import NVIDIA_GPU
from webhook.model.text import printable
from webhook.workloads.reader import DEFAULT_NAMESPACE

_HEADINGS = ("TYPE", "MEMORY", "MOST PER POD", "FREE NOW", "CAN ADD", "ALLOWED", "NODE SELECTOR")


@click.command("gpus")
@options.policy("Use this policy. No cluster is then contacted, unless you name one.")
@options.capacity
@click.option("-n", "--namespace", help="[default: the context's]")
@options.connection
@options.output()
def command(
    policy: str | None,
    capacity: tuple[str, ...],
    namespace: str | None,
    kubeconfig: str | None,
    context: str | None,
    output: str,
) -> None:
    """List the GPU types that a pod can get, how many, and the selector for each."""
    if policy and not (kubeconfig or context):
        snapshot, namespace = (
            options.offline_snapshot(policy, capacity),
            namespace or DEFAULT_NAMESPACE,
        )
    elif capacity:
        raise click.UsageError("--capacity goes with --policy alone; a cluster has its own")
    else:
        # The API client is slow to import, and files do not need it.
        from webhook.cli.live import read_snapshot

        snapshot, namespace = read_snapshot(kubeconfig, context, namespace, policy)
    rows = gpu_rows(snapshot, namespace, context_of((), complete=False))
    if output == "json":
        terminal.print_json({"gpus": list(map(_as_json, rows))})
    elif rows:
        _print_table(rows, namespace)
    else:
        click.echo("podfit knows of no GPU that a pod can get with a selector alone.")
    _tell_of_gaps(snapshot)


def _as_json(row: GpuRow) -> dict[str, Any]:
    return {
        "type": row.offer.type,
        "selector": dict(row.offer.selector),
        "mostPerPod": row.most_per_pod,
        "free": row.free,
        "canAdd": row.can_add,
        "allowed": row.allowed,
        "sources": row.sources,
        "resource": row.offer.resource,
        "memoryGB": row.offer.memory,
    }


def _cells(row: GpuRow) -> list[str]:
    offer = row.offer
    name = (
        offer.type
        if offer.resource in (NVIDIA_GPU, offer.type)
        else f"{offer.type} ({offer.resource})"
    )
    figures = ("?" if n is None else str(n) for n in (row.most_per_pod, row.free, row.can_add))
    # Quotes keep a value such as "true" a string when it is pasted into YAML.
    selector = ", ".join(f'{key}: "{value}"' for key, value in offer.selector)
    allowed = "-" if row.allowed is None else str(row.allowed)
    return [
        name,
        f"{offer.memory} GB" if offer.memory else "?",
        *figures,
        allowed,
        f"{{{selector}}}",
    ]


def _print_table(rows: Sequence[GpuRow], namespace: str) -> None:
    table = [list(_HEADINGS), *([*map(printable, _cells(row))] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    heading, *lines = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
    terminal.heading(heading)
    click.echo("\n".join(lines))
    click.echo("\nCAN ADD is what the autoscaler's limits leave; the cloud may be out of stock.")
    if any(row.allowed is not None for row in rows):
        click.echo(
            printable(f"ALLOWED is what the quota or queue of namespace {namespace} leaves.")
        )
    if any("?" in cells for cells in table):
        click.echo("? means that podfit does not know, or that nothing limits it.")


def _tell_of_gaps(snapshot: Snapshot) -> None:
    if not snapshot.judges_capacity:
        advice = "give the policy `pools`, `nap` or `fixedNodes`, or pass NodePools with --capacity"
        advice = "pass the Nodes with --capacity" if snapshot.policy.fixed_nodes else advice
        terminal.notice(f"warning: podfit does not know which nodes can be added; {advice}")
