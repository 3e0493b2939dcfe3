apiVersion: v1
kind: ConfigMap
{{ include "capo-teardown.metadata" (dict "root" . "name" "capo-teardown-settings") }}
data:
  settings.yaml: |
    {{- include "capo-teardown.settings" . | nindent 4 }}
