# The benchmarks' rule for node classes, as the release aad9472 rendered it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: released-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: released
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
      - key: kubernetes.io/metadata.name
        operator: In
        values: [released]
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
      rule released: a key can't be allowed, because the inventory released is unconfirmed
    messageExpression: |-
      size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule released: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory released is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables.missing) == 0
    message: 'rule released: a key is not in the inventory released'
    messageExpression: |-
      size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k, 'rule released: ' + strings.quote(string(k.key)) + ' is not in the inventory released')[0]
  - expression: size(variables.unproven) == 0
    message: 'rule released: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule released: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables.unapproved) == 0
    message: 'rule released: a key is in the inventory released, but is not approved for this workload'
    messageExpression: |-
      size(variables.unapproved) == 0 ? '' : [variables.unapproved[0]].map(k, 'rule released: ' + strings.quote(string(k.key)) + ' is in the inventory released, but is not approved for this workload')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule released: a key can't be looked up, because the rule has match Exact and the inventory released has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule released: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Exact and the inventory released has another' +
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
      [variables.podSpec.?nodeSelector[?'example.com/node-class'].orValue('')].filter(class, class != '')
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
      [variables.oldPodSpec.?nodeSelector[?'example.com/node-class'].orValue('')].filter(class, class != '')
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
  - name: unapproved
    expression: |-
      variables._listed.filter(k, ![k.key].all(key, [variables.list.entries[k.entries[0]]].all(entry,
        (entry.?teams.orValue([]).exists(team, team == '*' || team == request.namespace)))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: released-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: released
spec:
  policyName: released-lookup
  paramRef:
    name: released
    parameterNotFoundAction: Deny
  validationActions: [Deny]
