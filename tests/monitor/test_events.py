"""What the monitor tells the owners of workloads, and whoever is on call."""

import json
import signal

import pytest

from harness import wait_until
from harness.installation import HOME, MONITOR
from harness.objects import L4, deployment, job, node, owned_by, pod, policy, stateful_set, thing
from tests.support.monitoring import told, wait_for_a_full_round, wait_told

LIMITS = policy(nap={"nvidia-l4": 4}, actions={"*": "warn"}, help="Ask in #ml.")
TOO_MANY = {"select": L4, "gpus": 8}


@pytest.fixture(scope="module")
def watched(installed, plane):
    plane.apply(node("plain"))
    installed.start_monitor()
    return installed


@pytest.fixture(autouse=True)
def limits(watched):
    watched.set_policy(LIMITS)


def test_twenty_stuck_pods_get_one_event_across_restarts(watched, plane, namespace):
    def stuck():
        labels = {"namespace": namespace, "rule": "gpu-limit", "state": "never"}
        return watched.monitor.metric("podfit_stuck_pods", **labels)

    plane.apply(deployment(20, **TOO_MANY), flags=["-n", namespace])
    wait_until(lambda: stuck() == 20)
    wait_told(plane, namespace, "Deployment/subject gpu-limit")
    wait_until(lambda: "20 pods" in plane.events(namespace)[0]["message"])
    (first,) = plane.events(namespace)
    assert (first["type"], first["reason"]) == ("Warning", "GpuLimit")
    assert first["message"] in plane.kubectl("describe", "deployment", "-n", namespace).stdout
    assert watched.monitor.metric("podfit_stuck_oldest_seconds", namespace=namespace) > 0

    watched.start_monitor()
    wait_for_a_full_round(plane)
    plane.stop_api_server()
    wait_until(lambda: not watched.monitor.metric("podfit_monitor_current"))
    assert not watched.monitor.is_ready()
    assert watched.monitor.request("GET", "/healthz")[0] == 200
    plane.start_api_server()
    watched.wait_in_force()
    wait_for_a_full_round(plane)

    assert (plane.events(namespace), stuck()) == ([first], 20)
    plane.kubectl("scale", "deployment/subject", "--replicas=0", "-n", namespace)
    wait_until(lambda: stuck() == 0)


def test_an_event_gives_the_cause_the_numbers_and_the_fix(plane, namespace):
    plane.apply(pod(**TOO_MANY), flags=["-n", namespace])
    message = wait_told(plane, namespace, "Pod/subject gpu-limit")["message"]
    assert message.startswith("gpu-limit: 1 pod without a node: ")
    assert "(NAP) limit is 4. Request at most 4" in message
    assert message.endswith("Ask in #ml.")


def test_an_event_is_renewed_while_its_cause_lasts(watched, plane, namespace):
    plane.apply(pod(**TOO_MANY), flags=["-n", namespace])
    first = wait_told(plane, namespace, "Pod/subject gpu-limit")
    watched.stop_monitor()
    path = f"/api/v1/namespaces/{namespace}/events/{first['metadata']['name']}"
    plane.call("PATCH", path, {"lastTimestamp": "2020-01-01T00:00:00Z"})
    watched.start_monitor()
    wait_until(lambda: plane.call("GET", path)["count"] == 2, "the Event to be renewed")
    assert plane.call("GET", path)["firstTimestamp"] == first["firstTimestamp"]


def test_each_event_is_on_the_top_level_owner(plane, namespace):
    model = owned_by("example.com/v1", "Model")
    template = {"spec": job(**TOO_MANY)["spec"]}
    nightly = thing("batch/v1", "CronJob", {"schedule": "0 0 29 2 *", "jobTemplate": template})
    plane.apply(
        deployment(2, "served", meta=model, **TOO_MANY),
        nightly,
        deployment(2, "healthy"),
        pod("later", schedulingGates=[{"name": "example.com/later"}]),
        flags=["-n", namespace],
    )
    plane.kubectl("create", "job", "now", "--from=cronjob/subject", "-n", namespace)
    wait_for_a_full_round(plane)
    wait_until(lambda: len(told(plane, namespace)) >= 2)
    events = told(plane, namespace)
    assert set(events) == {"Model/owner gpu-limit", "CronJob/subject gpu-limit"}
    assert events["Model/owner gpu-limit"]["involvedObject"]["apiVersion"] == "example.com/v1"


