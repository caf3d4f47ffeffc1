# What vapmirror needs to read a cluster. Neither role can write, and neither can read a Secret.
#
# `vapmirror snapshot` needs vapmirror-reader and, for the lists' heads and shards, the chart's Role vapmirror-shard-reader
# in the operator's namespace. Add the kinds that your policies take as params.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vapmirror-reader
rules:
- apiGroups: [""]
  resources: [namespaces, serviceaccounts, limitranges, resourcequotas, services]
  verbs: [get, list]
- apiGroups: [admissionregistration.k8s.io]
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  - mutatingadmissionpolicies
  - mutatingadmissionpolicybindings
  - validatingwebhookconfigurations
  - mutatingwebhookconfigurations
  verbs: [get, list]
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
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings, clusterroles, clusterrolebindings]
  verbs: [get, list]
- apiGroups: [vapmirror.io]
  resources: [allowlists, denylists, inventorymirrors]
  verbs: [get, list]
---
# Bind this too for `check --cluster`, `scan`, `lint` and `snapshot --objects`. Add the custom kinds that you deploy.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: vapmirror-object-reader
rules:
- apiGroups: [""]
  resources: [configmaps, endpoints, events, nodes, persistentvolumeclaims, persistentvolumes, pods, podtemplates, replicationcontrollers]
  verbs: [get, list]
- apiGroups:
  - apiregistration.k8s.io
  - apps
  - autoscaling
  - batch
  - coordination.k8s.io
  - discovery.k8s.io
  - flowcontrol.apiserver.k8s.io
  - gateway.networking.k8s.io
  - gateway.networking.x-k8s.io
  - networking.k8s.io
  - policy
  - resource.k8s.io
  - storage.k8s.io
  resources: ["*"]
  verbs: [get, list]
# The guard policy matches these, so a scan lists them.
- apiGroups: [vapmirror.io]
  resources: [inventorycheckpoints]
  verbs: [get, list]
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [get, list]
- apiGroups: [apps.openshift.io]
  resources: [deploymentconfigs]
  verbs: [get, list]
