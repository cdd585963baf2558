"""Random Nodes with devices, and random claims on them."""

from harness.devices import (
    ATTRIBUTES,
    CARDS,
    MEMORY,
    NVIDIA,
    at_least,
    claim_template,
    claiming,
    device_class,
    request,
    resource_claim,
    resource_slice,
)
from harness.objects import ZONE, deployment, node

NETWORK = "dra.net"
CLASSES = [
    device_class(NVIDIA, f"device.driver == '{NVIDIA}' && {ATTRIBUTES}.type == 'gpu'"),
    device_class("large-gpu", f"device.driver == '{NVIDIA}'", at_least("30Gi")),
    device_class(NETWORK),
]


def nodes_and_slices(rng, prefix):
    made = []
    for number in range(rng.randint(2, 5)):
        name, taints = f"{prefix}-{number}", ["team=other:NoSchedule"] * (rng.random() < 0.2)
        made.append(node(name, {ZONE: rng.choice("ab")}, taints, cpu=rng.choice([8, 64])))
        models = rng.sample(sorted(CARDS), rng.choice([1, 1, 1, 2]))
        cards = [rng.choice(models) for _ in range(rng.choice([0, 1, 2, 4, 4, 8]))]
        made += [resource_slice(name, *cards, generation=2)] if cards else []
        if cards and rng.random() < 0.2:
            made.append(resource_slice(name, *["H100"] * 8, generation=1))
        if rng.random() < 0.4:
            cards = [{"name": f"nic-{n}"} for n in range(rng.randint(1, 3))]
            made.append(resource_slice(name, *cards, driver=NETWORK))
    return made


def _selector(rng):
    product, memory, capability = CARDS[rng.choice(sorted(CARDS))]
    return rng.choice(
        [
            f"{ATTRIBUTES}.productName == '{product}'",
            f"{ATTRIBUTES}.productName in ['{product}', 'NVIDIA L4']",
            f"{ATTRIBUTES}.productName.lowerAscii().matches('^.*{rng.choice('ah')}100.*$')",
            at_least(rng.choice([memory, "16Gi", "80Gi"])),
            f"{MEMORY}.{rng.choice(['isGreaterThan', 'isLessThan'])}(quantity('{memory}'))",
            f"{ATTRIBUTES}.cudaComputeCapability.compareTo(semver('{capability}')) >= 0",
            f"{ATTRIBUTES}.cudaComputeCapability.major() == 8 || {at_least('64G')}",
            "device.attributes['resource.kubernetes.io'].numaNode == 0",
            f"!has(device.attributes['example.com'].size) && {ATTRIBUTES}.brand == 'Nvidia'",
        ]
    )


def _request(rng):
    if rng.random() < 0.12:
        return request(rng.choice([1, 1, 2]), of=NETWORK)
    selectors = [_selector(rng)] * (rng.random() < 0.45)
    count = rng.choice([1, 1, 1, 1, 2, 2, 3, 4, "All"])
    return request(count, *selectors, of=rng.choice([NVIDIA] * 4 + ["large-gpu"]))


def workload(rng, name, namespace):
    """Gives a claim or a template of one, and the workload that names it."""
    requests = [
        [_request(rng) for _ in range(rng.randint(2, 3))] if rng.random() < 0.2 else _request(rng)
        for _ in range(rng.choice([1, 1, 1, 2]))
    ]
    is_shared = rng.random() < 0.2
    claim = (resource_claim if is_shared else claim_template)(*requests, name=name)
    claim["metadata"]["namespace"] = namespace
    subject = deployment(
        rng.choice([1, 1, 2, 3, 5]),
        name,
        kind="ReplicaSet",
        meta={"namespace": namespace},
        labels={"name": name},
        terminationGracePeriodSeconds=0,
        select={ZONE: "a"} if rng.random() < 0.15 else None,
        limits={"cpu": rng.choice([1, 1, 1, 3, 16])},
        **(claiming(shared=[name]) if is_shared else claiming(name)),
    )
    return claim, subject
