"""Claims on the devices of live Nodes."""

import pytest

from harness.devices import (
    ATTRIBUTES,
    MEMORY,
    NVIDIA,
    allocated,
    at_least,
    card,
    claim_template,
    claiming,
    device_class,
    request,
    resource_claim,
    resource_slice,
)
from harness.objects import GPU, deployment, job, node, pod, policy, stateful_set, template, thing
from tests.support.judging import message, said, snapshot_of, verdict, workload_of
from webhook.engine.verdict import Context, judge
from webhook.explain.explanation import explain

FIXED = policy("none", fixedNodes=True, actions={"*": "deny"})
CLASSES = [device_class(), device_class("dra.net")]
TWO_H100 = [*CLASSES, node("a"), resource_slice("a", "H100", "H100")]
MIXED = [*CLASSES, node("a"), resource_slice("a", "H100", "L4", "L4")]
IS_L4 = f"{ATTRIBUTES}.productName == 'NVIDIA L4'"
OWN = claiming("gpu")
SHARED = claiming(shared=["gpu"])
NO_MATCH = "warn no-matching-device"


def holder(at="a", name="holder", **options):
    return pod(name, nodeName=at, **claiming(shared=["held"]), **options)


@pytest.mark.parametrize(
    ("cluster", "requests", "pods", "expected"),
    [
        (TWO_H100, [request(2)], 1, "fits"),
        (TWO_H100, [request(3)], 1, NO_MATCH),
        (TWO_H100, [request(1)], 3, "warn partial-fit"),
        (TWO_H100, [request(1), request(2)], 1, NO_MATCH),
        (TWO_H100, [request(1), request(1, of="dra.net")], 1, NO_MATCH),
        (TWO_H100, [request("All")], 1, "fits"),
        (TWO_H100, [request("All")], 2, "warn partial-fit"),
        (TWO_H100, [request("All", IS_L4)], 1, NO_MATCH),
        (TWO_H100, [request("All"), request(1)], 1, NO_MATCH),
        (TWO_H100, [request(2, adminAccess=True)], 50, "fits"),
        (TWO_H100, [request(3, adminAccess=True)], 1, NO_MATCH),
        (TWO_H100, [request(2), request(1, adminAccess=True)], 1, "unknown"),
        (TWO_H100, [[request(1, IS_L4), request(2)]], 1, "fits"),
        (TWO_H100, [[request(1, IS_L4), request(3)]], 1, NO_MATCH),
        # The first pod takes both, though each could have done with one.
        (TWO_H100, [[request(2), request(1)]], 2, "warn partial-fit"),
        (TWO_H100, [[request(1), request(1, of="gone")]], 1, "deny missing-object"),
        (MIXED, [[request(2, IS_L4), request(1)]], 2, "fits"),
        (MIXED, [request(1), request(2, IS_L4)], 1, "fits"),
        (MIXED, [request(2), request(2, IS_L4)], 1, NO_MATCH),
    ],
)
def test_requests_become_counts_that_only_warn(cluster, requests, pods, expected):
    subject = stateful_set(pods, **OWN)
    assert said(subject, FIXED, [*cluster, claim_template(*requests)]) == expected


def test_a_count_that_depends_on_the_scheduler_s_choice_is_unknown():
    cluster = [*CLASSES, node("a"), resource_slice("a", "H100", "H100", "L4", "L4")]
    cluster.append(claim_template(request(1), request(1, IS_L4)))
    (reason,) = verdict(stateful_set(2, **OWN), FIXED, cluster).unknown
    assert "which devices the first pods get" in reason
    assert said(stateful_set(3, **OWN), FIXED, cluster) == "warn partial-fit"


def test_a_template_that_is_named_twice_makes_two_claims():
    cluster = [*TWO_H100, claim_template(request(2)), resource_claim(request(2))]
    assert said(pod(**claiming("gpu", "gpu")), FIXED, cluster) == NO_MATCH
    assert said(pod(**claiming(shared=["gpu", "gpu"])), FIXED, cluster) == "fits"


