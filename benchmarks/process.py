"""What a server's processes use, from /proc."""

import time
from pathlib import Path

from harness.server import Server


def memory_mib(replica: Server) -> float:
    total = 0
    for pid in (replica.process.pid, replica.worker_pid()):
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        total += next(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
    return total / 1024


def cpu_seconds(replica: Server) -> float:
    """Of all the worker's threads, to the nanosecond."""
    # This is how Linux numbers a process's CPU clock; Python has no clock_getcpuclockid.
    return time.clock_gettime(~replica.worker_pid() << 3 | 2)


def peak_mib(process: Server) -> float:
    """The most resident memory that it has had."""
    lines = Path(f"/proc/{process.worker_pid()}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:")) / 1024
