"""Finds misspelt cloud label keys, which would otherwise pass for keys unknown to podfit."""

from collections.abc import Iterator

from webhook.model.budget import Memo, Space
from webhook.model.demand import Pod
from webhook.model.findings import Problem, Rule
from webhook.model.fixes import Rename
from webhook.model.requirements import wanted_for
from webhook.model.text import nearest

_GKE = "accelerator flex-start nodepool preemptible provisioning spot tpu-accelerator tpu-topology"
EC2_NAMES = (
    "accelerator-count accelerator-manufacturer accelerator-name capability-flex category cpu "
    "cpu-manufacturer ebs-bandwidth family generation gpu-count gpu-manufacturer gpu-memory "
    "gpu-name hypervisor local-nvme memory network-bandwidth size tenancy"
)
_AZURE = "cpu family gpu-count gpu-manufacturer gpu-name memory name series version"
# This maps each domain to its well-known label names.
_NAMES = {
    "cloud.google.com": ["compute-class", *(f"gke-{n}" for n in _GKE.split()), "machine-family"],
    "karpenter.k8s.aws": [f"instance-{name}" for name in EC2_NAMES.split()],
    "eks.amazonaws.com": [
        *(f"instance-{name}" for name in EC2_NAMES.split()),
        *("capacityType", "compute-type", "nodegroup", "nodeclass"),
    ],
    "karpenter.azure.com": [f"sku-{name}" for name in _AZURE.split()],
    "kubernetes.azure.com": ["accelerator", "agentpool", "priority", "scalesetpriority"],
}


def misspelt_keys(pod: Pod) -> Iterator[Problem]:
    terms = pod.selection.terms
    for key, _ in terms[0] if terms else ():
        domain, _slash, name = key.partition("/")
        meant = domain in _NAMES and name not in _NAMES[domain] and _meant(key)
        if meant and not any(wanted_for(term, key).may_be_absent for term in terms):
            fix = f"Did you mean {meant}?"
            yield Problem(
                Rule.NO_MATCHING_NODE,
                f"no node has the label {key}",
                fix=fix,
                edits=(Rename(key, meant),),
            )


def _correct(key: str) -> str | None:
    domain, _, name = key.partition("/")
    # Real labels extend one another, as gke-accelerator-count does, so length counts.
    close = nearest(name, (n for n in _NAMES[domain] if abs(len(n) - len(name)) < 2), cutoff=0.85)
    return close and f"{domain}/{close}"


_meant = Memo(_correct, lambda key, _: (len(key), 200), Space(2**16))
