{{/*
Grants rules to subjects: with a Role in each of `namespaces`, or with a ClusterRole if there are none.
Takes root, purpose, rules (as YAML), subjects and namespaces, and perhaps annotations.
*/}}
{{- define "capo-teardown.grant" }}
{{- $name := printf "capo-teardown:%s:%s" .root.Release.Namespace .purpose }}
{{- range $namespace := .namespaces | default (list "") | uniq }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "root" $.root "name" $name "namespace" $namespace "clusterScoped" (empty $namespace) "annotations" $.annotations }}
{{- if not (include "capo-teardown.isDeleted" $metadata) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "capo-teardown.metadata" $metadata }}
rules: {{- $.rules | trim | nindent 2 }}
{{- with $.subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "capo-teardown.metadata" $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name | quote }} }
subjects: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Whether an upgrade finds that the namespace of this Role was deleted, and the Role with it.
Takes root, name and namespace. Without the policies, Helm's user may have no right to look.
*/}}
{{- define "capo-teardown.isDeleted" }}
{{- if and .namespace .root.Release.IsUpgrade .root.Values.admissionPolicies.enabled (lookup "v1" "Namespace" "" .root.Release.Namespace) }}
{{- $phase := dig "status" "phase" "" (lookup "v1" "Namespace" "" .namespace) }}
{{- if and (ne $phase "Active") (not (lookup "rbac.authorization.k8s.io/v1" "Role" .namespace .name)) }}true{{ end }}
{{- end }}
{{- end }}

{{/*
What it takes to follow an OpenStackClusterIdentity to its Secret.
Takes root, prefix, subjects and secretVerbs, and perhaps annotations.
*/}}
{{- define "capo-teardown.grantIdentities" }}
{{- $scoped := .root.Values.settings.namespaces }}
{{- $holders := .root.Values.rbac.identityNamespaces }}
{{- if or (not $scoped) $holders }}
{{- $rules := list
  (dict "apiGroups" (list "infrastructure.cluster.x-k8s.io") "resources" (list "openstackclusteridentities") "verbs" (list "get" "list"))
  (dict "apiGroups" (list "") "resources" (list "namespaces") "resourceNames" ($scoped | default list) "verbs" (list "get")) }}
{{- include "capo-teardown.grant" (merge (dict "purpose" (print .prefix "identities") "rules" (toYaml $rules)) .) }}
{{- end }}
{{- if and $scoped $holders }}
{{- $rules := list (dict "apiGroups" (list "") "resources" (list "secrets") "verbs" .secretVerbs) }}
{{- include "capo-teardown.grant" (merge (dict "purpose" (print .prefix "identity-secrets") "rules" (toYaml $rules) "namespaces" $holders) .) }}
{{- end }}
{{- end }}

{{- define "capo-teardown.rules.readClusters" }}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machines]
  verbs: [get, list, watch]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [openstackclusters, openstackmachines, openstackservers]
  verbs: [get, list, watch]
- apiGroups: [heatoperator.sylva]
  resources: [heatstacks]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinepools, machinesets]
  verbs: [list]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: ['*']
  verbs: [get, list]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [ipaddressclaims, ipaddresses]
  verbs: [list]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [openstackfloatingippools]
  verbs: [list]
{{- end }}

{{- define "capo-teardown.rules.clusters" }}
{{- include "capo-teardown.rules.readClusters" . }}
- apiGroups: ['']
  resources: [secrets]
  verbs: [get]
# To tell which namespaces are being deleted. In a Role, this is for its own namespace.
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get{{ if not .Values.settings.namespaces }}, list{{ end }}]
{{- if not .Values.settings.observe }}
- apiGroups: ['']
  resources: [secrets]
  verbs: [list, watch, patch{{ if .Values.rbac.deleteSecrets }}, delete{{ end }}]
{{- if include "capo-teardown.hasPolicies" . }}
# To bring back a deleted Secret that was applied again, or that CAPO needs. A policy confines this.
- apiGroups: ['']
  resources: [secrets]
  verbs: [create]
{{- end }}
# Only a person deletes a Cluster.
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines, machinedeployments, machinepools, machinesets]
  verbs: [patch, delete]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [openstackclusters, openstackmachines, openstackservers]
  verbs: [patch, delete]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: ['*']
  verbs: [patch, delete]
- apiGroups: [ipam.cluster.x-k8s.io]
  resources: [ipaddressclaims]
  verbs: [patch, delete]
- apiGroups: [heatoperator.sylva]
  resources: [heatstacks]
  verbs: [patch, delete]
