"""A kind that only a policy knows."""

from harness.objects import L4, policy, template, thing

TRAINER = {
    "apiVersion": "example.com/v1",
    "kind": "Trainer",
    "plural": "trainers",
    "pods": [{"template": "spec.worker.template", "count": "spec.worker.count"}],
    "suspend": "spec.paused",
}
POLICY = {**policy(nap={"nvidia-l4": 4}), "kinds": [TRAINER]}


def trainer(count, **spec):
    worker = {"count": count, "template": template(select=L4, gpus=1)}
    return thing("example.com/v1", "Trainer", {"worker": worker, **spec})
