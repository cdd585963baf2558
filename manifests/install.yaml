---
# Source: podfit/templates/namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: podfit-system
  labels:
    app.kubernetes.io/name: podfit
    pod-security.kubernetes.io/enforce: restricted

---
# Source: podfit/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: podfit

---
# Source: podfit/templates/monitor/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podfit-monitor
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit-monitor
---
# Source: podfit/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit
---
# Source: podfit/templates/secret.yaml
# podfit fills this in.
apiVersion: v1
kind: Secret
metadata:
  name: podfit-tls
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit
type: Opaque

---
# Source: podfit/templates/monitor/usage.yaml
# The monitor fills these in. They are here so that an uninstall removes them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: podfit-usage
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit-monitor
---
# Source: podfit/templates/policy.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: podfit-policy
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit

---
# Source: podfit/templates/monitor/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit-monitor
  labels:
    app.kubernetes.io/name: podfit-monitor
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  # The ValidatingAdmissionPolicy podfit-monitor narrows this to adding tolerations.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch, create, patch]}
  # It says which namespaces podfit covers, and since when.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [podfit]
    verbs: [list, watch]
  - {apiGroups: [""], resources: ["limitranges","namespaces","nodes","persistentvolumeclaims","persistentvolumes","resourcequotas"], verbs: [list, watch]}
  - {apiGroups: ["apps"], resources: ["daemonsets","deployments","replicasets","statefulsets"], verbs: [list, watch]}
  - {apiGroups: ["argoproj.io"], resources: ["cronworkflows","rollouts","workflows","workflowtemplates"], verbs: [list, watch]}
  - {apiGroups: ["autoscaling"], resources: ["horizontalpodautoscalers"], verbs: [list, watch]}
  - {apiGroups: ["batch"], resources: ["cronjobs","jobs"], verbs: [list, watch]}
  - {apiGroups: ["batch.volcano.sh"], resources: ["jobs"], verbs: [list, watch]}
  - {apiGroups: ["cloud.google.com"], resources: ["computeclasses"], verbs: [list, watch]}
  - {apiGroups: ["jobset.x-k8s.io"], resources: ["jobsets"], verbs: [list, watch]}
  - {apiGroups: ["karpenter.k8s.aws"], resources: ["ec2nodeclasses"], verbs: [list, watch]}
  - {apiGroups: ["karpenter.sh"], resources: ["nodeoverlays","nodepools","provisioners"], verbs: [list, watch]}
  - {apiGroups: ["keda.sh"], resources: ["scaledjobs","scaledobjects"], verbs: [list, watch]}
  - {apiGroups: ["kubeflow.org"], resources: ["mpijobs","notebooks","pytorchjobs","tfjobs"], verbs: [list, watch]}
  - {apiGroups: ["kueue.x-k8s.io"], resources: ["clusterqueues","cohorts","localqueues","resourceflavors","workloads"], verbs: [list, watch]}
  - {apiGroups: ["leaderworkerset.x-k8s.io"], resources: ["leaderworkersets"], verbs: [list, watch]}
  - {apiGroups: ["node.k8s.io"], resources: ["runtimeclasses"], verbs: [list, watch]}
  - {apiGroups: ["ray.io"], resources: ["rayclusters","rayjobs","rayservices"], verbs: [list, watch]}
  - {apiGroups: ["resource.k8s.io"], resources: ["deviceclasses","resourceclaims","resourceclaimtemplates","resourceslices"], verbs: [list, watch]}
  - {apiGroups: ["scheduling.k8s.io"], resources: ["priorityclasses"], verbs: [list, watch]}
  - {apiGroups: ["serving.knative.dev"], resources: ["configurations","revisions","services"], verbs: [list, watch]}
  - {apiGroups: ["serving.kserve.io"], resources: ["clusterservingruntimes","inferenceservices","servingruntimes"], verbs: [list, watch]}
  - {apiGroups: ["sparkoperator.k8s.io"], resources: ["scheduledsparkapplications","sparkapplications"], verbs: [list, watch]}
  - {apiGroups: ["storage.k8s.io"], resources: ["storageclasses"], verbs: [list, watch]}
  - {apiGroups: ["trainer.kubeflow.org"], resources: ["clustertrainingruntimes","trainingruntimes","trainjobs"], verbs: [list, watch]}
  # To notice at once when one of those kinds is installed.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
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
    verbs: [watch]
