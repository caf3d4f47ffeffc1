apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: hosts}
spec:
  match: {resourceRules: [{apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses]}]}
  keys: object.spec.rules.map(r, r.host)
  lookups:
  - {name: known, mirror: hosts, packed: {shards: 2}, match: Domain, expression: entry.team == request.namespace}
  - {name: denied, mirror: denied, packed: {shards: 2}, list: Denylist, match: Domain}
