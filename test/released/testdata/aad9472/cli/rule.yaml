apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: images}
spec:
  match: {workloads: true}
  keys: variables.images
  lookups:
  - {name: known, mirror: known, match: Image, expression: request.namespace in entry.namespaces}
  - {name: denied, mirror: denied, list: Denylist, match: Image}
---
apiVersion: vapmirror.io/v1alpha1
kind: Waivers
metadata: {name: images}
spec:
  rule: images
  entries:
  - {kind: Deployment, namespace: shop, name: web, check: known, key: "waived:1", until: 2999-01-01, owner: shop, reason: Moving}
