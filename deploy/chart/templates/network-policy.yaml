{{- include "restamp.addMissingDefaults" . -}}
{{- if .Values.networkPolicy.enabled }}
{{- if .Values.hostNetwork }}
{{- fail "A NetworkPolicy does not protect pods on the host's network. Turn networkPolicy.enabled off, and guard webhook.port and metricsPort with the nodes' firewall." }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "restamp.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "restamp.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: {{ int $.Values.webhook.port }}
      {{- with .Values.networkPolicy.webhookFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- with .Values.networkPolicy.metricsFrom }}
    - ports:
        - port: {{ int $.Values.metricsPort }}
      from:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
