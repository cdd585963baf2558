"""Seeded inputs: policies, clusters, and pods as the API server sends them."""

import json
import random
from typing import Any

from harness import objects
from harness.objects import ACCELERATOR, GPU, SPOT, ZONE

Object = dict[str, Any]

# wrk puts the request's number here, so that no two pods are alike.
SERIAL = "@SERIAL@"
TEMPLATES = 300

_GPU_TYPES = ["nvidia-l4", "nvidia-tesla-t4", "nvidia-tesla-a100", "nvidia-h100-80gb"]
_FAMILIES = [("m6i", "m7i"), ("c6i", "c7g"), ("r6i", "r7g"), ("g5", "g6"), ("g4dn", "p5")]
_ZONES = ["zone-a", "zone-b", "zone-c"]


def gke_policy() -> Object:
    teams = [f"team-{number}" for number in range(8)]
    pools = [
        {
            "name": team,
            "labels": {"team": team},
            "taints": [f"team={team}:NoSchedule"],
            "capacity": {"cpu": 32, "memory": "128Gi"},
            "maxNodes": 20,
        }
        for team in teams
    ]
    return objects.policy(
        nap=dict(zip(_GPU_TYPES, (32, 16, 8, 4), strict=True)),
        pools=pools,
        inject=[{"selector": f"team={t}", "taint": f"team={t}:NoSchedule"} for t in teams],
        namespaces=[{"match": ["sandbox-*"], "actions": {"*": "warn"}}],
    )


def gke_options(rng: random.Random) -> Object:
    """A third on spot, a quarter with GPUs, and about one in fifty over its limit."""
    options: Object = {"select": {}}
    if (draw := rng.random()) < 0.25:
        options["select"][ACCELERATOR] = rng.choice(_GPU_TYPES)
        options["gpus"] = rng.choice([1, 1, 2, 8])
    elif draw < 0.45:
        options["select"]["team"] = f"team-{rng.randrange(8)}"
    if "team" not in options["select"] and rng.random() < 0.4:
        options["select"][SPOT] = "true"
    return options


def karpenter_options(rng: random.Random, pools: int) -> Object:
    """Pods that choose among all the pools, whatever their number."""
    number = rng.randrange(pools)
    options: Object = {"select": {"group": f"pool-{number}"} if rng.random() < 0.7 else {}}
    if number % len(_FAMILIES) >= 3:
        options["gpus"] = rng.choice([1, 1, 4])
    return options


def pod_review(rng: random.Random, options: Object, *, own_selection: bool = False) -> str:
    if rng.random() < 0.3:
        options["require"] = [[(ZONE, "In", *rng.sample(_ZONES, 2))]]
    if rng.random() < 0.2:
        options["affinity"] = objects.pod_term("podAntiAffinity", app="service")
    tolerations = [
        {
            "key": f"node.kubernetes.io/{state}",
            "operator": "Exists",
            "effect": "NoExecute",
            "tolerationSeconds": 300,
        }
        for state in ("not-ready", "unreachable")
    ]
    if own_selection:
        tolerations.append({"key": f"own-{SERIAL}", "operator": "Exists"})
    gpus = {GPU: str(options.pop("gpus"))} if "gpus" in options else {}
    sizes = {"cpu": f"{rng.randint(1, 30)}00m", "memory": f"{rng.randint(1, 4)}{SERIAL}", **gpus}
    containers = [container("main", sizes)]
    if rng.random() < 0.4:
        containers.append(container("proxy", {"cpu": "100m", "memory": "128Mi"}))
    subject = objects.pod(
        f"service-{SERIAL}",
        meta=objects.owned_by("apps/v1", "ReplicaSet") if rng.random() < 0.8 else {},
        labels={"app": "service", "pod-template-hash": f"{rng.getrandbits(36):x}", "tier": "api"},
        annotations={"prometheus.io/scrape": "true", "prometheus.io/port": "9090"},
        containers=containers,
        tolerations=tolerations,
        volumes=[
            {
                "name": "token",
                "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]},
            }
        ],
        schedulerName="default-scheduler",
        serviceAccountName="service",
        dnsPolicy="ClusterFirst",
        restartPolicy="Always",
        **options,
    )
    return json.dumps(objects.review(subject, uid=f"request-{SERIAL}"), separators=(",", ":"))


def container(name: str, sizes: Object) -> Object:
    probe = {"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10}
    return {
        "name": name,
        "image": f"example/{name}:1.4.2",
        "args": ["--config=/etc/service/config.yaml", "--log-level=info"],
        "env": [{"name": f"SETTING_{n}", "value": f"value-of-setting-{n}"} for n in range(10)],
        "ports": [{"containerPort": 8080, "name": "http", "protocol": "TCP"}],
        "resources": {"requests": sizes, "limits": sizes},
        "readinessProbe": probe,
        "livenessProbe": probe,
        "volumeMounts": [
            {"name": "token", "mountPath": "/var/run/secrets/token", "readOnly": True}
        ],
    }


def node_pools(count: int) -> list[Object]:
    return [
        objects.node_pool(
            objects.family(*_FAMILIES[number % len(_FAMILIES)]),
            name=f"pool-{number}",
            labels={"group": f"pool-{number}"},
            limits={"cpu": 4000, GPU: 200},
        )
        for number in range(count)
    ]


def nodes(count: int, pools: int) -> list[Object]:
    rng, made = random.Random(1), []
    for number in range(count):
        pool, cpus = number % pools, rng.choice([4, 8, 16, 32])
        labels = {f"example.com/feature-{n}": f"value-{rng.randrange(3)}" for n in range(20)}
        labels |= {
            "karpenter.sh/nodepool": f"pool-{pool}",
            "group": f"pool-{pool}",
            ZONE: rng.choice(_ZONES),
            "example.com/instance-id": f"i-{rng.getrandbits(64):x}",
        }
        gpus = {"gpus": 1} if pool % len(_FAMILIES) >= 3 else {}
        memory = f"{cpus * 4_000_000 + rng.randrange(20)}Ki"
        node = objects.node(f"node-{number}", labels, cpu=cpus, memory=memory, **gpus)
        node["status"]["images"] = [
            {"names": [f"example/image-{n}@sha256:{'0' * 64}"], "sizeBytes": 10**8}
            for n in range(25)
        ]
        made.append(node)
    return made


def deployments(count: int) -> list[Object]:
    rng = random.Random(2)
    return [
        objects.deployment(
            rng.randint(1, 6),
            f"service-{number}",
            limits={"cpu": f"{rng.randint(100, 3000)}m", "memory": f"{rng.randint(64, 4096)}Mi"},
            **gke_options(rng),
        )
        for number in range(count)
    ]
