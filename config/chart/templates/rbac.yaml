{{ include "vapmirror.account" (list . "vapmirror-controller" .Values) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "vapmirror.metadata" (list . "vapmirror-controller") }}
rules:
- {apiGroups: [vapmirror.io], resources: [inventorymirrors], verbs: [get, list, watch]}
- {apiGroups: [vapmirror.io], resources: [inventorymirrors/status], verbs: [update, patch]}
- {apiGroups: [vapmirror.io], resources: [allowlists, denylists, inventorycheckpoints], verbs: [get, list, watch, create, update, delete]}
- {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicies, validatingadmissionpolicybindings], verbs: [list, watch]}
{{- if .Values.identities }}
# To make sure that no token which a mirror sends is one that the API server would accept.
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
{{- end }}
{{- if .Values.scan.enabled }}
- {apiGroups: [openreports.io], resources: [reports, clusterreports], verbs: [list]}
{{- end }}
---
{{ include "vapmirror.binding" (list . "vapmirror-controller" "vapmirror-controller") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "vapmirror.metadata" (list . "vapmirror-controller" .Release.Namespace) }}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [list, watch]}
# Heads and shards are ConfigMaps, and timers are Jobs. The guard refuses any Job of the controller's that could start a Pod.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [vapmirror-controller], verbs: [get, update]}
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
---
{{ include "vapmirror.binding" (list . "vapmirror-controller" "vapmirror-controller" .Release.Namespace) }}
---
# The Events of a cluster-scoped object go in the default namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "vapmirror.metadata" (list . "vapmirror-events" "default") }}
rules:
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
{{ include "vapmirror.binding" (list . "vapmirror-controller" "vapmirror-events" "default") }}
{{- range without (default list .Values.configMapNamespaces) .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "vapmirror.metadata" (list $ "vapmirror-configmaps" .) }}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
---
{{ include "vapmirror.binding" (list $ "vapmirror-controller" "vapmirror-configmaps" .) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "vapmirror.metadata" (list . "vapmirror-viewer") }}
rules:
- {apiGroups: [vapmirror.io], resources: [inventorymirrors, allowlists, denylists, inventorycheckpoints], verbs: [get, list, watch]}
---
# Editing a mirror is as strong as editing the policies that read its list, so this is aggregated into no other role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "vapmirror.metadata" (list . "vapmirror-editor") }}
rules:
- {apiGroups: [vapmirror.io], resources: [inventorymirrors], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [vapmirror.io], resources: [allowlists, denylists, inventorycheckpoints], verbs: [get, list, watch]}
---
# Bind this beside vapmirror-reader, vapmirror-viewer or vapmirror-editor, so that they can read heads and shards.
# Those are ClusterRoles, which could grant that only together with every other ConfigMap of the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "vapmirror.metadata" (list . "vapmirror-shard-reader" .Release.Namespace) }}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
