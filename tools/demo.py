"""`make demo`: the real server, over TLS, answering the examples; then `explain` and `gpus`."""

import base64
import json
import subprocess
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import yaml

from harness import EXAMPLES, PODFIT, ROOT
from harness.certificates import write_certificates
from harness.objects import review
from harness.server import Server

_FIRST = ("spot-pod.yaml", "over-limit-job.yaml", "custom-label-job.yaml")


def _show(label: str, text: str) -> None:
    print(
        textwrap.fill(
            text,
            100,
            initial_indent=f"  {label:9}",
            subsequent_indent=" " * 11,
            break_on_hyphens=False,
        )
    )


def _send(server: Server, subject: dict[str, Any]) -> None:
    question = review(subject, dryRun=True)
    patch = server.ask("/mutate", question).get("patch")
    answer = server.ask("/validate", question)
    for operation in json.loads(base64.b64decode(patch)) if patch else ():
        _show("patch", json.dumps(operation))
    for warning in answer.get("warnings", ()):
        _show("warning", warning)
    if not answer["allowed"]:
        _show("denied", answer["status"]["message"])
    elif not (patch or answer.get("warnings")):
        _show("allowed", "as it is")


def _run(title: str, *command: str) -> None:
    arguments = [*command, "--policy", "policy.yaml", "--capacity", "busy-cluster/cluster.yaml"]
    print(f"\n{title}:\n$ podfit {' '.join(arguments)}", flush=True)
    subprocess.run([PODFIT, *arguments], cwd=EXAMPLES, check=True)


def main() -> None:
    certificates = write_certificates(ROOT / "certs")
    others = sorted({path.name for path in EXAMPLES.glob("*.yaml")} - {*_FIRST, "policy.yaml"})
    with (
        tempfile.TemporaryDirectory() as folder,
        Server.with_files(
            Path(folder), EXAMPLES / "policy.yaml", certificates=certificates
        ) as server,
    ):
        print(
            f"podfit is serving on https://127.0.0.1:{server.port}, with certificates from certs/"
        )
        print("and the policy manifests/examples/policy.yaml.")
        for name in (*_FIRST, *others):
            for subject in yaml.safe_load_all((EXAMPLES / name).read_text()):
                print(f"\n{name}: {subject['kind']}/{subject['metadata']['name']}")
                _send(server, subject)
    _run("Why a pod is stuck", "explain", "busy-cluster/stuck-pod.yaml")
    _run("What can be had", "gpus")


if __name__ == "__main__":
    main()
