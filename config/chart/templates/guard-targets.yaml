{{- if and .Values.guard.enabled .Values.configMapNamespaces }}
# The guard knows a mirror's ConfigMap by its label. This keeps others from taking its name while it doesn't exist,
# as in a freeze under the action Delete. It is a policy of its own, since only the mirrors hold the names.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "vapmirror.metadata" (list . "vapmirror-guard-targets") }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: vapmirror.io/v1alpha1, kind: InventoryMirror}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson .Values.configMapNamespaces }}}
    # The guard judges what has the label. So the controller can write even while the API server has yet to discover mirrors.
    objectSelector:
      matchExpressions:
      - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [vapmirror]}
  validations:
  - expression: |-
      !has(params.spec.configMap) ||
      params.spec.configMap.name != object.metadata.name || dyn(params.spec.configMap)['namespace'] != request.namespace ||
      {{ toJson .Values.guard.breakGlassGroup }} in request.userInfo.?groups.orValue([])
    messageExpression: "'the InventoryMirror ' + params.metadata.name + ' writes the ConfigMap of this name'"
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "vapmirror.metadata" (list . "vapmirror-guard-targets") }}
spec:
  policyName: vapmirror-guard-targets
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
{{- range without (uniq .Values.configMapNamespaces) .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "vapmirror.metadata" (list $ "vapmirror-break-glass" .) }}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "vapmirror.metadata" (list $ "vapmirror-break-glass" .) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vapmirror-break-glass}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ toJson $.Values.guard.breakGlassGroup }}}
{{- end }}
{{- end }}
