"""`az aks show` and `az aks nodepool list`."""

import re

from webhook.documents.field import Field
from webhook.model import labels
from webhook.model.taints import Taint, parse_taint
from webhook.policy.importers.cluster import (
    Cluster,
    ImportedPool,
    Size,
    fixed_size,
    node_labels,
    optional_count,
)

AUTO_PROVISIONING = (
    "auto-provisioning's NodePools are left out: podfit reads them from the cluster, or --capacity"
)
_SPOT_TAINT = Taint(labels.AKS_SCALE_SET_PRIORITY, "spot")


def read_cluster(root: Field) -> list[Cluster]:
    pools = [_pool(pool, root["location"].text()) for pool in root["agentPoolProfiles"].items()]
    is_automatic = root["nodeProvisioningProfile"]["mode"].text().lower() == "auto"
    notes = [AUTO_PROVISIONING] if is_automatic else []
    return [Cluster("aks", root["name"].text(), pools, notes=notes)]


def read_node_pool(root: Field) -> list[Cluster]:
    cluster = Cluster("aks", cluster_in(root["id"].text()), [_pool(root, "")])
    if root["availabilityZones"].items():
        cluster.notes.append("zones are left out: only `az aks show` gives their region")
    return [cluster]


def cluster_in(resource_id: str) -> str:
    found = re.search(r"/managedClusters/([^/]+)", resource_id, re.I)
    return found[1] if found else ""


def zones_in(location: str, numbers: Field) -> list[str]:
    region = location.lower().replace(" ", "")
    return [f"{region}-{number}" for number in numbers.texts()] if region else []


def _pool(pool: Field, location: str) -> ImportedPool:
    result = ImportedPool(
        pool["name"].parsed(labels.check_value),
        _size(pool),
        node_labels(pool["nodeLabels"]),
        [taint.parsed(parse_taint) for taint in pool["nodeTaints"].items()],
        zones_in(location, pool["availabilityZones"]),
        # A pool of the type VirtualMachines can have several sizes.
        [] if pool["virtualMachinesProfile"] else [pool["vmSize"].text()],
        # az has printed both spellings.
        (pool["osDiskSizeGb"] or pool["osDiskSizeGB"]).count(0),
    )
    keys = ("scaleSetPriority", "osType", "gpuInstanceProfile", "kubeletDiskType")
    result.machine_types += _vm_sizes(pool["virtualMachinesProfile"]["scale"])
    complete(result, *(pool[key].text() for key in keys))
    return result


def _vm_sizes(scale: Field) -> list[str]:
    return [
        size
        for _, profiles in scale.entries()
        for profile in ([profiles] if isinstance(profiles.value, dict) else profiles.items())
        for size in (profile["size"].text(), *profile["sizes"].texts())
    ]


def _size(pool: Field) -> Size:
    if pool["virtualMachinesProfile"]:
        return Size()
    if pool["enableAutoScaling"].flag():
        return Size(pool["minCount"].count(0), optional_count(pool["maxCount"]), "autoscaled")
    return fixed_size(pool["count"].count(0))


def complete(pool: ImportedPool, priority: str, system: str, mig: str, kubelet_disk: str) -> None:
    """Add what AKS itself does for a pool with these settings."""
    pool.machine_types = list(dict.fromkeys(filter(None, pool.machine_types)))
    if not pool.machine_types:
        pool.may_have_gpus("its VM size is not known")
    if priority.lower() == "spot":
        pool.labels[labels.AKS_SCALE_SET_PRIORITY] = "spot"
        pool.taints = list(dict.fromkeys([*pool.taints, _SPOT_TAINT]))
    if system:
        pool.labels[labels.OS] = system.lower()
    if mig:
        pool.may_split_gpus(f"its cards are partitioned ({mig})")
    if kubelet_disk.lower() == "temporary":
        pool.disk_gib = 0
