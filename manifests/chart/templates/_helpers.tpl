{{/* No version here: podfit writes these labels itself when it makes the Secret again. */}}
{{- define "podfit.labels" -}}
app.kubernetes.io/name: podfit
{{- end }}

{{- define "podfit.metadata" -}}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "podfit.labels" . | nindent 2 }}
{{- end }}

{{- define "podfit.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}
{{- else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}
{{- end }}
{{- end }}
{{- end }}

{{- define "podfit.selfManaged" -}}
{{- if eq .Values.certificates.mode "self-managed" }}true{{ end }}
{{- end }}

{{- define "podfit.secretName" -}}
{{- if include "podfit.selfManaged" . }}podfit-tls{{ else }}{{ .Values.certificates.secretName }}{{ end }}
{{- end }}

{{- define "podfit.registrationMetadata" -}}
name: podfit
labels:
  {{- include "podfit.labels" . | nindent 2 }}
{{- $annotations := deepCopy .Values.webhookAnnotations }}
{{- if eq .Values.certificates.mode "cert-manager" }}
{{- $certificate := printf "%s/%s" .Release.Namespace .Values.certificates.certificateName }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" $certificate }}
{{- end }}
{{- with $annotations }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Takes the root and a route. There is no caBundle, so no deploy tool can reset it. */}}
{{- define "podfit.call" -}}
{{- $root := index . 0 -}}
admissionReviewVersions: [v1]
sideEffects: None
matchPolicy: Equivalent
timeoutSeconds: {{ $root.Values.timeoutSeconds }}
clientConfig:
  service:
    namespace: {{ $root.Release.Namespace }}
    name: podfit
    path: {{ index . 1 }}
{{- end }}

{{- define "podfit.scope" -}}
failurePolicy: {{ .Values.failurePolicy }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ concat (list "kube-system" .Release.Namespace) .Values.excludeNamespaces | uniq | toJson }}
{{- end }}

{{/* podfit does nothing to these pods, and the network that it needs may be one of them. */}}
{{- define "podfit.notNodeAgents" -}}
- name: not-a-mirror-pod
  expression: "!('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))"
- name: not-a-daemon-set-pod
  expression: >-
    !object.metadata.?ownerReferences.orValue([]).exists(o,
    o.?controller.orValue(false) && o.apiVersion == 'apps/v1' && o.kind == 'DaemonSet')
{{- end }}

{{/* CEL: the pod of `podfit doctor`, which must reach both webhooks. */}}
{{- define "podfit.isProbe" -}}
(has(object.metadata.labels) && 'podfit.dev/probe' in object.metadata.labels)
{{- end }}

{{/* CEL: whether this list of resources may hold an extended one. */}}
{{- define "podfit.hasExtended" -}}
(has({{ . }}) && (size({{ . }}) > 20 || {{ . }}.exists(name, name.contains('/'))))
{{- end }}

{{/* CEL: the same, for the requests and limits of this container or pod. */}}
{{- define "podfit.namesDevice" -}}
(has({{ . }}.resources) && (
{{- include "podfit.hasExtended" (print . ".resources.limits") }} || {{ include "podfit.hasExtended" (print . ".resources.requests") }}))
{{- end }}
