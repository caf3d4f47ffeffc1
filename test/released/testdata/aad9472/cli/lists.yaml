apiVersion: vapmirror.io/v1alpha1
kind: Allowlist
metadata: {name: known}
spec:
  match: Image
  validUntil: "2999-01-01T00:00:00Z"
  keep: {}
  entries:
    docker.io/library/bad: {namespaces: [shop]}
    docker.io/library/theirs: {namespaces: [pay]}
---
apiVersion: vapmirror.io/v1alpha1
kind: Denylist
metadata: {name: denied}
spec:
  match: Image
  validUntil: "2999-01-01T00:00:00Z"
  keep: {}
  entries:
    docker.io/library/bad: {}
