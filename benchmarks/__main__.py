"""Runs every part, or those that are named."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.audit_scale import audit_by_size
from benchmarks.in_cluster import with_api_server
from benchmarks.large_lists import large_lists
from benchmarks.large_reviews import large_reviews
from benchmarks.large_state import large_state
from benchmarks.many_devices import many_devices
from benchmarks.many_facts import many_facts
from benchmarks.monitor_backlog import monitor_with_a_backlog, monitor_with_kueue
from benchmarks.monitor_scale import monitor_at_scale
from benchmarks.offline import check_by_size
from benchmarks.throughput import against_peers, by_cluster_size
from benchmarks.under_strain import under_strain

PARTS = {
    "peers": against_peers,
    "size": by_cluster_size,
    "cluster": with_api_server,
    "facts": many_facts,
    "devices": many_devices,
    "strain": under_strain,
    "reviews": large_reviews,
    "check": check_by_size,
    "lists": large_lists,
    "state": large_state,
    "audit": audit_by_size,
    "monitor": monitor_at_scale,
    "monitor-kueue": partial(monitor_at_scale, queued=True),
    "backlog": monitor_with_a_backlog,
    "backlog-kueue": monitor_with_kueue,
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"there is no part {unknown.pop()}; there are: {', '.join(PARTS)}")
if not shutil.which("wrk"):
    sys.exit("the benchmarks need wrk on PATH")
for name in sys.argv[1:] or PARTS:
    print(f"\n{name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        PARTS[name](Path(folder))
