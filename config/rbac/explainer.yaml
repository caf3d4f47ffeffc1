# What `vapmirror explain` needs, beside the role `view` in the developer's own namespace. Bind both of these.
# Neither can write, or read a Secret or a mirror's source. They do show every list, with its attributes.
#
# `vapmirror status` uses them too, to name the rules that depend on a mirror and to see whether a controller leads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vapmirror-explainer
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  - mutatingadmissionpolicies
  - mutatingadmissionpolicybindings
  - validatingwebhookconfigurations
  - mutatingwebhookconfigurations
  verbs: [get, list]
- apiGroups: [vapmirror.io]
  resources: [allowlists, denylists]
  verbs: [get, list]
# A manifest goes through the rest of admission first, which reads these.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses, servicecidrs]
  verbs: [get, list]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [get, list]
---
# The lists' heads and shards, and the leader's Lease, are in the operator's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vapmirror-explainer
  namespace: vapmirror-system
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [vapmirror-controller]
  verbs: [get]
