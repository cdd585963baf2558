from typing import Any

import pytest

from webhook.documents.field import Field
from webhook.facts.runtimes import read_serving_runtime, read_training_runtime
from webhook.workloads import kserve, trainer
from webhook.workloads.roles import UnjudgedError


def test_a_predictor_is_laid_over_its_runtime() -> None:
    given = {"nodeSelector": {"a": "1", "b": "1"}, "tolerations": [{"key": "old"}]}
    own = {"model": {}, "nodeSelector": {"b": "2"}, "tolerations": [{"key": "new"}]}
    runtime = read_serving_runtime(Field({"spec": given}))
    (role,) = kserve.roles(Field({"spec": {"predictor": own}}), runtime)
    assert role.template["spec"]["nodeSelector"].value == {"a": "1", "b": "2"}
    assert role.template["spec"]["tolerations"].value == [{"key": "new"}]


def test_a_worker_spec_is_unknown() -> None:
    with pytest.raises(UnjudgedError):
        list(kserve.roles(Field({"spec": {"predictor": {"workerSpec": {}}}})))


@pytest.mark.parametrize(("as_node", "counts"), [(True, [1, 3]), (False, [1, 4])])
def test_a_launcher_may_be_one_of_the_nodes(as_node: bool, counts: list[int]) -> None:
    labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
    jobs = [{"name": "launcher", "template": {"metadata": {"labels": labels}}}, {"name": "node"}]
    spec: dict[str, Any] = {"template": {"spec": {"replicatedJobs": jobs}}}
    spec["mlPolicy"] = {"mpi": {"runLauncherAsNode": as_node}}
    runtime = read_training_runtime(Field({"spec": spec}))
    roles = trainer.with_runtime(Field({"trainer": {"numNodes": 4}}), runtime)
    assert [role.least for role in roles] == counts
