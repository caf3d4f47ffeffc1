{{- /*
Two policies refuse the deletion of the operator's namespace. Their params are built-in kinds, so they need no controller
and no CRD. They are kept on uninstall, as the lists are.
*/}}
{{- $steps := "docs/operate/install.md has the steps, under Uninstall" }}
# A binding that finds no head or no shard refuses all that it matches, and that stops healing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "vapmirror.metadata" (list . "vapmirror-namespace-bound") }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [namespaces], resourceNames: [{{ quote .Release.Namespace }}]}
  variables:
  - name: paramsAreHere
    expression: |-
      dyn(params).spec.?paramRef[?'namespace'].orValue('') == {{ toJson .Release.Namespace }} &&
      params.spec.policyName != 'vapmirror-namespace-held'
  - name: isLookup
    expression: |-
      // The lookups of earlier releases read an Allowlist or a Denylist, which has no namespace.
      params.metadata.?labels[?'vapmirror.io/half'].orValue('') == 'lookup'
  validations:
  - expression: "!variables.paramsAreHere && !variables.isLookup"
    messageExpression: |-
      'the ValidatingAdmissionPolicyBinding ' + params.metadata.name + ' depends on this namespace. To uninstall vapmirror, ' +
      'first delete the rules, then the mirrors, and then the namespace; {{ $steps }}'
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "vapmirror.metadata" (list . "vapmirror-namespace-bound") }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: vapmirror-namespace-bound
  validationActions: [Deny]
  # This selects itself too, so there is always a param.
  paramRef: {selector: {}, parameterNotFoundAction: Deny}
---
# The controller would go with the namespace. Nothing would then release its heads and shards, and the deletion would never finish.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "vapmirror.metadata" (list . "vapmirror-namespace-held") }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [namespaces], resourceNames: [{{ quote .Release.Namespace }}]}
  validations:
  - expression: "!('vapmirror.io/in-force' in params.metadata.?finalizers.orValue([]))"
    messageExpression: |-
      'the list ' + params.metadata.?annotations[?'vapmirror.io/list'].orValue(params.metadata.name) + ' is published in this namespace. ' +
      'To uninstall vapmirror, first delete the rules, then the mirrors, and then the namespace; {{ $steps }}'
    reason: Forbidden
{{- range list "head" "shard" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "vapmirror.metadata" (list $ (printf "vapmirror-namespace-held-by-%ss" .)) }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: vapmirror-namespace-held
  validationActions: [Deny]
  paramRef:
    namespace: {{ quote $.Release.Namespace }}
    selector:
      matchExpressions: [{key: vapmirror.io/{{ . }}, operator: Exists}]
    parameterNotFoundAction: Allow
{{- end }}
