"""On a cluster that has no webhook, as a user who may only read."""

import json

import pytest
import yaml

from harness import PODFIT, wait_until
from harness.objects import (
    L4,
    SPOT,
    T4,
    deployment,
    job,
    node,
    pod,
    pod_term,
    policy,
    stateful_set,
)
from tests.support.terminal import shown_on_terminal

LIMITS = policy(nap={"nvidia-l4": 2, "nvidia-tesla-t4": 8})


@pytest.fixture(scope="module")
def reader(plane):
    for name in ("lab", "podfit-system", "crowd"):
        plane.kubectl("create", "namespace", name)
    plane.kubectl("create", "serviceaccount", "reader")
    plane.kubectl("create", "clusterrole", "reader", "--verb=get,list", "--resource=*.*")
    plane.kubectl(
        "create",
        "clusterrolebinding",
        "reader",
        "--clusterrole=reader",
        "--serviceaccount=default:reader",
    )
    plane.kubectl(
        "-n",
        "podfit-system",
        "create",
        "configmap",
        "podfit-policy",
        f"--from-literal=policy.yaml={yaml.safe_dump(LIMITS)}",
    )
    plane.apply(node("l4", L4, gpus=1), node("spot", {SPOT: "true"}, [f"{SPOT}=true:NoSchedule"]))
    plane.apply(
        deployment(2, "busy", spec={"strategy": {"type": "Recreate"}}, select=L4, gpus=1),
        job("huge", select=L4, gpus=4),
        pod("cheap", select={SPOT: "true"}),
        pod("lonely", affinity=pod_term("podAffinity", app="nobody")),
        flags=["-n", "lab"],
    )
    plane.apply(stateful_set(3, select=T4, gpus=2))
    wait_until(lambda: sum("conditions" in found["status"] for found in plane.pods("lab")) == 5)
    kubeconfig = plane.account_kubeconfig("default", "reader")
    return lambda *arguments: plane.run(PODFIT, *arguments, "--kubeconfig", kubeconfig, check=False)


def report(reader, *arguments):
    return json.loads(reader(*arguments, "-o", "json").stdout)


def test_audit_lists_what_people_applied_and_draws_the_limits(reader):
    done = reader("audit", "-A")
    assert done.returncode == 1
    assert "  Job/huge in lab\n    deny   gpu-limit: " in done.stdout
    assert done.stdout.count("pod-affinity: ") == 1
    assert "Pod/huge" not in done.stdout
    assert f"requested    {'█' * 20}  6 of 2  lab 6; over by 4" in done.stdout
    assert f"requested    {'█' * 15}{'░' * 5}  6 of 8  default 6" in done.stdout


def test_audit_reads_the_context_s_namespace_unless_told(reader):
    assert report(reader, "audit")["workloads"] == 1
    assert report(reader, "audit", "-n", "lab", "--context", "local")["workloads"] == 4


def test_audit_previews_another_policy(reader, write):
    proposed = write("policy.yaml", policy(nap={"nvidia-l4": 8, "nvidia-tesla-t4": 4}))
    changes = report(reader, "audit", "-A", "--policy", proposed)["changes"]
    assert {c["name"]: (c["before"], c["after"]) for c in changes} == {
        "subject": ("allowed", "denied"),
        "huge": ("denied", "allowed"),
    }


def test_audit_reads_every_page(reader, plane):
    for number in range(260):
        body = job(f"j{number}", spec={"suspend": True})
        plane.call("POST", "/apis/batch/v1/namespaces/crowd/jobs", body)
    assert report(reader, "audit", "-n", "crowd")["workloads"] == 260


@pytest.mark.usefixtures("reader")
def test_audit_shows_its_progress_only_on_a_terminal(plane):
    assert "Reading " in shown_on_terminal(PODFIT, "audit", KUBECONFIG=plane.kubeconfig)
    assert plane.run(PODFIT, "audit").stderr == ""


@pytest.mark.parametrize(
    ("target", "state", "words"),
    [
        ("job/huge", "never", "(NAP): the pod requests 4 nvidia-l4, but the NAP limit is 2"),
        ("deploy/busy", "unknown", "could run it, and podfit cannot tell why it still waits"),
        ("pod/cheap", "never", f"its pods lack a toleration for {SPOT}=true:NoSchedule"),
    ],
)
def test_explain_tells_never_from_unknown(reader, target, state, words):
    done = reader("explain", target, "-n", "lab")
    assert words in done.stdout
    assert done.returncode == (state == "never")
    (result,) = report(reader, "explain", target, "-n", "lab")["results"]
    assert (result["state"], result["pending"]) == (state, 1)


def test_explain_says_when_a_pod_has_a_node(reader, plane):
    (placed,) = (p["metadata"]["name"] for p in plane.pods("lab") if "nodeName" in p["spec"])
    assert "Placed: it already has a node." in reader("explain", "pod", placed, "-n", "lab").stdout


def test_audit_refuses_a_namespace_that_does_not_exist(reader):
    assert reader("audit", "-n", "nope").stderr == "podfit: there is no namespace nope\n"


def test_explain_takes_a_file_to_the_cluster(reader, write):
    (result,) = report(reader, "explain", write("set.yaml", stateful_set(3, select=L4, gpus=1)))[
        "results"
    ]
    assert result["state"] == "partial"


def test_explain_suggests_the_nearest_name(reader):
    done = reader("explain", "job/hug", "-n", "lab")
    assert (done.returncode, done.stderr) == (
        2,
        "podfit: there is no Job hug in namespace lab; did you mean huge?\n",
    )


def test_a_user_with_few_rights_is_told_what_was_not_read(reader, plane, write):
    plane.kubectl("create", "serviceaccount", "narrow")
    plane.kubectl("-n", "lab", "create", "role", "narrow", "--verb=list", "--resource=jobs")
    plane.kubectl(
        "-n",
        "lab",
        "create",
        "rolebinding",
        "narrow",
        "--role=narrow",
        "--serviceaccount=default:narrow",
    )
    arguments = ["audit", "-n", "lab", "--policy", write("policy.yaml", LIMITS)]
    done = plane.run(PODFIT, *arguments, kubeconfig=plane.account_kubeconfig("default", "narrow"))
    assert 'cannot list resource "nodes"' in done.stderr
    assert "nodepools" not in done.stderr
    assert "1 workload: 0 denied" in done.stdout
