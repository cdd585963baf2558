"""From each release: its own code, manifests, policy and Secret, out of git's history."""

import subprocess
import sys

import pytest

from harness import CHART, INSTALL, ROOT, wait_until
from harness.installation import CONFIG_MAP, HOME, REGISTRATIONS, SECRET, Installation
from harness.objects import L4, SPOT, T4, job, node, pod
from harness.plane import ControlPlane
from tests.support.load import Load
from tests.support.monitoring import wait_past_creation_of

RELEASES = {"0.1.0": "33983a9", "0.2.0": "2329b51"}
QUICK_STOP = "--shutdown-delay=3s"
JOBS = "/apis/batch/v1/namespaces/default/jobs"
TEAM = [{"key": "team", "operator": "Exists"}]


@pytest.fixture(scope="module", params=RELEASES)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def released(version, tmp_path_factory):
    folder, commit = tmp_path_factory.mktemp("released"), RELEASES[version]
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy lacks the commit {commit}; `git fetch --unshallow` gets it")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.fixture
def installation(cluster_programs, need, tmp_path):
    need("kube-scheduler")
    with ControlPlane(tmp_path, controllers=False) as plane, Installation(plane) as made:
        yield made


@pytest.mark.parametrize("tool", ["kubectl", "helm"])
def test_an_upgrade_under_load_loses_nothing(installation, version, released, need, tool):
    plane, old_code = installation.plane, ["env", f"PYTHONPATH={released}", sys.executable]
    old_code += ["-m", "webhook"]

    def helm(verb, chart, *flags):
        plane.run(need("helm"), verb, "podfit", chart, "-n", HOME, *flags)

    def stored():
        registrations = (plane.call("GET", path)["webhooks"] for path in REGISTRATIONS)
        bundles = [hook["clientConfig"]["caBundle"] for hooks in registrations for hook in hooks]
        return [plane.call("GET", path)["data"] for path in (CONFIG_MAP, SECRET)], bundles

    def replace(replica):
        installation.start_replicas(1, QUICK_STOP)
        replica.process.terminate()
        assert replica.process.wait(60) == 0
        installation.replicas.remove(replica)

    if tool == "helm":
        helm("install", released / CHART.relative_to(ROOT), "--create-namespace")
        installation.route_to(installation.balancer.port)
    else:
        installation.apply_manifest("Ignore", released / INSTALL.relative_to(ROOT))
    wait_past_creation_of(plane, REGISTRATIONS[0])
    plane.apply(node("spot", {SPOT: "true"}, [f"{SPOT}=true:NoSchedule"]))
    plane.apply(pod("stranded", select={SPOT: "true"}))
    said = subprocess.check_output([*old_code, "--version"], cwd=plane.folder, text=True)
    assert said == f"podfit {version}\n"
    old = installation.start_replicas(2, QUICK_STOP, command=old_code)
    installation.set_policy((released / "manifests/examples/policy.yaml").read_text())
    injected = pod("injected", select={SPOT: "true"}, tolerations=TEAM)
    plane.apply(injected)
    before, certificate = stored(), old[0].certificate()
    # The first release had no monitor. The second's summary must serve the new webhook too.
    has_monitor = version != "0.1.0"
    if has_monitor:
        plane.apply(node("l4", L4, gpus=4), pod("holder", nodeName="l4", gpus=4))
        installation.start_monitor(command=old_code)

    with Load(installation) as load:
        # The new code under the old rights, and then the old code under the new manifests.
        replace(old[0])
        assert installation.doctor() == (0, [])
        if has_monitor:
            replace(old[1])
            waiting = job(select=L4, gpus=1)
            wait_until(lambda: "are held" in installation.dry_run(waiting, JOBS).warnings)
        if tool == "helm":
            helm("upgrade", CHART, "--reset-then-reuse-values")
        else:
            plane.kubectl("apply", "-f", INSTALL)
        load.wait_for_more()
        for replica in list(installation.replicas):
            replace(replica)
        installation.start_monitor()

    assert load.failures == []
    assert stored() == before
    assert {replica.certificate() for replica in installation.replicas} == {certificate}
    assert installation.doctor() == (0, [])
    assert "gpu-limit" in installation.dry_run(job(select=T4, gpus=3), JOBS).body["message"]
    plane.apply(injected)
    wait_until(lambda: all("nodeName" in found["spec"] for found in plane.pods("default")))
    on_spot = (found for found in plane.pods("default") if found["spec"]["nodeName"] == "spot")
    records = [found["metadata"]["annotations"] for found in on_spot]
    assert [found["podfit.dev/injected"] for found in records] == [f"{SPOT}=true:NoSchedule"] * 2
