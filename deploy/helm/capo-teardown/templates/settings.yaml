apiVersion: v1
kind: ConfigMap
{{ include "capo-teardown.metadata" (dict "root" . "name" (include "capo-teardown.settingsName" .)) }}
# Operators may patch the ConfigMaps here, since those are the records.
immutable: true
data:
  settings.yaml: |
    {{- include "capo-teardown.settings" . | nindent 4 }}
