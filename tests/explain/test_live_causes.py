"""`explain` and `audit` name the true cause, with the real scheduler and controllers.

Each test has its own namespace, and its own Nodes, which have that name as the label `case`.
"""

import json

import pytest

from harness import PODFIT, wait_until
from harness.objects import (
    GPU,
    L4,
    T4,
    ZONE,
    deployment,
    expressions,
    job,
    node,
    pod,
    pod_term,
    policy,
    spread,
    stateful_set,
    thing,
)

FIXED = policy(fixedNodes=True)
# Owners come first, or they would make their pods again.
WORKLOADS = [
    *(("apis/apps", name) for name in ("deployments", "replicasets", "statefulsets")),
    ("apis/batch", "jobs"),
    ("api", "pods"),
]


class Case:
    def __init__(self, plane, namespace, write):
        self.plane, self.namespace, self.write = plane, namespace, write
        self.here = {"case": namespace}
        self.policy, self.kubeconfig = FIXED, None

    def node(self, name, labels=None, **more):
        return node(f"{self.namespace}-{name}", {**self.here, **(labels or {})}, **more)

    def apply(self, *objects, namespace=None):
        self.plane.apply(*objects, flags=["-n", namespace or self.namespace])

    def patch(self, path, body):
        self.plane.call("PATCH", path.format(f"namespaces/{self.namespace}"), body)

    def settle(self, placed=0, unplaced=0, namespace=None):
        def counts():
            pods = self.plane.pods(namespace or self.namespace)
            bound = ["nodeName" in p["spec"] for p in pods if "conditions" in p["status"]]
            return bound.count(True), bound.count(False)

        wait_until(lambda: counts() == (placed, unplaced), "the scheduler")

    def await_refusal(self):
        path = f"/api/v1/namespaces/{self.namespace}/events?fieldSelector=reason=FailedCreate"
        wait_until(lambda: self.plane.call("GET", path)["items"], "a FailedCreate")

    def quota(self, **hard):
        self.apply(thing("v1", "ResourceQuota", {"hard": hard}, "team"))
        status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
        self.patch("/api/v1/{}/resourcequotas/team/status", {"status": status})

    def event(self, about, reason, message, author="cluster-autoscaler", minute=0):
        metadata = about["metadata"]
        body = {
            "metadata": {"generateName": "event-"},
            "involvedObject": {"kind": about["kind"], **metadata},
            "reason": reason,
            "message": message,
            "source": {"component": author},
            "lastTimestamp": f"2026-01-01T00:{minute:02}:00Z",
        }
        path = f"/api/v1/namespaces/{metadata.get('namespace', 'default')}/events"
        self.plane.call("POST", path, body)

    def only_pod(self):
        (found,) = self.plane.pods(self.namespace)
        names = {key: found["metadata"][key] for key in ("name", "namespace", "uid")}
        return {"kind": "Pod", "metadata": names}

    def run(self, *arguments):
        common = "-n", self.namespace, "--policy", self.write("policy.yaml", self.policy)
        done = self.plane.run(PODFIT, *arguments, *common, check=False, kubeconfig=self.kubeconfig)
        assert done.returncode < 2, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def explained(self, kind):
        done = self.run("explain", f"{kind}/subject", "-o", "json")
        (result,) = json.loads(done.stdout)["results"]
        assert done.returncode == (result["state"] in ("never", "partial"))
        return result

    def stuck(self):
        return json.loads(self.run("audit", "-o", "json").stdout)["stuck"]

    def both_say(self, kind, state, rule, *words):
        result = self.explained(kind)
        assert (result["state"], result["rule"]) == (state, rule), result
        assert all(word in result["message"] for word in words), result["message"]
        (entry,) = self.stuck()
        assert (entry["kind"], entry["name"]) == (kind, "subject")
        assert (entry["state"], entry["rule"], entry["message"]) == (state, rule, result["message"])
        return result


@pytest.fixture
def case(plane, namespace, write):
    yield Case(plane, namespace, write)
    # Pods that still wait would take the next test's Nodes.
    now = {"propagationPolicy": "Background", "gracePeriodSeconds": 0}
    for group, plural in WORKLOADS:
        plane.call("DELETE", f"/{group}/v1/namespaces/{namespace}/{plural}", now)
    plane.call("DELETE", "/api/v1/nodes")


