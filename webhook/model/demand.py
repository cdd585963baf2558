"""What a workload asks of the cluster, with everything else left out."""

from collections.abc import Mapping
from enum import Enum, StrEnum, auto
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from webhook.model.devices import Ask
from webhook.model.placement import HostPort, PodAffinity, Repulsion, Spread
from webhook.model.requirements import Term
from webhook.model.resources import GPUS
from webhook.model.taints import Toleration

# The keys and indexes that lead from an object's root to a pod template.
TemplatePath: TypeAlias = tuple[str | int, ...]
# The API server makes these PriorityClasses itself.
CRITICAL_PRIORITIES = ("system-cluster-critical", "system-node-critical")


class Selection(Struct, frozen=True, cache_hash=True):
    """Which nodes a pod accepts, apart from their size. Many pods have the same one."""

    # A node must match one of these. `((),)` accepts any node, and `()` accepts none.
    terms: tuple[Term, ...] = ((),)
    # The node labels that the pod names, even as a preference; `Exists` gives no value.
    names: frozenset[tuple[str, str | None]] = frozenset()
    tolerations: tuple[Toleration, ...] = ()
    # The extended resources that it requests, and those that it lists with a zero.
    devices: tuple[str, ...] = ()
    zero_devices: tuple[str, ...] = ()
    # True if a RuntimeClass, a queue or a scheduling gate's controller may add tolerations later.
    more_tolerations_possible: bool = False
    # About how many bytes of memory it holds.
    weight: int = 0
    # The requested resources that a DeviceClass serves, so that no Node need advertise them.
    served: tuple[str, ...] = ()
    # The accelerators that its claims may give it, and what those claims ask of a node.
    claimed: tuple[str, ...] = ()
    ask: Ask | None = None


class Container(Struct, frozen=True, gc=False):
    """A container's resources. A missing request defaults to the limit, as in the API server."""

    requests: Mapping[str, int]
    limits: Mapping[str, int]
    # This is "main", "init" (ends before the next starts), "sidecar" or "pod" (pod-level figures).
    part: str = "main"


class ClaimTemplate(Struct, frozen=True):
    """A PersistentVolumeClaim that will be created for a pod."""

    # How the names of its claims begin; empty if they are not known.
    prefix: str
    # None means the default class, and empty means none.
    storage_class: str | None


class Needs(Struct, frozen=True):
    """The objects that a pod refers to, and the fields that quotas and preemption depend on."""

    runtime_class: str = ""
    priority_class: str = ""
    # This is None until the API server has set it.
    priority: int | None = None
    preempts: bool = True
    claims: tuple[str, ...] = ()
    claim_templates: tuple[ClaimTemplate, ...] = ()
    device_claims: tuple[str, ...] = ()
    device_claim_templates: tuple[str, ...] = ()
    has_deadline: bool = False
    gated: bool = False
    # True if its requests include its RuntimeClass's overhead already.
    has_overhead: bool = False


NO_NEEDS = Needs()