---
# Source: podfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podfit
  labels:
    app.kubernetes.io/name: podfit
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [podfit]
    verbs: [get, list, watch, patch]
  - {apiGroups: [""], resources: ["limitranges","namespaces","nodes","persistentvolumeclaims","persistentvolumes","resourcequotas"], verbs: [list, watch]}
  - {apiGroups: ["apps"], resources: ["daemonsets","deployments","replicasets","statefulsets"], verbs: [list, watch]}
  - {apiGroups: ["argoproj.io"], resources: ["rollouts"], verbs: [list, watch]}
  - {apiGroups: ["cloud.google.com"], resources: ["computeclasses"], verbs: [list, watch]}
  - {apiGroups: ["karpenter.k8s.aws"], resources: ["ec2nodeclasses"], verbs: [list, watch]}
  - {apiGroups: ["karpenter.sh"], resources: ["nodeoverlays","nodepools","provisioners"], verbs: [list, watch]}
  - {apiGroups: ["kueue.x-k8s.io"], resources: ["clusterqueues","cohorts","localqueues","resourceflavors"], verbs: [list, watch]}
  - {apiGroups: ["leaderworkerset.x-k8s.io"], resources: ["leaderworkersets"], verbs: [list, watch]}
  - {apiGroups: ["node.k8s.io"], resources: ["runtimeclasses"], verbs: [list, watch]}
  - {apiGroups: ["resource.k8s.io"], resources: ["deviceclasses","resourceclaims","resourceclaimtemplates","resourceslices"], verbs: [list, watch]}
  - {apiGroups: ["scheduling.k8s.io"], resources: ["priorityclasses"], verbs: [list, watch]}
  - {apiGroups: ["serving.kserve.io"], resources: ["clusterservingruntimes","servingruntimes"], verbs: [list, watch]}
  - {apiGroups: ["storage.k8s.io"], resources: ["storageclasses"], verbs: [list, watch]}
  - {apiGroups: ["trainer.kubeflow.org"], resources: ["clustertrainingruntimes","trainingruntimes"], verbs: [list, watch]}
  # To notice at once when one of those kinds is installed.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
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
    verbs: [watch]
---
# Source: podfit/templates/monitor/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podfit-monitor
  labels:
    app.kubernetes.io/name: podfit-monitor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podfit-monitor}
subjects:
  - {kind: ServiceAccount, name: podfit-monitor, namespace: podfit-system}

---
# Source: podfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podfit
  labels:
    app.kubernetes.io/name: podfit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podfit}
subjects:
  - {kind: ServiceAccount, name: podfit, namespace: podfit-system}

---
# Source: podfit/templates/monitor/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podfit-monitor
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit-monitor
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [podfit-policy], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [podfit-usage], verbs: ["get","create","patch"]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podfit-monitor]
    verbs: ["get","create","patch"]
---
# Source: podfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podfit-policy]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - {apiGroups: [""], resources: [configmaps], resourceNames: [podfit-usage], verbs: ["list","watch"]}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podfit-monitor]
    verbs: ["list","watch"]
  # With a name, create allows only a server-side apply of that one Secret.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [podfit-tls]
    verbs: [get, list, watch, create, update, patch]
---
# Source: podfit/templates/monitor/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podfit-monitor
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit-monitor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podfit-monitor}
subjects:
  - {kind: ServiceAccount, name: podfit-monitor, namespace: podfit-system}
---
# Source: podfit/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podfit}
subjects:
  - {kind: ServiceAccount, name: podfit, namespace: podfit-system}
---
# Source: podfit/templates/monitor/deployment.yaml
apiVersion: v1
kind: Service
metadata:
  name: podfit-monitor
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit-monitor
spec:
  # Its metrics say why it is not ready.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: podfit-monitor
  ports:
    - {name: http, port: 8080, targetPort: http}

