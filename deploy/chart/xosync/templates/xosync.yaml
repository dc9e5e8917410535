{{- $me := dict "root" . "program" "xosync" "scheme" "HTTP" }}
{{- $values := .Values.xosync }}
{{- $core := .Values.existingCore }}
{{- $hasCA := or (not $core.address) $core.caConfigMap }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "xosync.name" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "xosync.labels" $me | nindent 4 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{- include "xosync.selector" $me | nindent 6 }}
  template:
    metadata:
      labels: {{- include "xosync.labels" $me | nindent 8 }}
      {{- $annotations := dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080" }}
      {{- with .Values.xoscore.tls.extraNames }}
      {{- /* New names bring a new CA, which xosync reads at its start. */}}
      {{- $_ := set $annotations "xosync.io/names" (join "," .) }}
      {{- end }}
      annotations: {{- toYaml (mergeOverwrite $annotations $values.podAnnotations) | nindent 8 }}
    spec:
      {{- include "xosync.pod" $me | nindent 6 }}
      serviceAccountName: {{ include "xosync.name" . | quote }}
      containers:
        - name: xosync
          {{- include "xosync.container" $me | nindent 10 }}
          args:
            - --core={{ $core.address | default (printf "%s:50051" (include "xosync.coreHost" .)) }}
            - --http-listen=:8080
            - --leader-elect
            - --lease-name={{ include "xosync.name" . }}
            - --log-format={{ .Values.logFormat }}
            {{- if $hasCA }}
            - --core-ca=/etc/xosync/ca/ca.crt
            {{- end }}
            {{- with $core.serverName }}
            - {{ printf "--core-server-name=%s" . | quote }}
            {{- end }}
            {{- if $core.plaintext }}
            - --plaintext
            {{- end }}
            {{- if not $values.logsAndEvents }}
            - --logs-and-events=false
            {{- end }}
            {{- with $values.service }}
            - {{ printf "--service=%s" . | quote }}
            {{- end }}
            {{- with $values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- if $values.requireServiceAccount }}
            - --require-service-account
            {{- end }}
            {{- with $values.kafkaBrokers }}
            - {{ printf "--kafka-brokers=%s" (join "," .) | quote }}
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: XOS_USERNAME, value: {{ ternary "xosync" .Values.auth.username (empty $core.address) | quote }}}
            - {name: XOS_PASSWORD, value: "@/etc/xosync/login/password"}
            {{- with $values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: web, containerPort: 8080}
          volumeMounts:
            - {name: login, mountPath: /etc/xosync/login, readOnly: true}
            {{- if $hasCA }}
            - {name: ca, mountPath: /etc/xosync/ca, readOnly: true}
            {{- end }}
      volumes:
        - name: login
          {{ include "xosync.password" (include (ternary "xosync.synchronizerSecret" "xosync.authSecret" (empty $core.address)) .) }}
        {{- if $hasCA }}
        - name: ca
          {{- if $core.address }}
          configMap:
            name: {{ quote $core.caConfigMap }}
            items: [{key: {{ quote $core.caKey }}, path: ca.crt}]
          {{- else }}
          secret:
            secretName: {{ include "xosync.tlsSecret" . | quote }}
            items: [{key: ca.crt, path: ca.crt}]
          {{- end }}
        {{- end }}
