"""`gke.sync` as the chart installs it, with a stand-in for Google."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from harness import CHART, google, wait_until
from harness.google import Reply, cluster, error, gpus, node_pool, region
from harness.installation import CLOUD, CONFIG_MAP, HOME, Installation
from harness.objects import L4, job, policy
from harness.server import Monitor
from tests.support.monitoring import wait_for_a_full_round, wait_told

JOBS = "/apis/batch/v1/namespaces/default/jobs"
QUICKLY = "--gke-period=0.3s"
A100 = {"cloud.google.com/gke-accelerator": "nvidia-tesla-a100"}
LIMITED, PLENTY = cluster({"nvidia-l4": 4}), region(NVIDIA_L4_GPUS=64)


@pytest.fixture(scope="module")
def stand_in():
    with google.Google() as started:
        yield started


@pytest.fixture(scope="module")
def installation(plane, need, stand_in):
    values = "--set=createNamespace=true,gke.sync=true,readers={team}"
    manifest = plane.folder / "synced.yaml"
    manifest.write_text(plane.run(need("helm"), "template", CHART, "-n", HOME, values).stdout)
    with Installation(plane) as installed:
        installed.monitor_environment = stand_in.environment
        installed.apply_manifest(manifest=manifest)
        installed.start_replicas()
        installed.start_monitor(QUICKLY)
        yield installed


@pytest.fixture
def synced(installation, stand_in):
    stand_in.answers = {"cluster": LIMITED, "region": PLENTY}
    installation.set_policy(policy())
    wait_for_a_reading(installation)
    wait_until(lambda: "(NAP) limit is 4" in refusal(installation), "GKE's limit")
    return installation


def reading(installation):
    return json.loads(installation.plane.call("GET", CLOUD).get("data", {}).get("cloud.json", "{}"))


def wait_for_a_reading(installation):
    now = datetime.now(UTC)

    def is_newer(answer):
        return "confirmed" in answer and datetime.fromisoformat(answer["confirmed"]) > now

    wait_until(lambda: sum(map(is_newer, reading(installation).values())) == 2, "both answers")


def ask(installation, count=8, select=L4, name="subject"):
    return installation.dry_run(job(name, select=select, gpus=count), JOBS)


def refusal(*arguments, **options):
    reply = ask(*arguments, **options)
    return reply.body["message"] if reply.status == 403 else ""


def doctor(installation):
    done = installation.podfit("doctor", "-o", "json")
    return done.returncode, json.loads(done.stdout)


def test_a_raised_limit_and_a_new_pool_count_and_the_policy_is_never_written(synced, stand_in):
    before, started = synced.plane.call("GET", CONFIG_MAP), time.time()
    assert "The limits of NAP and the pools were read from GKE at 20" in refusal(synced)
    assert refusal(synced, 2, A100)
    stand_in.answers["cluster"] = cluster({"nvidia-l4": 8})
    wait_until(lambda: not refusal(synced), "the raised limit")
    pool = node_pool("a100", "a2-highgpu-2g", accelerators=gpus("nvidia-tesla-a100", 2))
    stand_in.answers["cluster"] = cluster({"nvidia-l4": 8}, pool)
    wait_until(lambda: not refusal(synced, 2, A100), "the new pool")
    assert "gpu-limit" not in ask(synced, 2, A100).warnings
    assert synced.plane.call("GET", CONFIG_MAP) == before
    code, report = doctor(synced)
    assert (code, bool(report["cloudConfirmed"])) == (0, True)
    assert synced.monitor.metric("podfit_cloud_up") == 2
    confirmed = synced.monitor.metric("podfit_cloud_confirmed_timestamp_seconds", source="cluster")
    assert started < confirmed < time.time()


def test_what_is_written_by_hand_still_applies(synced):
    rack = {"name": "rack", "labels": A100, "capacity": {"nvidia.com/gpu": 2}, "maxNodes": 1}
    spared = {"namespace": "default", "name": "spared", "until": "2999-01-01", "reason": "a trial"}
    synced.set_policy(policy(nap={"nvidia-l4": 64}, pools=[rack], exceptions=[spared]))
    assert "(NAP) limit is 4" in refusal(synced)
    assert "apart from rack in podfit's policy" in refusal(synced)
    assert not refusal(synced, 2, A100)
    assert not refusal(synced, name="spared")
    synced.set_policy(policy(actions={"gpu-limit": "warn"}))
    assert "(NAP) limit is 4" in ask(synced).warnings


def test_the_commands_use_the_same_figures(synced, plane, write):
    manifest = write("job.yaml", job(select=L4, gpus=8))
    for more in ([], ["--policy", write("p.yaml", policy()), "--kubeconfig", plane.kubeconfig]):
        assert "NAP limit is 4" in synced.podfit("explain", manifest, *more).stdout
    published = write("cloud.json", json.dumps(plane.call("GET", CLOUD)))
    assert "(NAP) limit is 4" in synced.podfit("check", "--policy", published, manifest).stdout
    may_read = ["auth", "can-i", "get", "configmap/podfit-cloud", "-n", HOME]
    assert plane.kubectl(*may_read, "--as=someone", "--as-group=team").stdout == "yes\n"


def test_a_quota_warns_and_a_missing_right_switches_off_only_that(synced, stand_in, plane):
    namespace = plane.new_namespace()
    plane.apply(job("waits", select=L4, gpus=1), flags=["-n", namespace])
    stand_in.answers["region"] = region(NVIDIA_L4_GPUS=0)
    wait_until(lambda: "NVIDIA_L4_GPUS is 0" in ask(synced, 1).warnings, "the quota")
    assert "NVIDIA_L4_GPUS" in wait_told(plane, namespace, "Job/waits cloud-quota")["message"]
    stand_in.answers["region"] = error(503)
    wait_until(lambda: synced.monitor.metric("podfit_cloud_up", source="quotas") == 0)
    assert "NVIDIA_L4_GPUS is 0" in ask(synced, 1).warnings
    stand_in.answers["region"] = error(403)
    wait_until(lambda: "cloud-quota" not in ask(synced, 1).warnings, "the rule to be off")
    assert refusal(synced)
    code, report = doctor(synced)
    off = {"rule": "cloud-quota", "resource": "compute.regions.get", "forbidden": True}
    assert (code, report["rulesOff"]) == (0, [off])


FAILURES = {
    "401": (error(401), "does not accept the metadata server's token"),
    "403": (error(403), "needs the permission container.clusters.get"),
    "404": (error(404), "answered 404 for projects/lab/locations/us-central1-a/clusters/ml"),
    "429": (error(429), "answered 429"),
    "500": (error(500), "answered 500"),
    "empty": (Reply(""), "is no JSON object"),
    "not JSON": (Reply(f"<html>{google.TOKEN}</html>"), "is no JSON object"),
    "no pools": (LIMITED | {"nodePools": []}, "does not understand"),
    "no limits": ({k: v for k, v in LIMITED.items() if k != "autoscaling"}, "lost NAP's limits"),
    "time-out": (Reply("", hangs=True), "timed out"),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_keeps_the_last_figures_and_shows(synced, stand_in, name):
    stand_in.answers["cluster"], cause = FAILURES[name]
    wait_until(lambda: synced.monitor.metric("podfit_cloud_up", source="cluster") == 0)
    assert "(NAP) limit is 4" in refusal(synced)
    code, report = doctor(synced)
    (fault,) = report["faults"]
    assert (code, fault["cause"]) == (1, "cloud sync")
    assert cause in fault["detail"]
    stored = json.dumps([synced.plane.call("GET", CLOUD), synced.monitor.log(), report])
    assert google.TOKEN not in stored
    assert google.CLIENT_KEY not in stored


@pytest.mark.parametrize(
    ("reply", "least"), [(error(500), 0.6), (error(429, ("Retry-After", 1)), 1)]
)
def test_it_backs_off(synced, stand_in, reply, least):
    stand_in.answers["cluster"], start = reply, len(stand_in.asked_for("cluster"))
    wait_until(lambda: len(stand_in.asked_for("cluster")) >= start + 5)
    third, fourth = stand_in.asked_for("cluster")[start + 3 : start + 5]
    assert fourth.time - third.time >= least


def test_old_figures_refuse_nothing_after_every_process_has_restarted(synced, stand_in, write):
    synced.stop_monitor()
    synced.stop_replicas()
    stored = reading(synced)
    stored["cluster"]["confirmed"] = (datetime.now(UTC) - timedelta(seconds=601)).isoformat()
    synced.plane.call("PATCH", CLOUD, {"data": {"cloud.json": json.dumps(stored)}})
    stand_in.answers["cluster"] = error(503)
    synced.start_monitor(QUICKLY)
    synced.start_replicas()
    wait_until(lambda: "503" in reading(synced)["cluster"].get("fault", ""))
    reply = ask(synced)
    assert reply.status == 201
    assert "(NAP) limit is 4" in reply.warnings
    assert "GKE has not confirmed its limits for over ten minutes" in reply.warnings
    assert "capacity denials only warn" in doctor(synced)[1]["faults"][0]["detail"]
    for count in (1, 8):
        done = synced.podfit("explain", write("job.yaml", job(select=L4, gpus=count)), "-o", "json")
        assert json.loads(done.stdout)["results"][0]["state"] == "unknown"


def test_if_it_was_never_read_the_policy_stands_alone(synced, stand_in):
    synced.stop_monitor()
    synced.stop_replicas()
    synced.plane.call("DELETE", CLOUD)
    stand_in.answers["cluster"] = error(403)
    synced.start_replicas()
    synced.set_policy(policy(nap={"nvidia-l4": 2}))
    synced.start_monitor(QUICKLY)
    wait_until(lambda: synced.plane.request("GET", CLOUD).status == 200)
    assert "(NAP) limit is 2" in refusal(synced)
    assert "The limits of NAP are from podfit's policy" in refusal(synced)
    assert "never read" in doctor(synced)[1]["faults"][0]["detail"]


def test_doctor_names_a_policy_for_another_platform(synced):
    synced.set_policy(policy("eks"))
    assert "is a policy for eks, not for gke" in doctor(synced)[1]["faults"][0]["detail"]


def test_without_the_flag_nothing_is_asked(synced, stand_in, plane):
    synced.stop_monitor()
    kubeconfig = plane.account_kubeconfig(HOME, "podfit-monitor")
    with google.Google() as other:
        monitor = Monitor(plane.folder, ["monitor"], kubeconfig=kubeconfig, env=other.environment)
        with monitor:
            wait_for_a_full_round(plane)
        assert other.requests == []
    synced.start_monitor(QUICKLY)
