{{- $worker := .Values.worker }}
{{- $temporal := .Values.temporal }}
{{- if or (not $temporal.address) .Values.settings.observe }}
{{- /* The one pod has its own worker, and an observer needs none. */}}
{{- else if not $worker.keda.enabled }}
{{- include "capo-teardown.deployment" (dict "root" . "name" "capo-teardown-worker" "component" "worker" "args" (list "worker") "replicas" $worker.replicas "strategy" "RollingUpdate" "resources" $worker.resources) }}
{{- else }}
{{- $authenticates := or $temporal.apiKeySecret $temporal.tls.clientCertificateSecret }}
{{- if and (include "capo-teardown.usesTls" .) (not $authenticates) }}
{{- fail "KEDA speaks TLS to Temporal only with an API key or a client certificate. Give one, or turn worker.keda off." }}
{{- end }}
# KEDA sees only the backlog, so it would scale a busy Deployment down. A Job decides for itself when to end.
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
{{ include "capo-teardown.metadata" (dict "root" . "name" "capo-teardown-worker") }}
spec:
  pollingInterval: {{ $worker.keda.pollingIntervalSeconds }}
  maxReplicaCount: {{ $worker.keda.maxReplicas }}
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 3
  jobTargetRef:
    backoffLimit: 0
    template: {{- include "capo-teardown.pod" (dict "root" . "component" "worker" "job" true "args" (list "worker" "--exit-when-idle" $worker.keda.exitWhenIdle) "resources" $worker.resources) | nindent 6 }}
  triggers:
    - type: temporal
      metadata:
        endpoint: {{ $temporal.address | quote }}
        namespace: {{ $temporal.namespace | quote }}
        taskQueue: {{ .Values.settings.taskQueue | default "capo-teardown" | quote }}
        queueTypes: workflow,activity
        targetQueueSize: {{ $worker.keda.targetQueueSize | quote }}
        activationTargetQueueSize: '0'
        {{- with $temporal.tls.serverName }}
        tlsServerName: {{ quote . }}
        {{- end }}
      {{- if $authenticates }}
      authenticationRef: { name: capo-teardown }
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
{{ include "capo-teardown.metadata" (dict "root" . "name" "capo-teardown") }}
spec:
  secretTargetRef:
    {{- with $temporal.apiKeySecret }}
    - { parameter: apiKey, name: {{ quote . }}, key: apiKey }
    {{- end }}
    {{- with $temporal.tls.clientCertificateSecret }}
    - { parameter: cert, name: {{ quote . }}, key: tls.crt }
    - { parameter: key, name: {{ quote . }}, key: tls.key }
    {{- end }}
    {{- with $temporal.tls.caSecret }}
    - { parameter: ca, name: {{ quote . }}, key: ca.crt }
    {{- end }}
      {{- end }}
{{- end }}
