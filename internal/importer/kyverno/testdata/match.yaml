apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  validationFailureAction: Enforce
  rules:
  - name: Selected maps
    match:
      any:
      - resources: {kinds: [ConfigMap], names: [x-*], operations: [CREATE]}
      - resources: {kinds: [v1/ConfigMap], selector: {matchLabels: {tier: "g?ld"}}}
      - resources: {kinds: [ConfigMap], annotations: {"a.example/*": "y*"}}
      - resources: {kinds: [ConfigMap, ClusterRole], namespaceSelector: {matchExpressions: [{key: stage, operator: In, values: [prod]}]}}
    exclude:
      all:
      - resources: {namespaces: [sh*]}
      - subjects: [{kind: Group, name: ops-*}, {kind: ServiceAccount, namespace: ci, name: bot}]
    validate: {deny: {}}
  - name: widgets
    match: {resources: {kinds: [Widget]}}
    validate: {deny: {conditions: {any: [{key: "{{ request.object.spec.color }}", operator: AnyNotIn, value: [red]}]}}}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: p, namespace: pay}
spec:
  validationFailureAction: Enforce
  rules:
  - name: r
    match: {resources: {kinds: [Secret]}}
    validate: {deny: {}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {}}
---
apiVersion: v1
kind: Namespace
metadata: {name: pay, labels: {stage: prod}}
---
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: match}
spec:
  policies: [converted]
  state: [namespaces]
  asWritten: true
  cases:
  - name: no filter
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {}}
    expect: {verdict: admit}
  - name: by name
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: x-a, namespace: shop}, data: {}}
    expect: {verdict: reject, message: 'Selected maps'}
  - name: by name in another operation
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: x-a, namespace: shop}, data: {}}
    operation: DELETE
    expect: {verdict: admit}
  - name: by label
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop, labels: {tier: gold}}, data: {}}
    expect: {verdict: reject}
  - name: by the label of what is deleted
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop, labels: {tier: gold}}, data: {}}
    operation: DELETE
    expect: {verdict: reject}
  - name: by annotation
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop, annotations: {a.example/b: yep}}, data: {}}
    expect: {verdict: reject}
  - name: by the labels of the namespace
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: pay}, data: {}}
    expect: {verdict: reject}
  - name: outside a namespace there are no labels
    object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}
    expect: {verdict: admit}
  - name: an excluded group
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: x-a, namespace: shop}, data: {}}
    user: ann
    groups: [ops-eu]
    expect: {verdict: admit}
  - name: an excluded account
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: x-a, namespace: shop}, data: {}}
    user: system:serviceaccount:ci:bot
    expect: {verdict: admit}
  - name: half of an exclusion
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: x-a, namespace: pay}, data: {}}
    user: ann
    groups: [ops-eu]
    expect: {verdict: reject}
  - name: a custom kind
    object: {apiVersion: a.example/v1, kind: Widget, metadata: {name: a, namespace: shop}, spec: {color: blue}}
    expect: {verdict: reject}
  - name: a good custom kind
    object: {apiVersion: a.example/v1, kind: Widget, metadata: {name: a, namespace: shop}, spec: {color: red}}
    expect: {verdict: admit}
  - name: a Policy in its namespace
    object: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: pay}}
    expect: {verdict: reject}
  - name: a Policy elsewhere
    object: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}}
    expect: {verdict: admit}
