"""Rollouts, Knative's Services and Notebooks."""

import pytest

from harness.objects import L4, deployment, hpa, owned_by, policy, thing
from tests.support.judging import outcome, verdict
from tests.support.operators import knative_service, notebook, rollout

LIMITS = policy(nap={"nvidia-l4": 4})
REFERENCE = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "base"}


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (rollout(1, 5), "deny gpu-total"),
        (rollout(1, 4, strategy={"blueGreen": {}}), ""),
        (rollout(1, 4, strategy={"canary": {"maxUnavailable": 0}}), "warn rollout-stall"),
        (knative_service(8), "deny gpu-limit"),
        (knative_service(8, initial="0"), "warn gpu-limit"),
        (knative_service(1), ""),
        (knative_service(1, max="6"), "warn partial-fit"),
        (knative_service(1, min="5"), "deny gpu-total"),
        (knative_service(1, initial="9", max="4"), ""),
        (notebook(8), "deny gpu-limit"),
        (notebook(8, annotations={"kubeflow-resource-stopped": ""}), "warn gpu-limit"),
    ],
)
def test_their_pods_are_counted(subject, expected):
    assert outcome(subject, LIMITS) == expected


def referring(replicas):
    return thing(
        "argoproj.io/v1alpha1", "Rollout", {"replicas": replicas, "workloadRef": REFERENCE}
    )


def test_a_rollout_takes_the_template_that_it_refers_to():
    base = deployment(0, "base", select=L4, gpus=1)
    assert outcome(referring(4), LIMITS, beside=[base]) == ""
    assert outcome(referring(5), LIMITS, beside=[base]) == "deny gpu-total"
    alone = verdict(referring(5), LIMITS)
    assert (alone.findings, alone.unknown) == ((), ("podfit does not know its Deployment base",))


def test_an_autoscaler_s_peak_is_judged_for_a_rollout():
    scaler = hpa(6, "Rollout")
    scaler["spec"]["scaleTargetRef"]["apiVersion"] = "argoproj.io/v1alpha1"
    assert outcome(scaler, LIMITS, beside=[rollout(1)]) == "warn partial-fit"


def test_a_revision_s_deployment_is_spared_for_its_owner():
    child = deployment(select=L4, gpus=8, meta=owned_by("serving.knative.dev/v1", "Revision"))
    assert outcome(child, LIMITS) == "warn gpu-limit"
