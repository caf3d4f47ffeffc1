apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  validationFailureAction: Enforce
  rules:
  - name: verbs
    match: {resources: {kinds: [ClusterRole]}}
    validate:
      foreach:
      - list: request.object.rules[]
        preconditions: {all: [{key: "{{ element.resources }}", operator: AnyIn, value: [roles]}]}
        deny: {conditions: {any: [{key: "{{ element.verbs }}", operator: AnyIn, value: [bind, escalate]}]}}
  - name: frozen
    match: {resources: {kinds: [ConfigMap]}}
    preconditions:
      all:
      - {key: "{{ request.operation }}", operator: Equals, value: UPDATE}
      - {key: "{{ request.object.data.mode }}", operator: Equals, value: frozen}
    validate:
      deny: {conditions: {all: [{key: "{{ request.object.data.size || '' }}", operator: NotEquals, value: "{{ request.oldObject.data.size || '' }}"}]}}
  - name: elements
    match: {resources: {kinds: [Pod]}}
    validate:
      foreach:
      - {list: "request.object.spec.[initContainers, containers][]", pattern: {image: ok/*}}
      - list: request.object.spec.containers
        foreach: [{list: element.ports, deny: {conditions: [{key: "{{ element1.containerPort }}", operator: LessThan, value: 1024}]}}]
---
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: conditions}
spec:
  policies: [converted]
  asWritten: true
  cases:
  - name: no rules
    object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: []}
    expect: {verdict: admit}
  - name: another verb
    object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: [{apiGroups: [a], resources: [roles], verbs: [get]}]}
    expect: {verdict: admit}
  - name: a listed verb
    object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: [{apiGroups: [a], resources: [roles], verbs: [get, bind]}]}
    expect: {verdict: reject}
  - name: the object's wildcards count
    object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: [{apiGroups: [a], resources: ['*'], verbs: ['*']}]}
    expect: {verdict: reject}
  - name: an element whose preconditions fail is skipped
    object: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}, rules: [{nonResourceURLs: [/a], verbs: ['*']}]}
    expect: {verdict: admit}
  - name: a create
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {}}
    expect: {verdict: admit}
  - name: a change
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {mode: frozen, size: 2Gi}}
    oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {size: 1Gi}}
    expect: {verdict: reject}
  - name: the same quantity
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {mode: frozen, size: 1024Mi}}
    oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {size: 1Gi}}
    expect: {verdict: admit}
  - name: preconditions that are false
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {mode: open, size: 2Gi}}
    oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {}}
    expect: {verdict: admit}
  - name: preconditions that read a missing field
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {size: 1Gi}}
    oldObject: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {}}
    expect: {verdict: reject, message: 'missing'}
  - name: good elements
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: ok/a}]}}
    expect: {verdict: admit}
  - name: a bad element
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: ok/a}], initContainers: [{name: i, image: bad}]}}
    expect: {verdict: reject}
  - name: a bad element of a template
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    expect: {verdict: reject}
  - name: an inner element
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: ok/a, ports: [{containerPort: 80}]}]}}
    expect: {verdict: reject}
  - name: a good inner element
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: ok/a, ports: [{containerPort: 8080}]}]}}
    expect: {verdict: admit}
