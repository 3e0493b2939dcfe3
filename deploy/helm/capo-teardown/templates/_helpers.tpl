{{/*
Names do not depend on the release's. A guard is signed with its installation's namespace, so a
namespace holds one installation, and a second release there must fail.
*/}}

{{- define "capo-teardown.selector" -}}
app.kubernetes.io/name: capo-teardown
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "capo-teardown.labels" -}}
{{ include "capo-teardown.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes root and name, and perhaps namespace, clusterScoped, labels and annotations. */}}
{{- define "capo-teardown.metadata" -}}
metadata:
  name: {{ .name | quote }}
  {{- if not .clusterScoped }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "capo-teardown.labels" .root | nindent 4 }}
    {{- with .labels }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "capo-teardown.settings" -}}
{{- $settings := .Values.settings }}
{{- if not (or $settings.namespaces $settings.selector $settings.allNamespaces) }}
{{- fail "Say which clusters to guard, with settings.namespaces, settings.selector or settings.allNamespaces." }}
{{- end }}
{{- if hasKey $settings "watchSecrets" }}
{{- fail "settings.watchSecrets is no longer a setting. Remove it. Secrets are now always watched, and the chart grants list and watch on them." }}
{{- end }}
{{- toYaml (merge (dict "recordNamespace" .Release.Namespace "httpAddress" ":8080") $settings) }}
{{- end }}

{{/* New settings get a new ConfigMap, which also restarts the pods. */}}
{{- define "capo-teardown.settingsName" -}}
capo-teardown-settings-{{ include "capo-teardown.settings" . | sha256sum | trunc 10 }}
{{- end }}

{{- define "capo-teardown.usesTls" -}}
{{- with .Values.temporal }}
{{- if or .tls.enabled .tls.caSecret .tls.clientCertificateSecret .apiKeySecret }}true{{ end }}
{{- end }}
{{- end }}
