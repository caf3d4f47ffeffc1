apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: plain-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: plain
spec:
  paramKind:
    apiVersion: vapmirror.io/v1alpha1
    kind: Allowlist
  matchConstraints:
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [kube-system, vapmirror-system]
    resourceRules:
    - operations: [CREATE, UPDATE]
      apiGroups: [""]
      apiVersions: [v1]
      resources: [pods, podtemplates, replicationcontrollers]
    - operations: [CREATE, UPDATE]
      apiGroups: [apps]
      apiVersions: [v1]
      resources: [daemonsets, deployments, replicasets, statefulsets]
    - operations: [CREATE, UPDATE]
      apiGroups: [batch]
      apiVersions: [v1]
      resources: [cronjobs, jobs]
    - operations: [CREATE, UPDATE]
      apiGroups: [argoproj.io]
      apiVersions: ['*']
      resources: [rollouts]
    - operations: [CREATE, UPDATE]
      apiGroups: [apps.openshift.io]
      apiVersions: ['*']
      resources: [deploymentconfigs]
    - operations: [UPDATE]
      apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers, pods/resize]
  validations:
  - expression: size(variables.unconfirmed) == 0
    message: |-
      rule plain: a key can't be allowed, because the inventory plain is unconfirmed
    messageExpression: |-
      size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule plain: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory plain is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables.missing) == 0
    message: 'rule plain: a key is not in the inventory plain'
    messageExpression: |-
      size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k, 'rule plain: ' + strings.quote(string(k.key)) + ' is not in the inventory plain')[0]
  - expression: size(variables.unproven) == 0
    message: 'rule plain: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule plain: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule plain: a key can't be looked up, because the rule has match Exact and the inventory plain has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule plain: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Exact and the inventory plain has another' +
        ', ' + variables.list.?match.orValue('Exact'))[0]
  failurePolicy: Fail
  matchConditions:
  - name: not-a-mirror-pod
    expression: |-
      !(request.resource.resource == 'pods' && 'system:nodes' in request.userInfo.?groups.orValue([]) &&
        'kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))
  - name: has-a-template
    expression: |-
      !(request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' &&
        dyn(object).?spec.?workloadRef.hasValue() && !dyn(object).?spec.?template.?spec.?containers.hasValue())
  - name: not-a-controller
    expression: |-
      !(request.userInfo.username in [
        'system:kube-controller-manager',
        'system:serviceaccount:kube-system:cronjob-controller',
        'system:serviceaccount:kube-system:daemon-set-controller',
        'system:serviceaccount:kube-system:deployment-controller',
        'system:serviceaccount:kube-system:job-controller',
        'system:serviceaccount:kube-system:replicaset-controller',
        'system:serviceaccount:kube-system:replication-controller',
        'system:serviceaccount:kube-system:statefulset-controller'
      ])
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || (
      (request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec :
      request.resource.resource == 'pods' ? dyn(object).?spec.?nodeSelector[?'example.com/node-class'] != dyn(oldObject).?spec.?nodeSelector[?'example.com/node-class'] :
      request.resource.resource == 'podtemplates' ? dyn(object).?template.?spec != dyn(oldObject).?template.?spec :
      request.resource.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?spec != dyn(oldObject).?spec.?jobTemplate.?spec.?template.?spec :
      dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec) ||
        request.resource.group == 'apps' && request.resource.resource == 'deployments' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ||
        request.resource.group == 'apps' && request.resource.resource == 'daemonsets' &&
          dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete' ||
        request.resource.group == 'apps' && request.resource.resource == 'statefulsets' &&
          (dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete' ||
          dyn(object).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) < dyn(oldObject).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)) ||
        request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ||
        request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true)
  variables:
  - name: stamps
    expression: |-
      oldObject == null ? [dyn(object).metadata.creationTimestamp] :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time)
  - name: _newStamps
    expression: |-
      oldObject == null ? variables.stamps :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time) &&
        !dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)).map(m, m.time)
  - name: stamped
    expression: size(variables._newStamps) > 0
  - name: _timed
    expression: variables.stamped && variables._newStamps.all(t, t == variables._newStamps[0])
  - name: podSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(object).spec :
      request.resource.resource == 'podtemplates' ? dyn(object).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(object).spec.jobTemplate.spec.template.spec :
      dyn(object).spec.template.spec
  - name: keys
    expression: |-
      [variables.podSpec.?nodeSelector[?'example.com/node-class'].orValue('')]
  - name: oldPodSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(oldObject).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(oldObject).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(oldObject).spec :
      request.resource.resource == 'podtemplates' ? dyn(oldObject).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(oldObject).spec.jobTemplate.spec.template.spec :
      dyn(oldObject).spec.template.spec
  - name: oldKeys
    expression: |-
      [variables.oldPodSpec.?nodeSelector[?'example.com/node-class'].orValue('')]
  - name: newKeys
    expression: variables.keys.filter(key, oldObject == null || !(key in variables.oldKeys))
  - name: checked
    expression: |-
      oldObject == null || request.resource.resource != 'pods' ? variables.keys : variables.newKeys
  - name: list
    expression: dyn(params).spec
  - name: frozen
    expression: |-
      variables.list.?narrowed.orValue(false) ||
      variables.stamps.exists(t, timestamp(t) >= timestamp(variables.list.validUntil))
  - name: _agrees
    expression: |-
      variables.list.?match.orValue('Exact') == 'Exact'
  - name: _mismatched
    expression: |-
      variables._agrees ? [] : variables.checked.map(key, {'key': key})
  - name: excepted
    expression: |-
      variables.list.?exceptions.orValue([]).filter(e,
        e.kind == request.kind.kind && e.name == object.metadata.name && (e.?namespace.orValue('') == request.?namespace.orValue('') ||
          !has(e.namespace) && request.kind.group == '' && e.kind == 'Namespace') &&
        variables.stamps.all(t, timestamp(t) < timestamp(e.until))).map(e, e.key)
  - name: _keys
    expression: |-
      !variables._agrees ? [] : variables.checked.map(key, {'key': dyn(key), 'patterns': dyn([key])})
  - name: wanted
    expression: |-
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _found
    expression: |-
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables.list.keep)),
        'entries': dyn(k.patterns.filter(p, p in variables.list.entries && !('vapmirror.io/expires' in variables.list.entries[p] &&
          (variables._timed ? variables._newStamps : variables.stamps).exists(t, timestamp(t) >= timestamp(variables.list.entries[p]['vapmirror.io/expires'])))))})
  - name: unconfirmed
    expression: variables._found.filter(k, variables.frozen && !k.kept)
  - name: missing
    expression: |-
      variables._found.filter(k, (!variables.frozen || k.kept) && !(size(k.entries) > 0 && !('vapmirror.io/withheld' in variables.list.entries[k.entries[0]])))
  - name: _listed
    expression: |-
      variables._found.filter(k, (!variables.frozen || k.kept) && size(k.entries) > 0 && !('vapmirror.io/withheld' in variables.list.entries[k.entries[0]]))
  - name: unproven
    expression: |-
      variables._timed ? [] : variables._listed.filter(k, k.key in variables.newKeys && (!variables.stamped && !k.kept ||
        k.patterns.exists(p, p in variables.list.entries && 'vapmirror.io/expires' in variables.list.entries[p])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: plain-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: plain
spec:
  policyName: plain-lookup
  paramRef:
    name: plain
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: denied-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: denied
spec:
  paramKind:
    apiVersion: vapmirror.io/v1alpha1
    kind: Denylist
  matchConstraints:
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [kube-system, vapmirror-system]
    resourceRules:
    - operations: [CREATE, UPDATE]
      apiGroups: [""]
      apiVersions: [v1]
      resources: [pods, podtemplates, replicationcontrollers]
    - operations: [CREATE, UPDATE]
      apiGroups: [apps]
      apiVersions: [v1]
      resources: [daemonsets, deployments, replicasets, statefulsets]
    - operations: [CREATE, UPDATE]
      apiGroups: [batch]
      apiVersions: [v1]
      resources: [cronjobs, jobs]
    - operations: [CREATE, UPDATE]
      apiGroups: [argoproj.io]
      apiVersions: ['*']
      resources: [rollouts]
    - operations: [CREATE, UPDATE]
      apiGroups: [apps.openshift.io]
      apiVersions: ['*']
      resources: [deploymentconfigs]
    - operations: [UPDATE]
      apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers, pods/resize]
  validations:
  - expression: size(variables.unconfirmed) == 0
    message: |-
      rule denied: a key can't be allowed, because the inventory denied is unconfirmed
    messageExpression: |-
      size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule denied: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory denied is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables._denied) == 0
    message: 'rule denied: a key is denied by the inventory denied'
    messageExpression: |-
      size(variables._denied) == 0 ? '' : [variables._denied[0]].map(k, 'rule denied: ' + strings.quote(string(k.key)) + ' is denied by the inventory denied')[0]
  - expression: size(variables.unproven) == 0
    message: 'rule denied: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule denied: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._unreadable) == 0
    message: |-
      rule denied: a key can't be read as text
    messageExpression: |-
      size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k, 'rule denied: ' + strings.quote(string(k.key)) + ' can\'t be read as text')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule denied: a key can't be looked up, because the rule has match Exact and the inventory denied has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule denied: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Exact and the inventory denied has another' +
        ', ' + variables.list.?match.orValue('Exact'))[0]
  failurePolicy: Fail
  matchConditions:
  - name: not-a-mirror-pod
    expression: |-
      !(request.resource.resource == 'pods' && 'system:nodes' in request.userInfo.?groups.orValue([]) &&
        'kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))
  - name: has-a-template
    expression: |-
      !(request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' &&
        dyn(object).?spec.?workloadRef.hasValue() && !dyn(object).?spec.?template.?spec.?containers.hasValue())
  - name: not-a-controller
    expression: |-
      !(request.userInfo.username in [
        'system:kube-controller-manager',
        'system:serviceaccount:kube-system:cronjob-controller',
        'system:serviceaccount:kube-system:daemon-set-controller',
        'system:serviceaccount:kube-system:deployment-controller',
        'system:serviceaccount:kube-system:job-controller',
        'system:serviceaccount:kube-system:replicaset-controller',
        'system:serviceaccount:kube-system:replication-controller',
        'system:serviceaccount:kube-system:statefulset-controller'
      ])
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || (
      (request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec :
      request.resource.resource == 'pods' ? dyn(object).?spec.?containers != dyn(oldObject).?spec.?containers :
      request.resource.resource == 'podtemplates' ? dyn(object).?template.?spec != dyn(oldObject).?template.?spec :
      request.resource.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?spec != dyn(oldObject).?spec.?jobTemplate.?spec.?template.?spec :
      dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec) ||
        request.resource.group == 'apps' && request.resource.resource == 'deployments' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ||
        request.resource.group == 'apps' && request.resource.resource == 'daemonsets' &&
          dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete' ||
        request.resource.group == 'apps' && request.resource.resource == 'statefulsets' &&
          (dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete' ||
          dyn(object).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) < dyn(oldObject).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)) ||
        request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ||
        request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true)
  variables:
  - name: stamps
    expression: |-
      oldObject == null ? [dyn(object).metadata.creationTimestamp] :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time)
  - name: _newStamps
    expression: |-
      oldObject == null ? variables.stamps :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time) &&
        !dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)).map(m, m.time)
  - name: stamped
    expression: size(variables._newStamps) > 0
  - name: _timed
    expression: variables.stamped && variables._newStamps.all(t, t == variables._newStamps[0])
  - name: podSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(object).spec :
      request.resource.resource == 'podtemplates' ? dyn(object).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(object).spec.jobTemplate.spec.template.spec :
      dyn(object).spec.template.spec
  - name: keys
    expression: variables.podSpec.containers.map(c, c.name)
  - name: oldPodSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(oldObject).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(oldObject).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(oldObject).spec :
      request.resource.resource == 'podtemplates' ? dyn(oldObject).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(oldObject).spec.jobTemplate.spec.template.spec :
      dyn(oldObject).spec.template.spec
  - name: oldKeys
    expression: variables.oldPodSpec.containers.map(c, c.name)
  - name: newKeys
    expression: variables.keys.filter(key, oldObject == null || !(key in variables.oldKeys))
  - name: checked
    expression: |-
      oldObject == null || request.resource.resource != 'pods' ? variables.keys : variables.newKeys
  - name: list
    expression: dyn(params).spec
  - name: frozen
    expression: |-
      variables.list.?narrowed.orValue(false) ||
      variables.stamps.exists(t, timestamp(t) >= timestamp(variables.list.validUntil))
  - name: _agrees
    expression: |-
      variables.list.?match.orValue('Exact') == 'Exact'
  - name: _mismatched
    expression: |-
      variables._agrees ? [] : variables.checked.map(key, {'key': key})
  - name: excepted
    expression: |-
      variables.list.?exceptions.orValue([]).filter(e,
        e.kind == request.kind.kind && e.name == object.metadata.name && (e.?namespace.orValue('') == request.?namespace.orValue('') ||
          !has(e.namespace) && request.kind.group == '' && e.kind == 'Namespace') &&
        variables.stamps.all(t, timestamp(t) < timestamp(e.until))).map(e, e.key)
  - name: _keys
    expression: |-
      !variables._agrees ? [] : variables.checked.map(key, {'key': dyn(key), 'patterns': dyn(type(key) == string ? [key] : [])})
  - name: wanted
    expression: |-
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _unreadable
    expression: variables.wanted.filter(k, size(k.patterns) == 0)
  - name: _found
    expression: |-
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables.list.keep)),
        'entries': dyn((k.patterns).filter(p, p in variables.list.entries && !('vapmirror.io/expires' in variables.list.entries[p] &&
          (variables._timed ? variables._newStamps : []).exists(t, timestamp(t) >= timestamp(variables.list.entries[p]['vapmirror.io/expires'])))))})
  - name: _denied
    expression: variables._found.filter(k, size(k.entries) > 0)
  - name: unconfirmed
    expression: variables._found.filter(k, variables.frozen && !k.kept && size(k.entries) == 0)
  - name: unproven
    expression: variables._found.filter(k, !variables.stamped && !variables.frozen && !k.kept && size(k.entries) == 0 && k.key in variables.newKeys)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: denied-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: denied
