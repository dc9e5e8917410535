{{- define "xosync.rules" -}}
# What the steps make, and common workload kinds.
{{- $manage := "[get, list, watch, create, patch, delete]" }}
- apiGroups: [""]
  resources: [configmaps, persistentvolumeclaims, pods, replicationcontrollers, secrets, serviceaccounts, services]
  verbs: {{ $manage }}
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: {{ $manage }}
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: {{ $manage }}
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: {{ $manage }}
- apiGroups: [networking.k8s.io]
  resources: [ingresses, networkpolicies]
  verbs: {{ $manage }}
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: {{ $manage }}
{{- if .Values.xosync.namespaces }}
# In a Role, this reaches the Role's own Namespace alone.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- else }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: {{ $manage }}
# A claim that waits for its first consumer counts as ready.
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [get]
# A kind that is no longer served may still have objects.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list]
{{- end }}
- apiGroups: [""]
  resources: [endpoints]
  verbs: [get, list, watch]
- apiGroups: ["", events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# Only an Event tells why the pod of a StatefulSet, a DaemonSet or a Job was refused.
- apiGroups: [""]
  resources: [events]
  verbs: [list]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
{{- if .Values.xosync.logsAndEvents }}
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
{{- end }}
{{- if .Values.rbac.impersonate }}
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [impersonate]
{{- end }}
{{- if .Values.rbac.listEverything }}
- apiGroups: ["*"]
  resources: ["*"]
  verbs: [list]
{{- end }}
{{- with .Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "xosync.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
{{- end }}

{{/* A role and its binding. Takes "root", "name", "rules" and, unless it is cluster-wide, "namespace". */}}
{{- define "xosync.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "xosync.labels" (dict "root" .root "program" "xosync") | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- include .rules .root | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "xosync.name" .root | quote }}, namespace: {{ quote .root.Release.Namespace }}}
{{- end }}

{{- $name := include "xosync.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "xosync.labels" (dict "root" . "program" "xosync") | nindent 4 }}
{{- if .Values.rbac.create }}
{{- include "xosync.grant" (dict "root" . "name" (printf "%s-lease" $name) "rules" "xosync.leaseRules" "namespace" .Release.Namespace) }}
{{- $qualified := printf "%s:%s" .Release.Namespace $name }}
{{- range .Values.xosync.namespaces | default (list "") }}
{{- include "xosync.grant" (dict "root" $ "name" $qualified "rules" "xosync.rules" "namespace" .) }}
{{- end }}
{{- end }}
