"""Public reports of Pending pods, each rebuilt as a small input. The docstring is the source."""

from harness.objects import (
    ACCELERATOR,
    GPU,
    L4,
    SPOT,
    deployment,
    family,
    job,
    node,
    node_pool,
    pod,
    policy,
    stateful_set,
)
from tests.support.judging import added, message, outcome

EKS = policy("eks")
TYPE = "node.kubernetes.io/instance-type"
OF_POOL = {"karpenter.sh/nodepool": "gpu"}


def test_a_gpu_pod_reaches_a_tainted_aks_pool():
    """https://github.com/Azure/AKS/issues/1449"""
    pool = {"name": "gpu", "taints": ["sku=gpu:NoSchedule"], "capacity": {GPU: 1}}
    assert "sku=gpu:NoSchedule" in added(pod(gpus=1), policy("aks"))
    assert outcome(pod(gpus=1), policy("aks", pools=[pool])) == ""


def test_a_cache_without_a_gpu_reaches_the_gpu_nodes_that_it_selects():
    """https://github.com/vllm-project/aibrix/pull/909"""
    assert added(pod(select=L4), policy()) == [f"{GPU}:NoSchedule"]


def test_aks_spot_is_opened_only_to_pods_that_select_it():
    """https://github.com/Azure/AKS/issues/1719"""
    key = "kubernetes.azure.com/scalesetpriority"
    pools = [{"name": "spot", "labels": {key: "spot"}, "taints": [f"{key}=spot:NoSchedule"]}]
    assert outcome(pod(select={key: "spot"}), policy("aks", pools=pools)) == ""
    assert outcome(pod(), policy("aks", pools=pools)) == "warn untolerated-taint"


def test_a_daemon_set_that_tolerates_the_wrong_value_is_told_so():
    """https://github.com/NVIDIA/k8s-device-plugin/issues/1934"""
    rules = policy("none", inject=[{"selector": "gpu", "taint": f"{GPU}=true:NoSchedule"}])
    plugin = deployment(
        kind="DaemonSet", select={"gpu": "yes"}, tolerations=[{"key": GPU, "value": "present"}]
    )
    assert "value 'present', not 'true'" in message(plugin, rules)


def test_a_type_without_a_limit_is_refused_and_a_new_one_with_a_limit_is_not():
    """https://github.com/kubernetes/autoscaler/issues/5847"""
    rules = policy(nap={"nvidia-next": 1})
    assert outcome(pod(select={**L4, SPOT: "true"}, gpus=1), rules) == "deny gpu-limit"
    assert outcome(pod(select={ACCELERATOR: "nvidia-next"}, gpus=1), rules) == ""


def test_nap_s_cpu_limit_binds_a_hand_made_pool():
    """https://github.com/kubeflow/kubeflow/issues/3930"""
    rules = policy(nap={"cpu": 20}, pools=[{"name": "cheap", "capacity": {"cpu": 8}}])
    subject = stateful_set(3, select={"cloud.google.com/gke-nodepool": "cheap"}, limits={"cpu": 6})
    assert "(NAP) limit is 20 CPUs. Run at most 2" in message(subject, rules)


def test_a_second_gpu_pod_must_wait_for_the_first():
    """https://github.com/aws/karpenter-provider-aws/issues/8068"""
    pool = node_pool((TYPE, "In", "g5.2xlarge"), limits={"cpu": 10})
    assert "only 1 of 2" in message(job(spec={"parallelism": 2}, gpus=1), EKS, [pool])


def test_two_gpus_from_machines_that_have_one():
    """https://github.com/aws/karpenter-provider-aws/issues/8064"""
    pool = node_pool((TYPE, "In", "g4dn.2xlarge", "g4dn.4xlarge"))
    assert "the largest allowed machine has 1." in message(pod(gpus=2), EKS, [pool])


def test_nvidia_gpus_from_amd_machines():
    """https://github.com/aws/karpenter-provider-aws/issues/7754"""
    assert "(they have amd.com/gpu)" in message(pod(gpus=1), EKS, [node_pool(family("g4ad"))])


def test_more_memory_than_the_machine_has():
    """https://github.com/pytorch/ci-infra/pull/1079"""
    pool = node_pool((TYPE, "In", "g6.8xlarge"))
    assert outcome(pod(gpus=1, limits={"memory": "129Gi"}), EKS, [pool]) == "warn too-large"


def test_the_disk_is_named_where_its_size_is_known():
    """https://github.com/aws/karpenter-provider-aws/issues/5703"""
    pools = [{"name": "gpu", "capacity": {GPU: 1, "ephemeral-storage": "20Gi"}}]
    subject = pod(gpus=1, limits={"ephemeral-storage": "50Gi"})
    assert "requests 50Gi ephemeral-storage, but" in message(subject, policy("eks", pools=pools))