@pytest.mark.parametrize("version", ["v1beta1", "v1beta2"])
def test_the_older_versions(version):
    asks, devices = (
        claim_template(request(2, at_least("79Gi"))),
        resource_slice("a", "H100", "H100"),
    )
    if version == "v1beta1":
        asks["spec"]["spec"]["devices"]["requests"] = [request(2, at_least("79Gi"))]
        listed = devices["spec"]["devices"]
        listed[:] = [{"name": one.pop("name"), "basic": one} for one in listed]
    older = [{**one, "apiVersion": f"resource.k8s.io/{version}"} for one in (asks, devices)]
    assert said(pod(**OWN), FIXED, [*CLASSES, node("a"), *older]) == "fits"
    assert said(stateful_set(2, **OWN), FIXED, [*CLASSES, node("a"), *older]) == "warn partial-fit"


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (
            request(1, at_least("80Gi")),
            "with memory of at least 80Gi, but NVIDIA H100 80GB HBM3 publishes memory 81152Mi and "
            "NVIDIA L4 publishes memory 23034Mi. Change its selector or class",
        ),
        (
            request(1, f"{ATTRIBUTES}.productName == 'L4'"),
            "productName == 'L4', but the Nodes have only NVIDIA H100 80GB HBM3 and NVIDIA L4.",
        ),
        (request(3, IS_L4), "but no Node that the pod could use has over 2. Claim fewer"),
        (request(1, of="dra.net"), "of the class dra.net, but no Node that the pod could use pub"),
        (request(1, f"{ATTRIBUTES}.index == 0"), "no such device has index; they have architect"),
        (request(1, f"{ATTRIBUTES}.memory == 1"), f"but such devices have that as {MEMORY}."),
        ([request(9), request(4)], "gpu, as its last choice, asks for 4 devices of the class"),
    ],
)
def test_the_message_has_what_was_asked_for_and_the_nearest(asked, words):
    assert words in message(pod(**OWN), FIXED, [*MIXED, claim_template(asked)])


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (f"{MEMORY} == quantity('81152Mi')", "fits"),
        (f"{MEMORY}.isGreaterThan(quantity('85G'))", "fits"),
        (f"{MEMORY}.isLessThan(quantity('79Gi'))", NO_MATCH),
        (f"{ATTRIBUTES}.driverVersion.isGreaterThan(semver('580.100.0'))", NO_MATCH),
        (f"{ATTRIBUTES}.driverVersion.minor() == 95", "fits"),
        (f"{ATTRIBUTES}['brand'].upperAscii().startsWith('NV')", "fits"),
        (f"{ATTRIBUTES}.productName.matches('(?i)h\\\\d+')", "fits"),
        ("!has(device.attributes['other.example.com'].brand)", "fits"),
        ("'other.example.com' in device.attributes", NO_MATCH),
        (f"'{NVIDIA}' in device.capacity", "fits"),
        ("device.allowMultipleAllocations", NO_MATCH),
        # Kubernetes evaluates all of these. podfit does not, and so does not guess.
        (f"cel.bind(gpu, {ATTRIBUTES}, gpu.type == 'mig')", "unknown"),
        (f"{ATTRIBUTES}.?index.orValue(0) == 1", "unknown"),
        (f"{ATTRIBUTES}.uuid == 'GPU-1'", "unknown"),
        (f"{ATTRIBUTES}['ty' + 'pe'] == 'mig'", "unknown"),
        (f"size({ATTRIBUTES}) == 0", "unknown"),
        ("[1, 2].all(a, [1, 2].all(b, a == b))", "unknown"),
        (f"{ATTRIBUTES}.brand.matches('(a{{999}}){{999}}')", "unknown"),
        (f"{ATTRIBUTES}.driverVersion == semver('v1.2', true)", "unknown"),
        (" && ".join(["false"] * 400), "unknown"),
        *((broken, "unknown") for broken in ("1 +", "1 / 0 == 1", "device.driver", "[][0]")),
    ],
)
def test_selectors(expression, expected):
    cluster = [*TWO_H100, claim_template(request(1, expression))]
    assert said(pod(**OWN), FIXED, cluster) == expected


