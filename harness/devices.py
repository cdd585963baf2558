"""Short ways to write the objects of Dynamic Resource Allocation."""

from harness.objects import thing

API = "resource.k8s.io/v1"
NVIDIA = "gpu.nvidia.com"
ATTRIBUTES = f"device.attributes['{NVIDIA}']"
MEMORY = f"device.capacity['{NVIDIA}'].memory"
# The product name, memory and compute capability that NVIDIA's driver publishes.
CARDS = {
    "T4": ("Tesla T4", "15Gi", "7.5.0"),
    "L4": ("NVIDIA L4", "23034Mi", "8.9.0"),
    "A100": ("NVIDIA A100-SXM4-40GB", "40Gi", "8.0.0"),
    "H100": ("NVIDIA H100 80GB HBM3", "81152Mi", "9.0.0"),
}


def _cel(expressions):
    return [{"cel": {"expression": expression}} for expression in expressions]


def at_least(memory):
    return f"{MEMORY}.compareTo(quantity('{memory}')) >= 0"


def device_class(name=NVIDIA, *selectors, **spec):
    own = _cel(selectors or [f"device.driver == '{name}'"])
    return thing(API, "DeviceClass", {"selectors": own, **spec}, name)


def card(model, node="node", position=0, **more):
    product, memory, capability = CARDS[model]
    attributes = {
        "architecture": {"string": "Hopper"},
        "brand": {"string": "Nvidia"},
        "cudaComputeCapability": {"version": capability},
        "cudaDriverVersion": {"version": "13.0.0"},
        "driverVersion": {"version": "580.95.5"},
        "productName": {"string": product},
        "resource.kubernetes.io/numaNode": {"int": position // 4},
        "resource.kubernetes.io/pciBusID": {"string": f"0000:{position + 16:02x}:00.0"},
        "resource.kubernetes.io/pcieRoot": {"string": f"pci0000:{position // 2:02x}"},
        "type": {"string": "gpu"},
        "uuid": {"string": f"GPU-{node:0>32}-{position}"},
    }
    capacity = {"memory": {"value": memory}}
    return {"name": f"gpu-{position}", "attributes": attributes, "capacity": capacity, **more}


def resource_slice(node="node", *devices, driver=NVIDIA, generation=1, of=1, **spec):
    """Each device is a whole entry, or the name of a card."""
    listed = [card(one, node, n) if isinstance(one, str) else one for n, one in enumerate(devices)]
    pool = {"name": node, "generation": generation, "resourceSliceCount": of}
    body = {"driver": driver, "pool": pool, "devices": listed, **(spec or {"nodeName": node})}
    return thing(API, "ResourceSlice", body, f"{node}-{driver}-{generation}")


def request(count=1, *selectors, of=NVIDIA, **more):
    """`count` may be "All"."""
    amount = {"allocationMode": count} if count == "All" else {"count": count}
    own = {"selectors": _cel(selectors)} if selectors else {}
    return {"deviceClassName": of, **amount, **own, **more}


def _devices(requests, more):
    def entry(one):
        if isinstance(one, dict):
            return {"exactly": one}
        return {"firstAvailable": [{"name": f"a{n}", **own} for n, own in enumerate(one)]}

    listed = [{"name": f"r{n}", **entry(one)} for n, one in enumerate(requests or [request()])]
    return {"devices": {"requests": listed, **more}}


def claim_template(*requests, name="gpu", **more):
    """A request that is a list is `firstAvailable`."""
    return thing(API, "ResourceClaimTemplate", {"spec": _devices(requests, more)}, name)


def resource_claim(*requests, name="gpu", **more):
    return thing(API, "ResourceClaim", _devices(requests, more), name)


def allocated(node, *positions, name="held", user="holder", driver=NVIDIA, **of_each):
    """A claim that holds the cards at these positions, for the Pod `user`."""
    results = [
        {"request": "r0", "driver": driver, "pool": node, "device": f"gpu-{n}", **of_each}
        for n in positions
    ]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    status = {
        "allocation": {
            "devices": {"results": results},
            "nodeSelector": {"nodeSelectorTerms": [term]},
        },
        "reservedFor": [{"resource": "pods", "name": user, "uid": user}],
    }
    return {**resource_claim(request(len(positions)), name=name), "status": status}


def claiming(*templates, shared=()):
    """The options of a pod that names these templates, and these ResourceClaims."""
    own = [{"resourceClaimTemplateName": name} for name in templates]
    own += [{"resourceClaimName": name} for name in shared]
    return {"resourceClaims": [{"name": f"c{n}", **one} for n, one in enumerate(own)]}