---
# Source: podfit/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit
spec:
  selector:
    app.kubernetes.io/name: podfit
  ports:
    - {name: https, port: 443, targetPort: https}

---
# Source: podfit/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podfit
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: podfit
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podfit
    spec:
      serviceAccountName: podfit
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: podfit
              matchLabelKeys:
              - pod-template-hash
              topologyKey: kubernetes.io/hostname
            weight: 100
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: podfit
      containers:
        - name: podfit
          image: "podfit:0.3.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - serve
            - --bind=:10250
            - --namespace=podfit-system
            - --policy-configmap=podfit-policy
            - --shutdown-delay=15s
            - --watch-cluster
            - --watch-usage
            - --tls-secret=podfit-tls
            - --ca-lifetime=1825d
            - --cert-lifetime=90d
          ports:
            - {name: https, containerPort: 10250}
          startupProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /readyz}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 160Mi
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        # For gunicorn's heartbeat, and for a key while it is being loaded. It never reaches a disk.
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 8Mi}

---
# Source: podfit/templates/monitor/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podfit-monitor
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit-monitor
spec:
  # All that it writes can be repeated, so two may overlap in a rollout.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: podfit-monitor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podfit-monitor
    spec:
      serviceAccountName: podfit-monitor
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: podfit
              matchLabelKeys:
              - pod-template-hash
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
        - name: monitor
          image: "podfit:0.3.0"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - monitor
            - --bind=:8080
            - --namespace=podfit-system
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {port: http, path: /healthz}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {port: http, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {port: http, path: /healthz}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            limits:
              memory: 768Mi
            requests:
              cpu: 50m
              memory: 192Mi
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
---
# Source: podfit/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: podfit
  labels:
    app.kubernetes.io/name: podfit
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: mutate.podfit.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: podfit-system
        name: podfit
        path: /mutate
    failurePolicy: Ignore
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","podfit-system"]
        # These are AKS's own namespaces, which its enforcer would otherwise leave out.
        - {key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: not-a-mirror-pod
        expression: "!('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))"
      - name: not-a-daemon-set-pod
        expression: >-
          !object.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.apiVersion == 'apps/v1' && o.kind == 'DaemonSet')
      # Applying a Pod's manifest again drops what was injected, which the API server forbids.
      # The sizes, here and below, keep a huge pod within CEL's cost limit.
      - name: new-or-losing-a-toleration
        expression: >-
          request.operation == 'CREATE' ||
          ('podfit.dev/injected' in oldObject.metadata.?annotations.orValue({}) &&
          (size(oldObject.spec.?tolerations.orValue([])) > 100 ||
          size(object.spec.?tolerations.orValue([])) > 100 ||
          oldObject.spec.?tolerations.orValue([]).exists(t,
          !(t in object.spec.?tolerations.orValue([])))))
      # Only these can imply a toleration. Spark's operator adds its selectors and GPUs in a later
      # webhook, and the API server calls podfit again only if it has called it once.
      - name: asks-for-certain-nodes
        expression: >-
          request.operation != 'CREATE' ||
          has(object.spec.nodeSelector) ||
          has(object.spec.resourceClaims) ||
          (has(object.spec.affinity) && has(object.spec.affinity.nodeAffinity)) ||
          (has(object.metadata.labels) && 'podfit.dev/probe' in object.metadata.labels) ||
          (has(object.metadata.labels) && 'spark-role' in object.metadata.labels) ||
          object.spec.containers == null ||
          size(object.spec.containers) > 100 ||
          object.spec.containers.exists(c, (has(c.resources) && ((has(c.resources.limits) && (size(c.resources.limits) > 20 || c.resources.limits.exists(name, name.contains('/')))) || (has(c.resources.requests) && (size(c.resources.requests) > 20 || c.resources.requests.exists(name, name.contains('/'))))))) ||
          (has(object.spec.initContainers) && (size(object.spec.initContainers) > 100 ||
          object.spec.initContainers.exists(c, (has(c.resources) && ((has(c.resources.limits) && (size(c.resources.limits) > 20 || c.resources.limits.exists(name, name.contains('/')))) || (has(c.resources.requests) && (size(c.resources.requests) > 20 || c.resources.requests.exists(name, name.contains('/'))))))))) ||
          (has(object.spec.resources) && ((has(object.spec.resources.limits) && (size(object.spec.resources.limits) > 20 || object.spec.resources.limits.exists(name, name.contains('/')))) || (has(object.spec.resources.requests) && (size(object.spec.resources.requests) > 20 || object.spec.resources.requests.exists(name, name.contains('/')))))) ||
          (has(object.spec.overhead) && (size(object.spec.overhead) > 20 || object.spec.overhead.exists(name, name.contains('/'))))
---
# Source: podfit/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: podfit
  labels:
    app.kubernetes.io/name: podfit
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: validate.podfit.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: podfit-system
        name: podfit
        path: /validate
    failurePolicy: Ignore
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","podfit-system"]
        # These are AKS's own namespaces, which its enforcer would otherwise leave out.
        - {key: kubernetes.azure.com/managedby, operator: NotIn, values: [aks]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      - apiGroups: [apps]
        apiVersions: ["*"]
        resources: ["daemonsets","deployments","deployments/scale","replicasets","replicasets/scale","statefulsets","statefulsets/scale"]
        operations: [CREATE, UPDATE]
      - apiGroups: [argoproj.io]
        apiVersions: ["*"]
        resources: ["cronworkflows","rollouts","rollouts/scale","workflows","workflowtemplates"]
        operations: [CREATE, UPDATE]
      - apiGroups: [autoscaling]
        apiVersions: ["*"]
        resources: ["horizontalpodautoscalers"]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch]
        apiVersions: ["*"]
        resources: ["cronjobs","jobs"]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch.volcano.sh]
        apiVersions: ["*"]
        resources: ["jobs"]
        operations: [CREATE, UPDATE]
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: ["*"]
        resources: ["jobsets"]
        operations: [CREATE, UPDATE]
      - apiGroups: [keda.sh]
        apiVersions: ["*"]
        resources: ["scaledjobs","scaledobjects"]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: ["*"]
        resources: ["mpijobs","notebooks","pytorchjobs","tfjobs"]
        operations: [CREATE, UPDATE]
      - apiGroups: [leaderworkerset.x-k8s.io]
        apiVersions: ["*"]
        resources: ["leaderworkersets","leaderworkersets/scale"]
        operations: [CREATE, UPDATE]
      - apiGroups: [ray.io]
        apiVersions: ["*"]
        resources: ["rayclusters","rayjobs","rayservices"]
        operations: [CREATE, UPDATE]
      - apiGroups: [serving.knative.dev]
        apiVersions: ["*"]
        resources: ["configurations","revisions","services"]
        operations: [CREATE, UPDATE]
      - apiGroups: [serving.kserve.io]
        apiVersions: ["*"]
        resources: ["inferenceservices"]
        operations: [CREATE, UPDATE]
      - apiGroups: [sparkoperator.k8s.io]
        apiVersions: ["*"]
        resources: ["scheduledsparkapplications","sparkapplications"]
        operations: [CREATE, UPDATE]
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: ["*"]
        resources: ["trainjobs"]
        operations: [CREATE, UPDATE]
    matchConditions:
      - name: not-a-mirror-pod
        expression: "!('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))"
      - name: not-a-daemon-set-pod
        expression: >-
          !object.metadata.?ownerReferences.orValue([]).exists(o,
          o.?controller.orValue(false) && o.apiVersion == 'apps/v1' && o.kind == 'DaemonSet')
      # Its controller is judged instead, so it could only get a warning that nobody reads.
      - name: not-a-judged-controllers-pod
        expression: >-
          request.kind.kind != 'Pod' || !has(object.metadata.ownerReferences) ||
          (has(object.metadata.labels) && 'podfit.dev/probe' in object.metadata.labels) ||
          !object.metadata.ownerReferences.exists(o, has(o.controller) && o.controller && (
          (o.apiVersion.startsWith('apps/') && o.kind in ["DaemonSet","Deployment","ReplicaSet","StatefulSet"]) ||
          (o.apiVersion.startsWith('argoproj.io/') && o.kind in ["Rollout"]) ||
          (o.apiVersion.startsWith('autoscaling/') && o.kind in ["HorizontalPodAutoscaler"]) ||
          (o.apiVersion.startsWith('batch/') && o.kind in ["CronJob","Job"]) ||
          (o.apiVersion.startsWith('batch.volcano.sh/') && o.kind in ["Job"]) ||
          (o.apiVersion.startsWith('jobset.x-k8s.io/') && o.kind in ["JobSet"]) ||
          (o.apiVersion.startsWith('keda.sh/') && o.kind in ["ScaledJob","ScaledObject"]) ||
          (o.apiVersion.startsWith('kubeflow.org/') && o.kind in ["MPIJob","Notebook","PyTorchJob","TFJob"]) ||
          (o.apiVersion.startsWith('leaderworkerset.x-k8s.io/') && o.kind in ["LeaderWorkerSet"]) ||
          (o.apiVersion.startsWith('ray.io/') && o.kind in ["RayCluster","RayJob","RayService"]) ||
          (o.apiVersion.startsWith('serving.knative.dev/') && o.kind in ["Configuration","Revision","Service"]) ||
          (o.apiVersion.startsWith('serving.kserve.io/') && o.kind in ["InferenceService"]) ||
          (o.apiVersion.startsWith('sparkoperator.k8s.io/') && o.kind in ["ScheduledSparkApplication","SparkApplication"]) ||
          (o.apiVersion.startsWith('trainer.kubeflow.org/') && o.kind in ["TrainJob"]) ||
          false))
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
      # These updates are never refused, and a rollout or a scale-down needs them.
      - name: not-a-controller-at-work
        expression: >-
          request.operation == 'CREATE' ||
          !(object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)) ||
          (request.userInfo.username.matches('^(system:[^:]+|system:serviceaccount:knative-serving:controller|system:serviceaccount:[^:]+:([^:]+-)?(horizontal-pod-autoscaler|keda-operator|argo-rollouts|[^:]*kueue[^:]*-controller-manager))$') &&
          !request.userInfo.username.matches('(?i)^system:([^:]*admin[^:]*|masters|anonymous|unsecured)$')))
      # Left out: metadata, lower counts, suspending, and fields that say nothing of the pods.
      - name: new-or-asking-for-more
        expression: >-
          request.operation == 'CREATE' ||
          ['replicas', 'parallelism', 'maxReplicas'].exists(count,
          object.?spec[?count].orValue(0) > oldObject.?spec[?count].orValue(0)) ||
          object.?spec.?maxReplicaCount.orValue(100) > oldObject.?spec.?maxReplicaCount.orValue(100) ||
          (oldObject.?spec.?suspend.orValue(false) && !object.?spec.?suspend.orValue(false)) ||
          (oldObject.?spec.?runPolicy.?suspend.orValue(false) &&
          !object.?spec.?runPolicy.?suspend.orValue(false)) ||
          ["kubeflow-resource-stopped","serving.kserve.io/stop"].exists(key,
          oldObject.metadata.?annotations[?key].hasValue() &&
          object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
          object.?spec.?runPolicy.?schedulingPolicy != oldObject.?spec.?runPolicy.?schedulingPolicy ||
          (oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'].orValue('') != '' &&
          object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].orValue('') == '') ||
          [object.?spec.orValue({}), oldObject.?spec.orValue({})].exists(spec, spec.exists(field,
          !(field in ['replicas', 'parallelism', 'maxReplicas', 'maxReplicaCount', 'minReplicas',
          'suspend', 'runPolicy', 'paused', 'ttlSecondsAfterFinished', 'activeDeadlineSeconds']) &&
          object.?spec[?field] != oldObject.?spec[?field]))
  # It never fails closed: a broken podfit must not block the edit that mends it.
  - name: policy.podfit.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    matchPolicy: Equivalent
    timeoutSeconds: 3
    clientConfig:
      service:
        namespace: podfit-system
        name: podfit
        path: /validate-policy
    failurePolicy: Ignore
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: podfit-system
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: the-policy
        expression: request.name == 'podfit-policy'

