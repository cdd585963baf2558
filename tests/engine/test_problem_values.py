"""A problem carries its numbers, its fixes and the path of its template as data."""

from unittest.mock import ANY

import pytest

from harness.objects import GPU, L4, T4, deployment, job, pod, policy, stateful_set, thing
from tests.support.judging import verdict
from tests.support.ml_objects import volcano
from webhook.model.findings import Shortage
from webhook.model.fixes import Advice, RaiseLimit, RequestAtMost, RunAtMost, Tolerate
from webhook.model.taints import Taint

LIMITS = policy(nap={"nvidia-l4": 4, "nvidia-tesla-t4": 3})
TEMPLATE = ("spec", "template")


@pytest.mark.parametrize(
    ("subject", "shortage", "fixes", "paths"),
    [
        (
            pod(select=T4, gpus=3),
            Shortage(GPU, 4000, 3000),
            (RequestAtMost(((GPU, 2000),), "2"), RaiseLimit(to=4, limit=ANY)),
            ((),),
        ),
        (
            stateful_set(6, select=L4, gpus=1),
            Shortage("pods", 6000, 4000),
            (RunAtMost(4), RaiseLimit(to=6, limit=ANY)),
            (TEMPLATE,),
        ),
        (
            job(spec={"parallelism": 5}, select=L4, gpus=1),
            Shortage("pods", 5000, 4000),
            (RunAtMost(4), RaiseLimit()),
            (TEMPLATE,),
        ),
        (
            volcano(4),
            Shortage(GPU, 5000, 4000),
            (Advice("run fewer pods"), Advice("request fewer GPUs"), RaiseLimit()),
            (("spec", "tasks", 0, "template"), ("spec", "tasks", 1, "template")),
        ),
    ],
)
def test_a_limit_s_problem(subject, shortage, fixes, paths):
    (problem,) = verdict(subject, LIMITS).problems
    assert (problem.shortages, problem.fixes, problem.paths) == ((shortage,), fixes, paths)


def test_a_quota_s_problem():
    quota = thing("v1", "ResourceQuota", {"hard": {"limits.cpu": 4}})
    (problem,) = verdict(deployment(3, limits={"cpu": 2}), LIMITS, [quota]).problems
    assert problem.shortages == (Shortage("cpu", 6000, 4000),)
    assert (problem.fixes, problem.paths) == ((RunAtMost(2), RaiseLimit("the quota")), (TEMPLATE,))


def test_a_taint_s_problem():
    rules = policy(pools=[{"name": "a", "taints": ["team=a:NoSchedule"]}])
    (problem,) = verdict(pod(), rules).problems
    assert problem.fixes == (Tolerate((Taint("team", "a"),), are_named=True),)


def test_roles_with_the_same_problem_share_it():
    subject = volcano(1)
    subject["spec"]["schedulerName"] = "nobody"
    (problem,) = verdict(subject, LIMITS).problems
    assert [path[2] for path in problem.paths] == [0, 1]
