"""What a replica knows. Background threads write it; requests only read it."""

import threading
import time
from dataclasses import replace
from typing import Any

from msgspec import structs

from webhook.capacity.inventory import Inventory
from webhook.capacity.nodes.summary import UsageSummary
from webhook.engine.snapshot import Snapshot
from webhook.facts.store import WatchedKind
from webhook.importers.overlay import Reading, laid_over
from webhook.model.demand import Ref, Workload
from webhook.policy.cloud import Cloud
from webhook.policy.policy import BUILT_IN, Policy
from webhook.runtime.logs import log
from webhook.runtime.metrics import Metrics
from webhook.runtime.policy_memory import PolicyMemory
from webhook.runtime.registered import Registered
from webhook.runtime.tls import Certificates

# After a watch breaks, its last data is trusted for this long.
TRUSTED_SECONDS = 300
_AWAITED = Cloud(fault="podfit has not yet read the limits that its monitor gets from GKE")


class State:
    def __init__(self, without_policy: str = "the built-in policy applies") -> None:
        self._without_policy = without_policy
        self.metrics = Metrics()
        self.certificates = Certificates(self.metrics)
        self.snapshot = Snapshot(BUILT_IN)
        # The snapshot's policy is this one, with the reading of the cloud laid over it.
        self.written_policy = BUILT_IN
        # This is None while a reading is awaited.
        self._reading: Reading | None = Reading()
        self.policy_state = "fallback"
        # This says why the policy in force is not the configured one.
        self.policy_fault = "the policy has not been read yet"
        self.policy_read = threading.Event()
        # These workloads can be scaled. Single reads and writes of a dict are atomic.
        self.targets: dict[Ref, Workload] = {}
        # This is None until podfit reads its webhook configuration, which RBAC may forbid.
        self.registered: Registered | None = None
        self.unreadable: frozenset[str] = frozenset()
        self.forbidden_facts: frozenset[WatchedKind[Any]] = frozenset()
        # Verdicts depend on these watches. The dict says since when each broken one has failed.
        self._relied_on: set[str] = set()
        self._broken_since: dict[str, float] = {}
        self.draining = False
        # A new worker waits briefly for these before it takes requests.
        self.first_reads = [self.policy_read, self.certificates.loaded]
        self.metrics.policy_state.state(self.policy_state)
        self._lock = threading.Lock()
        self._memory = PolicyMemory()

    def why_unready(self) -> str:
        if self.draining:
            return "shutting down"
        if not self.certificates.loaded.is_set():
            return "no certificate yet"
        return "" if self.policy_read.is_set() else "the policy has not been read yet"

    def use_policy(self, policy: Policy) -> None:
        with self._lock:
            self.written_policy = policy
            self._swap(self._policy_in_force(), self.snapshot.inventory)
        self._memory.keep(policy)
        log.info("policy in force", extra={"fields": {"policy": policy.digest}})
        for warning in policy.warnings:
            log.warning(warning)
        self._set_policy_state("built-in" if policy is BUILT_IN else "loaded", "")

    def recall_policy(self) -> None:
        """Start from the last good policy of the worker that this one replaces."""
        policy = self._memory.recall()
        if policy and policy.digest != self.snapshot.policy.digest:
            self.written_policy, self.policy_state = policy, "stale"
            self.snapshot = Snapshot(self._policy_in_force(), self.snapshot.inventory)

    def use_cloud(self, reading: Reading | None) -> None:
        """Take what the monitor has read from the cloud, or None to say that it is awaited."""
        with self._lock:
            # If the ConfigMap is lost, its last figures age. The written ones may be far older.
            has_figures = self._reading and self._reading.cluster.confirmed
            if not has_figures or (reading and reading.cluster.confirmed):
                self._reading = reading
                self._swap(self._policy_in_force(), self.snapshot.inventory)

    def _policy_in_force(self) -> Policy:
        if self._reading is None:
            return structs.replace(self.written_policy, cloud=_AWAITED)
        return laid_over(self.written_policy, self._reading)

    def keep_policy(self, fault: str) -> str:
        """Go on with the policy in force, and return the line that says so."""
        fallback = self.policy_state == "fallback"
        kept = self._without_policy if fallback else "the last good policy stays in force"
        log.error("%s; %s", fault, kept)
        self._set_policy_state("fallback" if fallback else "stale", fault)
        return f"{fault}; {kept}"

    def _set_policy_state(self, name: str, fault: str) -> None:
        self.policy_state, self.policy_fault = name, fault
        self.metrics.policy_state.state(name)
        self.policy_read.set()

    def use_inventory(self, inventory: Inventory) -> None:
        with self._lock:
            self._swap(self.snapshot.policy, inventory)

    def use_watched(self, inventory: Inventory, forbidden: frozenset[WatchedKind[Any]]) -> None:
        """Take the inventory from the watches, but keep the usage summary, which has its own."""
        with self._lock:
            self.forbidden_facts, summary = forbidden, self.snapshot.inventory.summary
            self._swap(self.snapshot.policy, replace(inventory, summary=summary))

    def use_summary(self, summary: UsageSummary | None) -> None:
        with self._lock:
            if summary != self.snapshot.inventory.summary:
                self._swap(self.snapshot.policy, replace(self.snapshot.inventory, summary=summary))

    def _swap(self, policy: Policy, inventory: Inventory) -> None:
        snapshot = Snapshot(policy, inventory, earlier=self.snapshot)
        # This fills the caches now, so that no request has to go through the Nodes.
        _ = snapshot.occupancy, snapshot.gpu_offers
        inventory.evaluate_classes()
        self.snapshot = snapshot

    def report_watch(self, watch: str, readable: bool) -> None:
        with self._lock:
            self.unreadable = self.unreadable - {watch} if readable else self.unreadable | {watch}
            now, broken = time.monotonic(), self.unreadable & self._relied_on
            self._broken_since = {name: self._broken_since.get(name, now) for name in broken}
        self.metrics.source_up.labels(watch).set(readable)

    def rely_on(self, watch: str) -> None:
        """Record that the snapshot now holds data from this watch."""
        with self._lock:
            self._relied_on.add(watch)

    def why_outdated(self) -> str:
        for watch, since in self._broken_since.items():
            if (seconds := time.monotonic() - since) > TRUSTED_SECONDS:
                return f"podfit has not been able to read {watch} for {seconds // 60:.0f} minutes"
        return ""
