apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: p}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]}
  autogen: {podControllers: {controllers: [deployments]}}
  matchConditions:
  - {name: staged, expression: "namespaceObject.metadata.labels.stage == 'prod' && object.metadata.namespace != 'x'"}
  variables:
  - {name: pod, expression: "object.spec.containers.orValue([]) + object.spec.?initContainers.orValue([])"}
  validations:
  - expression: "variables.pod.all(c, c.image.orValue('é)').startsWith('ok/')) // object.spec"
    message: |
      two
      lines
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: e, namespace: ops}
spec:
  policyRefs: [{name: p, kind: ValidatingPolicy}]
  matchConditions: [{name: old, expression: "object.metadata.name == 'old'"}]
---
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {stage: prod}}
---
apiVersion: v1
kind: Namespace
metadata: {name: lab, labels: {stage: test}}
---
apiVersion: v1
kind: Namespace
metadata: {name: bare, labels: {}}
---
apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata: {name: validating}
spec:
  policies: [converted]
  state: [namespaces]
  cases:
  - name: a good Pod
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: ok/a}]}}
    expect: {verdict: admit}
  - name: a bad Pod
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: shop}, spec: {containers: [{name: a, image: bad}]}}
    expect: {verdict: reject, message: 'two lines'}
  - name: a good Deployment
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: ok/a}]}}}}
    expect: {verdict: admit}
  - name: a bad Deployment
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    expect: {verdict: reject}
  - name: a controller that is not named
    object: {apiVersion: batch/v1, kind: CronJob, metadata: {name: a, namespace: shop}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: bad}]}}}}}}
    expect: {verdict: admit}
  - name: a condition on the namespace
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: lab}, spec: {containers: [{name: a, image: bad}]}}
    expect: {verdict: admit}
  - name: a condition that fails
    object: {apiVersion: v1, kind: Pod, metadata: {name: a, namespace: bare}, spec: {containers: [{name: a, image: ok/a}]}}
    expect: {verdict: reject}
  - name: an exception reads the controller itself
    object: {apiVersion: apps/v1, kind: Deployment, metadata: {name: old, namespace: shop}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: bad}]}}}}
    expect: {verdict: admit}
