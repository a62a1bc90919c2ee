{{- include "restamp.addMissingDefaults" . -}}
{{- if .Values.pinning.enabled }}
{{- $name := printf "%s-pinning" (include "restamp.globalName" .) }}
{{- range .Values.pinning.namespaces }}
{{- if or (include "restamp.leavesAlone" (dict "root" $ "name" .)) (and $.Values.watchNamespaces (not (has . $.Values.watchNamespaces))) }}
{{- fail (printf "pinning.namespaces names %s, which Restamp does not cover. Remove it there, or cover it: add it to watchNamespaces if that is set, and add '!%s' to excludeNamespaces if that or providerNamespaces leaves it out." . .) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels:
    {{- include "restamp.labels" $ | nindent 4 }}
rules:
  {{- include "restamp.pinningRules" $ | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels:
    {{- include "restamp.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  {{- include "restamp.subjects" $ | nindent 2 }}
{{- end }}
{{- end }}
