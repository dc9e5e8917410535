{{- if or .Values.auth.token .Values.existingCore.ca }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "xosync.joinSecret" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "xosync.labels" (dict "root" . "program" "xosync") | nindent 4 }}
data:
  {{- with .Values.auth.token }}
  token: {{ b64enc . | quote }}
  {{- end }}
  {{- with .Values.existingCore.ca }}
  ca.crt: {{ b64enc . | quote }}
  {{- end }}
{{- end }}
