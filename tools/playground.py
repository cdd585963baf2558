"""`make playground`: a local control plane with podfit installed, until Ctrl-C."""

import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from harness import EXAMPLES, PODFIT
from harness.installation import Installation
from harness.objects import GPU, L4, SPOT, T4, node
from harness.plane import ControlPlane
from harness.programs import MissingProgramError, program
from webhook.model.labels import GKE_NODE_POOL

_GUIDE = """
podfit is installed from manifests/install.yaml, with the examples' policy. There are four Nodes:
an ordinary one, a spot one, one with 2 T4s and one with 4 L4s. No autoscaler adds more.

There is no kubelet. A pod that gets a node is never started, so its STATUS stays Pending: look at
the NODE column. Nothing collects garbage, so delete a workload's pods yourself, with --force.

In another terminal, in this folder:

  export KUBECONFIG={kubeconfig}
  export PATH={programs}:$PATH

  kubectl apply -f manifests/examples/spot-pod.yaml && kubectl get pods -o wide
  kubectl apply -f manifests/examples/over-limit-job.yaml
  kubectl apply -f manifests/examples/custom-label-job.yaml
  kubectl events --for job/embed    # the monitor's, after a few seconds
  podfit explain job/embed
  podfit gpus
  podfit audit
  kubectl -n podfit-system edit configmap podfit-policy

The logs are {log} and {monitor_log}.
The monitor's metrics are at http://127.0.0.1:{port}/metrics. Ctrl-C removes it all."""


# They leave room under the policy's CPU and memory limits.
_SMALL = {"cpu": 8, "memory": "30Gi"}
_GPU_TAINT = f"{GPU}=present:NoSchedule"
_NODES = (
    node("ordinary", **_SMALL),
    node("spot", {SPOT: "true"}, [f"{SPOT}=true:NoSchedule"], **_SMALL),
    node("t4", {**T4, GKE_NODE_POOL: "nap-t4"}, [_GPU_TAINT], gpus=2, **_SMALL),
    node("l4", {**L4, GKE_NODE_POOL: "nap-l4"}, [_GPU_TAINT], gpus=4, cpu=48, memory="192Gi"),
)


def play(folder: Path) -> None:
    with ControlPlane(folder) as plane, Installation(plane) as installation:
        plane.apply(*_NODES)
        installation.apply_manifest("Ignore")
        (replica,) = installation.start_replicas()
        installation.set_policy((EXAMPLES / "policy.yaml").read_text())
        monitor = installation.start_monitor()
        programs = ":".join(str(Path(path).parent) for path in (PODFIT, program("kubectl")))
        print(
            _GUIDE.format(
                kubeconfig=plane.kubeconfig,
                programs=programs,
                log=replica.log_file,
                monitor_log=monitor.log_file,
                port=monitor.port,
            ),
            flush=True,
        )
        signal.pause()


if __name__ == "__main__":
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(name, signal.default_int_handler)
    print("Starting etcd, the API server, the scheduler, the controllers and podfit...", flush=True)
    try:
        with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="podfit-") as scratch:
            play(Path(scratch))
    except MissingProgramError as error:
        sys.exit(str(error))
