"""podfit as it is shipped: built as a wheel, and installed outside the checkout."""

import shutil
import subprocess
import sys

from harness import ROOT


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def pins(name):
    return (ROOT / name).read_text().splitlines()


def install_wheel(folder):
    """Gives a new virtual environment that has podfit and none of its dependencies."""
    source, environment = folder / "source", folder / "venv"
    shutil.copytree(ROOT / "webhook", source / "webhook")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=source)
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    python = environment / "bin" / "python"
    (wheel,) = source.glob("dist/*.whl")
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    shutil.rmtree(source)
    return environment
