"""Reading a Karpenter NodePool (v1, v1beta1) or Provisioner (v1alpha5)."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from webhook.capacity.karpenter.fields import NODE_POOL, PROVISIONER
from webhook.capacity.nodes.reader import read_taints
from webhook.capacity.source import Limit
from webhook.documents.field import Field
from webhook.machines.ec2 import PREFIX
from webhook.model import labels
from webhook.model.quantity import UNIT
from webhook.model.requirements import Requirement, Term, one_of, requirement, term_of
from webhook.model.resources import GPUS, NODES
from webhook.model.taints import Taint

AWS = "karpenter.k8s.aws"
AZURE = "karpenter.azure.com"
AUTO_MODE = "eks.amazonaws.com"

_CLOUDS_BY_NODE_CLASS = {"EC2NodeClass": AWS, "AKSNodeClass": AZURE, "NodeClass": AUTO_MODE}
ALIASES = {
    "beta.kubernetes.io/arch": labels.ARCH,
    "beta.kubernetes.io/os": labels.OS,
    "beta.kubernetes.io/instance-type": labels.INSTANCE_TYPE,
    "failure-domain.beta.kubernetes.io/region": labels.REGION,
    labels.LEGACY_ZONE: labels.ZONE,
    "topology.ebs.csi.aws.com/zone": labels.ZONE,
    "topology.ebs.csi.eks.amazonaws.com/zone": labels.ZONE,
    "topology.disk.csi.azure.com/zone": labels.ZONE,
}
_PROVISIONER_DEFAULTS = {
    labels.KARPENTER_CAPACITY_TYPE: one_of("on-demand"),
    labels.ARCH: one_of("amd64"),
    labels.OS: one_of("linux"),
}
_MACHINE_KEYS = {labels.INSTANCE_TYPE, *(PREFIX + n for n in ("family", "category", "generation"))}


class KarpenterPool(Struct, frozen=True, cache_hash=True):
    kind: str
    name: str
    # The domain of its cloud's labels; empty if the object does not tell.
    cloud: str
    requirements: Term
    taints: tuple[Taint, ...]
    startup_taints: tuple[Taint, ...]
    limits: tuple[Limit, ...]
    node_class: str = ""
    # Why it launches nothing now; empty if it does.
    out_of_order: str = ""
    # By label, how many of its values must be left for Karpenter to launch a node.
    min_values: tuple[tuple[str, int], ...] = ()
    unknown_fields: tuple[str, ...] = ()


def without_aliases(pairs: Iterable[tuple[str, Requirement]]) -> Term:
    return term_of((ALIASES.get(key, key), wanted) for key, wanted in pairs)


def read_karpenter_pool(root: Field) -> KarpenterPool:
    kind, name, spec = root["kind"].text(), root["metadata"]["name"].text(), root["spec"]
    is_provisioner = kind == "Provisioner"
    node = spec if is_provisioner else spec["template"]["spec"]
    own = (spec if is_provisioner else spec["template"]["metadata"])["labels"].text_map()
    own[labels.KARPENTER_PROVISIONER if is_provisioner else labels.KARPENTER_NODE_POOL] = name
    node_class = node["nodeClassRef"]
    group = node_class["group"].text() or node_class["apiVersion"].text().partition("/")[0]
    cloud = group or _CLOUDS_BY_NODE_CLASS.get(node_class["kind"].text(), "")
    if cloud and node_class["kind"]:
        own[f"{cloud}/{node_class['kind'].text().lower()}"] = node_class["name"].text()
    pairs = [(key, one_of(value)) for key, value in own.items()]
    term = without_aliases([*pairs, *read_requirements(node)])
    cloud = cloud or _cloud_of_labels(term)
    limits = _limits(f"{kind} {name}", spec, is_provisioner)
    taints = read_taints(node["taints"]), read_taints(node["startupTaints"])
    fewest = ((r["key"].text(), r["minValues"].count(0)) for r in node["requirements"].items())
    return KarpenterPool(
        kind,
        name,
        cloud,
        term,
        *taints,
        limits,
        node_class["name"].text(),
        _out_of_order(root),
        min_values=tuple((ALIASES.get(key, key), n) for key, n in fewest if n > 1),
        unknown_fields=tuple((PROVISIONER if is_provisioner else NODE_POOL).unknown_in(spec.value)),
    )


def _out_of_order(root: Field) -> str:
    if root["metadata"]["deletionTimestamp"]:
        return "is being deleted"
    for condition in root["status"]["conditions"].items():
        if condition["type"].text() == "Ready" and condition["status"].text().lower() == "false":
            return f"is not Ready ({condition['reason'].text('see its conditions'):.100})"
    return ""


def read_requirements(spec: Field) -> Term:
    return without_aliases(map(_requirement, spec["requirements"].items()))


def _requirement(field: Field) -> tuple[str, Requirement]:
    wanted = field["operator"].parsed(lambda name: requirement(name, field["values"].texts()))
    return field["key"].required().text(), wanted


def _cloud_of_labels(term: Term) -> str:
    prefixes = {AWS: PREFIX, AZURE: f"{AZURE}/", AUTO_MODE: f"{AUTO_MODE}/instance-"}
    return next((c for c, p in prefixes.items() if any(key.startswith(p) for key, _ in term)), "")


def on_cloud(pool: KarpenterPool, provider: str) -> KarpenterPool:
    """Settle the pool's cloud, and apply that cloud's defaults."""
    cloud = pool.cloud or {"eks": AWS, "aks": AZURE}.get(provider, "")
    if pool.kind == "Provisioner" and cloud in ("", AWS):
        return replace(pool, cloud=AWS, requirements=_with_provisioner_defaults(pool.requirements))
    return replace(pool, cloud=cloud)


def _with_provisioner_defaults(term: Term) -> Term:
    defaults = dict(_PROVISIONER_DEFAULTS)
    if not any(key in _MACHINE_KEYS for key, _ in term):
        defaults[PREFIX + "category"] = one_of("c", "m", "r")
        defaults[PREFIX + "generation"] = requirement("Gt", ["2"])
    return term_of({**defaults, **dict(term)}.items())


def _limits(title: str, spec: Field, is_provisioner: bool) -> tuple[Limit, ...]:
    if spec["replicas"]:
        # A static pool keeps this many nodes, and adds none for a pod.
        return (
            Limit(f"replicas of {title}", NODES, spec["replicas"].count(0) * UNIT, owner=title),
        )
    maximums = (spec["limits"]["resources"] if is_provisioner else spec["limits"]).quantities()
    return tuple(
        Limit(f"the limit of {title}", resource, maximum, bounds_gpus=resource in GPUS, owner=title)
        for resource, maximum in maximums.items()
    )
