"""`make test-oldest` must not pass on another Kubernetes than it names."""

import os
import re
import subprocess
import sys

import yaml

from harness import CHART, ROOT


def test_the_oldest_that_is_tested_is_the_oldest_that_the_chart_allows():
    (tested,) = re.findall(r"OLDEST_KUBERNETES := (.*)", (ROOT / "Makefile").read_text())
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["kubeVersion"] == f">={tested}.0-0"


def test_a_version_that_cannot_be_installed_is_neither_replaced_nor_skipped(tmp_path):
    (tmp_path / "kubectl").touch(mode=0o755)
    elsewhere = {"PATH": str(tmp_path), "KUBEBUILDER_ASSETS": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "harness.programs", "kubectl"],
        env={**os.environ, **elsewhere, "PODFIT_TEST_KUBERNETES": "1.0"},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert "RuntimeError: micromamba or conda did not install kubectl" in done.stderr
