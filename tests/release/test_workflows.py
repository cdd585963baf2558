"""The GitHub workflows, and those of their steps that need no GitHub."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from harness import ROOT
from tests.support.packaging import run
from webhook import __version__

TAG = f"v{__version__}"
REGISTRY = "registry.example:5000/team"
CODE, CHART = "webhook/__init__.py", "manifests/chart/Chart.yaml"


def path_with(*programs):
    folders = [str(Path(program).parent) for program in programs]
    return {**os.environ, "PATH": os.pathsep.join([*folders, os.environ["PATH"]])}


def complaint(tag, registry, root=ROOT):
    command = [root / ".ci" / "check-release", tag, registry]
    done = subprocess.run(command, capture_output=True, text=True)
    assert bool(done.returncode) == bool(done.stderr)
    return done.stderr


def test_the_workflows_and_their_scripts_pass_the_linters(need):
    environment = path_with(need("actionlint"))
    run("actionlint", *ROOT.glob(".github/workflows/*"), cwd=ROOT, env=environment)
    run("shellcheck", *ROOT.glob(".ci/*"), env=environment)


def test_this_version_can_be_released():
    assert complaint(TAG, REGISTRY) == ""


@pytest.mark.parametrize("tag", ["v999.0.0", __version__, f"{TAG}-rc1", ""])
def test_another_tag_is_refused(tag):
    assert "The tag" in complaint(tag, REGISTRY)


@pytest.mark.parametrize(
    ("name", "start"),
    [(CODE, '\n__version__ = "'), (CHART, "\nversion: "), (CHART, "appVersion: ")],
)
def test_one_version_left_behind_is_refused(tmp_path, name, start):
    for copied in (".ci/check-release", CODE, CHART):
        (tmp_path / copied).parent.mkdir(parents=True)
        shutil.copy(ROOT / copied, tmp_path / copied)
    (tmp_path / name).write_text((ROOT / name).read_text().replace(start, f"{start}9"))
    assert f"{name} has no line" in complaint(TAG, REGISTRY, tmp_path)


@pytest.mark.parametrize("registry", ["", f"https://{REGISTRY}", f"{REGISTRY}/", f"{REGISTRY}/Up"])
def test_a_missing_or_malformed_registry_is_refused(registry):
    assert "Set the repository variable REGISTRY" in complaint(TAG, registry)


def test_the_released_chart_runs_the_released_image(need, tmp_path):
    helm, image = need("helm"), f"{REGISTRY}/podfit"
    run(ROOT / ".ci" / "package", image, "dist", cwd=tmp_path, env=path_with(sys.executable))

    chart, wheel = f"podfit-{__version__}.tgz", f"podfit-{__version__}-py3-none-any.whl"
    assert {path.name for path in (tmp_path / "dist").iterdir()} == {chart, wheel}
    options = "--namespace=podfit-system", "--kube-version=1.30.0"
    rendered = run(helm, "template", "podfit", tmp_path / "dist" / chart, *options).stdout
    assert {
        container["image"]
        for found in yaml.safe_load_all(rendered)
        if found and found["kind"] == "Deployment"
        for container in found["spec"]["template"]["spec"]["containers"]
    } == {f"{image}:{__version__}"}
