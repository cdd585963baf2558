"""`podfit check` on one, 1,000 and 10,000 workloads."""

import json
import subprocess
import time
from pathlib import Path
from statistics import median

import yaml

from benchmarks import inputs
from benchmarks.report import figure, target
from harness import PODFIT


def check_by_size(folder: Path) -> None:
    policy, seconds = folder / "policy.json", {}
    policy.write_text(json.dumps(inputs.gke_policy()))
    for count in (1, 1000, 10_000):
        manifest = folder / f"{count}.yaml"
        manifest.write_text(yaml.safe_dump_all(json.loads(json.dumps(inputs.deployments(count)))))
        times = []
        for _ in range(3):
            started = time.perf_counter()
            done = subprocess.run(
                [PODFIT, "check", "--policy", policy, manifest], capture_output=True, text=True
            )
            times.append(time.perf_counter() - started)
            if not done.stdout.splitlines()[-1].startswith(f"{count} workload"):
                raise RuntimeError(done.stderr)
        seconds[count] = median(times)
        figure(f"check, {count:,} in a file", f"{seconds[count]:.2f} s")
    target("check, 10,000 over 1,000", seconds[10_000] / seconds[1000], most=11)
