"""KServe's InferenceService, whose predictor is laid over a runtime."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from webhook.documents.field import Field
from webhook.workloads.merging import merged, pod_parts, template_of
from webhook.workloads.roles import Role, UnjudgedError

_MAIN = "kserve-container"
_MODELS = (
    "model",
    "sklearn",
    "xgboost",
    "tensorflow",
    "pytorch",
    "triton",
    "onnx",
    "huggingface",
    "pmml",
    "lightgbm",
    "paddle",
)
_FROM_RUNTIME = (
    "containers",
    "nodeSelector",
    "affinity",
    "tolerations",
    "volumes",
    "schedulerName",
    "resourceClaims",
)


class ServingRuntime(NamedTuple):
    pod: dict[str, Any]
    # The model formats for which KServe may choose it by itself.
    formats: frozenset[str]


def _model(predictor: Field) -> Field:
    return next(filter(None, (predictor[key] for key in _MODELS)), predictor["model"])


def lacks(root: Field) -> str:
    model = _model(root["spec"]["predictor"])
    return f"its runtime {model['runtime'].text():.100}".rstrip() if model else ""


def roles(root: Field, runtime: ServingRuntime | None = None) -> Iterator[Role]:
    if root["metadata"]["annotations"]["serving.kserve.io/deploymentMode"].text() == "ModelMesh":
        raise UnjudgedError("ModelMesh serves it from pods that it shares")
    if root["spec"]["predictor"]["workerSpec"]:
        raise UnjudgedError("KServe works out the GPUs of each pod of a workerSpec")
    for name in ("predictor", "transformer", "explainer"):
        if not (component := root["spec"][name]):
            continue
        pod = pod_parts(component)
        if model := _model(component) if name == "predictor" else component["art"]:
            pod = merged(pod, {"containers": {_MAIN: {"resources": model["resources"].value}}})
        if runtime and name == "predictor":
            pod = merged({key: runtime.pod.get(key) for key in _FROM_RUNTIME}, pod)
        least = component["minReplicas"].count(1)
        most = max(least, component["maxReplicas"].count(0), 1)
        yield Role(template_of(pod, component), least, most, name)
