"""The real scheduler allocates random claims on random slices, and podfit must agree."""

import json
import os
import random
from collections import Counter

import pytest

from harness import PODFIT, wait_until
from harness.devices import (
    at_least,
    claim_template,
    claiming,
    request,
    resource_slice,
)
from harness.objects import HOSTNAME, deployment, node, pod, policy, thing
from tests.engine.devices import random_devices
from tests.support.scheduling import ANY_TAINT, CORE, Trial
from webhook.facts.devices import CLAIM_FIELDS, DEVICE_FIELDS

FIRST = int(os.environ.get("ORACLE_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("ORACLE_SEEDS", "4")))
WORKLOADS = 15
KINDS = "nodes,pods,deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates"
CLAIMS = "/apis/resource.k8s.io/v1/resourceclaims"


@pytest.fixture
def podfit(plane, write):
    fixed = write("policy.yaml", policy("none", fixedNodes=True))

    def run(*arguments):
        done = plane.run(PODFIT, *arguments, "-o", "json", "--policy", fixed, check=False)
        return json.loads(done.stdout)

    return run


def is_settled(plane):
    """Whether the controller has freed the devices of every Pod that is gone."""
    pods = {found["metadata"]["uid"] for found in plane.call("GET", f"{CORE}/pods")["items"]}
    statuses = (found["status"] for found in plane.call("GET", CLAIMS)["items"])
    users = ([user["uid"] for user in s.get("reservedFor", [])] for s in statuses if s)
    return all(own and pods.issuperset(own) for own in users)


def build_cluster(plane, objects):
    """Gives a new namespace, once the scheduler has seen these Nodes and slices and no others."""
    plane.kubectl("delete", "deployments,replicasets,nodes,resourceslices", "--all", "-A")
    plane.kubectl("delete", "pods", "--all", "-A", "--force")
    namespace = plane.new_namespace()
    last = f"last-{namespace}"
    plane.apply(*random_devices.CLASSES, *objects, node(last), resource_slice(last, "T4"))
    # The scheduler sees each kind in order, so once it binds this it has seen them all.
    probe = pod("probe", select={HOSTNAME: last}, tolerations=ANY_TAINT, **claiming("probe"))
    plane.apply(claim_template(name="probe"), probe, flags=["-n", namespace])
    wait_until(lambda: "nodeName" in plane.pods(namespace)[0]["spec"])
    return namespace


def hold_some(plane, rng, namespace):
    holders = [
        pod(f"holder-{n}", tolerations=ANY_TAINT, **claiming("holder"))
        for n in range(rng.randint(0, 4))
    ]
    count = rng.choice([1, 2])
    plane.apply(claim_template(request(count), name="holder"), *holders, flags=["-n", namespace])
    wait_until(lambda: all(found["status"].get("conditions") for found in plane.pods(namespace)))
    for found in (found for found in plane.pods(namespace) if "nodeName" not in found["spec"]):
        plane.kubectl("delete", "pod", found["metadata"]["name"], "-n", namespace)


def test_check_foresees_and_audit_explains_what_the_scheduler_cannot_allocate(plane, podfit, write):
    tally, wrong = Counter(), []
    for seed in SEEDS:
        rng = random.Random(seed)
        hold_some(
            plane, rng, build_cluster(plane, random_devices.nodes_and_slices(rng, f"n{seed}"))
        )
        namespace = plane.new_namespace()
        made = [random_devices.workload(rng, f"w{n}", namespace) for n in range(WORKLOADS)]
        claims, subjects = zip(*made, strict=True)
        plane.apply(*claims)
        wait_until(lambda: is_settled(plane))
        cluster = plane.kubectl("get", KINDS, "-A", "-o", "json").stdout
        saved = write(f"{seed}/cluster.json", cluster)
        results = podfit("check", "--capacity", saved, write(f"{seed}/all.yaml", *subjects))
        for subject, result in zip(subjects, results["results"], strict=True):
            said = "finding" if result["findings"] else "unknown" if result["unknown"] else "fits"
            with Trial(plane, subject) as runs:
                stuck = [] if runs else podfit("audit", "-n", namespace)["stuck"]
            wait_until(lambda: is_settled(plane))
            tally["runs" if runs else "stuck", said] += 1
            tally["explained"] += any(entry["rule"] for entry in stuck)
            if said != ("fits" if runs else "finding") or not all(entry["rule"] for entry in stuck):
                wrong.append((saved, runs, result, stuck))
    report = json.dumps([str(tally), wrong], indent=1)
    print(report)
    stuck = sum(tally["stuck", said] for said in ("finding", "unknown", "fits"))
    assert min(stuck, tally["runs", "fits"]) >= 3 * len(SEEDS), report
    assert tally["runs", "finding"] == 0, report
    assert tally["stuck", "fits"] <= 0.02 * stuck, report
    assert min(tally["stuck", "finding"], tally["explained"]) >= 0.95 * stuck, report


def test_explain_tells_the_causes_apart(plane, podfit):
    objects = [
        *(node("h100"), resource_slice("h100", "H100", "H100")),
        *(node("l4", taints=["team=other:NoSchedule"]), resource_slice("l4", "L4")),
    ]
    namespace = build_cluster(plane, objects)
    is_l4 = f"{random_devices.ATTRIBUTES}.productName == 'NVIDIA L4'"
    claims = {
        "holder": request(2),
        "no-match": request(1, at_least("80Gi")),
        "in-use": request(1, at_least("79Gi")),
        "tainted": request(1, is_l4),
    }
    for pods, (name, asked) in enumerate(claims.items(), start=2):
        made = claim_template(asked, name=name), deployment(1, name, **claiming(name))
        plane.apply(*made, flags=["-n", namespace])
        wait_until(
            lambda n=pods: sum("conditions" in p["status"] for p in plane.pods(namespace)) == n
        )
    stuck = {entry["name"]: entry for entry in podfit("audit", "-n", namespace)["stuck"]}
    assert {name: (entry["state"], entry["rule"]) for name, entry in stuck.items()} == {
        "no-match": ("never", "no-matching-device"),
        "in-use": ("waiting", "busy"),
        "tainted": ("never", "untolerated-taint"),
    }
    for name, words in {
        "no-match": "at least 80Gi, but NVIDIA H100 80GB HBM3 publishes memory 81152Mi",
        "in-use": f"h100: 0 of 2 matching devices free ({namespace}/Deployment/holder holds 2)",
        "tainted": "the taint team=other:NoSchedule",
    }.items():
        assert words in stuck[name]["message"]
        assert words in json.dumps(podfit("explain", f"deployment/{name}", "-n", namespace))


def test_a_claim_that_a_quota_refuses_is_explained(plane, podfit):
    namespace = build_cluster(plane, [node("big"), resource_slice("big", *["L4"] * 8)])
    key = "gpu.nvidia.com.deviceclass.resource.k8s.io/devices"
    plane.apply(thing("v1", "ResourceQuota", {"hard": {key: 3}}, "gpus"), flags=["-n", namespace])
    path = f"{CORE}/namespaces/{namespace}/resourcequotas/gpus"
    wait_until(lambda: plane.call("GET", path)["status"].get("used") == {key: "1"})
    made = [
        *(claim_template(request(3), name="three"), pod("waits", **claiming("three"))),
        *(claim_template(request("All"), name="all"), pod("never", **claiming("all"))),
        deployment(1, "made", **claiming("all")),
    ]
    plane.apply(*made, flags=["-n", namespace])
    wait_until(lambda: len(plane.events(namespace, "resource_claim")) >= 3)
    stuck = {entry["name"]: entry for entry in podfit("audit", "-n", namespace)["stuck"]}
    assert {name: (entry["state"], entry["rule"]) for name, entry in stuck.items()} == {
        "waits": ("waiting", "over-quota"),
        "never": ("never", "over-quota"),
        "made": ("never", "over-quota"),
    }
    assert f"1 of 3 {key} used, and a pod needs 3" in stuck["waits"]["message"]


def test_the_tables_class_every_field_of_the_api_server_s(plane):
    schemas = plane.call("GET", "/openapi/v3/apis/resource.k8s.io/v1")["components"]["schemas"]

    def compare(fields, name):
        properties = schemas[name]["properties"]
        assert properties.keys() <= {*fields.bearing, *fields.no_bearing.split()}
        for field, part in fields.parts.items():
            (reference,) = properties[field].get("items", properties[field])["allOf"]
            compare(part, reference["$ref"].rpartition("/")[2])

    compare(CLAIM_FIELDS, "io.k8s.api.resource.v1.DeviceClaim")
    compare(DEVICE_FIELDS, "io.k8s.api.resource.v1.Device")
