{{- $me := dict "root" . "program" "xosync" "scheme" "HTTP" }}
{{- $values := .Values.xosync }}
{{- $core := .Values.existingCore }}
{{- $hasCA := or (not $core.address) $core.caConfigMap $core.ca }}
{{- $token := or .Values.auth.token .Values.auth.tokenSecret }}
{{- /* `helm upgrade --reuse-values` from a chart without these values leaves them unset. */}}
{{- $kafka := $values.kafka | default dict }}
{{- $kafkaSecrets := dict "ca" $kafka.caSecret "cert" $kafka.certSecret "login" $kafka.loginSecret }}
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
            {{- if $kafka.tls }}
            - --kafka-tls
            {{- end }}
            {{- if $kafka.caSecret }}
            - --kafka-ca=/etc/xosync/kafka-ca/ca.crt
            {{- end }}
            {{- if $kafka.certSecret }}
            - --kafka-cert=/etc/xosync/kafka-cert/tls.crt
            - --kafka-key=/etc/xosync/kafka-cert/tls.key
            {{- end }}
            {{- if $kafka.loginSecret }}
            - --kafka-sasl={{ $kafka.mechanism | default "scram-sha-512" }}
            - --kafka-username=@/etc/xosync/kafka-login/username
            - --kafka-password-file=/etc/xosync/kafka-login/password
            {{- end }}
            {{- range $values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- if $token }}
            - {name: XOS_TOKEN, value: "@/etc/xosync/login/token"}
            {{- else }}
            - {name: XOS_USERNAME, value: {{ ternary "xosync" .Values.auth.username (empty $core.address) | quote }}}
            - {name: XOS_PASSWORD, value: "@/etc/xosync/login/password"}
            {{- end }}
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
            {{- range $use, $secret := $kafkaSecrets }}
            {{- if $secret }}
            - {name: kafka-{{ $use }}, mountPath: /etc/xosync/kafka-{{ $use }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        {{- range $use, $secret := $kafkaSecrets }}
        {{- if $secret }}
        - name: kafka-{{ $use }}
          secret:
            secretName: {{ quote $secret }}
            defaultMode: 0440
            {{- if eq $use "ca" }}
            items: [{key: ca.crt, path: ca.crt}]
            {{- end }}
        {{- end }}
        {{- end }}
        - name: login
          {{- if $token }}
          secret:
            secretName: {{ .Values.auth.tokenSecret | default (include "xosync.joinSecret" .) | quote }}
            defaultMode: 0440
            items: [{key: token, path: token}]
          {{- else }}
          {{ include "xosync.password" (include (ternary "xosync.synchronizerSecret" "xosync.authSecret" (empty $core.address)) .) }}
          {{- end }}
        {{- if $hasCA }}
        - name: ca
          {{- if $core.caConfigMap }}
          configMap:
            name: {{ quote $core.caConfigMap }}
            items: [{key: {{ quote $core.caKey }}, path: ca.crt}]
          {{- else }}
          secret:
            secretName: {{ include (ternary "xosync.tlsSecret" "xosync.joinSecret" (empty $core.address)) . | quote }}
            items: [{key: ca.crt, path: ca.crt}]
          {{- end }}
        {{- end }}
