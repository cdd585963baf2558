# Made by `make manifests` from podfit's tables. Do not edit.
judged:
  apps:
  - daemonsets
  - deployments
  - deployments/scale
  - replicasets
  - replicasets/scale
  - statefulsets
  - statefulsets/scale
  argoproj.io:
  - cronworkflows
  - rollouts
  - rollouts/scale
  - workflows
  - workflowtemplates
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
  - notebooks
  - pytorchjobs
  - tfjobs
  leaderworkerset.x-k8s.io:
  - leaderworkersets
  - leaderworkersets/scale
  ray.io:
  - rayclusters
  - rayjobs
  - rayservices
  serving.knative.dev:
  - configurations
  - revisions
  - services
  serving.kserve.io:
  - inferenceservices
  sparkoperator.k8s.io:
  - scheduledsparkapplications
  - sparkapplications
  trainer.kubeflow.org:
  - trainjobs
controllers:
  apps:
  - DaemonSet
  - Deployment
  - ReplicaSet
  - StatefulSet
  argoproj.io:
  - Rollout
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
  - Notebook
  - PyTorchJob
  - TFJob
  leaderworkerset.x-k8s.io:
  - LeaderWorkerSet
  ray.io:
  - RayCluster
  - RayJob
  - RayService
  serving.knative.dev:
  - Configuration
  - Revision
  - Service
  serving.kserve.io:
  - InferenceService
  sparkoperator.k8s.io:
  - ScheduledSparkApplication
  - SparkApplication
  trainer.kubeflow.org:
  - TrainJob
users:
  controllers: ^(system:[^:]+|system:serviceaccount:knative-serving:controller|system:serviceaccount:[^:]+:([^:]+-)?(horizontal-pod-autoscaler|keda-operator|argo-rollouts|[^:]*kueue[^:]*-controller-manager))$
  people: (?i)^system:([^:]*admin[^:]*|masters|anonymous|unsecured)$
stoppedBy:
- kubeflow-resource-stopped
- serving.kserve.io/stop
watched:
  ? ''
  : - limitranges
    - namespaces
    - nodes
    - persistentvolumeclaims
    - persistentvolumes
    - resourcequotas
  apps:
  - daemonsets
  - deployments
  - replicasets
  - statefulsets
  argoproj.io:
  - rollouts
  cloud.google.com:
  - computeclasses
  karpenter.k8s.aws:
  - ec2nodeclasses
  karpenter.sh:
  - nodeoverlays
  - nodepools
  - provisioners
  kueue.x-k8s.io:
  - clusterqueues
  - cohorts
  - localqueues
  - resourceflavors
  leaderworkerset.x-k8s.io:
  - leaderworkersets
  node.k8s.io:
  - runtimeclasses
  resource.k8s.io:
  - deviceclasses
  - resourceclaims
  - resourceclaimtemplates
  - resourceslices
  scheduling.k8s.io:
  - priorityclasses
  serving.kserve.io:
  - clusterservingruntimes
  - servingruntimes
  storage.k8s.io:
  - storageclasses
  trainer.kubeflow.org:
  - clustertrainingruntimes
  - trainingruntimes
shared:
  ? ''
  : - namespaces
    - nodes
    - persistentvolumes
  apps:
  - daemonsets
  cloud.google.com:
  - computeclasses
  karpenter.k8s.aws:
  - ec2nodeclasses
  karpenter.sh:
  - nodeoverlays
  - nodepools
  - provisioners
  kueue.x-k8s.io:
  - clusterqueues
  - cohorts
  - resourceflavors
  node.k8s.io:
  - runtimeclasses
  resource.k8s.io:
  - deviceclasses
  - resourceslices
  scheduling.k8s.io:
  - priorityclasses
  serving.kserve.io:
  - clusterservingruntimes
  storage.k8s.io:
  - storageclasses
  trainer.kubeflow.org:
  - clustertrainingruntimes