def test_a_name_that_only_some_devices_have_may_stop_the_scheduler():
    indexed = card("L4", position=1)
    indexed["attributes"]["index"] = {"int": 0}
    cluster = [*CLASSES, node("a"), resource_slice("a", "L4", indexed)]
    cluster.append(claim_template(request(1, f"{ATTRIBUTES}.index == 0")))
    assert "index, which some devices lack" in verdict(pod(**OWN), FIXED, cluster).unknown[0]


def test_costly_selectors_stop_at_the_budget_and_leave_the_denial():
    patterns = [f"{ATTRIBUTES}.productName.matches('\\\\wz{n}')" for n in range(32)]
    cluster = [*TWO_H100, claim_template(request(1, *(f"!{one}" for one in patterns)))]
    assert "more work" in verdict(pod(**OWN), FIXED, cluster).unknown[0]
    assert said(pod(gpus=8, **OWN), policy(nap={}), cluster) == "deny gpu-limit"


@pytest.mark.parametrize(
    ("devices", "asks"),
    [
        (resource_slice("a", card("L4", taints=[{"key": "a", "effect": "NoSchedule"}])), {}),
        (resource_slice("a", card("L4", consumesCounters=[{"counterSet": "a"}])), {}),
        (resource_slice("a", card("L4", allowMultipleAllocations=True)), {}),
        (resource_slice("a", card("L4", newField=1)), {}),
        (resource_slice("a", "L4", allNodes=True), {}),
        (resource_slice("a", "L4", of=2), {}),
        (resource_slice("a", "L4"), {"constraints": [{"matchAttribute": "a.com/b"}]}),
        (resource_slice("a", "L4"), {"newField": 1}),
        (resource_slice("a", {"name": "a", "attributes": []}), {}),
    ],
)
def test_what_is_not_modelled_is_unknown(devices, asks):
    cluster = [*CLASSES, node("a"), devices, claim_template(**asks)]
    assert said(stateful_set(2, **OWN), FIXED, cluster) == "unknown"


@pytest.mark.parametrize("left_out", ["DeviceClass", "ResourceSlice", "ResourceClaimTemplate"])
def test_a_kind_that_was_not_given_is_named(left_out):
    cluster = [one for one in (*TWO_H100, claim_template()) if one["kind"] != left_out]
    assert f"podfit has not read the {left_out}" in verdict(pod(**OWN), FIXED, cluster).unknown[0]


def test_only_a_pool_s_newest_slices_count():
    cluster = [*TWO_H100, resource_slice("a", "L4", generation=2), claim_template(request(2))]
    assert said(pod(**OWN), FIXED, cluster) == NO_MATCH


def test_properties_that_differ_on_every_node_are_forgotten():
    def network(name):
        nic = {"name": "eth", "attributes": {"address": {"string": name}, "rdma": {"bool": True}}}
        return resource_slice(name, nic, driver="dra.net")

    names = [f"n{n}" for n in range(300)]
    snapshot_with = [*CLASSES, *map(node, names), *map(network, names)]
    assert len(snapshot_of(FIXED, snapshot_with).inventory.fleet.shapes) == 1
    for name, expected in (("rdma", "fits"), ("address == 'n1'", "unknown")):
        asked = request(1, f"device.attributes['dra.net'].{name}", of="dra.net")
        assert said(pod(**OWN), FIXED, [*snapshot_with, claim_template(asked)]) == expected


def test_taints_selectors_and_sizes_are_judged_on_the_nodes_with_the_devices():
    gpus = node("a", {"gpu": "yes"}, ["team=a:NoSchedule"], cpu=8)
    cluster = [*CLASSES, gpus, resource_slice("a", "L4"), node("cpu", {"gpu": "no"})]
    cluster.append(claim_template())
    welcome = {"tolerations": [{"key": "team", "operator": "Exists"}], **OWN}
    assert said(pod(**welcome), FIXED, cluster) == "fits"
    assert said(pod(**OWN), FIXED, cluster) == "warn untolerated-taint"
    assert "selectors rule out" in message(pod(select={"gpu": "no"}, **welcome), FIXED, cluster)
    assert "machine has 8" in message(pod(limits={"cpu": 9}, **welcome), FIXED, cluster)


