"""The pods of an Argo Workflow: one for each step, none of which need run together."""

from collections.abc import Iterator

from webhook.documents.field import Field
from webhook.workloads.roles import Role, UnjudgedError

ONLY_WARNS = "a step may never be reached"
_PLACEMENT = ("nodeSelector", "affinity", "tolerations")


def workflow(spec: Field) -> Iterator[Role]:
    if spec["workflowTemplateRef"]:
        raise UnjudgedError("its steps are in a WorkflowTemplate")
    templates = spec["templates"].items()
    callers = [entry for entry in templates if entry["steps"] or entry["dag"]]
    inherited = [key for key in _PLACEMENT if any(caller[key].value for caller in callers)]
    steps = [s for s in templates if s["container"] or s["script"] or s["containerSet"]]
    if not steps:
        raise UnjudgedError("none of its own templates has a container")
    return (_step(spec, step, inherited) for step in steps)


def _step(spec: Field, step: Field, inherited: list[str]) -> Role:
    main = step["containerSet"]["containers"].items() or [step["container"] or step["script"]]
    # The first that is set wins whole.
    pod = {key: step[key].value or spec[key].value for key in (*_PLACEMENT, "schedulerName")}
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
    elif "{{" in str(pod):
        unknown = "its resources or placement have parameters"
    template = Field({"spec": pod}, step.path)
    return Role(template, 1, 1, step["name"].text(), alone=True, unknown=unknown)


def _containers(listed: list[Field]) -> list[dict[str, object]]:
    return [{"name": c["name"].text("main"), "resources": c["resources"].value} for c in listed]
