"""The image's virtual environment, made without Docker from copies of the installed packages."""

import shutil
import sys
import tomllib
from importlib.metadata import distribution

import pytest
from packaging.requirements import Requirement

from harness import ROOT
from harness.installation import Installation
from harness.objects import pod, policy
from tests.support.in_a_pod import command_in_a_pod
from tests.support.packaging import install_wheel, pins, run

IMPORT_EVERYTHING = """
import importlib, pkgutil, webhook
for module in pkgutil.walk_packages(webhook.__path__, "webhook."):
    if module.name != "webhook.__main__":
        print(importlib.import_module(module.name).__file__)
"""


def copy_installed(name, packages):
    for file in distribution(name).files:
        if file.parts[0] != "..":
            (packages / file).parent.mkdir(parents=True, exist_ok=True)
            # With its time, or the bytecode would be stale.
            shutil.copy2(file.locate(), packages / file)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    made = install_wheel(tmp_path_factory.mktemp("image"))
    (packages,) = made.glob("lib/*/site-packages")
    for pin in map(Requirement, pins("requirements.txt")):
        if pin.marker is None or pin.marker.evaluate():
            copy_installed(pin.name, packages)
    run(sys.executable, ROOT / "tools" / "slim_environment.py", made)
    return made


def test_it_is_small(environment):
    files = (path for path in (environment / "lib").rglob("*") if path.is_file())
    assert sum(file.stat().st_size for file in files) < 100 * 2**20


def test_every_module_imports_and_none_is_compiled_again(environment):
    done = run(environment / "bin" / "python", "-Bvc", IMPORT_EVERYTHING, cwd=environment)
    (installed,) = environment.glob("lib/*/site-packages/webhook")
    assert str(installed / "cluster" / "client" / "kubeconfig.py") in done.stdout.splitlines()
    # Python quotes the path of bytecode, and not that of a source that it had to compile.
    assert f"# code object from '{environment}" in done.stderr
    assert f"# code object from {environment}" not in done.stderr


@pytest.mark.parametrize("credentials", ["kubeconfig", "pod"])
def test_it_serves_a_cluster(environment, plane, credentials):
    podfit, python = environment / "bin" / "podfit", environment / "bin" / "python"
    with Installation(plane) as installation:
        installation.apply_manifest()
        command = command_in_a_pod(plane, python) if credentials == "pod" else [podfit]
        installation.start_replicas(command=command)
        installation.set_policy(policy(nap={}))
        assert installation.dry_run(pod(gpus=1)).status == 403
        plane.run(podfit, "doctor")


def test_it_is_built_with_the_backend_that_is_tested():
    backend = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    assert {*backend} <= {*pins("requirements-build.txt")} <= {*pins("requirements-dev.txt")}
