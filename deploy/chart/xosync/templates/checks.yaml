{{/* Rules between values, which read better here than as schema errors. */}}
{{- $core := .Values.existingCore }}
{{- $token := or .Values.auth.token .Values.auth.tokenSecret }}
{{- if and $token (not $core.address) }}
{{- fail "a token needs existingCore.address" }}
{{- end }}
{{- if and .Values.auth.token .Values.auth.tokenSecret }}
{{- fail "auth.token excludes auth.tokenSecret" }}
{{- end }}
{{- if and $core.ca $core.caConfigMap }}
{{- fail "existingCore.ca excludes existingCore.caConfigMap" }}
{{- end }}
{{- if and $core.address (not (or $token .Values.auth.existingSecret)) }}
{{- fail "existingCore.address needs auth.existingSecret: a Secret whose key `password` is the core's password. For xoscore, auth.token will do" }}
{{- end }}
{{- if and (not $core.address) (or $core.ca $core.caConfigMap $core.serverName $core.plaintext) }}
{{- fail "the other existingCore values need existingCore.address" }}
{{- end }}
{{- if and $core.plaintext (or $core.ca $core.caConfigMap $core.serverName) }}
{{- fail "existingCore.plaintext excludes existingCore.caConfigMap and existingCore.serverName, and existingCore.ca too" }}
{{- end }}
{{- if and (gt (int .Values.xoscore.replicas) 1) (not .Values.xoscore.postgres.existingSecret) }}
{{- fail "xoscore.replicas above 1 needs xoscore.postgres.existingSecret" }}
{{- end }}
{{- if and .Values.xosync.requireServiceAccount .Values.rbac.create (not .Values.rbac.impersonate) }}
{{- fail "xosync.requireServiceAccount needs rbac.impersonate" }}
{{- end }}
{{- with .Values.xoscore.postgres }}
{{- if and .caSecret .caConfigMap }}
{{- fail "xoscore.postgres.caSecret excludes xoscore.postgres.caConfigMap" }}
{{- end }}
{{- if and (or .caSecret .caConfigMap) (not .existingSecret) }}
{{- fail "a CA for PostgreSQL needs xoscore.postgres.existingSecret" }}
{{- end }}
{{- end }}
{{- with .Values.xosync.kafka }}
{{- $brokers := join "," $.Values.xosync.kafkaBrokers }}
{{- if and (or .tls .caSecret .certSecret .loginSecret) (not $brokers) }}
{{- fail "the xosync.kafka values need xosync.kafkaBrokers" }}
{{- end }}
{{- if and .loginSecret (not (or .tls .caSecret .certSecret (contains "://" $brokers))) }}
{{- fail "xosync.kafka.loginSecret needs xosync.kafka.tls, or brokers that are written as SASL_PLAINTEXT://HOST:PORT" }}
{{- end }}
{{- end }}
{{- if and $core.address (dig "webhook" "existingSecret" "" .Values.xoscore) }}
{{- fail "xoscore.webhook excludes existingCore.address, since xoscore is then not installed" }}
{{- end }}
