apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: plain}
spec:
  match: {workloads: true}
  keys: "[variables.podSpec.?nodeSelector[?'example.com/node-class'].orValue('')]"
  lookup: {mirror: plain}
---
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: denied}
spec:
  match: {workloads: true}
  keys: variables.podSpec.containers.map(c, c.name)
  lookup: {mirror: denied, list: Denylist}
---
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: packed}
spec:
  match: {workloads: true}
  keys: variables.podSpec.containers.map(c, c.image.split('/')[0])
  lookup: {mirror: packed, packed: {shards: 2}}
---
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: forgotten}
spec:
  match:
    resourceRules:
    - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses]}
  keys: object.spec.rules.map(rule, rule.host)
  lookup: {mirror: forgotten, packed: {shards: 2}}