class Pod(Struct, frozen=True):
    """The parts of a Pod or a pod template that decide where it can run."""

    selection: Selection
    # Effective requests in thousandths, without zeros.
    requests: Mapping[str, int]
    labels: Mapping[str, str | None]
    repulsions: tuple[Repulsion, ...] = ()
    affinities: tuple[PodAffinity, ...] = ()
    scheduler: str = ""
    wants_injection: bool = True
    # True if it names its node, by `nodeName` or `matchFields`.
    pinned: bool = False
    # True if its selection is too large to match against nodes or to cache.
    oversized: bool = False
    has_claims: bool = False
    # True if it has no containers, as in a kustomize patch.
    fragment: bool = False
    # What may keep these pods from running, and podfit does not model.
    unmodelled: str = ""
    containers: tuple[Container, ...] = ()
    needs: Needs = NO_NEEDS
    # All the required terms of anti-affinity. `repulsions` has those that surely select the pod.
    anti_affinities: tuple[PodAffinity, ...] = ()
    spreads: tuple[Spread, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    # For a stored Pod: the claim that each of its `device_claim_templates` has made, or "".
    made_claims: tuple[str, ...] = ()

    @property
    def heeds_other_pods(self) -> bool:
        """Whether it matters which pods are near it, and not only how much room they leave."""
        terms = self.repulsions or self.affinities or self.anti_affinities or self.spreads
        return bool(terms or self.host_ports or self.needs.claims or self.needs.device_claims)

    @property
    def gpus(self) -> int:
        return sum(self.requests.get(name, 0) for name in self.selection.devices if name in GPUS)


class Demand(Struct, frozen=True):
    """The pods that a workload makes from one template, and how many it needs."""

    pod: Pod
    # The fewest pods that the workload can work with, and the most that it may run.
    least: int
    most: int
    role: str = ""
    # How many of these pods one more of `spec.replicas` adds.
    per_replica: int = 0
    # True if these pods end before the other roles start.
    alone: bool = False
    # Where its template is, or the field that its operator builds one from. Merged roles have more.
    paths: tuple[TemplatePath, ...] = ()
    # How many of these pods Kueue counts, where that is not `most`.
    queued: int | None = None

    @property
    def prefix(self) -> str:
        """The start of a message about these pods, which names their role."""
        return f"{self.role}: " if self.role else ""


class GroupKind(NamedTuple):
    group: str
    kind: str


class Ref(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str


class Strategy(StrEnum):
    """A rollout strategy. Each value is its name in messages."""

    ROLLING = "a rolling update"
    CANARY = "a canary update"
    ROUTED_CANARY = "a canary update with trafficRouting"
    DYNAMIC_CANARY = "a canary update with dynamicStableScale"
    BLUE_GREEN = "a blue-green update"


class RollingUpdate(Struct, frozen=True):
    """The bounds of a rollout. Each is a number of pods or a percentage, as in the manifest."""

    max_surge: int | str
    max_unavailable: int | str
    strategy: Strategy = Strategy.ROLLING


class Peak(Struct, frozen=True):
    """The most replicas that an autoscaler can ask of its target."""

    target: Ref | None
    replicas: int
    # Where the figure comes from, such as "maxReplicas".
    source: str


class Queueing(Enum):
    """How Kueue holds a workload back, and what it reads of it."""

    # It suspends the object, reads its templates, and writes the flavors' labels into them.
    OBJECT = auto()
    # It reads the templates, but gates the Pods and writes the flavors' labels into those.
    POD_GROUP = auto()
    # It gates, reads and admits each Pod by itself, after podfit has patched it.
    POD = auto()


class Workload(Struct, frozen=True):
    ref: Ref
    demands: tuple[Demand, ...] = ()
    # True if the pods are of no use unless all of them run.
    together: bool = False
    # How many pods of any roles must run, where that is more than the roles' own minimums.
    gang: int = 0
    suspended: bool = False
    queued: bool = False
    deleting: bool = False
    # The kind of its controller, if podfit judges that kind.
    judged_owner: str = ""
    rolling_update: RollingUpdate | None = None
    peak: Peak | None = None
    resource_version: str = ""
    # True if it has a controller, of any kind.
    controlled: bool = False
    # Why its pods were not read; empty if they were.
    unjudged: str = ""
    # The name of its LocalQueue.
    queue: str = ""
    # True if Kueue admits its pods one by one, or group by group.
    admitted_apart: bool = False
    # The fewest pods that Kueue may admit it with; 0 means all.
    fewest_admitted: int = 0
    # `lacks` names another object that defines part of its pods. `spec` is kept only in that case.
    lacks: str = ""
    spec: object = None
    # Why each role that is left out of its demands cannot be judged.
    unknown_roles: tuple[str, ...] = ()
    uid: str = ""
    # The pods that other versions of its operator make of it, if those differ.
    other_demands: tuple[Demand, ...] = ()
    # How much of a review's budget went into reading it.
    steps: int = 0
    # True if it is unjudged because it is too large to read.
    over_budget: bool = False
    # True if its status counts more pods than it asks for, as in a rolling update.
    has_spare_pods: bool = False
    queueing: Queueing = Queueing.OBJECT
    # What Kueue takes into account for it, and podfit does not.
    queue_unmodelled: str = ""
    # True if no label names its queue, and its namespace has a default one.
    has_default_queue: bool = False

    @property
    def is_admitted(self) -> bool:
        """Whether it is a stored Pod, which the admission plugins have already processed."""
        return bool(self.resource_version) and self.ref.kind == "Pod" and not self.ref.group