spec:
  policyName: denied-lookup
  paramRef:
    name: denied
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: packed-lookup.2-shards
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: packed
  annotations:
    vapmirror.io/packed: allowlist.2
spec:
  paramKind:
    apiVersion: v1
    kind: ConfigMap
  matchConstraints:
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [kube-system, vapmirror-system]
    resourceRules:
    - operations: [CREATE, UPDATE]
      apiGroups: [""]
      apiVersions: [v1]
      resources: [pods, podtemplates, replicationcontrollers]
    - operations: [CREATE, UPDATE]
      apiGroups: [apps]
      apiVersions: [v1]
      resources: [daemonsets, deployments, replicasets, statefulsets]
    - operations: [CREATE, UPDATE]
      apiGroups: [batch]
      apiVersions: [v1]
      resources: [cronjobs, jobs]
    - operations: [CREATE, UPDATE]
      apiGroups: [argoproj.io]
      apiVersions: ['*']
      resources: [rollouts]
    - operations: [CREATE, UPDATE]
      apiGroups: [apps.openshift.io]
      apiVersions: ['*']
      resources: [deploymentconfigs]
    - operations: [UPDATE]
      apiGroups: [""]
      apiVersions: [v1]
      resources: [pods/ephemeralcontainers, pods/resize]
  validations:
  - expression: size(variables._keys) == 0 || size(variables.unconfirmed) == 0
    message: |-
      rule packed: a key can't be allowed, because the inventory packed is unconfirmed
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule packed: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory packed is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables._keys) == 0 || size(variables.missing) == 0
    message: 'rule packed: a key is not in the inventory packed'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k, 'rule packed: ' + strings.quote(string(k.key)) + ' is not in the inventory packed')[0]
  - expression: size(variables._keys) == 0 || size(variables.unproven) == 0
    message: 'rule packed: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule packed: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule packed: a key can't be looked up, because the rule has match Exact and the inventory packed has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule packed: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Exact and the inventory packed has another' +
        ', ' + variables.list.?match.orValue('Exact'))[0]
  failurePolicy: Fail
  matchConditions:
  - name: not-a-mirror-pod
    expression: |-
      !(request.resource.resource == 'pods' && 'system:nodes' in request.userInfo.?groups.orValue([]) &&
        'kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))
  - name: has-a-template
    expression: |-
      !(request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' &&
        dyn(object).?spec.?workloadRef.hasValue() && !dyn(object).?spec.?template.?spec.?containers.hasValue())
  - name: not-a-controller
    expression: |-
      !(request.userInfo.username in [
        'system:kube-controller-manager',
        'system:serviceaccount:kube-system:cronjob-controller',
        'system:serviceaccount:kube-system:daemon-set-controller',
        'system:serviceaccount:kube-system:deployment-controller',
        'system:serviceaccount:kube-system:job-controller',
        'system:serviceaccount:kube-system:replicaset-controller',
        'system:serviceaccount:kube-system:replication-controller',
        'system:serviceaccount:kube-system:statefulset-controller'
      ])
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || (
      (request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec :
      request.resource.resource == 'pods' ? dyn(object).?spec.?containers != dyn(oldObject).?spec.?containers :
      request.resource.resource == 'podtemplates' ? dyn(object).?template.?spec != dyn(oldObject).?template.?spec :
      request.resource.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?spec != dyn(oldObject).?spec.?jobTemplate.?spec.?template.?spec :
      dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec) ||
        request.resource.group == 'apps' && request.resource.resource == 'deployments' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ||
        request.resource.group == 'apps' && request.resource.resource == 'daemonsets' &&
          dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete' ||
        request.resource.group == 'apps' && request.resource.resource == 'statefulsets' &&
          (dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete' ||
          dyn(object).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) < dyn(oldObject).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)) ||
        request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ||
        request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true)
  variables:
  - name: stamps
    expression: |-
      oldObject == null ? [dyn(object).metadata.creationTimestamp] :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time)
  - name: _newStamps
    expression: |-
      oldObject == null ? variables.stamps :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time) &&
        !dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)).map(m, m.time)
  - name: stamped
    expression: size(variables._newStamps) > 0
  - name: _timed
    expression: variables.stamped && variables._newStamps.all(t, t == variables._newStamps[0])
  - name: podSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(object).spec :
      request.resource.resource == 'podtemplates' ? dyn(object).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(object).spec.jobTemplate.spec.template.spec :
      dyn(object).spec.template.spec
  - name: keys
    expression: |-
      variables.podSpec.containers.map(c, c.image.split('/')[0])
  - name: oldPodSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(oldObject).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(oldObject).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(oldObject).spec :
      request.resource.resource == 'podtemplates' ? dyn(oldObject).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(oldObject).spec.jobTemplate.spec.template.spec :
      dyn(oldObject).spec.template.spec
  - name: oldKeys
    expression: |-
      variables.oldPodSpec.containers.map(c, c.image.split('/')[0])
  - name: newKeys
    expression: variables.keys.filter(key, oldObject == null || !(key in variables.oldKeys))
  - name: checked
    expression: |-
      oldObject == null || request.resource.resource != 'pods' ? variables.keys : variables.newKeys
  - name: _shard
    expression: |-
      int(dyn(params).metadata.name.find('[0-9]+-of-[^.]+$').split('-')[0])
  - name: list
    expression: |-
      {'match': dyn(dyn(params).data.match), 'validUntil': dyn(dyn(params).metadata.annotations['vapmirror.io/valid-until']),
        'narrowed': dyn('vapmirror.io/narrowed' in dyn(params).metadata.annotations), ?'confirmedAt': 'vapmirror.io/confirmed-at' in dyn(params).metadata.annotations ? optional.of(dyn(dyn(params).metadata.annotations['vapmirror.io/confirmed-at'])) : optional.none(),
        'exceptions': dyn((dyn(params).data.exceptions == '' ? [] : dyn(params).data.exceptions.split('\n')).map(line, (line == '' ? [] : line.split('|')).map(t, (!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%')))).map(e,
          {'key': e[0], 'kind': e[1], ?'namespace': e[2] == '' ? optional.none() : optional.of(e[2]), 'name': e[3], 'until': e[4]}))}
  - name: _keep
    expression: |-
      (dyn(params).data.keep == '' ? [] : dyn(params).data.keep.split('|')).map(t, (!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%')))
  - name: frozen
    expression: |-
      variables.list.?narrowed.orValue(false) ||
      variables.stamps.exists(t, timestamp(t) >= timestamp(variables.list.validUntil))
  - name: _agrees
    expression: |-
      dyn(params).data.match == 'Exact' && variables._shard < 2 &&
        dyn(params).metadata.name == 'packed.allowlist.' + string(variables._shard) + '-of-2'
  - name: _mismatched
    expression: |-
      variables._agrees ? [] : variables.checked.map(key, {'key': key})
  - name: excepted
    expression: |-
      variables.list.?exceptions.orValue([]).filter(e,
        e.kind == request.kind.kind && e.name == object.metadata.name && (e.?namespace.orValue('') == request.?namespace.orValue('') ||
          !has(e.namespace) && request.kind.group == '' && e.kind == 'Namespace') &&
        variables.stamps.all(t, timestamp(t) < timestamp(e.until))).map(e, e.key)
  - name: _keys
    expression: |-
      !variables._agrees ? [] : variables.checked.map(key, {'key': dyn(key), 'patterns': dyn([key])}).filter(k, !(type(k.key) == string && size(k.key) <= 512) ? variables._shard == 0 :
        '%x'.format([k.patterns[0]]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() % 2 == variables._shard)
  - name: wanted
    expression: |-
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _found
    expression: |-
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, [dyn(k.patterns.filter(p, type(p) == string && size(p) <= 512).map(p, !p.contains('\n') && !p.contains('\t'), [p] + dyn(params).data['entries.' + string(
            '%x'.format([p]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() / 64 % int(dyn(params).data.entries))].split('\n' + p + '\n', 2)).
            map(cut, size(cut) == 3, [dyn(cut[2].split('\t', 4))].map(after, [dyn(cut[0]), after[1], after[2]])[0]))].map(found,
        [found.filter(h, h[1] == '' || !(variables._timed ? variables._newStamps : variables.stamps).exists(t, timestamp(t) >= timestamp(h[1])))].map(hits, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables._keep)),
        'entries': dyn(hits.map(h, h[0])), 'hits': dyn(hits), 'ends': dyn(found.exists(h, h[1] != ''))})[0])[0])
  - name: unconfirmed
    expression: variables._found.filter(k, variables.frozen && !k.kept)
  - name: missing
    expression: |-
      variables._found.filter(k, (!variables.frozen || k.kept) && !(size(k.entries) > 0 && !(k.hits[0][2] == 'svapmirror.io/withheld|t')))
  - name: _listed
    expression: |-
      variables._found.filter(k, (!variables.frozen || k.kept) && size(k.entries) > 0 && !(k.hits[0][2] == 'svapmirror.io/withheld|t'))
  - name: unproven
    expression: |-
      variables._timed ? [] : variables._listed.filter(k, k.key in variables.newKeys && (!variables.stamped && !k.kept ||
        k.ends))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: packed-lookup.2-shards.0
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: packed
spec:
  policyName: packed-lookup.2-shards
  paramRef:
    name: packed.allowlist.0-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: packed-lookup.2-shards.1
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: packed
spec:
  policyName: packed-lookup.2-shards
  paramRef:
    name: packed.allowlist.1-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: forgotten-lookup.2-shards
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: forgotten
  annotations:
    vapmirror.io/packed: allowlist.2
spec:
  paramKind:
    apiVersion: v1
    kind: ConfigMap
  matchConstraints:
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [kube-system, vapmirror-system]
    resourceRules:
    - operations: [CREATE, UPDATE]
      apiGroups: [networking.k8s.io]
      apiVersions: [v1]
      resources: [ingresses]
  validations:
  - expression: size(variables._keys) == 0 || size(variables.unconfirmed) == 0
    message: |-
      rule forgotten: a key can't be allowed, because the inventory forgotten is unconfirmed
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule forgotten: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory forgotten is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables._keys) == 0 || size(variables.missing) == 0
    message: 'rule forgotten: a key is not in the inventory forgotten'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k, 'rule forgotten: ' + strings.quote(string(k.key)) + ' is not in the inventory forgotten')[0]
  - expression: size(variables._keys) == 0 || size(variables.unproven) == 0
    message: 'rule forgotten: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule forgotten: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule forgotten: a key can't be looked up, because the rule has match Exact and the inventory forgotten has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule forgotten: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Exact and the inventory forgotten has another' +
        ', ' + variables.list.?match.orValue('Exact'))[0]
  failurePolicy: Fail
  matchConditions:
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || (
      dyn(object).?spec.?rules != dyn(oldObject).?spec.?rules)
  variables:
  - name: stamps
    expression: |-
      oldObject == null ? [dyn(object).metadata.creationTimestamp] :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time)
  - name: _newStamps
    expression: |-
      oldObject == null ? variables.stamps :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time) &&
        !dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)).map(m, m.time)
  - name: stamped
    expression: size(variables._newStamps) > 0
  - name: _timed
    expression: variables.stamped && variables._newStamps.all(t, t == variables._newStamps[0])
  - name: keys
    expression: object.spec.rules.map(rule, rule.host)
  - name: oldKeys
    expression: oldObject.spec.rules.map(rule, rule.host)
  - name: newKeys
    expression: variables.keys.filter(key, oldObject == null || !(key in variables.oldKeys))
  - name: checked
    expression: |-
      oldObject == null || request.resource.resource != 'pods' ? variables.keys : variables.newKeys
  - name: _shard
    expression: |-
      int(dyn(params).metadata.name.find('[0-9]+-of-[^.]+$').split('-')[0])
  - name: list
    expression: |-
      {'match': dyn(dyn(params).data.match), 'validUntil': dyn(dyn(params).metadata.annotations['vapmirror.io/valid-until']),
        'narrowed': dyn('vapmirror.io/narrowed' in dyn(params).metadata.annotations), ?'confirmedAt': 'vapmirror.io/confirmed-at' in dyn(params).metadata.annotations ? optional.of(dyn(dyn(params).metadata.annotations['vapmirror.io/confirmed-at'])) : optional.none(),
        'exceptions': dyn((dyn(params).data.exceptions == '' ? [] : dyn(params).data.exceptions.split('\n')).map(line, (line == '' ? [] : line.split('|')).map(t, (!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%')))).map(e,
          {'key': e[0], 'kind': e[1], ?'namespace': e[2] == '' ? optional.none() : optional.of(e[2]), 'name': e[3], 'until': e[4]}))}
  - name: _keep
    expression: |-
      (dyn(params).data.keep == '' ? [] : dyn(params).data.keep.split('|')).map(t, (!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%')))
  - name: frozen
    expression: |-
      variables.list.?narrowed.orValue(false) ||
      variables.stamps.exists(t, timestamp(t) >= timestamp(variables.list.validUntil))
  - name: _agrees
    expression: |-
      dyn(params).data.match == 'Exact' && variables._shard < 2 &&
        dyn(params).metadata.name == 'forgotten.allowlist.' + string(variables._shard) + '-of-2'
  - name: _mismatched
    expression: |-
      variables._agrees ? [] : variables.checked.map(key, {'key': key})
  - name: excepted
    expression: |-
      variables.list.?exceptions.orValue([]).filter(e,
        e.kind == request.kind.kind && e.name == object.metadata.name && (e.?namespace.orValue('') == request.?namespace.orValue('') ||
          !has(e.namespace) && request.kind.group == '' && e.kind == 'Namespace') &&
        variables.stamps.all(t, timestamp(t) < timestamp(e.until))).map(e, e.key)
  - name: _keys
    expression: |-
      !variables._agrees ? [] : variables.checked.map(key, {'key': dyn(key), 'patterns': dyn([key])}).filter(k, !(type(k.key) == string && size(k.key) <= 512) ? variables._shard == 0 :
        '%x'.format([k.patterns[0]]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() % 2 == variables._shard)
  - name: wanted
    expression: |-
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _found
    expression: |-
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, [dyn(k.patterns.filter(p, type(p) == string && size(p) <= 512).map(p, !p.contains('\n') && !p.contains('\t'), [p] + dyn(params).data['entries.' + string(
            '%x'.format([p]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() / 64 % int(dyn(params).data.entries))].split('\n' + p + '\n', 2)).
            map(cut, size(cut) == 3, [dyn(cut[2].split('\t', 4))].map(after, [dyn(cut[0]), after[1], after[2]])[0]))].map(found,
        [found.filter(h, h[1] == '' || !(variables._timed ? variables._newStamps : variables.stamps).exists(t, timestamp(t) >= timestamp(h[1])))].map(hits, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables._keep)),
        'entries': dyn(hits.map(h, h[0])), 'hits': dyn(hits), 'ends': dyn(found.exists(h, h[1] != ''))})[0])[0])
  - name: unconfirmed
    expression: variables._found.filter(k, variables.frozen && !k.kept)
  - name: missing
    expression: |-
      variables._found.filter(k, (!variables.frozen || k.kept) && !(size(k.entries) > 0 && !(k.hits[0][2] == 'svapmirror.io/withheld|t')))
  - name: _listed
    expression: |-
      variables._found.filter(k, (!variables.frozen || k.kept) && size(k.entries) > 0 && !(k.hits[0][2] == 'svapmirror.io/withheld|t'))
  - name: unproven
    expression: |-
      variables._timed ? [] : variables._listed.filter(k, k.key in variables.newKeys && (!variables.stamped && !k.kept ||
        k.ends))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: forgotten-lookup.2-shards.0
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: forgotten
spec:
  policyName: forgotten-lookup.2-shards
  paramRef:
    name: forgotten.allowlist.0-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: forgotten-lookup.2-shards.1
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: forgotten
spec:
  policyName: forgotten-lookup.2-shards
  paramRef:
    name: forgotten.allowlist.1-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
