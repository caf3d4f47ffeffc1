{{- if .Values.guard.enabled }}
{{- $controller := printf "system:serviceaccount:%s:vapmirror-controller" .Release.Namespace }}
{{- $targets := without (default list .Values.configMapNamespaces | uniq) .Release.Namespace }}
# Kept on uninstall, as the lists are: with no controller to undo an edit, it matters all the more.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "vapmirror.metadata" (list . "vapmirror-guard") }}
  annotations:
    helm.sh/resource-policy: keep
    # vapmirror scan judges what the controller wrote as a request of this user.
    vapmirror.io/controller: {{ quote $controller }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [vapmirror.io], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [allowlists, denylists, inventorycheckpoints]}
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [configmaps]}
    # This narrows only the ConfigMaps, since the other kinds have no namespace.
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ prepend $targets .Release.Namespace | toJson }}}
  matchConditions:
  # A ConfigMap counts if it has the controller's label, before or after the request, or the name of a shard or a checkpoint.
  # A request that deletes a collection has no name of its own.
  - name: what-the-controller-publishes
    expression: |-
      request.resource.resource != 'configmaps' ||
      [dyn(object), dyn(oldObject)].exists(o, o != null && (
        o.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'vapmirror' ||
        request.namespace == {{ toJson .Release.Namespace }} &&
        o.metadata.name.matches('[.]((allow|deny)list[.][0-9]+-of-[0-9]+(-by-[0-9]+)?|checkpoint[.][0-9a-f]{32})$')))
  validations:
  - expression: |-
      request.userInfo.username == {{ toJson $controller }} ||
      {{- with $targets }}
      // A namespace that is being deleted takes a mirror's ConfigMap with it.
      request.operation == 'DELETE' && request.?namespace.orValue('') in {{ toJson . }} && has(namespaceObject.metadata.deletionTimestamp) ||
      {{- end }}
      {{ toJson .Values.guard.breakGlassGroup }} in request.userInfo.?groups.orValue([])
    message: {{ printf "only vapmirror's controller and the group %q may write this; edit the InventoryMirror instead" .Values.guard.breakGlassGroup | toJson }}
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "vapmirror.metadata" (list . "vapmirror-guard") }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: vapmirror-guard
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "vapmirror.metadata" (list . "vapmirror-break-glass") }}
  annotations: {helm.sh/resource-policy: keep}
rules:
- {apiGroups: [vapmirror.io], resources: [allowlists, denylists, inventorycheckpoints], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
{{ include "vapmirror.metadata" (list . "vapmirror-break-glass") }}
  annotations: {helm.sh/resource-policy: keep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vapmirror-break-glass}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ toJson .Values.guard.breakGlassGroup }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "vapmirror.metadata" (list . "vapmirror-break-glass" .Release.Namespace) }}
  annotations: {helm.sh/resource-policy: keep}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "vapmirror.metadata" (list . "vapmirror-break-glass" .Release.Namespace) }}
  annotations: {helm.sh/resource-policy: keep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vapmirror-break-glass}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ toJson .Values.guard.breakGlassGroup }}}
{{- end }}
{{- if include "vapmirror.configMapNamespaces" . }}
{{- range splitList "\n---\n" (.Files.Get "files/configmap-keep-alive.yaml") }}
{{- $object := fromYaml . }}
{{- $_ := set $object.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
