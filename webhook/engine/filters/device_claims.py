"""DynamicResources: all the pods that name one ResourceClaim run on the Node of its devices."""

from collections.abc import Iterator

from webhook.engine.filters.scene import Scene
from webhook.engine.placement.constraints import Constraint, Obstacle, Required, Together
from webhook.facts.devices import DeviceClaim
from webhook.facts.kinds import DEVICE_CLAIM
from webhook.model.budget import spend
from webhook.model.findings import Rule, Unknown
from webhook.model.fixes import Advice
from webhook.model.labels import HOSTNAME

_OWN_CLAIM = Advice("name a ResourceClaimTemplate, which gives each pod a claim of its own")


def constraints(scene: Scene) -> Iterator[Constraint]:
    known = scene.snapshot.inventory.facts.within(DEVICE_CLAIM, scene.namespace)
    ask = scene.demand.selection.ask
    for name in scene.pod.needs.device_claims:
        if not isinstance(claim := known.get(name), DeviceClaim):
            continue
        subject = f"the ResourceClaim {name:.100}"
        spend(5 + sum(len(sibling.needs.device_claims) for sibling in scene.siblings))
        if any(name in sibling.needs.device_claims for sibling in scene.siblings):
            yield Unknown(f"several of its roles use {subject}")
        if not claim.allocation:
            if ask and any(want.shared_as == name for want in ask.wants):
                yield Together(HOSTNAME, f"{subject} ties its pods to one node", _OWN_CLAIM)
        elif claim.allocation.node is None:
            yield Unknown(f"podfit does not know which nodes can use {subject}")
        elif node := claim.allocation.node:
            cause = f"{subject} is allocated on Node {node}, so its pods can run only there"
            yield Required(HOSTNAME, {node}, Obstacle(Rule.NO_MATCHING_NODE, cause, _OWN_CLAIM))
