apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p, annotations: {pod-policies.kyverno.io/autogen-controllers: CronJob}}
spec:
  validationFailureAction: Enforce
  rules:
  - name: images
    match: {any: [{resources: {kinds: [Pod]}}, {resources: {kinds: [Pod/exec]}}]}
    validate: {message: "{{ request.namespace }} isn't allowed that", deny: {conditions: [{key: "{{ request.object.spec.containers[].image }}", operator: AnyNotIn, value: [ok/*]}]}}
---
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: some-controllers}
spec:
  policies: [converted]
  cases:
  - name: a bad Pod
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: bad}]}}
    expect: {verdict: reject}
  - name: a controller that is not named
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    expect: {verdict: admit}
  - name: a good CronJob
    object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: a, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: ok/a}]}}}}}}
    expect: {verdict: admit}
  - name: a bad CronJob
    object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: a, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: bad}]}}}}}}
    expect: {verdict: reject}
