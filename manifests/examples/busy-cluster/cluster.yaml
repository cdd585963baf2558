# The part of `kubectl get nodes,pods -A -o yaml` that matters: one pod holds all 4 L4s.
apiVersion: v1
kind: Node
metadata:
  name: gpu-1
  labels:
    cloud.google.com/gke-accelerator: nvidia-l4
status:
  allocatable: {cpu: "47", memory: 180Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: v1
kind: Pod
metadata:
  name: sweep-x7k2p
  namespace: research
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: sweep, uid: "1", controller: true}
spec:
  nodeName: gpu-1
  containers:
    - name: main
      image: sweep
      resources:
        limits: {nvidia.com/gpu: "4"}
