"""What the commands share for reading a cluster, with a progress bar and plain notices."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from webhook.cli import options, terminal
from webhook.cluster.client.api import Api, ApiError
from webhook.cluster.read.contents import read_usage
from webhook.cluster.read.reader import Reader
from webhook.engine.snapshot import Snapshot
from webhook.policy.policy import BUILT_IN, Policy


@contextmanager
def reading(api: Api) -> Iterator[Reader]:
    console = Console(stderr=True, color_system="auto" if terminal.wants_colour() else None)
    columns = TextColumn("Reading {task.description}"), BarColumn(), MofNCompleteColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

    def show_progress(name: str, done: int, total: int) -> None:
        bar.update(task, description=name, completed=done, total=total)

    with bar:
        task = bar.add_task("the cluster", total=None)
        reader = Reader(api, show_progress)
        yield reader
    for gap in reader.gaps:
        terminal.notice(f"not read, so nothing that depends on it is judged: {gap}")


def choose_policy(reader: Reader, file: str | None) -> Policy:
    policy = reader.with_cloud(options.load_policy_file(file) if file else _stored(reader))
    if outdated := policy.why_outdated():
        terminal.notice(f"{outdated}; `podfit doctor` gives the cause")
    elif policy.cloud and file:
        terminal.notice(f"{file} is used with GKE's own limits and pools, as the webhook would")
    return policy


def read_snapshot(
    kubeconfig: str | None, context: str | None, namespace: str | None, policy: str | None
) -> tuple[Snapshot, str]:
    """Read a cluster's capacity and what is in use, and give the namespace that is meant."""
    api = Api(kubeconfig, context)
    namespace = namespace or api.namespace
    with reading(api) as reader:
        chosen = choose_policy(reader, policy)
        reader.require_namespace(namespace)
        return Snapshot(chosen, read_usage(reader, namespace)), namespace


def _stored(reader: Reader) -> Policy:
    try:
        policy = reader.policy()
    except ApiError as error:
        if error.status != 403:
            raise
        reader.note("podfit's policy, which you may not get; --policy gives one")
        return BUILT_IN
    if (policy is None or policy is BUILT_IN) and not reader.cloud:
        terminal.notice(
            "the cluster has no podfit policy, so no NAP limit is known; `podfit import` makes one"
        )
    return policy or BUILT_IN
