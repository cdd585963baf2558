"""The real scheduler places random workloads in random clusters, and podfit must agree."""

import json
import os
import random
from collections import Counter

from harness import PODFIT, wait_until
from harness.objects import HOSTNAME, pod, policy
from tests.engine.filters import random_clusters
from tests.support.scheduling import ANY_TAINT, Trial, add_bound_claim, gets_a_node, mounts

FIRST = int(os.environ.get("ORACLE_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("ORACLE_SEEDS", "6")))
WORKLOADS = 15
KINDS = "nodes,namespaces,pods,daemonsets,persistentvolumes,persistentvolumeclaims"


def build_cluster(plane, rng, seed):
    """Gives the workloads' namespace, and another."""
    plane.kubectl("delete", "daemonsets,nodes", "--all", "-A")
    plane.kubectl("delete", "pods", "--all", "-A", "--force")
    namespaces = [plane.new_namespace(), plane.new_namespace()]
    nodes = random_clusters.nodes(rng, f"node-{seed}")
    names = [made["metadata"]["name"] for made in nodes]
    plane.apply(*nodes)
    if rng.random() < 0.5:
        plane.apply(random_clusters.daemon_set(rng), flags=["-n", namespaces[1]])
        path = f"/apis/apps/v1/namespaces/{namespaces[1]}/daemonsets/agent"
        wait_until(lambda: plane.call("GET", path)["status"].get("observedGeneration"))
    for namespace in namespaces:
        for name in random_clusters.CLAIMS:
            add_bound_claim(plane, namespace, name, None, "ReadWriteOncePod")
    # The scheduler sees each kind in order, so once it binds this it has seen them all.
    add_bound_claim(plane, namespaces[0], "last", None)
    probe = pod(select={HOSTNAME: names[-1]}, tolerations=ANY_TAINT, volumes=mounts(["last"]))
    wait_until(lambda: gets_a_node(plane, namespaces[0], probe))
    wait_until(lambda: all("nodeName" in found["spec"] for found in plane.pods(namespaces[1])))
    others = (rng.choice(names) for _ in range(rng.randint(2, 8)))
    plane.apply(
        *(
            random_clusters.other_pod(rng, f"other-{n}", at, namespaces)
            for n, at in enumerate(others)
        )
    )
    return namespaces


def test_check_foresees_and_audit_explains_what_the_scheduler_leaves_stuck(plane, write):
    fixed, tally, wrong = write("policy.yaml", policy("none", fixedNodes=True)), Counter(), []

    def podfit(*arguments):
        done = plane.run(PODFIT, *arguments, "-o", "json", "--policy", fixed, check=False)
        return json.loads(done.stdout)

    for seed in SEEDS:
        rng = random.Random(seed)
        namespaces = build_cluster(plane, rng, seed)
        saved = write(
            f"{seed}/cluster.json", plane.kubectl("get", KINDS, "-A", "-o", "json").stdout
        )
        subjects = [random_clusters.workload(rng, f"w{n}", namespaces) for n in range(WORKLOADS)]
        results = podfit("check", "--capacity", saved, write(f"{seed}/all.yaml", *subjects))
        for subject, result in zip(subjects, results["results"], strict=True):
            said = "finding" if result["findings"] else "unknown" if result["unknown"] else "fits"
            with Trial(plane, subject) as runs:
                stuck = [] if runs else podfit("audit", "-n", namespaces[0])["stuck"]
            tally["runs" if runs else "stuck", said] += 1
            tally["explained"] += any(entry["rule"] for entry in stuck)
            if said != ("fits" if runs else "finding") or not all(entry["rule"] for entry in stuck):
                wrong.append((saved, runs, result, stuck))
    report = json.dumps([str(tally), wrong], indent=1)
    print(tally)
    stuck = sum(tally["stuck", said] for said in ("finding", "unknown", "fits"))
    assert min(stuck, tally["runs", "fits"]) >= 3 * len(SEEDS), report
    assert tally["runs", "finding"] == 0, report
    assert tally["stuck", "fits"] <= 0.02 * stuck, report
    assert min(tally["stuck", "finding"], tally["explained"]) >= 0.95 * stuck, report
