{{- if .Values.temporal.address }}
{{- /* Recreate, since starters with different scopes would undo each other's guards. */}}
{{- include "capo-teardown.deployment" (dict "root" . "name" "capo-teardown-starter" "component" "starter" "args" (list "starter") "replicas" .Values.starter.replicas "strategy" "Recreate" "resources" .Values.starter.resources) }}
{{- end }}
