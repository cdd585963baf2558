"""`podfit audit`: what is stuck in a cluster, and what the policy says of its workloads."""

from contextlib import suppress
from dataclasses import replace

import click

from webhook.capacity.usage.staleness import staleness
from webhook.capacity.what_if import read_changes
from webhook.cli import live, options, terminal
from webhook.cli.audit import preview
from webhook.cli.audit.exceptions import list_exceptions
from webhook.cli.audit.output import Report, as_json, print_report
from webhook.cli.results import Result, judge_all
from webhook.cluster.client.api import Api
from webhook.cluster.read.contents import read_contents
from webhook.cluster.read.events import read_event_notes
from webhook.documents.errors import InputError
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import judge
from webhook.explain.limit_usage import usage_of
from webhook.explain.live.pending_owners import find_pending_owners
from webhook.explain.live.queued import of_other_kinds
from webhook.explain.today import utc_today


@click.command("audit")
@options.policy("Preview this policy in place of the cluster's.")
@click.option(
    "--capacity",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="Preview these NodePools, Nodes, quotas or their like over the cluster's. Repeatable.",
)
@click.option(
    "--without",
    multiple=True,
    metavar="KIND/NAME",
    help="Preview the cluster without this object, such as nodepool/gpu. Repeatable.",
)
@click.option("-n", "--namespace", help="[default: the context's]")
@click.option("-A", "--all-namespaces", is_flag=True, help="Read every namespace.")
@options.connection
@options.output()
def command(
    policy: str | None,
    capacity: tuple[str, ...],
    without: tuple[str, ...],
    namespace: str | None,
    all_namespaces: bool,
    kubeconfig: str | None,
    context: str | None,
    output: str,
) -> None:
    """List what is stuck and why, and what would be denied, and what is at risk.

    It only reads, and needs no installed webhook. Exits 1 if a workload would be denied.
    """
    api = Api(kubeconfig, context)
    scope = "" if all_namespaces else namespace or api.namespace
    home, in_force = namespace or api.namespace, None
    overlay = read_changes(capacity, home)
    with live.reading(api) as reader:
        chosen = live.choose_policy(reader, policy)
        with suppress(InputError):
            written = reader.policy() if policy else None
            in_force = written and reader.with_cloud(written)
        reader.require_namespace(scope)
        contents = read_contents(reader, scope, chosen.kinds, keep_placed=False)
        events = read_event_notes(reader, scope)
    listings = preview.changed_listings(contents.listings, overlay, without, home)
    snapshot, listed = (
        Snapshot(chosen, preview.inventory_of(listings, contents)),
        contents.workloads,
    )
    workloads = [found.workload for found in listed if not found.finished]
    # A controller's own ReplicaSets, Jobs and Pods would only repeat its findings.
    results = [Result(workload) for workload in workloads if not workload.judged_owner]
    around, backlog = contents.context(scope, workloads, chosen), contents.backlog
    listed = [*listed, *of_other_kinds(backlog, chosen.kinds, scope)]
    # The webhook sees no Pods. Only stuck pods get a search for room, which reads every Node.
    without_pods = replace(snapshot.inventory, holders=None, summary=None)
    admission = Snapshot(chosen, without_pods, earlier=snapshot)
    judge_all(results, admission, around)
    changes = None
    if in_force is not None or capacity or without:
        as_it_is = replace(contents.inventory, holders=None, summary=None)
        before = Snapshot(in_force or chosen, as_it_is)
        outcomes = ((r, judge(r.workload, before, around).outcome) for r in results)
        changes = [(r, old) for r, old in outcomes if old != r.verdict.outcome]
    report = Report(
        find_pending_owners(listed, contents.owner_graph, events, backlog, snapshot, around),
        results,
        usage_of(workloads, snapshot, around),
        staleness(chosen, snapshot.inventory),
        changes,
        reader.gaps,
        list_exceptions(chosen, results, scope, around.today or utc_today()),
        preview.find_at_risk(
            results, admission, listings, (in_force or chosen, contents.inventory), around
        ),
    )
    if output == "json":
        terminal.print_json(as_json(report))
    else:
        print_report(report, scope, complete=contents.is_complete)
    raise SystemExit(int(any(not result.verdict.allowed for result in results)))
