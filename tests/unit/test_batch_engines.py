"""Spark's applications and Argo's Workflows."""

import pytest

from harness.objects import L4, policy, thing
from tests.support.judging import outcome

LIMITS = policy(nap={"nvidia-l4": 4})


@pytest.mark.parametrize(("gpus", "expected"), [(1, "warn partial-fit"), (8, "deny gpu-limit")])
def test_executors_take_turns(gpus, expected):
    gpu = {"name": "nvidia.com/gpu", "quantity": gpus}
    spec = {"executor": {"instances": 6, "nodeSelector": L4, "gpu": gpu}}
    subject = thing("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec)
    assert outcome(subject, LIMITS) == expected


@pytest.mark.parametrize(("gpus", "expected"), [(4, ""), (8, "warn gpu-limit")])
def test_steps_only_warn_and_do_not_add_up(gpus, expected):
    container = {"resources": {"limits": {"nvidia.com/gpu": gpus}}}
    steps = [{"name": "a", "container": container}]
    steps.append({"name": "b", "container": {"resources": {"limits": {"nvidia.com/gpu": 4}}}})
    subject = thing("argoproj.io/v1alpha1", "Workflow", {"nodeSelector": L4, "templates": steps})
    assert outcome(subject, LIMITS) == expected