def disk(case, claim, zone):
    """A volume, and a claim that is bound to it."""
    name = f"{case.namespace}-{claim}"
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
    terms = [{"matchExpressions": expressions((ZONE, "In", zone))}]
    volume = {
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": "disks.example.com", "volumeHandle": name},
        "claimRef": {"namespace": case.namespace, "name": claim},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    }
    request = {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
    bound = {"pv.kubernetes.io/bind-completed": "yes"}
    case.apply(
        thing("v1", "PersistentVolume", common | volume, name),
        thing("v1", "PersistentVolumeClaim", common | request, claim, annotations=bound),
    )
    case.patch(
        f"/api/v1/{{}}/persistentvolumeclaims/{claim}/status", {"status": {"phase": "Bound"}}
    )
    return {"name": claim, "persistentVolumeClaim": {"claimName": claim}}


def test_disks_in_two_zones(case):
    case.apply(case.node("a", {ZONE: "a"}), case.node("b", {ZONE: "b"}))
    volumes = [disk(case, "data", "a"), disk(case, "logs", "b")]
    case.apply(deployment(select=case.here, volumes=volumes))
    case.settle(unplaced=1)
    case.both_say("Deployment", "never", "volume-conflict", "data", "logs")
    assert "✓" not in case.run("explain", "deploy/subject").stdout


def test_one_pod_of_a_stateful_set_whose_disk_is_where_no_node_is(case):
    case.apply(case.node("a", {ZONE: "a"}))
    disk(case, "data-subject-0", "a")
    disk(case, "data-subject-1", "b")
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = [{"metadata": {"name": "data"}, "spec": request}]
    spec = {"volumeClaimTemplates": claims, "podManagementPolicy": "Parallel"}
    case.apply(stateful_set(2, spec=spec, select=case.here))
    case.settle(placed=1, unplaced=1)
    result = case.explained("StatefulSet")
    assert (result["state"] in ("never", "partial"), result["rule"]) == (True, "volume-conflict")
    assert "subject-1" in result["message"]


def test_a_node_that_a_daemon_set_overfills(case):
    agent = deployment(name="agent", kind="DaemonSet", select=case.here, limits={"cpu": 3})
    case.apply(case.node("small", cpu=4), agent)
    case.settle(placed=1)
    case.apply(deployment(select=case.here, limits={"cpu": 2}))
    case.settle(placed=1, unplaced=1)
    case.both_say("Deployment", "never", "too-large", "DaemonSet")


def test_a_gpu_node_with_no_gpu(case):
    broken = case.node("gpu", L4)
    broken["metadata"] |= {"creationTimestamp": "2020-01-01T00:00:00Z", "uid": "broken"}
    case.plane.store("minions", broken)
    case.apply(job(select=L4, gpus=1))
    case.settle(unplaced=1)
    case.both_say("Job", "never", "source-not-ready", f"offer no {GPU}")


def test_a_new_gpu_node_may_still_get_its_driver(case):
    case.apply(case.node("gpu", L4), job(select=L4, gpus=1))
    case.settle(unplaced=1)
    case.both_say("Job", "unknown", None, GPU)


def test_a_job_over_its_quota(case):
    case.quota(**{f"requests.{GPU}": "2"})
    case.apply(case.node("gpu", L4, gpus=8), job(select=L4, gpus=4))
    case.await_refusal()
    case.both_say("Job", "never", "over-quota", "team")


def test_a_job_whose_quota_another_uses_up(case):
    case.quota(**{f"requests.{GPU}": "2"})
    case.apply(case.node("gpu", L4, gpus=8), pod("first", select=L4, gpus=2))
    case.apply(job(select=L4, gpus=1))
    case.await_refusal()
    result = case.both_say("Job", "waiting", "over-quota", f"team: 2 of 2 requests.{GPU} used")
    assert "raise the quota" in result["fixes"][0]

    with case.plane.controllers_paused():
        case.patch("/api/v1/{}/resourcequotas/team", {"spec": {"hard": {f"requests.{GPU}": "3"}}})
        case.both_say("Job", "unknown", None, "has been raised or removed since")


@pytest.mark.parametrize("subject", [job(), deployment(), stateful_set()], ids=lambda s: s["kind"])
def test_a_refusal_counts_only_while_pods_are_missing(case, subject):
    label = "pod-security.kubernetes.io/enforce"
    case.patch("/api/v1/{}", {"metadata": {"labels": {label: "restricted"}}})
    case.apply(case.node("any"), subject)
    case.await_refusal()
    case.both_say(subject["kind"], "unknown", None, "was refused", "violates PodSecurity")

    case.patch("/api/v1/{}", {"metadata": {"labels": {label: None}}})
    case.settle(placed=1)
    result = wait_until(lambda: (r := case.explained(subject["kind"]))["state"] == "fits" and r)
    assert (result["notes"], case.stuck()) == ([], [])


def test_missing_pods_are_no_fit_for_a_user_who_may_not_read_events(case):
    case.patch(
        "/api/v1/{}", {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    )
    case.apply(case.node("any"), job())
    case.await_refusal()
    name = case.namespace
    for command in (
        f"-n {name} create serviceaccount {name}",
        f"create clusterrole {name} --verb=list --resource=jobs,pods,nodes,namespaces",
        f"create clusterrolebinding {name} --clusterrole={name} --serviceaccount={name}:{name}",
    ):
        case.plane.kubectl(*command.split())
    case.kubeconfig = case.plane.account_kubeconfig(name, name)
    done = case.run("explain", "job/subject")
    assert "Unknown: some of its pods do not exist" in done.stdout
    assert "events" in done.stderr.partition("may not list")[2]


def test_a_suspended_job(case):
    case.apply(case.node("gpu", L4, gpus=1), job(spec={"suspend": True}, select=L4, gpus=1))
    assert case.explained("Job")["state"] == "held"
    assert "Held: it is suspended." in case.run("explain", "job/subject").stdout
    assert {entry["state"] for entry in case.stuck()} <= {"held"}


def test_an_ended_job_is_explained_as_if_it_ran_again(case):
    case.apply(case.node("any"), job(spec={"completions": 0}, select=L4, gpus=1))
    wait_until(lambda: "Job subject has ended" in case.run("explain", "job/subject").stderr)
    assert case.stuck() == []


def test_a_gated_pod(case):
    case.apply(case.node("any"), job(schedulingGates=[{"name": "example.com/later"}]))
    case.settle(unplaced=1)
    case.both_say("Job", "held", None, "gate")


def test_gpus_held_by_another_namespace(case):
    case.policy = policy(nap={"nvidia-l4": 4})
    other = case.plane.new_namespace()
    gpu = case.node("gpu", L4, gpus=4)
    case.apply(gpu, deployment(name="serve", select=L4, gpus=4), namespace=other)
    case.settle(placed=1, namespace=other)
    case.apply(deployment(2, select=L4, gpus=2))
    case.settle(unplaced=2)
    result = case.both_say("Deployment", "waiting", "busy", f"{other}/Deployment/serve")
    assert not any("rollout-stall" in fix for fix in result["fixes"])
    title, *lines = case.run("explain", "deploy/subject").stdout.splitlines()
    assert title.startswith(f"Deployment/subject in {case.namespace}: 2 pods without a node, for ")
    assert lines[:2] == [
        "  ✗ node auto-provisioning (NAP): the limit of 4 nvidia-l4 is reached",
        f"  ✗ Node {case.namespace}-gpu: 0 of 4 GPUs free ({other}/Deployment/serve holds 4)",
    ]


def test_a_rollout_that_waits_for_its_own_gpus(case):
    case.apply(case.node("gpu", L4, gpus=1), deployment(select=L4, gpus=1))
    case.settle(placed=1)
    case.plane.kubectl("-n", case.namespace, "rollout", "restart", "deploy/subject")
    case.settle(placed=1, unplaced=1)
    result = case.both_say("Deployment", "partial", "rollout-stall", "rolling update")
    assert "maxUnavailable" in result["fixes"][0]


def test_a_rollout_to_gpus_that_another_holds_can_wait(case):
    case.apply(case.node("l4", L4, gpus=1), case.node("t4", T4, gpus=1))
    case.apply(deployment(select=L4, gpus=1), pod("other", select=T4, gpus=1))
    case.settle(placed=2)
    case.apply(deployment(select=T4, gpus=1))
    case.settle(placed=2, unplaced=1)
    case.both_say("Deployment", "waiting", "busy", "Pod/other")


def test_a_pod_held_by_topology_spread(case):
    case.apply(case.node("a", {ZONE: "a"}), case.node("b", {ZONE: "b"}, cpu="500m"))
    case.apply(deployment(2, limits={"cpu": 1}, topologySpreadConstraints=[spread()]))
    case.settle(placed=1, unplaced=1)
    case.both_say("Deployment", "partial", "partial-fit", f"{ZONE}=b can hold none")


PORT = [{"name": "main", "image": "app", "ports": [{"containerPort": 80, "hostPort": 80}]}]
APART = {"affinity": pod_term("podAntiAffinity")}


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ({"containers": PORT}, {"containers": PORT}, "Pod first has the host port 80/TCP"),
        (APART, {}, "the anti-affinity of Pod first"),
    ],
)
def test_a_pod_that_another_keeps_away(case, first, second, words):
    case.apply(case.node("any"), pod("first", labels={"app": "first"}, **first))
    case.settle(placed=1)
    case.apply(pod(**second))
    case.settle(placed=1, unplaced=1)
    case.both_say("Pod", "waiting", "pod-conflict", words)


