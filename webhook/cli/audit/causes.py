"""Prints what is stuck, the findings and what is at risk, each grouped by its cause."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

import click

from webhook.cli import terminal
from webhook.cli.results import Result
from webhook.explain.at_risk import AtRisk
from webhook.explain.conclusion import PodState
from webhook.explain.live.pending_owners import PendingOwner
from webhook.model.demand import Ref
from webhook.model.findings import Action
from webhook.model.text import listing, plural, spelled_out

T = TypeVar("T")

_COLOURS = {PodState.NEVER: "red", PodState.PARTIAL: "red"}
_OF_ONE_POD = re.compile(r"^for Pod \S+, ")
_FIGURES = re.compile(r"[0-9]+")


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _names(refs: Sequence[Ref]) -> str:
    if len({ref.namespace for ref in refs}) == 1:
        return f"{listing(f'{ref.kind}/{ref.name}' for ref in refs)} in {refs[0].namespace}"
    return listing(f"{ref.kind}/{ref.name} in {ref.namespace}" for ref in refs)


def _cause_of(stuck: PendingOwner) -> Hashable:
    state, rule, message, _, limits, *_ = stuck.cause
    message = _OF_ONE_POD.sub("", message)
    if state in _COLOURS:
        return state, rule, message
    # Pods that wait for the same thing differ in their sizes, and in their places in a queue.
    return state, rule, limits or _FIGURES.sub("", message)


def print_stuck(entries: Sequence[PendingOwner]) -> None:
    def rank(group: Sequence[PendingOwner]) -> tuple[int, int]:
        return list(PodState).index(group[0].cause.state), -sum(stuck.pods for stuck in group)

    terminal.heading("Stuck, the hopeless first")
    for group in sorted(_grouped(entries, _cause_of), key=rank):
        whole = group[0]._replace(
            without_node=sum(stuck.without_node for stuck in group),
            uncreated=sum(stuck.uncreated for stuck in group),
        )
        state, rule, message, fix, *_ = whole.cause
        names = terminal.styled(_names([stuck.owner.ref for stuck in group]), bold=True)
        age = f"{'up to ' * (len(group) > 1)}{terminal.age(whole.since)}"
        click.echo(f"  {names}: {whole.pods_in_words}, for {age}")
        cause = f"{rule}: {message}" if rule else message
        terminal.item(f"{state:8}", spelled_out(cause), _COLOURS.get(state, "yellow"), indent=4)
        if fix:
            terminal.item("fix     ", fix, "green", indent=4)
    click.echo()


def print_findings(results: Sequence[Result], stuck: Sequence[PendingOwner]) -> None:
    """Print the findings, but for those that have been given as the cause of stuck pods."""
    told = {(one.owner.ref, one.cause.rule) for one in stuck}
    found = [
        (result.workload.ref, finding)
        for result in results
        for finding in result.verdict.findings
        if finding.action is Action.DENY or (result.workload.ref, finding.rule) not in told
    ]
    groups = _grouped(found, lambda pair: pair[1])
    groups.sort(key=lambda group: (group[0][1].action is not Action.DENY, -len(group)))
    if groups:
        terminal.heading("If they were applied now")
    for group in groups:
        click.echo(f"  {terminal.styled(_names([ref for ref, _ in group]), bold=True)}")
        terminal.item(group[0][1].action.value, group[0][1].message, indent=4)
    if groups:
        click.echo()


def print_at_risk(entries: Sequence[AtRisk]) -> None:
    if not entries:
        return
    terminal.heading(
        f"At risk: {plural(len(entries), 'workload')} could not get nodes like today's again"
    )
    for group in sorted(_grouped(entries, lambda one: one.message), key=len, reverse=True):
        click.echo(f"  {terminal.styled(_names([one.ref for one in group]), bold=True)}")
        terminal.item("then", group[0].message, "yellow", indent=4)
    click.echo()