def test_a_shared_claim_ties_its_pods_to_one_node():
    second = node("b"), resource_slice("b", "L4")
    cluster = [*TWO_H100, *second, resource_claim()]
    assert said(stateful_set(20, **SHARED), FIXED, cluster) == "fits"
    large = stateful_set(3, limits={"cpu": 30}, **SHARED)
    assert "2 of 3 pods can run at once: the ResourceClaim gpu ties" in message(
        large, FIXED, cluster
    )


def test_an_allocated_claim_needs_no_more_devices_and_fixes_the_node():
    cluster = [*TWO_H100, node("b", {"zone": "b"}), allocated("a", 0, 1), holder()]
    held = claiming(shared=["held"])
    assert said(stateful_set(3, **held), FIXED, cluster) == "fits"
    elsewhere = pod(select={"zone": "b"}, **held)
    assert said(elsewhere, FIXED, cluster) == "warn no-matching-node"
    assert "held is allocated on Node a" in message(elsewhere, FIXED, cluster)
    full = [*cluster, pod("large", nodeName="a", limits={"cpu": 64})]
    assert said(pod(limits={"cpu": 1}, **held), FIXED, full) == "warn busy"


@pytest.mark.parametrize(
    ("asked", "in_use", "expected"),
    [
        (request(2), [allocated("a", 0), holder()], "fits"),
        (request(2, IS_L4), [allocated("a", 1), holder()], "warn busy"),
        (request("All"), [allocated("a", 1), holder()], "warn busy"),
        (request(3), [allocated("a", 0)], "warn busy"),
        (request(3), [allocated("a", 0, adminAccess=True), holder()], "fits"),
        (request(3, adminAccess=True), [allocated("a", 0), holder()], "fits"),
        # Preemption frees no device.
        (request(3), [allocated("a", 0), holder(priority=-5)], "warn busy"),
        (request(3), [allocated("a", 0, user="subject"), holder(name="subject")], "fits"),
        (request(3), [allocated("a", 0, user="subject")], "fits"),
        (request(3), [holder()], "unknown"),
    ],
)
def test_allocated_claims_hold_devices(asked, in_use, expected):
    assert said(pod(**OWN), FIXED, [*MIXED, claim_template(asked), *in_use]) == expected


def test_busy_counts_the_matching_devices_and_the_pods_that_can_run_now():
    cluster = [*MIXED, allocated("a", 0, 1), holder()]
    both = [*cluster, claim_template(request(2, IS_L4))]
    shown = message(pod(**OWN), {**FIXED, "showHolders": True}, both)
    assert "Node a: 1 of 2 matching devices free (default/Pod/holder holds 1)" in shown
    each = [*cluster, claim_template()]
    assert "only 1 of 2 pods can run now" in message(stateful_set(2, **OWN), FIXED, each)


def test_an_update_needs_a_device_for_its_spare_pod():
    assert said(deployment(2, **OWN), FIXED, [*TWO_H100, claim_template()]) == "warn rollout-stall"


def test_roles_compete_for_devices():
    def training(workers, claim="gpu"):
        roles = {
            "Master": {"replicas": 1, "template": template(limits={"cpu": 2}, **OWN)},
            "Worker": {"replicas": workers, "template": template(**claiming(claim))},
        }
        return thing("kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": roles})

    cluster = [*TWO_H100, claim_template(), claim_template(request(2), name="two")]
    assert said(training(1), FIXED, cluster) == "fits"
    assert "need 3 claimed devices, but only 2" in message(training(2), FIXED, cluster)
    assert said(training(1, "two"), FIXED, cluster) == "unknown"


