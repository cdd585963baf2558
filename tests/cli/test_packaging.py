import shutil
import subprocess
import sys
import sysconfig

from harness import EXAMPLES, ROOT
from harness.objects import SPOT, pod, review
from harness.server import Server


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True, **options
    )


def test_a_built_wheel_works_outside_the_checkout(tmp_path):
    source, environment = tmp_path / "source", tmp_path / "venv"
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
    # The dependencies are borrowed. A .pth file's own .pth files are not read, so the checkout
    # stays out of reach.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    podfit, warm_pool = environment / "bin" / "podfit", EXAMPLES / "warm-pool"

    assert str(packages) in run(python, "-c", "import webhook; print(webhook)", cwd=tmp_path).stdout
    checked = run(
        podfit,
        "check",
        "--policy",
        warm_pool / "policy.yaml",
        "--capacity",
        warm_pool,
        warm_pool,
        cwd=tmp_path,
    )
    assert checked.stdout == "2 workloads: 0 denied, 0 with warnings\n"
    with Server.with_files(tmp_path, EXAMPLES / "policy.yaml", command=[podfit]) as server:
        assert "patch" in server.ask("/mutate", review(pod(select={SPOT: "true"})))
