"""Waiting for what the monitor does, and for the moment at which it has done nothing."""

import time
from datetime import datetime

from harness import wait_until
from harness.objects import pod


def told(plane, namespace):
    """The monitor's Events by their object and cause, such as "Job/train gpu-limit"."""
    found = {}
    for event in plane.events(namespace):
        about, cause = event["involvedObject"], event["message"].partition(":")[0]
        key = f"{about['kind']}/{about['name']} {cause}"
        assert key not in found, f"two Events for {key}"
        found[key] = event
    return found


def wait_told(plane, namespace, key):
    return wait_until(lambda: told(plane, namespace).get(key), f"the Event {key}")


def wait_for_a_full_round(plane):
    """Once a pod made now has its Event, the monitor has dealt with all that came before."""
    namespace = plane.new_namespace()
    plane.apply(pod(schedulerName="nobody"), flags=["-n", namespace])
    wait_told(plane, namespace, "Pod/subject unknown-scheduler")
    plane.kubectl("delete", "pod/subject", "-n", namespace)


def wait_past_creation_of(plane, path):
    """Kubernetes keeps times in whole seconds."""
    created = datetime.fromisoformat(plane.call("GET", path)["metadata"]["creationTimestamp"])
    wait_until(lambda: time.time() > created.timestamp() + 1)
