"""What reading a large List costs: from a file, and from the API server."""

import json
import subprocess
import sys
import time
from pathlib import Path

import yaml

from benchmarks import inputs
from benchmarks.report import figure, target
from harness import objects
from harness.plane import ControlPlane

_FILE_BYTES = 54 * 2**20
# Each runs in a process of its own, which then prints how far its peak memory rose, in KiB.
_MEASURED = """
import re, sys
from webhook.capacity.files import read_capacity
from webhook.cluster.client.api import Api
from webhook.cluster.read.contents import read_contents
from webhook.cluster.read.reader import Reader
from webhook.workloads.kinds import Kinds, kind_of
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before = peak()
print(len({}), peak() - before)
"""
_CAPACITY = "read_capacity(sys.argv[1:])"
_PAGE = """read_contents(Reader(Api(sys.argv[1]), lambda *_: None),
    "", Kinds([kind_of("apps/v1", "Deployment")])).workloads"""


def _measure(name: str, reading: str, argument: str, count: int, most_mib: int) -> None:
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", _MEASURED.format(reading), argument])
    read, kib = map(int, output.split())
    if read != count:
        raise RuntimeError(f"{read} of {count} objects were read")
    figure(f"{name}, time", f"{time.perf_counter() - started:.1f} s")
    target(f"{name}, MiB added at the peak", kib / 1024, most=most_mib)


def _as_kubectl_prints(nodes: list[inputs.Object], suffix: str) -> str:
    listed = {"apiVersion": "v1", "items": nodes, "kind": "List"}
    if suffix == "json":
        return json.dumps(listed, indent=4)
    return yaml.dump(json.loads(json.dumps(listed)), Dumper=yaml.CSafeDumper)


def large_lists(folder: Path) -> None:
    for suffix in ("yaml", "json"):
        count = _FILE_BYTES * 100 // len(_as_kubectl_prints(inputs.nodes(100, 50), suffix))
        file = folder / f"nodes.{suffix}"
        file.write_text(_as_kubectl_prints(inputs.nodes(count, 50), suffix))
        _measure(f"--capacity, 54 MiB of Nodes in {suffix}", _CAPACITY, str(file), count, 30)
    with ControlPlane(folder, scheduler=False, controllers=False) as plane:
        for number in range(250):
            large = objects.container(args=["x" * 1000] * 500)
            subject = objects.deployment(name=f"large-{number}", containers=[large])
            plane.call("POST", "/apis/apps/v1/namespaces/default/deployments", subject)
        _measure("a page of 250 Deployments of 500 kB", _PAGE, plane.kubeconfig, 250, 30)
