{{/* Kubernetes 1.30 was the first to serve ValidatingAdmissionPolicy v1. */}}
{{- define "capo-teardown.hasPolicies" -}}
{{- if and .Values.admissionPolicies.enabled (semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version) }}true{{ end }}
{{- end }}

{{/* The version that Cluster API stores. Any other needs its webhook, which may be down. */}}
{{- define "capo-teardown.clusterKind" -}}
{{- $versions := .Capabilities.APIVersions }}
{{- $old := and ($versions.Has "cluster.x-k8s.io/v1beta1") (not ($versions.Has "cluster.x-k8s.io/v1beta2")) -}}
{ apiVersion: cluster.x-k8s.io/{{ ternary "v1beta1" "v1beta2" $old }}, kind: Cluster }
{{- end }}

{{/* A selector in the syntax of `kubectl -l`, as a CEL test of `variables.labels`. */}}
{{- define "capo-teardown.selectorAsCel" -}}
{{- $tests := list }}
{{- range $term := regexFindAll `[^,(]+(\([^)]*\))?` . -1 }}
{{- $term = trim $term }}
{{- $key := regexFind `[\w./-]+` $term | quote }}
{{- $test := printf "%s in variables.labels" $key }}
{{- $comparison := `^[\w./-]+(\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w\s.,-]+)\))$` }}
{{- if regexMatch $comparison $term }}
{{- $values := regexReplaceAll $comparison $term "${3}${5}" | nospace | splitList "," }}
{{- $test = printf "%s && variables.labels[%s] in %s" $test $key (toJson $values) }}
{{- else if not (regexMatch `^!?\s*[\w./-]+$` $term) }}
{{- fail (printf "settings.protectSelector must be a label selector, such as \"env=prod,tier in (a,b)\". It has %q." $term) }}
{{- end }}
{{- $negated := regexMatch `!|\snotin\s*\(` $term }}
{{- $tests = append $tests (printf "%s(%s)" (ternary "!" "" $negated) $test) }}
{{- end }}
{{- join " && " $tests | default "false" }}
{{- end }}

{{/*
The variables that say whether a Cluster may be deleted. Takes root, and `cluster`: its name in CEL.
model/teardown/protection.ts has the same rule for `protected`.
*/}}
{{- define "capo-teardown.protectionVariables" }}
- name: labels
  expression: '{{ .cluster }}.metadata.?labels.orValue({})'
- name: annotations
  expression: '{{ .cluster }}.metadata.?annotations.orValue({})'
- name: annotated
  expression: "'capo-teardown.io/protect' in variables.annotations"
- name: protected
  expression: >-
    variables.annotated
    ? !variables.annotations['capo-teardown.io/protect'].matches({{ include "capo-teardown.falsePattern" . }})
    : {{ include "capo-teardown.selectorAsCel" (.root.Values.settings.protectSelector | default "") }}
- name: shares
  expression: >-
    !variables.annotated && 'guard.capo-teardown.io/shares-resources-with' in variables.annotations
- name: refused
  expression: >-
    (variables.protected || variables.shares)
    && !('clusterctl.cluster.x-k8s.io/delete-for-move' in variables.annotations)
- name: message
  expression: >-
    'The Cluster ' + {{ .cluster }}.metadata.namespace + '/' + {{ .cluster }}.metadata.name
    + (variables.protected ? ' is protected from deletion.' : ' shares resources with the living Cluster '
    + variables.annotations['guard.capo-teardown.io/shares-resources-with'] + ', and CAPO would delete them.')
    + ' To allow its deletion, run: {{ include "capo-teardown.annotate" . }} cluster.cluster.x-k8s.io '
    + {{ .cluster }}.metadata.name + ' -n ' + {{ .cluster }}.metadata.namespace + ' capo-teardown.io/protect=false'
{{- end }}

{{/* Flux removes what the field manager `kubectl-annotate` has written. */}}
{{- define "capo-teardown.annotate" }}kubectl annotate --overwrite --field-manager=flux-client-side-apply{{ end }}

{{- define "capo-teardown.falsePattern" }}'(?i)^ *(false|no|off|0) *$'{{ end }}

{{/* `clusterctl move` and `undo` mark each object before they delete it. */}}
{{- define "capo-teardown.notMoved" }}
- name: not-moved
  expression: "!oldObject.metadata.?annotations[?'clusterctl.cluster.x-k8s.io/delete-for-move'].hasValue()"
{{- end }}

