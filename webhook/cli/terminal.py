"""Prints text for people. All of it is printed as plain text, never as markup or escape codes."""

import json
import os
import sys
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import click

from webhook.cli.results import Result
from webhook.model.text import listing, plural, printable

_WIDEST = 110
_LABEL_WIDTH = 7
_COLOURS = {"deny": "red", "warn": "yellow", "inject": "cyan", "skip": "yellow", "fix": "green"}
# A unit is used once the age is at least two of it, so 1.5 hours reads "90 minutes".
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def wants_colour() -> bool:
    return not os.environ.get("NO_COLOR")


def styled(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    text = printable(text)
    return click.style(text, fg=colour, bold=bold or None) if wants_colour() else text


def heading(text: str) -> None:
    click.echo(styled(text, bold=True))


def item(label: str, text: str, colour: str | None = None, *, indent: int = 2) -> None:
    """Print a label and its text, which wraps on a terminal and stays one line for grep."""
    width = _LABEL_WIDTH if len(label) > 1 else 2
    lines = [printable(text)]
    if sys.stdout.isatty():
        columns = min(os.get_terminal_size().columns or _WIDEST, _WIDEST)
        room = max(20, columns - indent - width - 1)
        lines = textwrap.wrap(lines[0], room, break_on_hyphens=False, break_long_words=False)
    head = " " * indent + styled(label.ljust(width), colour or _COLOURS.get(label))
    click.echo(head + ("\n" + " " * (indent + width)).join(lines))


def mark(good: bool | None, text: str, *, indent: int = 0) -> None:
    sign, colour = {True: ("✓", "green"), False: ("✗", "red"), None: ("?", "yellow")}[good]
    item(sign, text, colour, indent=indent)


def print_warnings(title: str, warnings: Sequence[object]) -> None:
    if warnings:
        heading(title)
    for warning in warnings:
        item("warn", str(warning))


def age(since: str) -> str:
    seconds = max(0, int((datetime.now(UTC) - datetime.fromisoformat(since)).total_seconds()))
    unit, length = next((unit for unit in _UNITS if seconds >= 2 * unit[1]), ("second", 1))
    return plural(seconds // length, unit)


def notice(text: str) -> None:
    click.echo(f"podfit: {printable(text)}", err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_result(result: Result, *, unknown: bool = False) -> None:
    """Print a workload's findings and injected tolerations, if there is anything to say."""
    verdict, ref = result.verdict, result.workload.ref
    injected = verdict.injected
    doubts = (str(result.unjudged),) if result.unjudged else verdict.unknown if unknown else ()
    if not (verdict.findings or injected or doubts):
        return
    place = f"{result.file}:{result.line}" if result.file else ref.namespace
    click.echo(f"{styled(f'{place}:')} {styled(f'{ref.kind}/{ref.name}', bold=True)}")
    for finding in verdict.findings:
        item(finding.action.value, finding.message)
    if injected:
        item("inject", f"toleration for {listing(map(str, injected), most=8)}")
    for doubt in doubts:
        item("skip", f"not judged: {doubt}")
    click.echo()


def summary(results: Sequence[Result], skipped: Mapping[str, int] | None = None) -> str:
    outcomes = Counter(result.verdict.outcome for result in results)
    text = f"{plural(len(results), 'workload')}: {outcomes['denied']} denied, "
    text += f"{outcomes['warned']} with warnings"
    if unknown := sum(bool(result.unknown) for result in results):
        text += f", {unknown} not judged"
    if skipped:
        kinds = listing((f"{count} {kind}" for kind, count in skipped.items()), most=5)
        text += f"; {sum(skipped.values())} skipped, of no known kind ({printable(kinds)})"
    return text