def test_a_label_that_appears_after_boot():
    """https://github.com/kubernetes-sigs/karpenter/issues/1219"""
    late = {"nvidia.com/gpu.product": "A10G"}
    pool, running = node_pool(family("g5")), node(labels={**late, **OF_POOL}, gpus=1)
    assert outcome(pod(select=late, gpus=1), EKS, [pool]) == "warn no-matching-node"
    assert outcome(pod(select=late, gpus=1), EKS, [pool, running]) == ""
    assert outcome(stateful_set(2, select=late, gpus=1), EKS, [pool, running]) == "warn partial-fit"


def test_a_startup_taint_is_skipped_if_declared_and_never_injected():
    """https://github.com/hrishikeshdkakkad/fluidbox/pull/197"""
    taint = "node.cilium.io/agent-not-ready=true:NoExecute"
    renamed = "ignore-taint.cluster-autoscaler.kubernetes.io/cilium=true:NoExecute"
    assert (
        outcome(pod(), policy(pools=[{"name": "p", "taints": [taint]}])) == "warn untolerated-taint"
    )
    for pool in ({"startupTaints": [taint]}, {"taints": [renamed]}):
        rules = policy(pools=[{"name": "p", **pool}])
        assert (outcome(pod(), rules), added(pod(), rules)) == ("", [])


def test_no_nodes_is_not_no_capacity():
    """https://github.com/skypilot-org/skypilot/pull/3513"""
    pools = [{"name": "gpu", "capacity": {GPU: 8}, "minNodes": 0}]
    assert outcome(pod(gpus=8), policy(pools=pools), [node()]) == ""


def test_time_slices_are_not_compared_with_a_physical_limit():
    """https://github.com/kubernetes-sigs/karpenter/issues/729"""
    pool = node_pool((TYPE, "In", "g5.xlarge"), limits={GPU: 2})
    sliced = node(labels={TYPE: "g5.xlarge", **OF_POOL}, gpus=4)
    labelled = node_pool(
        family("g5"), limits={GPU: 2}, labels={"nvidia.com/device-plugin.config": "x4"}
    )
    assert outcome(stateful_set(2, gpus=4), EKS, [pool, sliced]) == ""
    assert outcome(stateful_set(2, gpus=4), EKS, [labelled]) == ""


def test_an_unfamiliar_resource_is_no_proof():
    """https://github.com/NVIDIA/gpu-operator/issues/693"""
    pools = [{"name": "a100", "capacity": {GPU: 1}, "maxNodes": 1}]
    subject = stateful_set(7, limits={"nvidia.com/mig-1g.10gb": 1})
    assert outcome(subject, policy("aks", pools=pools)) == "warn too-large"


def test_a_virtual_node_is_in_no_pool():
    """https://github.com/MicrosoftDocs/azure-docs/issues/51860"""
    virtual = {"type": "virtual-kubelet"}
    rules = policy("aks", pools=[{"name": "system"}])
    assert outcome(pod(select=virtual, gpus=1), rules, [node(labels=virtual, gpus=100)]) == ""
    assert outcome(pod(select=virtual, gpus=1), rules) == ""


def test_a_queued_job_is_unfinished():
    """https://github.com/kubernetes-sigs/kueue/issues/2572"""
    pools = [{"name": "gpu", "capacity": {GPU: 1}, "taints": ["reserved:NoSchedule"]}]
    queued = job(
        spec={"suspend": True}, meta={"labels": {"kueue.x-k8s.io/queue-name": "q"}}, gpus=1
    )
    assert outcome(queued, policy(pools=pools)) == ""


def test_a_gated_pod_may_still_change():
    """https://github.com/openshift/instaslice-operator/issues/82"""
    gates = [{"name": "example.com/slicer"}]
    rules = policy(nap={}, pools=[{"name": "p", "capacity": {GPU: 1}, "taints": ["a:NoSchedule"]}])
    assert outcome(pod(limits={"nvidia.com/mig-1g.5gb": 1}, schedulingGates=gates), rules) == ""
    assert outcome(pod(gpus=1, schedulingGates=gates), rules) == ""


def test_a_gang_larger_than_the_present_cluster():
    """https://github.com/volcano-sh/volcano/issues/3910"""
    gang = stateful_set(16, select=L4, gpus=1, schedulerName="volcano")
    rules = policy(nap={"nvidia-l4": 16}, schedulers=["volcano"])
    assert outcome(gang, rules, [node(labels=L4, gpus=1)]) == ""


def test_a_zero_request_keeps_the_platform_s_toleration_and_gets_none_from_podfit():
    """https://github.com/kubernetes/kubernetes/issues/125426"""
    rules = policy(pools=[{"name": "gpu", "taints": [f"{GPU}=present:NoSchedule"]}])
    assert (outcome(pod(gpus=0), rules), added(pod(gpus=0), rules)) == ("", [])
