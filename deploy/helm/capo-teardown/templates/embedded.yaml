{{- if not .Values.temporal.address }}
{{- if .Values.worker.keda.enabled }}
{{- fail "worker.keda needs temporal.address: KEDA cannot reach the embedded Temporal." }}
{{- end }}
{{- if include "capo-teardown.usesTls" . }}
{{- fail "temporal.tls and temporal.apiKeySecret need temporal.address." }}
{{- end }}

{{- /* Recreate, since two Temporal servers must not share a database. */}}
{{- include "capo-teardown.deployment" (dict "root" . "name" "capo-teardown" "component" "all-in-one" "args" (list "run") "replicas" 1 "strategy" "Recreate" "resources" .Values.embedded.resources) }}

{{- with .Values.embedded.persistence }}
{{- if .enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "capo-teardown.metadata" (dict "root" $ "name" "capo-teardown") }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: { requests: { storage: {{ quote .size }} } }
{{- end }}
{{- end }}
{{- end }}
