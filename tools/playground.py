"""`make playground`: a local control plane with podfit installed, until Ctrl-C."""

import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from harness import EXAMPLES, PODFIT
from harness.installation import Installation
from harness.objects import SPOT, node
from harness.plane import ControlPlane
from harness.programs import MissingProgramError, program

_GUIDE = """
podfit is installed from manifests/install.yaml, with the examples' policy. There is one ordinary
and one tainted spot Node. Pods are bound but never started. No autoscaler runs, so a GPU pod that
podfit admits stays Pending. Nothing collects garbage, so delete a workload's pods yourself, with
--force.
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


def play(folder: Path) -> None:
    with ControlPlane(folder) as plane, Installation(plane) as installation:
        # Small, so that they leave room under the policy's limits.
        size = {"cpu": 8, "memory": "32Gi"}
        spot = node("spot", {SPOT: "true"}, [f"{SPOT}=true:NoSchedule"], **size)
        plane.apply(node("ordinary", **size), spot)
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
