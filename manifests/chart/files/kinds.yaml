# Made by `make manifests` from podfit's tables of kinds. Do not edit.
judged:
  apps:
  - daemonsets
  - deployments
  - deployments/scale
  - replicasets
  - replicasets/scale
  - statefulsets
  - statefulsets/scale
  autoscaling:
  - horizontalpodautoscalers
  batch:
  - cronjobs
  - jobs
  batch.volcano.sh:
  - jobs
  jobset.x-k8s.io:
  - jobsets
  keda.sh:
  - scaledjobs
  - scaledobjects
  kubeflow.org:
  - mpijobs
  - pytorchjobs
  - tfjobs
  leaderworkerset.x-k8s.io:
  - leaderworkersets
  - leaderworkersets/scale
  ray.io:
  - rayclusters
  - rayjobs
  - rayservices
controllers:
  apps:
  - DaemonSet
  - Deployment
  - ReplicaSet
  - StatefulSet
  autoscaling:
  - HorizontalPodAutoscaler
  batch:
  - CronJob
  - Job
  batch.volcano.sh:
  - Job
  jobset.x-k8s.io:
  - JobSet
  keda.sh:
  - ScaledJob
  - ScaledObject
  kubeflow.org:
  - MPIJob
  - PyTorchJob
  - TFJob
  leaderworkerset.x-k8s.io:
  - LeaderWorkerSet
  ray.io:
  - RayCluster
  - RayJob
  - RayService
watched:
  ? ''
  : - namespaces
    - nodes
  apps:
  - deployments
  - replicasets
  - statefulsets
  cloud.google.com:
  - computeclasses
  karpenter.k8s.aws:
  - ec2nodeclasses
  karpenter.sh:
  - nodeoverlays
  - nodepools
  - provisioners
  leaderworkerset.x-k8s.io:
  - leaderworkersets
definitions:
- computeclasses.cloud.google.com
- ec2nodeclasses.karpenter.k8s.aws
- leaderworkersets.leaderworkerset.x-k8s.io
- nodeoverlays.karpenter.sh
- nodepools.karpenter.sh
- provisioners.karpenter.sh
