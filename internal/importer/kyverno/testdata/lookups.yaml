apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: images}
spec:
  validationFailureAction: Enforce
  rules:
  - name: r
    match: {resources: {kinds: [Pod]}}
    context: [{name: allowed, configMap: {name: images, namespace: ops}}]
    validate:
      foreach:
      - list: request.object.spec.[initContainers, containers][]
        deny: {conditions: {any: [{key: "{{ element.image }}", operator: AnyNotIn, value: "{{ allowed.data.images }}"}]}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owners-of-the-config-maps-in-all-but-some-namespaces-that-are-free}
spec:
  validationFailureAction: Enforce
  rules:
  - name: r
    match: {resources: {kinds: [ConfigMap]}}
    context: [{name: free, configMap: {name: namespaces, namespace: ops}}]
    preconditions: {any: [{key: "{{ request.object.metadata.namespace }}", operator: AnyNotIn, value: "{{ free.data.names }}"}]}
    validate: {pattern: {data: {owner: "?*"}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: accounts}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]}
  variables: [{name: accounts, expression: "resource.List('v1', 'serviceaccounts', request.namespace).items"}]
  validations: [{expression: "variables.accounts.exists(a, a.metadata.name == object.metadata.name)"}]
---
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: lookups}
spec:
  policies: [converted]
  inventories:
    images: {entries: {ok/a: {}}}
    owners-of-the-config-maps-in-all-but-some-names-b01e87: {entries: {lab: {}}}
    accounts: {entries: {shop/a: {}}}
  cases:
  - name: a listed image
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: ok/a}]}}
    expect: {verdict: admit}
  - name: another image
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: bad}]}}
    expect: {verdict: reject}
  - name: another image in a template
    object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: a, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: bad}]}}}}}}
    expect: {verdict: reject}
  - name: a free namespace
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: lab}, data: {}}
    expect: {verdict: admit}
  - name: another namespace
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {}}
    expect: {verdict: reject}
  - name: another namespace, with an owner
    object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: shop}, data: {owner: ann}}
    expect: {verdict: admit}
  - name: an object that exists
    object: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: shop}}
    expect: {verdict: admit}
  - name: an object of another namespace
    object: {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: pay}}
    expect: {verdict: reject}