@pytest.mark.parametrize("resource", [GPU, "example.com/gpu"])
def test_a_class_serves_plain_requests_from_the_slices(resource):
    serving = device_class(extendedResourceName=resource)
    cluster = [serving, node("a"), resource_slice("a", "L4", "L4"), node("cpu")]
    assert said(pod(limits={resource: 2}), FIXED, cluster) == "fits"
    assert said(pod(limits={resource: 3}), FIXED, cluster) == "warn too-large"
    assert said(pod(limits={resource: 3}), FIXED, [*cluster, node("b", **{resource: 3})]) == "fits"
    held = [*cluster, allocated("a", 0), holder()]
    assert said(pod(limits={resource: 2}), FIXED, held) == "warn busy"
    assert said(pod(limits={resource: 1}), FIXED, held) == "fits"


def test_a_plain_request_and_the_claim_that_is_made_for_it_count_once():
    cluster = [device_class(extendedResourceName=GPU), node("a"), resource_slice("a", "L4", "L4")]
    cluster += [pod("holder", nodeName="a", gpus=1), claim_template(request(2))]
    made = allocated("a", 0)
    made["metadata"]["annotations"] = {"resource.kubernetes.io/extended-resource-claim": "true"}
    assert said(pod(gpus=1), FIXED, [*cluster, made]) == "fits"
    assert said(pod(**OWN), FIXED, [*cluster, made]) == "warn busy"
    assert said(pod(gpus=1), FIXED, [*cluster, made, allocated("a", 1, name="own")]) == "warn busy"


def test_a_request_and_a_claim_for_the_same_cards_are_unknown():
    cluster = [device_class(extendedResourceName=GPU), *TWO_H100[1:], claim_template(request(2))]
    assert said(pod(gpus=2, **OWN), FIXED, cluster) == "unknown"


def test_one_role_s_estimate_is_no_proof_for_another():
    roles = {
        "Master": {"template": template(limits={"cpu": 32}, **OWN)},
        "Evaluator": {"template": template(limits={"cpu": 100}, **claiming("many"))},
    }
    cluster = [*CLASSES, node("a", cpu=8), resource_slice("a", "L4"), node("cpu"), claim_template()]
    subject = thing("kubeflow.org/v1", "TFJob", {"tfReplicaSpecs": roles})
    assert verdict(subject, FIXED, [*cluster, claim_template(request(9), name="many")]).allowed


def test_a_search_that_explodes_is_unknown_even_outside_a_review():
    bus = "device.attributes['resource.kubernetes.io'].pciBusID"
    requests = [request(1, f"{bus} != '0000:{n + 16:02x}:00.0'") for n in range(7)]
    cluster = [*CLASSES, node("a"), resource_slice("a", *["L4"] * 6), claim_template(*requests)]
    found = explain(workload_of(pod(**OWN)), snapshot_of(FIXED, cluster), Context())
    assert found.workload.demands[0].selection.ask
    assert [fit.fit for _, fits in found.roles for fit in fits] == ["unknown"]


def test_an_unreadable_template_lifts_no_quota():
    quota = thing("v1", "ResourceQuota", {"hard": {f"requests.{GPU}": 1}})
    broken = claim_template(request("many"))
    assert said(pod(gpus=2, **OWN), FIXED, [node(gpus=2), quota, broken]) == "deny over-quota"


def test_of_two_classes_the_newer_serves_and_without_one_only_claims_get_the_cards():
    def serving(name, year, *selectors):
        made = device_class(name, *selectors, extendedResourceName=GPU)
        return {**made, "metadata": {"name": name, "creationTimestamp": f"{year}-01-01T00:00:00Z"}}

    nodes = MIXED[len(CLASSES) :]
    for year, expected in ((2024, "fits"), (2026, "warn too-large")):
        classes = [serving(NVIDIA, 2025), serving("small", year, IS_L4)]
        assert said(pod(gpus=3), FIXED, [*classes, *nodes]) == expected
    assert said(pod(gpus=1), {**FIXED, "actions": {}}, MIXED).startswith("warn")


