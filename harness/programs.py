"""Finding the Kubernetes programs, and installing them if they are not there."""

import os
import shutil
import subprocess
import sys

from harness import ROOT

TOOLS = ROOT / ".tools"

_PREFIX = TOOLS / "kubernetes"
_PACKAGES = (
    "kubernetes-server=1.34",
    "kubernetes-client=1.34",
    "kubernetes-helm",
    "etcd",
)


class MissingProgramError(Exception):
    pass


def _find(name):
    folders = (os.environ.get("KUBEBUILDER_ASSETS"), _PREFIX / "bin", TOOLS, os.environ["PATH"])
    return shutil.which(name, path=os.pathsep.join(str(folder) for folder in folders if folder))


def _install():
    installer = shutil.which("micromamba") or shutil.which("conda")
    if installer and not (_PREFIX / "bin").exists():
        print(f"Installing a control plane from conda-forge into {_PREFIX}", file=sys.stderr)
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        command = [installer, "create", *options, "--prefix", _PREFIX, *_PACKAGES]
        subprocess.run(command, stdout=sys.stderr, check=False)


def program(name):
    if name == "promtool":
        advice = "it comes with Prometheus"
    else:
        advice = "set KUBEBUILDER_ASSETS to its folder, or install micromamba or conda to fetch it"
        if not _find(name):
            _install()
    if found := _find(name):
        return found
    raise MissingProgramError(f"{name} is not on PATH: {advice}")


if __name__ == "__main__":
    print(program(sys.argv[1]))