# To let a deleted namespace go while CAPO is down.
- apiGroups: [infrastructure.cluster.x-k8s.io, ipam.cluster.x-k8s.io]
  resources: [openstackfloatingippools, ipaddresses]
  verbs: [patch]
# To name the add-on's object that a foreground deletion waits for.
- apiGroups: [addons.cluster.x-k8s.io, addons.stackhpc.com]
  resources: ['*']
  verbs: [list]
# To save a cluster's templates for `undo`.
- apiGroups: [infrastructure.cluster.x-k8s.io, bootstrap.cluster.x-k8s.io]
  resources: ['*']
  verbs: [get]
- apiGroups: [cluster.x-k8s.io, addons.cluster.x-k8s.io]
  resources: [clusterclasses, machinehealthchecks, clusterresourcesetbindings]
  verbs: [get, list]
{{- include "capo-teardown.rules.events" . }}
{{- if .Values.rbac.tenantReports }}
# The reports expire with their records. A policy confines `delete` to them.
- apiGroups: ['']
  resources: [configmaps]
  verbs: [create{{ if include "capo-teardown.hasPolicies" . }}, delete{{ end }}]
{{- end }}
{{- end }}
{{- with .Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "capo-teardown.rules.otherClusters" }}
{{- include "capo-teardown.rules.readClusters" . }}
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [openstackclusteridentities]
  verbs: [list]
# To tell whether the installation that a guard names exists.
- apiGroups: ['']
  resources: [namespaces]
  verbs: [get]
{{- end }}

{{- define "capo-teardown.rules.policies" }}
{{- $withParameters := list }}
{{- range splitList "\n---\n" (include "capo-teardown.policies" .) }}
{{- if contains "\n  paramRef:" . }}{{ $withParameters = append $withParameters (fromYaml .).metadata.name }}{{ end }}
{{- end }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies]
  verbs: [list]
# To tell whether the hold is in force, and to switch off a policy whose parameters are no longer served.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicybindings]
  resourceNames: {{ toJson $withParameters }}
  verbs: [get, delete]
# To annotate the CRDs that are in use. A policy confines this.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, patch]
{{- end }}

{{- define "capo-teardown.rules.events" }}
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
{{- end }}

{{- define "capo-teardown.rules.records" }}
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get, list{{ if not .Values.settings.observe }}, watch, create, patch, delete{{ end }}]
# The copies of Secrets that were deleted while their clusters live, and of templates.
- apiGroups: ['']
  resources: [secrets]
  verbs: [get{{ if not .Values.settings.observe }}, list, create, patch, delete{{ end }}]
{{- if not .Values.settings.observe }}
# The Lease that shows that the starter is running.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, patch]
{{- end }}
{{- end }}

{{- define "capo-teardown.rules.viewerClusters" }}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [get, list]
{{- end }}

{{- /* `start` reads the objects, and `cancel --pause` patches Clusters. */}}
{{- define "capo-teardown.rules.operatorClusters" }}
{{- include "capo-teardown.rules.readClusters" . }}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters]
  verbs: [patch]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [openstackclusters]
  verbs: [patch]
{{- end }}

{{- define "capo-teardown.rules.viewer" }}
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get, list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get]
{{- end }}

{{- /* A decision is a write to a record. The settings are safe from this, since they are immutable. */}}
{{- define "capo-teardown.rules.operator" }}
{{- include "capo-teardown.rules.viewer" . }}
- apiGroups: ['']
  resources: [configmaps]
  verbs: [patch]
# For other credentials. They cannot be read back.
- apiGroups: ['']
  resources: [secrets]
  verbs: [create]
- apiGroups: ['']
  resources: [secrets]
  resourceNames: [rescue]
  verbs: [delete]
{{- end }}

{{- define "capo-teardown.rules.unguardClusters" }}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, machines]
  verbs: [get, list, patch]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [openstackclusters]
  verbs: [get, list, patch]
- apiGroups: [controlplane.cluster.x-k8s.io]
  resources: ['*']
  verbs: [get, patch]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [openstackmachines, openstackservers, openstackfloatingippools]
  verbs: [list]
- apiGroups: [heatoperator.sylva]
  resources: [heatstacks]
  verbs: [list]
- apiGroups: ['']
  resources: [secrets]
  verbs: [get, list, patch]
{{- end }}

{{- define "capo-teardown.rules.unguardRecords" }}
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get, list, patch]
- apiGroups: ['']
  resources: [secrets]
  verbs: [get, list, delete]
{{- end }}
