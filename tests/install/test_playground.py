"""In the playground, the example that is refused gets a node by either fix that it is offered."""

import itertools
import subprocess
import sys

import pytest

from harness import EXAMPLES, ROOT, outside_a_pod, wait_until

REFUSED = (EXAMPLES / "over-limit-job.yaml").read_text()


@pytest.fixture(scope="module")
def terminal(plane_programs, tmp_path_factory):
    """Runs a command as in the other terminal that the playground's guide speaks of."""
    command = [sys.executable, "-m", "tools.playground"]
    environment = {**outside_a_pod(), "HOME": str(tmp_path_factory.mktemp("home"))}
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as playground:
        try:
            guide = itertools.takewhile(lambda line: "Ctrl-C" not in line, playground.stdout)
            exports = "".join(line for line in guide if line.lstrip().startswith("export "))
            assert "KUBECONFIG=" in exports
            yield lambda line, stdin=None: subprocess.run(
                ["sh", "-c", exports + line],
                input=stdin,
                env=environment,
                capture_output=True,
                text=True,
            )
        finally:
            playground.terminate()


@pytest.mark.parametrize(
    ("advice", "old", "new", "node"),
    [
        ("Request at most 2,", "nvidia.com/gpu: 3", "nvidia.com/gpu: 2", "t4"),
        ("It would run on nvidia-l4 ", "nvidia-tesla-t4", "nvidia-l4", "l4"),
    ],
)
def test_a_refused_job_gets_a_node_once_it_follows_the_advice(terminal, advice, old, new, node):
    job = REFUSED.replace("name: train", f"name: {node}")
    refused = terminal("kubectl apply -f -", job)
    assert refused.returncode == 1
    assert advice in refused.stderr

    mended = terminal("kubectl apply -f -", job.replace(old, new))
    assert (mended.returncode, mended.stderr) == (0, "")
    asking = f"kubectl get pods -l job-name={node} -o 'jsonpath={{.items[*].spec.nodeName}}'"
    assert wait_until(lambda: terminal(asking).stdout, "a node for its pod") == node


def test_the_policy_accounts_for_the_nodes(terminal):
    done = terminal("podfit audit -A")
    assert (done.returncode, "out of date" in done.stdout + done.stderr) == (0, False)
