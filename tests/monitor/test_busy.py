"""`busy` at apply time, from the monitor's summary, and who may learn what from it."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import CHART, wait_until
from harness.installation import HOME, LEASE, USAGE
from harness.objects import L4, deployment, job, node, pod, policy
from tests.support.monitoring import told, wait_told

LIMITS = policy(nap={"nvidia-l4": 4})
ONE_L4 = {"select": L4, "gpus": 1}
JOBS = "/apis/batch/v1/namespaces/speech/jobs"


def applying(plane, subject, namespace="speech"):
    return plane.apply(subject, flags=["-n", namespace, "--dry-run=server"]).stderr


def warning(installation):
    return installation.dry_run(job(**ONE_L4), JOBS).warnings


@pytest.fixture(scope="module")
def cluster(installed, plane):
    """The namespace `video` holds all 4 L4s."""
    for name in ("video", "speech"):
        plane.kubectl("create", "namespace", name)
    plane.apply(node("l4-a", L4, gpus=2), node("l4-b", L4, gpus=2))
    plane.apply(deployment(4, "serve", **ONE_L4), flags=["-n", "video"])
    installed.start_monitor()
    return installed


@pytest.fixture
def full(cluster):
    cluster.set_policy(LIMITS)
    wait_until(lambda: "(by 1 namespace)" in warning(cluster), "the summary")
    return cluster


def test_apply_warns_that_all_are_held_and_names_nobody(full, plane):
    said = applying(plane, job(**ONE_L4))
    assert "Warning: busy: the pod could run, but not now." in said
    assert "2 Nodes: all 4 nvidia-l4 are held (by 1 namespace)" in said
    plane.apply(job("waits", **ONE_L4), flags=["-n", "speech"])
    event = wait_told(plane, "speech", "Job/waits busy")
    assert "held by 1 namespace" in event["message"]
    for text in (said, json.dumps(told(plane, "speech")), json.dumps(plane.call("GET", USAGE))):
        assert "video" not in text
        assert "serve" not in text


def test_show_holders_names_them(full, plane):
    full.set_policy({**LIMITS, "showHolders": True})
    wait_until(lambda: "(video/Deployment/serve holds 4)" in warning(full))
    plane.apply(job("curious", **ONE_L4), flags=["-n", "speech"])
    assert "video/Deployment/serve" in wait_told(plane, "speech", "Job/curious busy")["message"]
    full.set_policy(LIMITS)
    assert "video" not in warning(full)
    wait_until(lambda: "video" not in json.dumps(plane.call("GET", USAGE)))


def test_a_workload_s_own_pods_and_those_it_could_preempt_are_room(full, plane):
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 100}
    plane.apply({**urgent, "metadata": {"name": "urgent"}})
    changed = deployment(4, "serve", limits={"cpu": 1}, **ONE_L4)
    assert "busy" not in applying(plane, changed, "video")
    assert "busy" in applying(plane, deployment(1, "other", **ONE_L4), "video")
    wait_until(lambda: "priority" not in applying(plane, job(priorityClassName="urgent")).lower())
    assert "busy" not in applying(plane, job(priorityClassName="urgent", **ONE_L4))
    assert "busy" not in applying(plane, pod())


def test_a_limit_with_room_for_another_node_is_not_busy(full):
    full.set_policy(policy(nap={"nvidia-l4": 8}))
    assert "busy" not in warning(full)


def test_the_summary_is_written_only_when_it_changes(full, plane):
    def writes(resource):
        metrics = text_string_to_metric_families(plane.kubectl("get", "--raw", "/metrics").stdout)
        (requests,) = (family for family in metrics if family.name == "apiserver_request")
        wanted = {"resource": resource, "verb": "APPLY"}.items()
        return sum(sample.value for sample in requests.samples if wanted <= sample.labels.items())

    before = writes("configmaps")
    assert before > 0
    plane.apply(pod("no-gpu"), flags=["-n", "speech"])
    full.start_monitor()
    renewals = writes("leases")
    wait_until(lambda: writes("leases") >= renewals + 2, "the Lease to be renewed")
    assert writes("configmaps") == before


def test_each_limit_has_its_metrics(full, plane):
    def figures():
        labels = {"limit": "the NAP limit", "resource": "nvidia-l4"}
        names = "size", "provisioned", "requested", "waiting_pods"
        return [full.monitor.metric(f"podfit_limit_{name}", **labels) for name in names]

    plane.kubectl("delete", "jobs,pods", "--all", "-n", "speech", "--force")
    plane.apply(job("pair", {"parallelism": 2}, select=L4, gpus=2), flags=["-n", "speech"])
    full.set_policy(policy(nap={"nvidia-l4": 5}))
    wait_until(lambda: figures() == [5, 4, 4, 2])


def test_a_reader_learns_why_it_waits_but_not_for_whom(full, plane, need):
    group = "--set=readers={system:serviceaccounts:speech}"
    render = need("helm"), "template", CHART, "-n", HOME, group, "-s", "templates/readers.yaml"
    plane.run(need("kubectl"), "apply", "-f", "-", stdin=plane.run(*render).stdout)
    inside = "-n", "speech", "create"
    plane.kubectl(*inside, "serviceaccount", "ada")
    plane.kubectl(*inside, "role", "own", "--verb=list", "--resource=pods,jobs,events")
    plane.kubectl(*inside, "rolebinding", "own", "--role=own", "--serviceaccount=speech:ada")
    plane.apply(job("mine", **ONE_L4), flags=["-n", "speech"])
    kubeconfig = plane.account_kubeconfig("speech", "ada")

    def explained():
        arguments = "explain", "job/mine", "-n", "speech", "-o", "json"
        done = full.podfit(*arguments, kubeconfig=kubeconfig)
        results = json.loads(done.stdout)["results"] if done.stdout else []
        return next((result for result in results if result["pending"]), None)

    found = wait_until(explained)
    assert (found["state"], found["rule"]) == ("waiting", "busy")
    assert "all 4 nvidia-l4 are held" in found["message"]
    assert "video" not in json.dumps(found)
    done = full.podfit("audit", "-n", "speech", "-o", "json", kubeconfig=kubeconfig)
    (gpus,) = json.loads(done.stdout)["gpus"]
    assert (gpus["limit"], gpus["running"], gpus["runningBy"]) == (4, 4, None)
    done = full.podfit("gpus", "-n", "speech", "-o", "json", kubeconfig=kubeconfig)
    (row,) = json.loads(done.stdout)["gpus"]
    assert (row["selector"], row["mostPerPod"], row["free"], row["canAdd"]) == (L4, 4, 0, 0)


def test_a_summary_that_is_stale_changed_or_missing_says_nothing(full, plane):
    def is_silent():
        return "busy" not in warning(full)

    def doctor_finds():
        done = full.podfit("doctor", "-o", "json")
        return done.returncode, json.loads(done.stdout)["monitorAtWork"]

    assert doctor_finds() == (0, True)
    full.stop_monitor()
    plane.call("PATCH", LEASE, {"spec": {"leaseDurationSeconds": 3600}})
    text = plane.call("GET", USAGE)["data"]
    plane.call("PATCH", USAGE, {"data": {"usage.json": "not json"}})
    wait_until(is_silent)
    plane.call("PATCH", USAGE, {"data": text})
    wait_until(lambda: not is_silent())
    # Nothing is written when it runs out.
    plane.call("PATCH", LEASE, {"spec": {"leaseDurationSeconds": 10}})
    wait_until(is_silent)
    assert doctor_finds() == (0, False)
    assert "The monitor is not at work" in full.podfit("doctor").stdout

    plane.call("DELETE", USAGE)
    plane.call("DELETE", LEASE)
    assert is_silent()
    assert doctor_finds() == (0, None)
    full.start_monitor()
    wait_until(lambda: not is_silent())


def test_the_warning_ends_when_a_gpu_is_free(full, plane):
    plane.kubectl("delete", "jobs", "--all", "-n", "speech")
    plane.kubectl("delete", "pods", "--all", "-n", "speech", "--force")
    plane.kubectl("scale", "deployment/serve", "--replicas=3", "-n", "video")
    (going,) = wait_until(
        lambda: [p["metadata"] for p in plane.pods("video") if "deletionTimestamp" in p["metadata"]]
    )
    plane.kubectl("delete", "pod", going["name"], "-n", "video", "--force")
    wait_until(lambda: "3 of 4 nvidia-l4 are held" in applying(plane, job(select=L4, gpus=2)))
    assert "busy" not in warning(full)


def test_a_deployment_s_pods_are_its_own_until_they_have_ended(cluster, plane):
    cluster.set_policy({**LIMITS, "showHolders": True})
    plane.kubectl("scale", "deployment/serve", "--replicas=0", "-n", "video")
    sets = "/apis/apps/v1/namespaces/video/replicasets"
    wait_until(lambda: not plane.call("GET", sets)["items"][0]["status"]["replicas"])
    plane.apply(pod("last", **ONE_L4), flags=["-n", "speech"])
    wait_until(lambda: "speech/Pod/last holds 1" in warning(cluster))
    assert "video/Deployment/serve holds 3" in warning(cluster)
    assert "busy" not in applying(plane, deployment(4, "serve", **ONE_L4), "video")
