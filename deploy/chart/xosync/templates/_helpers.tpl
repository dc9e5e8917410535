{{/* Object names. They leave room for a suffix within a DNS label. */}}
{{- define "xosync.name" -}}
{{ .Release.Name | replace "." "-" | trunc 53 | trimSuffix "-" }}
{{- end }}

{{- define "xosync.coreName" -}}
{{ include "xosync.name" . }}-core
{{- end }}

{{- define "xosync.coreHost" -}}
{{ include "xosync.coreName" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "xosync.authSecret" -}}
{{ .Values.auth.existingSecret | default (printf "%s-auth" (include "xosync.name" .)) }}
{{- end }}

{{- define "xosync.synchronizerSecret" -}}
{{ .Values.xoscore.synchronizer.existingSecret | default (printf "%s-sync" (include "xosync.name" .)) }}
{{- end }}

{{- define "xosync.joinSecret" -}}
{{ include "xosync.name" . }}-join
{{- end }}

{{- define "xosync.tlsSecret" -}}
{{ .Values.xoscore.tls.existingSecret | default (printf "%s-tls" (include "xosync.name" .)) }}
{{- end }}

{{/* The rest take (dict "root" . "program" "xosync") or "xoscore". */}}

{{- define "xosync.selector" -}}
app.kubernetes.io/name: {{ .program }}
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
{{- end }}

{{- define "xosync.labels" -}}
{{ include "xosync.selector" . }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
helm.sh/chart: {{ .root.Chart.Name }}-{{ .root.Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The fields of a pod spec that both programs share. */}}
{{- define "xosync.pod" -}}
{{- $values := get .root.Values .program -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "xosync.selector" . | nindent 8 }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $values $field }}
{{ $field }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/* The fields of a container that both share. Also takes the probes' "scheme". */}}
{{- define "xosync.container" -}}
{{- $image := .root.Values.image -}}
image: {{ printf "%s/%s:%s" $image.registry .program ($image.tag | default .root.Chart.AppVersion | toString) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{- toYaml (get .root.Values .program).resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
startupProbe:
  httpGet: {path: /healthz, port: web, scheme: {{ .scheme }}}
  periodSeconds: 2
  timeoutSeconds: 5
  failureThreshold: 150
livenessProbe:
  httpGet: {path: /healthz, port: web, scheme: {{ .scheme }}}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: web, scheme: {{ .scheme }}}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end }}

{{/* A volume with the password of the Secret so named. As a file, it may start with @ or end with a newline. */}}
{{- define "xosync.password" -}}
secret: {secretName: {{ quote . }}, defaultMode: 0440, items: [{key: password, path: password}]}
{{- end }}
