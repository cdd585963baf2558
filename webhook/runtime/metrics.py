"""Prometheus metrics. Every label has a small fixed set of values: none comes from a manifest."""

from collections.abc import Callable
from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Enum,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

POLICY_STATES = ("loaded", "built-in", "stale", "fallback")

_LATENCY_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 3)


class Metrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Callable[..., Counter]:
            # Looking a child up costs more than counting with it.
            return cache(Counter(f"podfit_{name}", meaning, labels, registry=registry).labels)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"podfit_{name}", meaning, labels, registry=registry)

        self.requests = counter("requests", "Admission requests.", "webhook", "result", "dry_run")
        self.decisions = counter("decisions", "Findings.", "rule", "action", "dry_run")
        self.injections = counter("injections", "Pods that were given tolerations.", "dry_run")
        self.over_budget = Counter(
            "podfit_over_budget",
            "Reviews that were too costly to judge in full.",
            registry=registry,
        )
        self.latency = cache(
            Histogram(
                "podfit_request_duration_seconds",
                "Time to answer an admission request.",
                ["webhook"],
                buckets=_LATENCY_BUCKETS,
                registry=registry,
            ).labels
        )
        self.policy_state = Enum(
            "podfit_policy_state",
            "Which policy is in force.",
            states=POLICY_STATES,
            registry=registry,
        )
        self.certificate_expiry = gauge(
            "certificate_expiry_timestamp_seconds", "When a certificate expires.", "certificate"
        )
        self.source_up = gauge(
            "source_up", "1 while podfit can read this kind of object.", "source"
        )

    def render(self) -> bytes:
        return generate_latest(self._registry)
