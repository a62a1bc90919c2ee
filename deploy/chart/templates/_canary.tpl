{{/* To run releases, and to ask whether a CanaryDeployment's author may change what it names. */}}
{{- define "restamp.canaryRules" -}}
- apiGroups: [restamp.dev]
  resources: [canarydeployments]
  verbs: [get, list, watch, patch]
- apiGroups: [restamp.dev]
  resources: [canarydeployments/status]
  verbs: [update]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [create, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, create, patch, delete]
- apiGroups: [networking.istio.io]
  resources: [virtualservices]
  verbs: [get, patch]
- apiGroups: [networking.istio.io]
  resources: [destinationrules]
  verbs: [list]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes]
  verbs: [get, patch]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [list]
- apiGroups: [authorization.k8s.io]
  resources: [localsubjectaccessreviews]
  verbs: [create]
{{- end }}

{{- define "restamp.canaryWebhooks" -}}
- {{ include "restamp.webhookFields" (dict "root" . "name" "routes.restamp.dev") | indent 2 | trim }}
    - name: steered-by-a-release
      expression: >-
        [object, oldObject].exists(route, route != null && has(route.metadata.annotations) &&
        route.metadata.annotations.exists(key, key == 'restamp.dev/steered' || key.startsWith('traffic.restamp.dev/')))
  failurePolicy: Ignore
  reinvocationPolicy: Never
  sideEffects: None
  rules:
    {{- range $group, $resource := dict "" "services" "networking.istio.io" "virtualservices" "gateway.networking.k8s.io" "httproutes" }}
    - apiGroups: [{{ quote $group }}]
      apiVersions: ["*"]
      resources: [{{ $resource }}]
      operations: [CREATE, UPDATE]
      scope: Namespaced
    {{- end }}
{{- /* Restamp acts on the author's word. A namespace's labels are no way round the check, since they can change later. */}}
- {{ include "restamp.webhookFields" (dict "root" . "name" "canaries.restamp.dev" "evenIfLabelled" true) | indent 2 | trim }}
    - name: asks-for-something-new
      expression: >-
        request.operation == 'CREATE' || object.spec != oldObject.spec ||
        ['restamp.dev/promote', 'restamp.dev/abort'].exists(key,
        object.metadata.?annotations[?key].orValue('') != oldObject.metadata.?annotations[?key].orValue(''))
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  rules:
    - apiGroups: [restamp.dev]
      apiVersions: ["*"]
      resources: [canarydeployments]
      operations: [CREATE, UPDATE]
      scope: Namespaced
{{- end }}
