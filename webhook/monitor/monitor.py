"""Builds the monitor's informers and periodic tasks, and starts them."""

import socket

from webhook.capacity.devices.holders import holders_of
from webhook.capacity.nodes.index import NodeIndex
from webhook.capacity.nodes.summary import may_hold_accelerators, summarise
from webhook.capacity.usage.staleness import staleness
from webhook.cluster.client.api import Api
from webhook.cluster.informers.cloud import follow_cloud
from webhook.cluster.informers.policy import follow_policy
from webhook.cluster.installation import summary
from webhook.importers.overlay import Reading
from webhook.monitor import planned_events, routes
from webhook.monitor.diagnosis.finder import PendingOwnerFinder
from webhook.monitor.gke.sync import GkeSettings, GkeSync
from webhook.monitor.metrics import MonitorMetrics
from webhook.monitor.recorder import Recorder
from webhook.monitor.repair import Repairer
from webhook.monitor.tasks import PeriodicTask
from webhook.monitor.view.cluster_view import View
from webhook.runtime.state import State


class Monitor:
    def __init__(
        self, api: Api, namespace: str, *, repair: bool, gke: GkeSettings | None = None
    ) -> None:
        self._api, self._namespace = api, namespace
        self._state = State(without_policy="the monitor waits for a valid policy")
        # The monitor serves no certificate, so it does not wait for one.
        self._state.first_reads.remove(self._state.certificates.loaded)
        self._view = View(api, self._state)
        registry = self._state.metrics.registry
        self._metrics = MonitorMetrics(registry, lambda: not self._why_unready())
        self._repairer = Repairer(api, self._view, self._metrics.count_repair)
        will_repair = self._repairer.will_repair if repair else lambda pod: False
        self._finder = PendingOwnerFinder(self._view, will_repair)
        self._recorder = Recorder(api, self._metrics.count_event)
        self._sync = gke and GkeSync(api, namespace, self._state, gke, self._metrics.note_cloud)
        self._lasting: list[planned_events.PlannedEvent] = []
        # The number is the least pause between two runs, in seconds. It bounds the task's writes.
        tasks = [
            ("diagnose", self._diagnose, 1),
            ("record Events", self._record, 1),
            ("publish the summary", self._publish, 5),
            ("measure the limits", self._measure, 10),
            *([("repair pods", self._repairer.repair, 1)] if repair else []),
        ]
        self._tasks = [PeriodicTask(*row, why_not=self._view.why_behind) for row in tasks]

    def start(self, policy_config_map: str, listener: socket.socket) -> None:
        api, state = self._api, self._state
        # The view starts first, so that no policy is judged against capacity not yet read.
        self._view.start()
        if self._sync:
            self._metrics.note_cloud(Reading())
            follow_cloud(api, self._namespace, state)
            self._sync.start()
        # The webhook's replicas already record an Event for a bad policy.
        follow_policy(api, self._namespace, policy_config_map, state, records_faults=False)
        for task in self._tasks:
            task.start()
        probes = {"/healthz": self._why_unhealthy, "/readyz": self._why_unready}
        routes.serve(listener, state.metrics.render, probes)

    def _why_unhealthy(self) -> str:
        return next((f"it hangs, trying to {t.name}" for t in self._tasks if t.hangs), "")

    def _why_unready(self) -> str:
        failing = (f"it has long been unable to {t.name}" for t in self._tasks if t.fails)
        return self._view.why_behind() or next(failing, "")

    def _diagnose(self) -> None:
        self._view.follow_the_policy_s_kinds()
        stuck, judged = self._finder.examine()
        self._metrics.stuck = stuck
        help_text, history = self._state.snapshot.policy.help, self._finder.history
        # The newest go first.
        news = (one for one in reversed(stuck) if not one.cause.is_expected)
        found = [planned_events.of_stuck(one, help_text, history) for one in news]
        found += [planned_events.of_finding(top, ref, f) for top, ref, own in judged for f in own]
        self._lasting = [one for one in found if self._view.covers(one.owner.ref.namespace)]

    def _record(self) -> None:
        done = self._repairer.done
        if repaired := [done.popleft() for _ in range(len(done))]:
            owner_graph = self._view.owner_graph()
            for pod, taints in repaired:
                top = owner_graph.top(pod)
                self._recorder.add(planned_events.of_repair(top, pod.workload.ref, taints))
        self._recorder.write(self._lasting, self._view.recorded())

    def _publish(self) -> None:
        snapshot = self._state.snapshot
        inventory = snapshot.inventory
        with_devices = filter(may_hold_accelerators, self._view.bound_pods())
        bound_pods = list(self._view.owner_graph().with_top_owners(with_devices))
        bound_pods += list(holders_of(inventory.published, inventory.facts, bound_pods))
        fleet = inventory.fleet or NodeIndex(())
        usage = summarise(fleet, bound_pods, show_holders=snapshot.policy.show_holders)
        summary.publish(self._api, self._namespace, usage)

    def _measure(self) -> None:
        bound_pods = list(self._view.bound_pods())
        snapshot = self._state.snapshot.with_bound_pods(bound_pods)
        self._metrics.uses = snapshot.occupancy.uses() if snapshot.occupancy else ()
        self._metrics.stale = staleness(snapshot.policy, snapshot.inventory)
