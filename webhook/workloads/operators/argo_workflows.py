"""The pods of an Argo Workflow: one for each step, none of which need run together."""

from collections.abc import Iterator
from typing import Any

import msgspec

from webhook.documents.field import Field
from webhook.model.budget import spend
from webhook.workloads.roles import Role, UnjudgedError

ONLY_WARNS = "a step may never be reached"
_PLACEMENT = ("nodeSelector", "affinity", "tolerations")
INHERITED = (*_PLACEMENT, "schedulerName")


def workflow(spec: Field) -> Iterator[Role]:
    if spec["workflowTemplateRef"]:
        raise UnjudgedError("its steps are in a WorkflowTemplate")
    templates = spec["templates"].items()
    callers = [entry for entry in templates if entry["steps"] or entry["dag"]]
    inherited = [key for key in _PLACEMENT if any(caller[key].value for caller in callers)]
    steps = [s for s in templates if s["container"] or s["script"] or s["containerSet"]]
    if not steps:
        raise UnjudgedError("none of its own templates has a container")
    yield from (_step(spec, step, inherited) for step in steps)
    for caller in callers:
        if any(call["inline"] or call["templateRef"] for call in _calls(caller)):
            unknown = "podfit does not read the templates that it holds inline or refers to"
            yield Role(caller, 0, 0, caller["name"].text(), unknown=unknown)


def _calls(caller: Field) -> Iterator[Field]:
    yield from caller["dag"]["tasks"].items()
    for parallel in caller["steps"].items():
        yield from parallel.items() if isinstance(parallel.value, list) else (parallel,)


def _step(spec: Field, step: Field, inherited: list[str]) -> Role:
    main = step["containerSet"]["containers"].items() or [step["container"] or step["script"]]
    # A step's setting replaces the workflow's; the two are not merged.
    pod = {key: step[key].value or spec[key].value for key in INHERITED}
    pod["resources"] = step["podResources"].value or spec["podResources"].value
    pod["containers"] = _containers(main + step["sidecars"].items())
    pod["initContainers"] = _containers(step["initContainers"].items())
    defaults, unknown = spec["templateDefaults"], ""
    shaping = (*_PLACEMENT, "container", "script", "sidecars", "podSpecPatch", "podResources")
    if step["podSpecPatch"].value or spec["podSpecPatch"].value:
        unknown = "a podSpecPatch may change its pod"
    elif any(defaults[key] for key in shaping):
        unknown = "templateDefaults may change its pod"
    elif any(not step[key].value for key in inherited):
        unknown = "where it runs depends on the template that calls it"
    elif step["resourceClaims"] or spec["resourceClaims"]:
        unknown = "it claims devices"
    elif _has_parameters(pod):
        unknown = "its resources or placement have parameters"
    template = Field({"spec": pod}, step.path)
    return Role(template, 1, 1, step["name"].text(), alone=True, unknown=unknown)


def _has_parameters(pod: dict[str, Any]) -> bool:
    # Each step repeats what the workflow sets for all.
    spelled = msgspec.json.encode(pod)
    spend(len(spelled) // 100)
    return b"{{" in spelled


def _containers(listed: list[Field]) -> list[dict[str, object]]:
    return [{"name": c["name"].text("main"), "resources": c["resources"].value} for c in listed]
