apiVersion: v1
kind: Service
{{ include "capo-teardown.metadata" (dict "root" . "name" "capo-teardown-metrics") }}
spec:
  clusterIP: None
  # A pod is not ready while Temporal is down, and its metrics must say so.
  publishNotReadyAddresses: true
  selector: {{- include "capo-teardown.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
{{- with .Values.networkPolicy }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "capo-teardown.metadata" (dict "root" $ "name" "capo-teardown") }}
spec:
  podSelector:
    matchLabels: {{- include "capo-teardown.selector" $ | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports: [{ port: 8080, protocol: TCP }]
      {{- with .metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with .egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
