"""What `audit` says is stuck and in use, with no webhook, and for users with few rights."""

import json

import pytest

from harness import PODFIT, wait_until
from harness.objects import (
    L4,
    SPOT,
    deployment,
    job,
    node,
    owned_by,
    pod,
    pod_term,
    policy,
    thing,
)

LIMITS = policy(nap={"nvidia-l4": 4})
GATED = {"schedulingGates": [{"name": "example.com/later"}]}
# The least that a namespace's own user is likely to have.
OWN = "pods,events,resourcequotas,deployments,replicasets,jobs"


def settle(plane, namespace, count):
    def is_answered(found):
        return "nodeName" in found["spec"] or "conditions" in found["status"]

    wait_until(lambda: sum(map(is_answered, plane.pods(namespace))) == count)


def refusals(plane, namespace):
    path = f"/api/v1/namespaces/{namespace}/events?fieldSelector=reason=FailedCreate"
    return plane.call("GET", path)["items"]


def set_quota(plane, namespace, **hard):
    quotas = f"/api/v1/namespaces/{namespace}/resourcequotas"
    plane.call("POST", quotas, thing("v1", "ResourceQuota", {"hard": hard}, "team"))
    # The quota's controller may not run here, and admission waits for a status.
    status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
    plane.call("PATCH", f"{quotas}/team/status", {"status": status})
    probe = f"/api/v1/namespaces/{namespace}/pods?dryRun=All"
    wait_until(lambda: plane.request("POST", probe, pod()).status == 403)


@pytest.fixture(scope="module")
def audit(plane, tmp_path_factory):
    for name in ("vision", "lab", "speech", "capped"):
        plane.kubectl("create", "namespace", name)
    plane.apply(node("l4", L4, gpus=4), node("spot", {SPOT: "true"}, [f"{SPOT}=true:NoSchedule"]))
    plane.apply(deployment(3, "serve", select=L4, gpus=1), flags=["-n", "vision"])
    served = deployment(1, "model", meta=owned_by("example.com/v1", "Model"), select=L4, gpus=1)
    plane.apply(served, flags=["-n", "lab"])
    settle(plane, "vision", 3)
    settle(plane, "lab", 1)
    spark = owned_by("sparkoperator.k8s.io/v1beta2", "SparkApplication")
    plane.apply(
        job("train", spec={"parallelism": 2, "completions": 2}, select=L4, gpus=2),
        deployment(2, "cheap", select={SPOT: "true"}),
        pod("executor-1", spark, select=L4, gpus=8),
        pod("executor-2", spark, select=L4, gpus=8),
        pod("later", **GATED),
        job("paused", spec={"suspend": True}),
        flags=["-n", "speech"],
    )
    settle(plane, "speech", 7)
    set_quota(plane, "capped", **{"limits.cpu": "1"})
    plane.apply(deployment(3, "greedy", limits={"cpu": "2"}), flags=["-n", "capped"])
    wait_until(lambda: refusals(plane, "capped"))
    file = tmp_path_factory.mktemp("policy") / "policy.json"
    file.write_text(json.dumps(LIMITS))

    def run(*arguments, limits=True, kubeconfig=None):
        given = ["--policy", file] if limits else []
        return plane.run(PODFIT, "audit", *arguments, *given, check=False, kubeconfig=kubeconfig)

    return run


def read(done):
    report = json.loads(done.stdout)
    return report, {f"{entry['kind']}/{entry['name']}": entry for entry in report["stuck"]}


def user_of(plane, namespace, name, resources):
    inside = ("-n", namespace, "create")
    plane.kubectl(*inside, "serviceaccount", name)
    plane.kubectl(*inside, "role", name, "--verb=list", f"--resource={resources}")
    account = f"--serviceaccount={namespace}:{name}"
    plane.kubectl(*inside, "rolebinding", name, f"--role={name}", account)
    kubeconfig = plane.account_kubeconfig(namespace, name)
    asking = ("-n", namespace, "auth", "can-i", "list", "pods", "--kubeconfig", kubeconfig)
    wait_until(lambda: plane.kubectl(*asking, check=False).returncode == 0)
    return kubeconfig


