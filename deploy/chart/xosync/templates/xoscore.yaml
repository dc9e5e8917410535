{{- if not .Values.existingCore.address }}
{{- $me := dict "root" . "program" "xoscore" "scheme" "HTTPS" }}
{{- $values := .Values.xoscore }}
{{- $name := include "xosync.coreName" . }}
{{- $postgres := $values.postgres.existingSecret }}
{{- $postgresCA := or $values.postgres.caSecret $values.postgres.caConfigMap }}
{{- $webhook := dig "webhook" "existingSecret" "" $values }}
{{- $oidc := dig "oidc" "providers" list $values }}
{{- if $oidc }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-oidc" $name | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "xosync.labels" $me | nindent 4 }}
data:
  oidc.yaml: {{ toYaml $values.oidc | quote }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "xosync.labels" $me | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  # The old pod must let go of a volume before the new one starts.
  strategy:
    type: {{ if $postgres }}RollingUpdate{{ else }}Recreate{{ end }}
  selector:
    matchLabels: {{- include "xosync.selector" $me | nindent 6 }}
  template:
    metadata:
      labels: {{- include "xosync.labels" $me | nindent 8 }}
      {{- $annotations := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8443" "prometheus.io/scheme" "https" }}
      {{- /* xoscore reads the providers at its start. */}}
      {{- with $oidc }}{{ $_ := set $annotations "xosync.io/oidc" (toYaml . | sha256sum) }}{{ end }}
      annotations: {{- toYaml (mergeOverwrite $annotations $values.podAnnotations) | nindent 8 }}
    spec:
      {{- include "xosync.pod" $me | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: xoscore
          {{- include "xosync.container" $me | nindent 10 }}
          args:
            - --listen=:50051
            - --http-listen=:8443
            - --tls-cert=/etc/xoscore/tls/tls.crt
            - --tls-key=/etc/xoscore/tls/tls.key
            - --log-format={{ .Values.logFormat }}
            {{- if $values.encryption.existingSecret }}
            - --encryption-key-file=/etc/xoscore/encryption/key
            {{- end }}
            {{- if $oidc }}
            - --oidc-config=/etc/xoscore/oidc/oidc.yaml
            {{- end }}
            {{- if $values.schemaPort }}
            - --schema-listen=:50055
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: XOS_USERNAME, value: {{ quote .Values.auth.username }}}
            - {name: XOS_PASSWORD, value: "@/etc/xoscore/admin/password"}
            - {name: XOS_SYNCHRONIZER_USERNAME, value: xosync}
            - {name: XOS_SYNCHRONIZER_PASSWORD, value: "@/etc/xoscore/synchronizer/password"}
            - name: XOS_DB
              {{- if $postgres }}
              valueFrom:
                secretKeyRef: {name: {{ quote $postgres }}, key: url}
              {{- else }}
              value: /var/lib/xoscore/xos.db
              {{- end }}
            {{- if $postgresCA }}
            - {name: PGSSLMODE, value: verify-full}
            - {name: PGSSLROOTCERT, value: /etc/xoscore/postgres/ca.crt}
            {{- end }}
            {{- if $webhook }}
            - {name: XOS_WEBHOOK_URL, value: "@/etc/xoscore/webhook/url"}
            - {name: XOS_WEBHOOK_KEY, value: "@/etc/xoscore/webhook/key"}
            {{- end }}
            {{- with $values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: web, containerPort: 8443}
            {{- if $values.schemaPort }}
            - {name: schema, containerPort: 50055}
            {{- end }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/xoscore}
            - {name: tmp, mountPath: /tmp}
            - {name: admin, mountPath: /etc/xoscore/admin, readOnly: true}
            - {name: synchronizer, mountPath: /etc/xoscore/synchronizer, readOnly: true}
            - {name: tls, mountPath: /etc/xoscore/tls, readOnly: true}
            {{- if $values.encryption.existingSecret }}
            - {name: encryption, mountPath: /etc/xoscore/encryption, readOnly: true}
            {{- end }}
            {{- if $postgresCA }}
            - {name: postgres, mountPath: /etc/xoscore/postgres, readOnly: true}
            {{- end }}
            {{- if $oidc }}
            - {name: oidc, mountPath: /etc/xoscore/oidc, readOnly: true}
            {{- end }}
            {{- if $webhook }}
            - {name: webhook, mountPath: /etc/xoscore/webhook, readOnly: true}
            {{- end }}
      volumes:
        {{- with $webhook }}
        - name: webhook
          secret: {secretName: {{ quote . }}, defaultMode: 0440, items: [{key: url, path: url}, {key: key, path: key}]}
        {{- end }}
        {{- if $oidc }}
        - name: oidc
          configMap: {name: {{ printf "%s-oidc" $name | quote }}}
        {{- end }}
        {{- if $postgresCA }}
        - name: postgres
          {{- if $values.postgres.caSecret }}
          secret:
            secretName: {{ quote $postgresCA }}
          {{- else }}
          configMap:
            name: {{ quote $postgresCA }}
          {{- end }}
            items: [{key: {{ $values.postgres.caKey | default "ca.crt" | quote }}, path: ca.crt}]
        {{- end }}
        - name: data
          {{- if $postgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ $values.volume.existingClaim | default $name | quote }}}
          {{- end }}
        - name: tmp
          emptyDir: {}
        - name: admin
          {{ include "xosync.password" (include "xosync.authSecret" .) }}
        - name: synchronizer
          {{ include "xosync.password" (include "xosync.synchronizerSecret" .) }}
        - name: tls
          secret: {secretName: {{ include "xosync.tlsSecret" . | quote }}, defaultMode: 0440}
        {{- with $values.encryption.existingSecret }}
        - name: encryption
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "xosync.labels" $me | nindent 4 }}
spec:
  type: {{ $values.serviceType }}
  selector: {{- include "xosync.selector" $me | nindent 4 }}
  # Without appProtocol, a mesh such as Istio would go by the name grpc, and expect plain text.
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: tls}
    - {name: web, port: 8443, targetPort: web, appProtocol: https}
    {{- if $values.schemaPort }}
    - {name: schema, port: 50055, targetPort: schema, appProtocol: grpc}
    {{- end }}
{{- if not (or $postgres $values.volume.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "xosync.labels" $me | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: {{ quote $values.volume.size }}}
  {{- with $values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}
