apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  validationFailureAction: Enforce
  rules:
  - name: images
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {message: "{{ request.namespace }} isn't allowed that", pattern: {spec: {containers: [{image: ok/*}]}}}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: named, namespace: ops, labels: {cleanup.kyverno.io/ttl: "2090-01-01"}}
spec:
  exceptions: [{policyName: p, ruleNames: [images, autogen-images]}]
  match: {any: [{resources: {kinds: [Pod, Deployment, CronJob], namespaces: [shop], names: [old]}}]}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: lab, namespace: ops}
spec:
  exceptions: [{policyName: p, ruleNames: [images]}]
  match: {any: [{resources: {namespaces: [lab-*]}}]}
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: labelled, namespace: ops}
spec:
  exceptions: [{policyName: p, ruleNames: ['*']}]
  match: {any: [{resources: {kinds: [Pod]}}]}
  conditions: {all: [{key: "{{ request.object.metadata.labels.debug }}", operator: Equals, value: "on"}]}
---
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: exceptions}
spec:
  policies: [converted]
  cases:
  - name: a named Deployment
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: old, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    expect: {verdict: admit}
  - name: after its end
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: old, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    time: "2090-01-02T00:00:00Z"
    expect: {verdict: reject}
  - name: another name
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: new, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    expect: {verdict: reject}
  - name: a copy of the rule that is not named
    object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: old, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: bad}]}}}}}}
    expect: {verdict: reject}
  - name: a wildcard
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: lab-1}, spec: {containers: [{name: a, image: bad}]}}
    expect: {verdict: admit}
  - name: a wildcard for the rule of Pods only
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: lab-1}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    expect: {verdict: reject}
  - name: a condition
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop, labels: {debug: "on"}}, spec: {containers: [{name: a, image: bad}]}}
    expect: {verdict: admit}
  - name: a condition that reads a missing field
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: bad}]}}
    expect: {verdict: reject}
