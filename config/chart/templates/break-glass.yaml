{{- if .Values.guard.enabled }}
# The group may publish in the controller's place, as vapmirror override and except do when no controller runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "vapmirror.metadata" (list . "vapmirror-break-glass") }}
  annotations: {helm.sh/resource-policy: keep}
rules:
- {apiGroups: [vapmirror.io], resources: [allowlists, denylists, inventorycheckpoints], verbs: [get, list, watch, create, update, patch, delete]}
# With no update, the policy vapmirror-on-call limits what the group may change in a mirror.
- {apiGroups: [vapmirror.io], resources: [inventorymirrors], verbs: [get, list, watch, patch]}
- {apiGroups: [vapmirror.io], resources: [inventorymirrors/status], verbs: [update, patch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies, validatingadmissionpolicybindings], verbs: [get, list, watch]}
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
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [vapmirror-controller], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "vapmirror.metadata" (list . "vapmirror-break-glass" .Release.Namespace) }}
  annotations: {helm.sh/resource-policy: keep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: vapmirror-break-glass}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ toJson .Values.guard.breakGlassGroup }}}
{{- end }}
