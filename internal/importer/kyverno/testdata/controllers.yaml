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
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: controllers}
spec:
  policies: [converted]
  cases:
  - name: a good Pod
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: ok/a}]}}
    expect: {verdict: admit}
  - name: a bad Pod
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: bad}]}}
    expect: {verdict: reject, message: 'shop isn'}
  - name: a good Deployment
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: ok/a}]}}}}
    expect: {verdict: admit}
  - name: a bad Deployment
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    expect: {verdict: reject}
  - name: a good CronJob
    object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: a, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: ok/a}]}}}}}}
    expect: {verdict: admit}
  - name: a bad CronJob
    object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: a, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: bad}]}}}}}}
    expect: {verdict: reject}
  - name: a pattern lets a bad Pod be deleted
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: bad}]}}
    operation: DELETE
    expect: {verdict: admit}
