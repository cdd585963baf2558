"""`podfit check`: the webhook's verdicts, offline."""

import gc

import click

from webhook.cli import github, options, terminal
from webhook.cli.results import context_of_files, judge_all, patch_all, read_files


@click.command("check")
@options.policy("The policy, or the manifest of its ConfigMap.", required=True)
@options.capacity
@options.output("github")
@click.option(
    "-n", "--namespace", default="", help="For objects that name none. [default: default]"
)
@click.option("--strict", is_flag=True, help="Fail on warnings and on placeholders too.")
@click.option(
    "--require-judged", is_flag=True, help="Fail unless podfit could judge every workload."
)
@click.argument("paths", nargs=-1, required=True, type=options.PATH, metavar="PATH...")
def command(
    policy: str,
    capacity: tuple[str, ...],
    output: str,
    namespace: str,
    strict: bool,
    require_judged: bool,
    paths: tuple[str, ...],
) -> None:
    """Judge manifests offline.

    A PATH is a file, a folder, or - for standard input.

    Exits 0 if all is allowed, 1 on a denial, and 2 on input that cannot be read.
    """
    # Nearly all that is built here lives until the exit, so garbage collection wastes time.
    gc.disable()
    snapshot = options.offline_snapshot(policy, capacity)
    found = read_files(paths, namespace, snapshot.kinds)
    snapshot = snapshot.with_facts(found.facts)
    results, errors, skipped = found.results, found.errors, dict(sorted(found.skipped.items()))
    context = context_of_files(results, errors, snapshot.inventory)
    judge_all(results, snapshot, context)
    if output == "json":
        patch_all(results, snapshot, context)
        problems = [{"file": e.file, "line": e.line, "message": e.cause} for e in errors]
        listed = [result.as_json() for result in results]
        terminal.print_json({"results": listed, "errors": problems, "skipped": skipped})
        for result in results:
            if result.unjudged:
                terminal.notice(f"not judged: {result.unjudged}")
    elif output == "github":
        for line in github.annotations(found, require_judged):
            click.echo(line)
    else:
        for result in results:
            terminal.print_result(result, unknown=require_judged or snapshot.judges_capacity)
    for error in errors:
        terminal.notice(str(error))
    if not (results or errors):
        terminal.notice("warning: the input holds no workload")
    elif not snapshot.judges_capacity:
        advice = "give the policy `pools` or an enabled `nap`, or pass NodePools with --capacity"
        terminal.notice(f"warning: sizes and limits were not judged; {advice}")
    if output != "json":
        unreadable = f"; {len(errors)} unreadable" if errors else ""
        click.echo(terminal.summary(results, skipped) + unreadable)
    denied = any(not result.verdict.allowed for result in results)
    doubted = any(result.verdict.findings or result.unjudged for result in results)
    unjudged = bool(skipped) or not results or any(result.unknown for result in results)
    failed = denied or (strict and doubted) or (require_judged and unjudged)
    raise SystemExit(2 if errors else int(failed))