def test_an_owner_is_found_through_a_pod_that_has_a_node(watched, plane, namespace):
    """A LeaderWorkerSet's leader owns its workers' StatefulSet in this way."""

    def leaders():
        return [found for found in plane.pods(namespace) if "nodeName" in found["spec"]]

    plane.apply(stateful_set(name="leaders"), flags=["-n", namespace])
    (leader,) = wait_until(leaders)
    owner = {key: leader["metadata"][key] for key in ("name", "uid")}
    meta = {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "controller": True, **owner}]}
    workers = stateful_set(name="workers", meta=meta, **TOO_MANY)
    plane.apply(workers, pod("executor", meta, **TOO_MANY), flags=["-n", namespace])

    wait_told(plane, namespace, "StatefulSet/leaders gpu-limit")
    assert len(told(plane, namespace)) == 1
    (stuck,) = json.loads(watched.podfit("audit", "-n", namespace, "-o", "json").stdout)["stuck"]
    assert (stuck["kind"], stuck["name"], stuck["pods"]) == ("StatefulSet", "leaders", 2)


def test_findings_follow_an_apply_and_a_change_of_policy(watched, plane, namespace):
    paused = {"suspend": True}
    subjects = job("large", paused, **TOO_MANY), job("modest", paused, select=L4, gpus=4)
    plane.apply(*subjects, job("edited", paused), flags=["-n", namespace])
    wait_told(plane, namespace, "Job/large gpu-limit")
    assert len(told(plane, namespace)) == 1
    moved = '{"spec": {"template": {"spec": {"nodeSelector": {"team": "none"}}}}}'
    plane.kubectl("patch", "job/edited", "-p", moved, "-n", namespace)
    wait_until(lambda: any(key.startswith("Job/edited") for key in told(plane, namespace)))
    watched.set_policy({**LIMITS, **policy(nap={"nvidia-l4": 2})})
    assert "limit is 2" in wait_told(plane, namespace, "Job/modest gpu-limit")["message"]


def test_pods_that_cannot_be_created_are_stuck_too(watched, plane, namespace):
    plane.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    plane.apply(deployment(3), flags=["-n", namespace])
    message = wait_told(plane, namespace, "Deployment/subject unknown")["message"]
    cause = "the last try to create a pod was refused: violates PodSecurity"
    assert message.startswith(f"unknown: 3 pods not created: {cause}")
    labels = {"namespace": namespace, "rule": "none", "state": "unknown"}
    assert watched.monitor.metric("podfit_stuck_pods", **labels) == 3


def test_an_old_finding_is_not_written_once_the_pods_have_come_free(watched, plane, namespace):
    watched.set_policy(policy(fixedNodes=True))
    plane.apply(job(select={"for": namespace}), flags=["-n", namespace])
    key = "Job/subject no-matching-node"
    wait_until(lambda: "1 pod without" in wait_told(plane, namespace, key)["message"])
    # After a restart it writes at once what it would otherwise hold back for half a minute.
    monitor = watched.start_monitor()
    wait_for_a_full_round(plane)
    wait_for_a_full_round(plane)
    plane.apply(node(namespace, {"for": namespace}))
    wait_until(lambda: not monitor.metric("podfit_stuck_pods", namespace=namespace))
    plane.kubectl("delete", "events", "--all", "-n", namespace)
    wait_for_a_full_round(plane)
    assert told(plane, namespace) == {}


def test_an_autoscaler_s_failure_reaches_the_owner(plane, namespace):
    plane.apply(job(select=L4, gpus=1), flags=["-n", namespace])
    (waiting,) = wait_until(lambda: plane.pods(namespace))
    about = {key: waiting["metadata"][key] for key in ("name", "namespace", "uid")}
    event = {
        "metadata": {"name": "failed"},
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", **about},
        "reason": "FailedScaleUp",
        "message": "GCE out of resources",
    }
    plane.call("POST", f"/api/v1/namespaces/{namespace}/events", event)

    def message():
        return told(plane, namespace).get("Job/subject unknown", {}).get("message", "")

    wait_until(lambda: "the cloud is out of stock" in message())


def test_a_kind_that_the_policy_adds_is_watched(watched, plane, namespace):
    plane.define("example.com", "v1", "Trainer", "trainers")
    account = f"--serviceaccount={HOME}:{MONITOR}"
    plane.kubectl("create", "clusterrole", "more", "--verb=list,watch", "--resource=trainers")
    plane.kubectl("create", "clusterrolebinding", "more", "--clusterrole=more", account)
    spec = {"template": deployment(**TOO_MANY)["spec"]["template"]}
    plane.apply(thing("example.com/v1", "Trainer", spec), flags=["-n", namespace])
    kind = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers"}
    watched.set_policy({**LIMITS, "kinds": [{**kind, "pods": [{"template": "spec.template"}]}]})
    wait_told(plane, namespace, "Trainer/subject gpu-limit")


def test_it_ends_on_sigterm_and_has_logged_no_error(watched):
    monitor = watched.monitor
    assert monitor.request("GET", "/validate")[0] == 404
    monitor.process.send_signal(signal.SIGTERM)
    assert monitor.process.wait(30) == 0
    assert [entry for entry in monitor.log() if entry["level"] == "error"] == []