@pytest.mark.parametrize(
    ("old", "new"),
    [(APART, {}), ({"limits": {"cpu": 64}}, {"limits": {"cpu": 1}}), ({"containers": PORT},) * 2],
    ids=["anti-affinity", "room", "host port"],
)
def test_a_rollout_that_only_its_old_pod_is_in_the_way_of(case, old, new):
    case.apply(case.node("any"), deployment(**old))
    case.settle(placed=1)
    case.apply(deployment(annotations={"revision": "2"}, **new))
    case.settle(placed=1, unplaced=1)
    result = case.both_say("Deployment", "partial", "rollout-stall", "rolling update")
    assert any("maxUnavailable" in fix for fix in result["fixes"])


def test_a_rollout_whose_old_pod_fills_the_quota(case):
    case.quota(**{"requests.cpu": "4"})
    case.apply(case.node("any"), deployment(limits={"cpu": 4}))
    case.settle(placed=1)
    case.apply(deployment(limits={"cpu": 1}))
    case.await_refusal()
    result = case.both_say("Deployment", "partial", "rollout-stall", "allows 4 requests.cpu")
    assert "other pods" not in result["message"]


def test_a_stock_out_is_named_though_the_autoscaler_has_backed_off_since(case):
    case.policy = policy(nap={"nvidia-l4": 4})
    case.apply(job(select=L4, gpus=1))
    case.settle(unplaced=1)
    failure = "Node scale up in zones a associated with this pod failed: GCE out of resources."
    backoff = "pod didn't trigger scale-up: 1 in backoff after failed scale-up"
    case.event(case.only_pod(), "TriggeredScaleUp", "pod triggered scale-up: [{l4 0->1}]")
    case.event(case.only_pod(), "FailedScaleUp", failure, minute=1)
    case.event(case.only_pod(), "NotTriggerScaleUp", backoff, minute=2)
    result = case.both_say("Job", "unknown", None, "out of stock", "GCE out of resources")
    assert [note for note in result["notes"] if "autoscaler" in note] == [
        f"the autoscaler adds no node ({backoff})"
    ]

    case.apply(case.node("gpu", L4, gpus=1))
    case.settle(placed=1)
    assert (case.explained("Job")["notes"], case.stuck()) == ([], [])


def test_a_cloud_s_quota_is_found_on_karpenter_s_node_claim(case):
    case.policy = policy("eks", pools=[{"name": "ml", "machineTypes": ["g6.2xlarge"]}])
    case.apply(job(limits={"cpu": 1}))
    case.settle(unplaced=1)
    claim = {"kind": "NodeClaim", "metadata": {"name": "ml-x7", "uid": "claim"}}
    failure = "NodeClaim ml-x7 event: insufficient capacity, with fleet error(s), VcpuLimitExceeded"
    case.event(case.only_pod(), "Nominated", "Pod should schedule on: nodeclaim/ml-x7", "karpenter")
    case.event(claim, "InsufficientCapacityError", failure, "karpenter")
    case.both_say("Job", "unknown", None, "the cloud's quota is used up", "VcpuLimitExceeded")