{{/* A person can exempt one object. */}}
{{- define "capo-teardown.notExempt" }}
{{- include "capo-teardown.notMoved" . }}
- name: not-exempt
  expression: "!oldObject.metadata.?annotations[?'capo-teardown.io/protect'].orValue('').matches({{ include "capo-teardown.falsePattern" . }})"
{{- end }}

{{/*
A policy on deletions, or on another `operation`, and its binding.
Takes root, purpose, resources (by API group) and spec (as YAML).
With `paramKind`, it is evaluated against each object of that kind in the namespace, or each that has
`paramLabel`, or each of the chart `paramApp`. That is costly, so `objectLabel` can limit it to the objects that have this label.
With `everywhere`, it applies outside settings.namespaces too.
*/}}
{{- define "capo-teardown.policy" }}
{{- $name := printf "%s.%s.capo-teardown.io" .purpose .root.Release.Namespace }}
{{- $metadata := dict "root" .root "name" $name "clusterScoped" true }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "capo-teardown.metadata" $metadata }}
spec:
  {{- with .paramKind }}
  paramKind: {{ . }}
  # With Fail, nobody could delete a Secret or a namespace while Cluster API's CRDs are missing.
  failurePolicy: Ignore
  {{- end }}
  matchConstraints:
    resourceRules:
      {{- range $group, $resources := .resources }}
      - apiGroups: [{{ quote $group }}]
        apiVersions: ['*']
        resources: {{ toJson $resources }}
        operations: [{{ $.operation | default "DELETE" }}]
      {{- end }}
  {{- .spec | trim | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "capo-teardown.metadata" $metadata }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  {{- if .paramKind }}
  paramRef:
    {{- if .paramApp }}
    selector: { matchLabels: { app.kubernetes.io/name: {{ .paramApp }} } }
    {{- else }}
    selector: { {{- with .paramLabel }} matchExpressions: [{ key: {{ . }}, operator: Exists }] {{ end -}} }
    {{- end }}
    parameterNotFoundAction: Allow
  {{- end }}
  matchResources:
    objectSelector: { {{- with .objectLabel }} matchExpressions: [{ key: {{ . }}, operator: Exists }] {{ end -}} }
  {{- if and .root.Values.settings.namespaces (not .everywhere) }}
    namespaceSelector:
      matchExpressions:
        - { key: kubernetes.io/metadata.name, operator: In, values: {{ toJson .root.Values.settings.namespaces }} }
  {{- end }}
{{- end }}

{{- define "capo-teardown.byUs" }}
- name: by-us
  expression: "request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:capo-teardown'"
{{- end }}

{{/* With the right to create any Secret, we could log in as any ServiceAccount, or as a node. */}}
{{- define "capo-teardown.policy.new-secrets" }}
matchConditions: {{- include "capo-teardown.byUs" . | nindent 2 }}
validations:
  - expression: >-
      !(object.?type.orValue('') in ['kubernetes.io/service-account-token', 'bootstrap.kubernetes.io/token'])
    message: capo-teardown may not create a Secret that is a Kubernetes token.
    reason: Forbidden
{{- end }}

{{/* A policy on a CRD cannot have Clusters as parameters, since it has no namespace. So the starter annotates it. */}}
{{- define "capo-teardown.policy.crds" }}
matchConditions:
  - name: in-use
    expression: oldObject.metadata.?annotations[?'in-use.capo-teardown.io/{{ .Release.Namespace }}'].hasValue()
  {{- include "capo-teardown.notExempt" . | nindent 2 }}
validations:
  - expression: 'false'
    messageExpression: >-
      'capo-teardown guards clusters here, and deleting this CRD would delete all objects of its kind.'
      + ' To allow that, run: {{ include "capo-teardown.annotate" . }} crd '
      + oldObject.metadata.name + ' capo-teardown.io/protect=false'
    reason: Forbidden
{{- end }}

{{/* Of a CRD, we may change that annotation alone. A new spec would have a new generation. */}}
{{- define "capo-teardown.policy.crd-changes" }}
matchConditions: {{- include "capo-teardown.byUs" . | nindent 2 }}
variables:
  - name: before
    expression: oldObject.metadata.?annotations.orValue({})
  - name: after
    expression: object.metadata.?annotations.orValue({})
validations:
  - expression: >-
      {{- range list "generation" "labels" "finalizers" "ownerReferences" }}
      object.metadata.?{{ . }} == oldObject.metadata.?{{ . }} &&
      {{- end }}
      [variables.before, variables.after].all(annotations, annotations.all(key,
      key == 'in-use.capo-teardown.io/{{ .Release.Namespace }}' || variables.before[?key] == variables.after[?key]))
    message: capo-teardown may change nothing of a CRD but its own annotation.
    reason: Forbidden
{{- end }}

{{- define "capo-teardown.policy.reports" }}
matchConditions: {{- include "capo-teardown.byUs" . | nindent 2 }}
validations:
  - expression: >-
      request.namespace == '{{ .Release.Namespace }}' || oldObject.metadata.name.startsWith('teardown-report-')
    message: Outside its own namespace, capo-teardown may delete only its reports.
    reason: Forbidden
{{- end }}

{{- define "capo-teardown.policy.cluster" }}
variables: {{- include "capo-teardown.protectionVariables" (dict "root" . "cluster" "oldObject") | nindent 2 }}
validations:
  - expression: '!variables.refused || has(oldObject.metadata.deletionTimestamp)'
    messageExpression: variables.message
    reason: Forbidden
{{- end }}

{{- define "capo-teardown.policy.namespace" }}
variables: {{- include "capo-teardown.protectionVariables" (dict "root" . "cluster" "params") | nindent 2 }}
validations:
  - expression: '!variables.refused'
    messageExpression: variables.message
    reason: Forbidden
{{- end }}

{{- define "capo-teardown.policy.parts" }}
matchConditions: {{- include "capo-teardown.notExempt" . | nindent 2 }}
variables:
  {{- include "capo-teardown.protectionVariables" (dict "root" . "cluster" "params") | nindent 2 }}
  - name: isReferenced
    expression: >-
      [params.?spec.?infrastructureRef.orValue({}), params.?spec.?controlPlaneRef.orValue({})].exists(it,
      it.?kind.orValue('') == request.kind.kind && it.?name.orValue('') == oldObject.metadata.name)
  # When a MachineDeployment is taken out of the topology, Cluster API deletes it.
  - name: leftTopology
    expression: >-
      oldObject.metadata.?labels[?'topology.cluster.x-k8s.io/deployment-name'].hasValue()
      && !params.?spec.?topology.?workers.?machineDeployments.orValue([]).exists(it,
      it.name == oldObject.metadata.labels['topology.cluster.x-k8s.io/deployment-name'])
  - name: isDeployment
    expression: >-
      request.kind.kind == 'MachineDeployment' && oldObject.spec.clusterName == params.metadata.name
      && !variables.leftTopology && oldObject.spec.?replicas.orValue(1) > 0
  # model/kube/membership.ts has the same names.
  - name: isCertificate
    expression: >-
      request.kind.kind == 'Secret'
      && ['ca', 'etcd', 'sa', 'proxy', 'apiserver-etcd-client', 'cca', 'peer-etcd', 'token', 'talos'].exists(it,
      oldObject.metadata.name == params.metadata.name + '-' + it)
  # Only the starter can tell which Secrets and HeatStacks a Cluster uses. Until it has, any credentials may be its own.
  - name: isListed
    expression: >-
      'guard.capo-teardown.io/protected-parts' in variables.annotations
      ? request.kind.kind + '/' + oldObject.metadata.name in variables.annotations['guard.capo-teardown.io/protected-parts'].split(',')
      : request.kind.kind == 'Secret' && oldObject.?data[?'clouds.yaml'].hasValue()
      && params.?spec.?infrastructureRef.?kind.orValue('OpenStackCluster') == 'OpenStackCluster'
validations:
  - expression: >-
      !variables.refused || !(variables.isReferenced
      || variables.protected && (variables.isDeployment || variables.isCertificate || variables.isListed))
    messageExpression: >-
      variables.message + ' . To delete only this ' + request.kind.kind + ', give it that annotation instead.'
    reason: Forbidden
{{- end }}

{{/* For the Secret of an OpenStackClusterIdentity, whose Clusters are in other namespaces. */}}
{{- define "capo-teardown.policy.credentials" }}
matchConditions:
  - name: protected
    expression: >-
      oldObject.metadata.?annotations[?'guard.capo-teardown.io/protected-secret'].orValue('')
      == oldObject.metadata.namespace + '/' + oldObject.metadata.name
  {{- include "capo-teardown.notExempt" . | nindent 2 }}
validations:
  - expression: 'false'
    messageExpression: >-
      'The Cluster ' + oldObject.metadata.annotations['guard.capo-teardown.io/protected-for']
      + ' uses this Secret, and is protected from deletion. To delete only the Secret, run:'
      + ' {{ include "capo-teardown.annotate" . }} secret ' + oldObject.metadata.name + ' -n ' + oldObject.metadata.namespace
      + ' capo-teardown.io/protect=false'
    reason: Forbidden
{{- end }}

{{/*
A namespace would take our Role with it, and leave its teardowns without any rights. Its status counts
the finalizers that remain. That count is complete once the status also shows that we refused.
*/}}
{{- define "capo-teardown.policy.role" }}
matchConditions:
  - name: ours
    expression: oldObject.metadata.name == 'capo-teardown:{{ .Release.Namespace }}:clusters'
  {{- include "capo-teardown.notMoved" . | nindent 2 }}
variables:
  - name: messages
    expression: namespaceObject.?status.?conditions.orValue([]).map(it, it.?message.orValue(''))
validations:
  - expression: >-
      !has(namespaceObject.metadata.deletionTimestamp)
      || variables.messages.exists(it, it.contains('capo-teardown keeps its Role'))
      && !variables.messages.exists(it, it.contains('capo-teardown.io/guard in '))
    message: capo-teardown keeps its Role in a deleted namespace until the teardowns there have ended.
    reason: Forbidden
{{- end }}

{{/* Whether the starter may look after the policies, which needs a ClusterRole. */}}
{{- define "capo-teardown.tendsPolicies" -}}
{{- $wide := or (not .Values.settings.namespaces) .Values.rbac.readAllClusters }}
{{- if and (include "capo-teardown.hasPolicies" .) $wide (not .Values.settings.observe) }}true{{ end }}
{{- end }}

{{- define "capo-teardown.policies" }}
{{- $cluster := include "capo-teardown.clusterKind" . }}
{{- $secrets := dict "" (list "secrets") }}
{{- $crds := dict "apiextensions.k8s.io" (list "customresourcedefinitions") }}
{{- $parts := dict
  "cluster.x-k8s.io" (list "machinedeployments")
  "controlplane.cluster.x-k8s.io" (list "*")
  "heatoperator.sylva" (list "heatstacks")
  "infrastructure.cluster.x-k8s.io" (list "openstackclusters") }}
{{- $guarded := "guard.capo-teardown.io/guarded" }}

{{- $policies := list
  (dict "purpose" "cluster" "resources" (dict "cluster.x-k8s.io" (list "clusters")))
  (dict "purpose" "namespace" "resources" (dict "" (list "namespaces")) "paramKind" $cluster)
  (dict "purpose" "parts" "resources" $parts "paramKind" $cluster)
  (dict "purpose" "guarded-secrets" "like" "parts" "resources" $secrets "paramKind" $cluster "objectLabel" $guarded)
  (dict "purpose" "cluster-secrets" "like" "parts" "resources" $secrets "paramKind" $cluster "objectLabel" "cluster.x-k8s.io/cluster-name")
  (dict "purpose" "credentials" "resources" $secrets "everywhere" true "objectLabel" $guarded)
  (dict "purpose" "reports" "resources" (dict "" (list "configmaps")) "everywhere" true)
  (dict "purpose" "new-secrets" "resources" $secrets "everywhere" true "operation" "CREATE") }}
{{- if include "capo-teardown.tendsPolicies" . }}
{{- $policies = concat $policies (list
  (dict "purpose" "crds" "resources" $crds "everywhere" true)
  (dict "purpose" "crd-changes" "resources" $crds "everywhere" true "operation" "UPDATE")) }}
{{- end }}
{{- if .Values.settings.namespaces }}
{{- $policies = append $policies (dict "purpose" "role" "resources" (dict "rbac.authorization.k8s.io" (list "roles" "rolebindings"))) }}
{{- end }}

{{- range $policies }}
{{- $spec := include (print "capo-teardown.policy." (.like | default .purpose)) $ }}
{{- include "capo-teardown.policy" (merge (dict "root" $ "spec" $spec) .) }}
{{- end }}
{{- include "capo-teardown.holdPolicies" . }}
{{- end }}