definitions:
- clusterqueues.kueue.x-k8s.io
- clusterservingruntimes.serving.kserve.io
- clustertrainingruntimes.trainer.kubeflow.org
- cohorts.kueue.x-k8s.io
- computeclasses.cloud.google.com
- ec2nodeclasses.karpenter.k8s.aws
- leaderworkersets.leaderworkerset.x-k8s.io
- localqueues.kueue.x-k8s.io
- nodeoverlays.karpenter.sh
- nodepools.karpenter.sh
- provisioners.karpenter.sh
- resourceflavors.kueue.x-k8s.io
- rollouts.argoproj.io
- servingruntimes.serving.kserve.io
- trainingruntimes.trainer.kubeflow.org
monitored:
  ? ''
  : - limitranges
    - namespaces
    - nodes
    - persistentvolumeclaims
    - persistentvolumes
    - resourcequotas
  apps:
  - daemonsets
  - deployments
  - replicasets
  - statefulsets
  argoproj.io:
  - cronworkflows
  - rollouts
  - workflows
  - workflowtemplates
  autoscaling:
  - horizontalpodautoscalers
  batch:
  - cronjobs
  - jobs
  batch.volcano.sh:
  - jobs
  cloud.google.com:
  - computeclasses
  jobset.x-k8s.io:
  - jobsets
  karpenter.k8s.aws:
  - ec2nodeclasses
  karpenter.sh:
  - nodeoverlays
  - nodepools
  - provisioners
  keda.sh:
  - scaledjobs
  - scaledobjects
  kubeflow.org:
  - mpijobs
  - notebooks
  - pytorchjobs
  - tfjobs
  kueue.x-k8s.io:
  - clusterqueues
  - cohorts
  - localqueues
  - resourceflavors
  - workloads
  leaderworkerset.x-k8s.io:
  - leaderworkersets
  node.k8s.io:
  - runtimeclasses
  ray.io:
  - rayclusters
  - rayjobs
  - rayservices
  resource.k8s.io:
  - deviceclasses
  - resourceclaims
  - resourceclaimtemplates
  - resourceslices
  scheduling.k8s.io:
  - priorityclasses
  serving.knative.dev:
  - configurations
  - revisions
  - services
  serving.kserve.io:
  - clusterservingruntimes
  - inferenceservices
  - servingruntimes
  sparkoperator.k8s.io:
  - scheduledsparkapplications
  - sparkapplications
  storage.k8s.io:
  - storageclasses
  trainer.kubeflow.org:
  - clustertrainingruntimes
  - trainingruntimes
  - trainjobs
monitoredDefinitions:
- clusterqueues.kueue.x-k8s.io
- clusterservingruntimes.serving.kserve.io
- clustertrainingruntimes.trainer.kubeflow.org
- cohorts.kueue.x-k8s.io
- computeclasses.cloud.google.com
- configurations.serving.knative.dev
- cronworkflows.argoproj.io
- ec2nodeclasses.karpenter.k8s.aws
- inferenceservices.serving.kserve.io
- jobs.batch.volcano.sh
- jobsets.jobset.x-k8s.io
- leaderworkersets.leaderworkerset.x-k8s.io
- localqueues.kueue.x-k8s.io
- mpijobs.kubeflow.org
- nodeoverlays.karpenter.sh
- nodepools.karpenter.sh
- notebooks.kubeflow.org
- provisioners.karpenter.sh
- pytorchjobs.kubeflow.org
- rayclusters.ray.io
- rayjobs.ray.io
- rayservices.ray.io
- resourceflavors.kueue.x-k8s.io
- revisions.serving.knative.dev
- rollouts.argoproj.io
- scaledjobs.keda.sh
- scaledobjects.keda.sh
- scheduledsparkapplications.sparkoperator.k8s.io
- services.serving.knative.dev
- servingruntimes.serving.kserve.io
- sparkapplications.sparkoperator.k8s.io
- tfjobs.kubeflow.org
- trainingruntimes.trainer.kubeflow.org
- trainjobs.trainer.kubeflow.org
- workflows.argoproj.io
- workflowtemplates.argoproj.io
- workloads.kueue.x-k8s.io
