apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: host}
spec:
  validationFailureAction: Enforce
  rules:
  - name: r
    match: {any: [{resources: {kinds: [Deployment]}}]}
    exclude: {any: [{resources: {annotations: {}}}]}
    validate: {pattern: {spec: {paused: false}}}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: old}
spec:
  exceptions: [{policyName: host, ruleNames: [r]}]
  match: {any: [{resources: {kinds: [apps/v1beta1/Deployment], names: [old], namespaces: [shop]}}]}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: place}
spec:
  validationFailureAction: Enforce
  rules:
  - name: r
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {deny: {conditions: {all: [{key: "{{ request.object.metadata.namespace || '' }}", operator: AnyIn, value: [prod]}]}}}
---
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: oversights}
spec:
  policies: [converted]
  asWritten: true
  cases:
  - name: what the policies allow
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {paused: false, template: {metadata: {}, spec: {}}}}
    expect: {verdict: admit}
  - name: empty annotations exclude nothing
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {paused: true, template: {metadata: {}, spec: {}}}}
    expect: {verdict: reject}
  - name: an exception for another version excuses nothing
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: old, namespace: shop}, spec: {paused: true, template: {metadata: {}, spec: {}}}}
    expect: {verdict: reject}
  - name: a template's namespace may be a wildcard
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {paused: false, template: {metadata: {namespace: "*"}, spec: {}}}}
    expect: {verdict: reject}
