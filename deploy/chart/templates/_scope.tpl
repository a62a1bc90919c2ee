{{/* The namespaces to leave alone, sorted by their form. src/core/settings/scope.ts applies the same rules. */}}
{{- define "restamp.exclusions" -}}
{{- $own := .Values.excludeNamespaces | default list }}
{{- $all := concat $own (ternary .Values.providerNamespaces list (empty .Values.watchNamespaces)) }}
{{- $names := list "kube-system" .Release.Namespace }}
{{- $patterns := list }}
{{- $labels := list }}
{{- $exceptions := list }}
{{- range $all }}
{{- if hasPrefix "!" . }}
{{- $exceptions = append $exceptions (trimPrefix "!" .) }}
{{- else if contains "=" . }}
{{- $labels = append $labels (dict "key" (splitList "=" . | first) "operator" "NotIn" "values" (splitList "=" . | rest)) }}
{{- else if or (contains "*" .) (not (has . $own)) }}
{{- $patterns = append $patterns (replace "*" ".*" .) }}
{{- else if not (has (printf "!%s" .) $all) }}
{{- $names = append $names . }}
{{- end }}
{{- end }}
{{- $pattern := ternary (printf "^(%s)$" (join "|" $patterns)) "" (gt (len $patterns) 0) }}
{{- dict "names" (uniq $names) "pattern" $pattern "exceptions" $exceptions "labels" $labels | toJson }}
{{- end }}

{{/* Not empty if the name `.name` is left alone. `.root` is the chart's context. */}}
{{- define "restamp.leavesAlone" -}}
{{- $excluded := include "restamp.exclusions" .root | fromJson }}
{{- if or (has .name $excluded.names) (and $excluded.pattern (regexMatch $excluded.pattern .name) (not (has .name $excluded.exceptions))) }}true{{ end }}
{{- end }}

{{/* The value namespaceSelector as a list of expressions. */}}
{{- define "restamp.selectorExpressions" -}}
{{- $expressions := list }}
{{- $selector := .Values.namespaceSelector | default dict }}
{{- range $key, $value := $selector.matchLabels }}
{{- $expressions = append $expressions (dict "key" $key "operator" "In" "values" (list $value)) }}
{{- end }}
{{- concat $expressions ($selector.matchExpressions | default list) | toJson }}
{{- end }}

{{/*
The namespaceSelector of the webhook `.name`. With `.evenIfLabelled`, no label counts, since a team may change
it later. `.only` narrows it to some namespaces.
*/}}
{{- define "restamp.namespaceSelector" -}}
{{- $excluded := include "restamp.exclusions" .root | fromJson }}
{{- $wanted := list (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" $excluded.names) }}
{{- if not .evenIfLabelled }}
{{- $wanted = append $wanted (dict "key" "restamp.dev/exclude" "operator" "NotIn" "values" (list "true")) }}
{{- $wanted = concat $wanted (include "restamp.selectorExpressions" .root | fromJsonArray) $excluded.labels }}
{{- end }}
{{- range compact (list .root.Values.watchNamespaces .only) }}
{{- $wanted = append $wanted (dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" .) }}
{{- end }}
{{- include "restamp.asAksLeftIt" (dict "root" .root "name" .name "wanted" $wanted "evenIfLabelled" .evenIfLabelled) }}
{{- end }}

{{/*
Unless told not to, AKS adds two expressions to each selector, and so owns that field. Helm 4 may then only apply the
value that is there. So a live selector is kept if it differs from the wanted one by AKS's expressions alone.
*/}}
{{- define "restamp.asAksLeftIt" -}}
{{- $selector := dict "matchExpressions" .wanted }}
{{- $allowed := append .wanted (dict "key" "control-plane" "operator" "NotIn" "values" (list "true")) }}
{{- /* Elsewhere this expression may be the chart's own, which must go when providerNamespaces no longer has it. */}}
{{- if or .root.Values.watchNamespaces .evenIfLabelled }}
{{- $allowed = append $allowed (dict "key" "kubernetes.azure.com/managedby" "operator" "NotIn" "values" (list "aks")) }}
{{- end }}
{{- $live := lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" (include "restamp.globalName" .root) }}
{{- range $webhook := $live.webhooks }}
{{- $found := $webhook.namespaceSelector.matchExpressions | default list }}
{{- $same := and (eq $webhook.name $.name) (not $webhook.namespaceSelector.matchLabels) }}
{{- range $found }}{{ $same = and $same (has . $allowed) }}{{ end }}
{{- range $.wanted }}{{ $same = and $same (has . $found) }}{{ end }}
{{- if $same }}{{ $selector = $webhook.namespaceSelector }}{{ end }}
{{- end }}
{{- toYaml $selector }}
{{- end }}

{{/* A selector cannot match names by a pattern. The API server does not call a webhook whose condition is false. */}}
{{- define "restamp.scopeConditions" -}}
{{- $excluded := include "restamp.exclusions" . | fromJson }}
{{- with $excluded.pattern -}}
- name: not-an-excluded-namespace
  expression: >-
    {{ with $excluded.exceptions }}request.namespace in {{ toJson . }} || {{ end }}!request.namespace.matches('{{ . }}')
{{- end }}
{{- end }}

{{- define "restamp.scopeArgs" -}}
{{- range .Values.extraArgs }}
{{- if regexMatch "^--((watch|exclude|provider)-namespaces|namespace-selector|(workload|source)-kinds)(=|$)" . }}
{{- fail (printf "extraArgs has %s, which would reach neither the webhook nor the permissions. Use the values watchNamespaces, excludeNamespaces, providerNamespaces, namespaceSelector, workloadKinds and sourceKinds." .) }}
{{- end }}
{{- end }}
{{- range .Values.watchNamespaces }}
{{- if include "restamp.leavesAlone" (dict "root" $ "name" .) }}
{{- fail (printf "watchNamespaces names %s, which is left alone. Remove it there or from excludeNamespaces; kube-system and the release's namespace cannot be covered." .) }}
{{- end }}
{{- end }}
{{- $terms := list }}
{{- range include "restamp.selectorExpressions" . | fromJsonArray }}
{{- $set := printf "%s %s (%s)" .key (lower .operator) (join "," .values) }}
{{- $terms = append $terms (get (dict "Exists" .key "DoesNotExist" (printf "!%s" .key)) .operator | default $set) }}
{{- end -}}
- --exclude-namespaces={{ concat (list "kube-system" .Release.Namespace) (.Values.excludeNamespaces | default list) | uniq | join "," }}
- --provider-namespaces={{ join "," .Values.providerNamespaces }}
{{- with .Values.watchNamespaces }}
- --watch-namespaces={{ join "," . }}
{{- end }}
{{- with $terms }}
- --namespace-selector={{ join "," . }}
{{- end }}
- --source-kinds={{ join "," .Values.sourceKinds }}
{{- range .Values.workloadKinds }}
- --workload-kinds={{ .group }}/{{ .version }}/{{ .kind }}={{ .templatePath | default "spec.template" }}
{{- end }}
{{- end }}
