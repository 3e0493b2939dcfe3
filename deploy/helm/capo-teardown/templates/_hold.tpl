{{/*
The hold. `params` is a Cluster, a control plane or an OpenStackCluster that has our label. Once it is
deleted, the objects that controllers made for its servers cannot be deleted, by anybody. The
teardown lifts the hold by removing the label. Objects that people apply are not held, so that
`kubectl delete -f` and `helm uninstall` are accepted.
*/}}
{{- define "capo-teardown.policy.hold" }}
matchConditions:
  - name: not-moved
    expression: "!oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue()"
  - name: not-yet-deleted
    expression: '!has(oldObject.metadata.deletionTimestamp)'
variables:
  # The controller of a deleted namespace deletes all kinds, and may come to the Cluster last.
  - name: terminating
    expression: params.kind == 'Cluster' && has(namespaceObject.metadata.deletionTimestamp)
  # The API server remembers a parameter for ever once its version is no longer served. A later
  # cluster of that name is younger than the deletion.
  - name: deleted
    expression: >-
      variables.terminating || has(params.metadata.deletionTimestamp)
      && timestamp(oldObject.metadata.creationTimestamp) <= timestamp(params.metadata.deletionTimestamp)
  - name: cluster
    expression: oldObject.metadata.?labels[?'cluster.x-k8s.io/cluster-name'].orValue(oldObject.?spec.?clusterName.orValue(''))
  - name: owners
    expression: oldObject.metadata.?ownerReferences.orValue([])
  - name: belongs
    expression: >-
      variables.owners.exists(it, it.uid == params.metadata.uid) || params.kind == 'Cluster' && (
      variables.cluster == params.metadata.name
      ? variables.terminating || size(variables.owners) > 0 || request.kind.kind == 'ClusterResourceSetBinding'
      : variables.terminating && variables.cluster == '' && request.kind.kind in ['HeatStack', 'IPAddress'])
  # While a third party's hook keeps some machines, only their servers are held.
  - name: only
    expression: params.metadata.?annotations[?'guard.capo-teardown.io/hold-only'].orValue('')
  - name: lifted
    expression: >-
      variables.only != '' && !(request.kind.group == 'infrastructure.cluster.x-k8s.io'
      && oldObject.metadata.name in variables.only.split(','))
validations:
  - expression: '!variables.deleted || !variables.belongs || variables.lifted'
    messageExpression: >-
      'The ' + params.kind + ' ' + params.metadata.name + ' was deleted, and capo-teardown keeps its'
      + ' servers until the teardown begins. To let them go now, run: kubectl label'
      + ' clusters.cluster.x-k8s.io,openstackclusters{{ range .controlPlanes }},{{ lower .kind }}s{{ end }} -n '
      + params.metadata.namespace + ' -l guard.capo-teardown.io/hold='
      + params.metadata.labels['guard.capo-teardown.io/hold'] + ' guard.capo-teardown.io/hold-'
    reason: Forbidden
{{- end }}

{{/*
The janitor deletes volumes as soon as an OpenStackCluster is deleted, with a Secret that only our guard
may have kept for it. `params` is its ClusterRole, so nothing is refused once it is uninstalled.
*/}}
{{- define "capo-teardown.policy.hold-janitor" }}
matchConditions:
  {{- include "capo-teardown.notMoved" . | nindent 2 }}
  - name: has-work-for-janitor
    expression: >-
      !has(oldObject.metadata.deletionTimestamp)
      && 'janitor.capi.stackhpc.com' in oldObject.metadata.?finalizers.orValue([])
validations:
  - expression: 'false'
    messageExpression: >-
      'The janitor would delete the volumes of this cluster at once, although it has an undo window. Delete the'
      + ' Cluster, and the OpenStackCluster follows. To let the janitor go on now, run: kubectl label openstackcluster '
      + oldObject.metadata.name + ' -n ' + oldObject.metadata.namespace + ' guard.capo-teardown.io/hold-'
    reason: Forbidden
{{- end }}

{{/* A prune may reach the control plane or the OpenStackCluster before the Cluster, so each has a policy. */}}
{{- define "capo-teardown.holdPolicies" }}
{{- $versions := .Capabilities.APIVersions }}
{{- $controlPlanes := list }}
{{- range $kind := list "KubeadmControlPlane" "RKE2ControlPlane" "KThreesControlPlane" "TalosControlPlane" "K0sControlPlane" }}
{{- $served := "" }}
{{- range list "v1alpha3" "v1beta1" "v1beta2" }}
{{- if $versions.Has (printf "controlplane.cluster.x-k8s.io/%s/%s" . $kind) }}{{ $served = . }}{{ end }}
{{- end }}
{{- /* `helm template` knows no versions. */}}
{{- if and (eq $kind "KubeadmControlPlane") (not ($versions.Has "cluster.x-k8s.io/v1beta1")) (not ($versions.Has "cluster.x-k8s.io/v1beta2")) }}{{ $served = "v1beta2" }}{{ end }}
{{- if $served }}
{{- $controlPlanes = append $controlPlanes (dict "kind" $kind "apiVersion" (print "controlplane.cluster.x-k8s.io/" $served)) }}
{{- end }}
{{- end }}

{{- $capo := "infrastructure.cluster.x-k8s.io" }}
{{- $policy := dict "root" . "paramLabel" "guard.capo-teardown.io/hold" "spec" (include "capo-teardown.policy.hold" (dict "controlPlanes" $controlPlanes)) }}
{{- $machines := dict "cluster.x-k8s.io" (list "machines") }}
{{- $servers := dict $capo (list "openstackservers") }}
{{- $all := dict
  "cluster.x-k8s.io" (list "machines")
  $capo (list "openstackmachines" "openstackservers")
  "bootstrap.cluster.x-k8s.io" (list "kubeadmconfigs" "rke2configs")
  "ipam.cluster.x-k8s.io" (list "ipaddressclaims" "ipaddresses")
  "addons.cluster.x-k8s.io" (list "clusterresourcesetbindings")
  "heatoperator.sylva" (list "heatstacks") }}
{{- $infrastructure := dict "kind" "OpenStackCluster" "apiVersion" (print $capo (ternary "/v1beta2" "/v1beta1" ($versions.Has (print $capo "/v1beta2/OpenStackCluster")))) }}
{{- include "capo-teardown.policy" (merge (dict "purpose" "hold-cluster" "resources" $all "paramKind" (include "capo-teardown.clusterKind" .)) $policy) }}
{{- include "capo-teardown.policy" (merge (dict "purpose" "hold-bastion" "resources" $servers "paramKind" (toJson $infrastructure)) $policy) }}
{{- include "capo-teardown.policy" (dict
  "root" . "purpose" "hold-janitor" "spec" (include "capo-teardown.policy.hold-janitor" .)
  "resources" (dict $capo (list "openstackclusters")) "objectLabel" "guard.capo-teardown.io/hold"
  "paramKind" "{ apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole }" "paramApp" "cluster-api-janitor-openstack") }}
{{- range $controlPlanes }}
{{- include "capo-teardown.policy" (merge (dict "purpose" (print "hold-" (lower .kind)) "resources" $machines "paramKind" (toJson .)) $policy) }}
{{- end }}
{{- end }}