def test_each_top_level_owner_is_listed_once_with_its_cause(audit):
    report, stuck = read(audit("-A", "-o", "json"))
    assert {name: (e["pods"], e["state"], e["rule"]) for name, e in stuck.items()} == {
        "Job/train": (2, "waiting", "busy"),
        "Deployment/cheap": (2, "never", "untolerated-taint"),
        "SparkApplication/owner": (2, "never", "gpu-limit"),
        "Pod/later": (1, "held", None),
        "Deployment/greedy": (3, "never", "over-quota"),
    }
    assert f"lack a toleration for {SPOT}" in stuck["Deployment/cheap"]["message"]
    times = [entry["since"] for entry in report["stuck"]]
    assert all(times)
    assert times == sorted(times)
    assert report["unread"] == []


def test_the_text_starts_with_what_is_stuck(audit):
    text = audit("-A").stdout
    assert text.startswith("Stuck, the hopeless first\n")
    assert "  Job/train in speech: 2 pods without a node, for " in text
    assert "  Deployment/greedy in capped: 3 pods not created, for " in text
    assert text.endswith("; 5 stuck\n")
    assert audit("-n", "vision").stdout.startswith("Nothing is stuck\n")


def test_the_bars_are_split_by_namespace(audit):
    text = audit("-n", "vision").stdout
    assert f"provisioned  {'█' * 20}  4 of 4" in text
    assert f"running      {'█' * 15}{'▓' * 5}  4 of 4  vision 3 and lab 1" in text
    assert f"requested    {'█' * 15}{'░' * 5}  3 of 4  vision 3" in text
    assert read(audit("-n", "vision", "-o", "json"))[0]["gpus"] == [
        {
            "type": "nvidia-l4",
            "source": "the NAP limit",
            "limit": 4,
            "provisioned": 4,
            "running": 4,
            "runningBy": {"vision": 3, "lab": 1},
            "requested": 3,
            "requestedBy": {"vision": 3},
        }
    ]


def test_it_is_of_use_with_no_policy(audit):
    done = audit("-A", "-o", "json", limits=False)
    report, stuck = read(done)
    assert (done.returncode, len(stuck)) == (0, 5)
    assert stuck["Deployment/greedy"]["rule"] == "over-quota"
    (gpus,) = report["gpus"]
    assert (gpus["provisioned"], gpus["runningBy"]) == (4, {"vision": 3, "lab": 1})


def test_a_user_of_one_namespace_gets_what_can_be_known_there(audit, plane):
    kubeconfig = user_of(plane, "capped", "member", OWN)
    done = audit("-n", "capped", "-o", "json", limits=False, kubeconfig=kubeconfig)
    report, stuck = read(done)
    assert (done.returncode, stuck["Deployment/greedy"]["rule"]) == (0, "over-quota")
    assert "podfit's policy" in done.stderr
    (forbidden,) = (gap for gap in report["unread"] if "storageclasses" in gap)
    assert "pods of all namespaces" in forbidden
    assert "resourcequotas" not in forbidden
    assert "queues" not in forbidden


def test_what_a_user_cannot_see_is_not_guessed(audit, plane):
    kubeconfig = user_of(plane, "speech", "member", OWN)
    report, stuck = read(audit("-n", "speech", "-o", "json", kubeconfig=kubeconfig))
    assert stuck["Job/train"]["state"] == "unknown"
    assert "Insufficient nvidia.com/gpu" in stuck["Job/train"]["message"]
    assert (report["gpus"][0]["provisioned"], report["gpus"][0]["running"]) == (None, None)
    text = audit("-A", kubeconfig=kubeconfig).stdout
    assert text.startswith("Nothing that could be read is stuck\n")


def test_a_label_that_only_a_running_pod_has_meets_an_affinity(audit, plane, namespace):
    friend = pod("friend", owned_by("batch/v1", "Job"), labels={"app": "friend"}, nodeName="l4")
    seeker = deployment(1, "seeker", affinity=pod_term("podAffinity", app="friend"))
    plane.apply(friend, seeker, flags=["-n", namespace])
    settle(plane, namespace, 2)
    assert read(audit("-n", namespace, "-o", "json"))[0]["results"] == []
