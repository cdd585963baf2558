import json
import os
import subprocess

import pytest
import yaml
from hypothesis import HealthCheck, settings

from harness import PODFIT, outside_a_pod
from harness.installation import Installation
from harness.plane import ControlPlane
from harness.programs import MissingProgramError, program
from webhook.cluster.informers.informer import Informer

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Kubernetes' programs use much less CPU on one thread, and when they collect garbage less often.
os.environ.update(GOMAXPROCS="1", GOGC="400", GOMEMLIMIT="600MiB")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that need a cluster, and starts their modules first because they are slow."""
    slow = set()
    for item in items:
        if "cluster_programs" in item.fixturenames:
            item.add_marker("cluster")
            slow.add(item.path)
    items.sort(key=lambda item: item.path not in slow)


@pytest.fixture(scope="session")
def need():
    """Gives a program's path. Without it the test is skipped, or in CI fails."""

    def find(name):
        try:
            return program(name)
        except MissingProgramError as error:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(str(error))

    return find


@pytest.fixture(scope="session")
def cluster_programs(need):
    """Every fixture that starts a control plane asks for this one, which marks its tests."""
    for name in ("etcd", "kube-apiserver", "kubectl"):
        need(name)


@pytest.fixture(scope="session")
def plane_programs(cluster_programs, need):
    for name in ("kube-scheduler", "kube-controller-manager"):
        need(name)


@pytest.fixture(scope="module")
def plane(plane_programs, tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("plane")) as started:
        yield started


@pytest.fixture(scope="module")
def installed(plane):
    """The shipped manifests with failurePolicy Fail, and one replica."""
    with Installation(plane) as installation:
        installation.apply_manifest()
        installation.start_replicas()
        yield installation


@pytest.fixture(scope="module")
def own_watches():
    """Stops the watches that run in this process. They would retry a port that is another's."""
    started, start = [], Informer.start
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Informer, "start", lambda informer: started.append(informer) or start(informer)
        )
        yield
    for informer in started:
        informer.stop()


@pytest.fixture
def namespace(plane):
    return plane.new_namespace()


@pytest.fixture
def kubectl(plane, namespace):
    """Gives the error, or an empty string if the command worked."""

    def run(*arguments, objects=()):
        done = plane.kubectl("-n", namespace, *arguments, objects=objects, check=False)
        return done.stdout + done.stderr if done.returncode else ""

    return run


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes or YAML documents to a file, and gives its path."""

    def to_file(name, *contents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        first = contents[0]
        if not isinstance(first, str | bytes):
            first = yaml.safe_dump_all(json.loads(json.dumps(contents)), sort_keys=False)
        path.write_bytes(first.encode() if isinstance(first, str) else first)
        return str(path)

    return to_file


@pytest.fixture
def podfit(tmp_path):
    """Runs the real command, with no cluster to find."""

    def run(*arguments, stdin=None, **environment):
        done = subprocess.run(
            [PODFIT, *map(str, arguments)],
            input=stdin,
            env={**outside_a_pod(), "KUBECONFIG": os.devnull, "PODFIT_DEBUG": "1", **environment},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
