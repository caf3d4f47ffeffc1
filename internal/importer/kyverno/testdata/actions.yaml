apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  emitWarning: true
  validationFailureActionOverrides:
  - {action: Enforce, namespaces: [pay*]}
  - {action: Enforce, namespaceSelector: {matchLabels: {stage: prod}}}
  rules:
  - name: r
    match: {resources: {kinds: [ConfigMap]}}
    validate:
      deny: {}
      failureActionOverrides: [{action: Audit, namespaces: [pay-lab]}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {}}
---
apiVersion: v1
kind: Namespace
metadata: {name: pay, labels: {}}
---
apiVersion: v1
kind: Namespace
metadata: {name: pay-lab, labels: {}}
---
apiVersion: v1
kind: Namespace
metadata: {name: web, labels: {stage: prod}}
---
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: actions}
spec:
  policies: [converted]
  state: [namespaces]
  cases:
  - name: the default
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {}}
    expect: {verdict: warn}
  - name: by name
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: pay}, data: {}}
    expect: {verdict: reject}
  - name: the rule's override comes first
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: pay-lab}, data: {}}
    expect: {verdict: warn}
  - name: by label
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: web}, data: {}}
    expect: {verdict: reject}
