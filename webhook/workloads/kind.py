"""A row of the table of kinds: all that podfit knows of one kind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from webhook.documents.field import Field
from webhook.model.demand import Peak, Queueing, RollingUpdate
from webhook.workloads.autoscalers import group_of
from webhook.workloads.endings import Ending
from webhook.workloads.roles import Role


@dataclass(frozen=True)
class Kind:
    # This is spelled as in a manifest. Every other version of the group is read in the same way.
    api_version: str
    name: str
    plural: str
    # Finds its pod templates. A Pod, which is its own template, and a pure autoscaler have None.
    roles: Callable[[Field], Iterator[Role]] | None
    # The dotted paths of the field that `roles` is given, and of the flag that stops the pods.
    at: str = "spec"
    suspend: str = "spec.suspend"
    # True if a `suspend` that cannot be read leaves the object valid: a policy's path may be wrong.
    lenient_suspend: bool = False
    # The dotted path of the template of the Jobs that it makes, which may be queued or suspended.
    job_template: str = ""
    # The dotted path of the fewest pods, of any roles, that a gang scheduler starts it with.
    gang: str = ""
    # The dotted paths of the bounds within which its operator keeps the number of pods.
    bounds: tuple[str, ...] = ()
    # Tells whether an HPA applies those bounds to the workers alone. It takes `roles`' field.
    has_hpa: Callable[[Field], bool] = lambda spec: False
    # The dotted paths of how many processes each pod starts, as a rule one for each GPU.
    processes: tuple[str, ...] = ()
    # True if each role has a PodSpec's fields, such as `tolerations`, in place of a template.
    inlines_pod_spec: bool = False
    # Those of the fields that a role takes from the workload, unless it has its own.
    inherited: tuple[str, ...] = ()
    # True if no patch lowers its requests, since other settings must agree with them.
    keeps_amounts: bool = False
    # The counts that no patch lowers, since their pods may be of no use without each other.
    kept_counts: tuple[str, ...] = ()
    # Reads from `spec.strategy` how it replaces its pods.
    strategy: Callable[[Field], RollingUpdate | None] | None = None
    # Reads from its status whether it has ended. A kind that runs until it is deleted has None.
    ended: Ending | None = None
    # The dotted path of the name of the controller that runs it, where that may be another.
    managed_by: str = ""
    # The dotted path of a field that, if set, makes it use pods that are already there.
    borrows: str = ""
    # The dotted path of claims that it makes for each pod, as a StatefulSet does.
    claim_templates: str = ""
    # An annotation that stops the pods, and its value; any value if that is empty.
    stopped_by: tuple[str, str] | None = None
    # Names another object that defines part of its pods. It takes the same field as `roles`.
    lacks: Callable[[Field], str] | None = None
    # Why it is never refused. Its Pods are then judged for themselves.
    only_warns: str = ""
    # True if its pods are of no use unless all of them run at once.
    together: bool = True
    # True if its controller makes one pod for each node that the template itself tolerates.
    follows_nodes: bool = False
    # True if it makes Jobs over and over, and has no pods between them.
    makes_jobs: bool = False
    queueing: Queueing = Queueing.OBJECT
    # True if each of its replicas is a group of pods, which Kueue admits by itself.
    admits_replicas_apart: bool = False
    # What Kueue takes into account for this kind, and podfit does not.
    queue_unmodelled: str = ""
    # True if Kueue queues this kind only under a feature gate that is off by default.
    is_queued_by_gate: bool = False
    # True if it has the /scale subresource.
    scalable: bool = False
    peak: Callable[[Field, str], Peak] | None = None
    short_names: tuple[str, ...] = ()
    older_versions: tuple[str, ...] = ()

    @property
    def versions(self) -> tuple[str, ...]:
        return self.api_version.rpartition("/")[2], *self.older_versions

    @cached_property
    def group(self) -> str:
        return group_of(self.api_version)