@pytest.mark.parametrize(
    ("key", "requests", "hard"),
    [
        (f"{NVIDIA}.deviceclass.resource.k8s.io/devices", [request(1), request(1)], 4),
        (f"{NVIDIA}.deviceclass.resource.k8s.io/devices", [request("All")], 64),
        (f"{NVIDIA}.deviceclass.resource.k8s.io/devices", [[request(3), request(1)]], 6),
        ("count/resourceclaims.resource.k8s.io", [request(4)], 2),
        (f"requests.{GPU}", [request(2)], 4),
    ],
)
def test_a_quota_counts_the_claims_of_templates(key, requests, hard):
    def rules(amount, subject):
        quota = thing("v1", "ResourceQuota", {"hard": {key: amount}})
        objects = [quota, claim_template(*requests), resource_claim(*requests)]
        snapshot = snapshot_of(policy("none"), [*objects, device_class(extendedResourceName=GPU)])
        return [finding.rule for finding in judge(workload_of(subject), snapshot).findings]

    two = job(spec={"parallelism": 2}, **OWN)
    assert rules(hard, two) == []
    assert rules(hard - 1, two) == ["over-quota"]
    assert rules(0, job(**SHARED)) == []


def test_a_pod_keeps_the_claim_that_was_made_for_it():
    made = {**pod(**OWN), "status": {"resourceClaimStatuses": [{"name": "c0"}]}}
    made["status"]["resourceClaimStatuses"][0]["resourceClaimName"] = "made"
    deleted = [claim_template(name="other"), resource_claim(name="made")]
    assert said(made, FIXED, [*TWO_H100, *deleted]) == "fits"
    corrected = [claim_template(), resource_claim(request(3), name="made")]
    assert said(made, FIXED, [*TWO_H100, *corrected]) == NO_MATCH


def test_a_claim_that_is_missing_only_warns_and_may_be_a_template():
    cluster = [*TWO_H100, claim_template(), resource_claim(name="other")]
    assert said(pod(**SHARED), FIXED, cluster) == "warn missing-object"
    assert "under resourceClaimTemplateName" in message(pod(**SHARED), FIXED, cluster)


def test_a_compute_domain_brings_its_template(podfit, write):
    channel = {"channel": {"resourceClaimTemplate": {"name": "channel"}}}
    domain = thing("resource.nvidia.com/v1beta1", "ComputeDomain", channel)
    rules, cluster = write("policy.yaml", FIXED), write("all.yaml", node(), claim_template())
    manifest = write("job.yaml", domain, pod(**claiming("channel")))
    done = podfit("check", "--strict", "--policy", rules, "--capacity", cluster, manifest)
    assert (done.returncode, "compute-domain-default-channel" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"spec": {"devices": {"requests": [request()]}}}, "exactly: is required"),
        (resource_claim()["spec"], "spec.spec: is required"),
    ],
)
def test_a_template_that_the_api_server_refuses_is_no_fit(spec, words):
    cluster = [*TWO_H100, {**claim_template(), "spec": spec}]
    assert words in verdict(pod(**OWN), FIXED, cluster).unknown[0]


def test_a_count_names_the_devices_that_keep_it_low():
    cluster = [*TWO_H100, claim_template()]
    assert f"too few matching devices of {NVIDIA}" in message(
        stateful_set(3, **OWN), FIXED, cluster
    )
    assert "devices" not in message(stateful_set(2, limits={"cpu": 40}, **OWN), FIXED, cluster)


def test_a_node_with_only_partitions_serves_no_whole_card():
    whole = device_class(NVIDIA, f"{ATTRIBUTES}.type == 'gpu'", extendedResourceName=GPU)
    part = {"name": "mig-0", "attributes": {"type": {"string": "mig"}}}
    divided = node("a", {"node.kubernetes.io/instance-type": "a2-highgpu-1g"})
    assert said(pod(gpus=1), FIXED, [whole, divided, resource_slice("a", part)]) == "warn too-large"