---
# Source: podfit/templates/monitor/usage.yaml
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: podfit-monitor
  namespace: podfit-system
  labels:
    app.kubernetes.io/name: podfit-monitor

---
# Source: podfit/templates/monitor/confinement.yaml
# RBAC can only grant patching a Pod whole, its image included.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podfit-monitor
  labels:
    app.kubernetes.io/name: podfit-monitor
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  matchConditions:
    - name: the-monitor
      expression: >-
        request.userInfo.username == 'system:serviceaccount:podfit-system:podfit-monitor'
  variables:
    - {name: old, expression: "oldObject.spec.?tolerations.orValue([])"}
    - {name: new, expression: "object.spec.?tolerations.orValue([])"}
    - name: containers
      expression: "oldObject.spec.containers + oldObject.spec.?initContainers.orValue([])"
    # The API server adds some by itself to any update of a pod that lacks them: for a node that is
    # not ready or unreachable, and for each extended resource that the pod requests.
    - name: added
      expression: >-
        variables.new.filter(t, !(t in variables.old)).filter(t,
        !(has(t.key) && has(t.effect) && t.?operator.orValue('') == 'Exists' && (
        (t.effect == 'NoExecute' && has(t.tolerationSeconds) &&
        t.key in ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'] &&
        !variables.old.exists(o, o.?key.orValue('') in ['', string(t.key)] &&
        o.?effect.orValue('') in ['', 'NoExecute'])) ||
        (t.effect == 'NoSchedule' && t.key.contains('/') &&
        variables.containers.exists(c, t.key in dyn(c).?resources.?requests.orValue({}))))))
    # Each is a mapping before and after, and its keys that may change. Every other key is
    # compared, so a field that a later Kubernetes adds is guarded too.
    - name: parts
      expression: >-
        [
          [dyn(oldObject.spec), dyn(object.spec), dyn(['tolerations'])],
          [dyn(oldObject.metadata), dyn(object.metadata),
            dyn(['annotations', 'generation', 'managedFields'])],
          [dyn(oldObject.metadata.?annotations.orValue({})),
            dyn(object.metadata.?annotations.orValue({})), dyn(['podfit.dev/injected'])]
        ]
  validations:
    - expression: "oldObject.spec.?nodeName.orValue('') == ''"
      message: podfit's monitor may not change a pod that has a node
    - expression: "size(oldObject.spec.?schedulingGates.orValue([])) == 0"
      message: podfit's monitor may not change a gated pod
    - expression: >-
        oldObject.metadata.?annotations[?'podfit.dev/inject'].orValue('').lowerAscii() != 'false'
      message: podfit's monitor may not change a pod that has opted out
    - expression: >-
        !(request.namespace in ["kube-system","podfit-system"])
      message: podfit's monitor may not change a pod in an excluded namespace
    - expression: >-
        variables.parts.all(part, [part[0], part[1]].all(side, side.all(key,
        key in part[2] || (key in part[0] && key in part[1] && part[0][key] == part[1][key]))))
      message: podfit's monitor may change only tolerations and the annotation podfit.dev/injected
    - expression: >-
        size(variables.new) > size(variables.old) && variables.old.all(t, t in variables.new)
      message: podfit's monitor may only add tolerations
    - expression: >-
        variables.added.all(t, has(t.key) && has(t.effect) && !has(t.tolerationSeconds) &&
        (t.key + (has(t.value) ? '=' + t.value : '') + ':' + t.effect) in
        object.metadata.?annotations[?'podfit.dev/injected'].orValue('').split(','))
      message: each toleration that podfit's monitor adds must name a taint, and be in its annotation
---
# Source: podfit/templates/monitor/confinement.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: podfit-monitor
  labels:
    app.kubernetes.io/name: podfit-monitor
spec:
  policyName: podfit-monitor
  validationActions: [Deny]
