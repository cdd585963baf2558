apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "podfit.registrationMetadata" . | nindent 2 }}
webhooks:
  - name: mutate.podfit.dev
    {{- include "podfit.call" (list . "/mutate") | nindent 4 }}
    {{- include "podfit.scope" . | nindent 4 }}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
    matchConditions:
      {{- include "podfit.notNodeAgents" . | nindent 6 }}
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
      {{- if .Values.skipOrdinaryPods }}
      # Only these can imply a toleration. Spark's operator adds its selectors and GPUs in a later
      # webhook, and the API server calls podfit again only if it has called it once.
      - name: asks-for-certain-nodes
        expression: >-
          request.operation != 'CREATE' ||
          has(object.spec.nodeSelector) ||
          has(object.spec.resourceClaims) ||
          (has(object.spec.affinity) && has(object.spec.affinity.nodeAffinity)) ||
          {{ include "podfit.isProbe" . }} ||
          (has(object.metadata.labels) && 'spark-role' in object.metadata.labels) ||
          object.spec.containers == null ||
          size(object.spec.containers) > 100 ||
          object.spec.containers.exists(c, {{ include "podfit.namesDevice" "c" }}) ||
          (has(object.spec.initContainers) && (size(object.spec.initContainers) > 100 ||
          object.spec.initContainers.exists(c, {{ include "podfit.namesDevice" "c" }}))) ||
          {{ include "podfit.namesDevice" "object.spec" }} ||
          {{ include "podfit.hasExtended" "object.spec.overhead" }}
      {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "podfit.registrationMetadata" . | nindent 2 }}
webhooks:
  - name: validate.podfit.dev
    {{- include "podfit.call" (list . "/validate") | nindent 4 }}
    {{- include "podfit.scope" . | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      {{- range $group, $resources := (.Files.Get "files/kinds.yaml" | fromYaml).judged }}
      - apiGroups: [{{ $group }}]
        apiVersions: ["*"]
        resources: {{ toJson $resources }}
        operations: [CREATE, UPDATE]
      {{- end }}
      {{- range .Values.extraKinds }}
      - apiGroups: [{{ dir .apiVersion | quote }}]
        apiVersions: ["*"]
        resources: [{{ quote .plural }}]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
    matchConditions:
      {{- include "podfit.notNodeAgents" . | nindent 6 }}
      # Its controller is judged instead, so it could only get a warning that nobody reads.
      - name: not-a-judged-controllers-pod
        expression: >-
          request.kind.kind != 'Pod' || !has(object.metadata.ownerReferences) ||
          {{ include "podfit.isProbe" . }} ||
          !object.metadata.ownerReferences.exists(o, has(o.controller) && o.controller && (
          {{- range $group, $kinds := (.Files.Get "files/kinds.yaml" | fromYaml).controllers }}
          (o.apiVersion.startsWith('{{ $group }}/') && o.kind in {{ toJson $kinds }}) ||
          {{- end }}
          false))
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
      # These updates are never refused, and a rollout or a scale-down needs them.
      - name: not-a-controller-at-work
        expression: >-
          request.operation == 'CREATE' ||
          !(object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false)) ||
          {{- with (.Files.Get "files/kinds.yaml" | fromYaml).users }}
          (request.userInfo.username.matches({{ squote .controllers }}) &&
          !request.userInfo.username.matches({{ squote .people }})))
          {{- end }}
      # Left out: metadata, lower counts, suspending, and fields that say nothing of the pods.
      - name: new-or-asking-for-more
        expression: >-
          request.operation == 'CREATE' ||
          {{- range .Values.extraKinds }}
          {{- /* Only the policy knows which of its fields matter. */}}
          (request.resource.group == '{{ dir .apiVersion }}' && request.resource.resource == '{{ .plural }}') ||
          {{- end }}
          ['replicas', 'parallelism', 'maxReplicas'].exists(count,
          object.?spec[?count].orValue(0) > oldObject.?spec[?count].orValue(0)) ||
          object.?spec.?maxReplicaCount.orValue(100) > oldObject.?spec.?maxReplicaCount.orValue(100) ||
          (oldObject.?spec.?suspend.orValue(false) && !object.?spec.?suspend.orValue(false)) ||
          (oldObject.?spec.?runPolicy.?suspend.orValue(false) &&
          !object.?spec.?runPolicy.?suspend.orValue(false)) ||
          {{ toJson (.Files.Get "files/kinds.yaml" | fromYaml).stoppedBy }}.exists(key,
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
    {{- include "podfit.call" (list . "/validate-policy") | nindent 4 }}
    failurePolicy: Ignore
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: the-policy
        expression: request.name == 'podfit-policy'
