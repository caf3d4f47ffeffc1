apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: r-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
  annotations:
    vapmirror.io/causes: |-
      unconfirmed:fe91a97a54ed4f61
      denied:ce8ddd8f93ac1444
      unproven:2315d05fe4090ae1
      unreadable:e6e3417a69c9c7ad
      mismatched:c348ec6627e24095
    vapmirror.io/format: "1"
    vapmirror.io/match: CIDR
    vapmirror.io/waivers: "3"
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
      resources: [configmaps]
  validations:
  - expression: size(variables.unconfirmed) == 0
    message: |-
      rule r: a key can't be allowed, because the inventory inventory is unconfirmed
    messageExpression: |-
      size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory inventory is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables._denied) == 0
    message: 'rule r: a key is denied by the inventory inventory; ask the platform team'
    messageExpression: |-
      size(variables._denied) == 0 ? '' : [variables._denied[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is denied by the inventory inventory' +
        ', whose entry is ' + strings.quote(k.entries[0]) +
        '; ask the platform team')[0]
  - expression: size(variables.unproven) == 0
    message: 'rule r: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
          '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._unreadable) == 0
    message: |-
      rule r: a key can't be read as an address or a block
    messageExpression: |-
      size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be read as an address or a block')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule r: a key can't be looked up, because the rule has match CIDR and the inventory inventory has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match CIDR and the inventory inventory has another' +
        ', ' + variables.list.?match.orValue('Exact'))[0]
  failurePolicy: Fail
  matchConditions:
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || (
      dyn(object).?data.?keys != dyn(oldObject).?data.?keys)
  variables:
  - name: _confirmedAt
    expression: |-
      // When the inventory last answered, if it ever has.
      has(dyn(params).spec.confirmedAt) ? [dyn(params).spec.confirmedAt] : []
  - name: _waiverMetadata
    expression: |-
      // No waiver covers a create of a subresource, such as an eviction, since it doesn't get its time from the API server.
      request.operation == 'UPDATE' || request.operation == 'CREATE' && request.?subResource.orValue('') == '' ?
      dyn(object).?metadata.orValue({}) : {}
  - name: _waiverOwners
    expression: |-
      // The object's controller, as [group, kind, name]. Anyone can write an owner reference, so it counts only in a request
      // from the user that acts for that kind of owner.
      variables._waiverMetadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false) == true).map(o,
        [string(o.apiVersion).contains('/') ? string(o.apiVersion).split('/')[0] : '', string(o.kind), string(o.name)]).filter(o,
        request.operation == 'UPDATE' && request.userInfo.username == 'system:serviceaccount:kube-system:generic-garbage-collector' ||
        o[1] + '.' + o[0] + '=' + request.userInfo.username in [
          'ReplicationController.=system:serviceaccount:kube-system:replication-controller',
          'ReplicationController.=system:kube-controller-manager',
          'DaemonSet.apps=system:serviceaccount:kube-system:daemon-set-controller',
          'DaemonSet.apps=system:kube-controller-manager',
          'Deployment.apps=system:serviceaccount:kube-system:deployment-controller',
          'Deployment.apps=system:kube-controller-manager',
          'ReplicaSet.apps=system:serviceaccount:kube-system:replicaset-controller',
          'ReplicaSet.apps=system:kube-controller-manager',
          'StatefulSet.apps=system:serviceaccount:kube-system:statefulset-controller',
          'StatefulSet.apps=system:kube-controller-manager',
          'CronJob.batch=system:serviceaccount:kube-system:cronjob-controller',
          'CronJob.batch=system:kube-controller-manager',
          'Job.batch=system:serviceaccount:kube-system:job-controller',
          'Job.batch=system:kube-controller-manager'
        ])
  - name: _waiverNames
    expression: |-
      // The object, its controller, and that one's controller as far as its name tells. Each is its group, and the start of a row.
      ([[string(request.kind.group), string(request.kind.kind), string(variables._waiverMetadata.?name.orValue(''))]] +
      variables._waiverOwners +
      variables._waiverOwners.filter(o, o[0] == 'apps' && o[1] == 'ReplicaSet' && o[2].contains('-') &&
        o[2].substring(o[2].lastIndexOf('-') + 1) == variables._waiverMetadata.?labels[?'pod-template-hash'].orValue('/')).map(o,
        ['apps', 'Deployment', o[2].substring(0, o[2].lastIndexOf('-'))]) +
      variables._waiverOwners.filter(o, o[0] == 'apps' && o[1] == 'ReplicaSet' && o[2].contains('-') &&
        o[2].substring(o[2].lastIndexOf('-') + 1) == variables._waiverMetadata.?labels[?'rollouts-pod-template-hash'].orValue('/')).map(o,
        ['argoproj.io', 'Rollout', o[2].substring(0, o[2].lastIndexOf('-'))]) +
      variables._waiverOwners.filter(o, o[0] == 'batch' && o[1] == 'Job' && o[2].contains('-') &&
        o[2].matches('-[0-9]{8,}$')).map(o,
        ['batch', 'CronJob', o[2].substring(0, o[2].lastIndexOf('-'))])).map(o, [o[0] == '' ? 'core' : string(o[0]),
        '\n' + string(o[1]) + '/' + (o[0] == '' && o[1] == 'Namespace' ? '' : string(request.?namespace.orValue(''))) + '/' + string(o[2]) + '/ '])
  - name: _waiverTable0
    expression: |-
      // The rest of each row that has one of those names. A row is KIND/NAMESPACE/NAME/ UNTIL GROUP VALIDATION OWNER KEY.
      variables._waiverNames.map(n, '''
      ConfigMap/shop/one-cause/ 2027-03-01T00:00:00Z core 1 shop -
      ConfigMap/shop/one-key/ 2027-03-01T00:00:00Z core * shop =10.0.0.0/8
      ConfigMap/shop/whole/ 2027-03-01T00:00:00Z core * shop -
      '''.split(n[1]).filter(rest, rest != '' && !rest.startsWith('\n')).map(rest,
        rest.split('\n', 2)[0]).filter(row, row.split(' ')[1] == string(n[0])).join('\n')).join('\n')
  - name: _waiverRows
    expression: |-
      (variables._waiverTable0).split('\n').filter(row, row != '')
  - name: _waiverTimes
    expression: |-
      // The stamps that a waiver must outlast, or none if the request doesn't show its time. An update that doesn't is still
      // covered if it changes nothing, or comes from a controller and leaves the template as it is.
      oldObject == null ? [variables._waiverMetadata.creationTimestamp] :
      size(variables._waiverOwners) > 0 || request.userInfo.username in [
        'system:kube-controller-manager',
        'system:serviceaccount:kube-system:generic-garbage-collector',
        'system:serviceaccount:kube-system:replication-controller',
        'system:serviceaccount:kube-system:daemon-set-controller',
        'system:serviceaccount:kube-system:deployment-controller',
        'system:serviceaccount:kube-system:replicaset-controller',
        'system:serviceaccount:kube-system:statefulset-controller',
        'system:serviceaccount:kube-system:cronjob-controller',
        'system:serviceaccount:kube-system:job-controller'
      ] &&
        dyn(object).?spec.?template == dyn(oldObject).?spec.?template ||
      !([dyn(object), dyn(oldObject)].exists(o,
          o.exists(f, !(f in ['apiVersion', 'kind', 'metadata']) && dyn(object)[?f] != dyn(oldObject)[?f]) ||
          o.metadata.exists(f, !(f in ['finalizers', 'managedFields', 'resourceVersion']) && dyn(object).metadata[?f] != dyn(oldObject).metadata[?f])) ||
        dyn(object).metadata.?finalizers.orValue([]).exists(f, !(f in dyn(oldObject).metadata.?finalizers.orValue([])))) ||
      size(dyn(object).metadata.?managedFields.orValue([]).filter(m, m.?operation.orValue('') == 'Update')) < 10 &&
      dyn(object).metadata.?managedFields != dyn(oldObject).metadata.?managedFields &&
      (request.?subResource.orValue('') == '' || size(dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time) &&
        !dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)).map(m, m.time)) > 0) &&
      [dyn(object)].exists(new1, [dyn(oldObject)].exists(old1,
        new1.exists(f1, f1 != 'status' &&
          (!(f1 in old1) || new1[f1] != old1[f1] &&
          (type(new1[f1]) == list ? new1[f1].filter(e, !(e in old1[f1])) : [new1[f1]]).exists(new2,
          (type(old1[f1]) == list ? old1[f1] : [old1[f1]]).all(old2, type(new2) != map ||
        new2.exists(f2, (f1 != 'metadata' || f2 in ['labels', 'annotations', 'finalizers', 'ownerReferences']) &&
          (!(f2 in old2) || new2[f2] != old2[f2] &&
          (type(new2[f2]) == list ? new2[f2].filter(e, !(e in old2[f2])) : [new2[f2]]).exists(new3,
          (type(old2[f2]) == list ? old2[f2] : [old2[f2]]).all(old3, type(new3) != map ||
        new3.exists(f3, f3 != 'deprecated.daemonset.template.generation' &&
          (!(f3 in old3) || new3[f3] != old3[f3] &&
          (type(new3[f3]) == list ? new3[f3].filter(e, !(e in old3[f3])) : [new3[f3]]).exists(new4,
          (type(old3[f3]) == list ? old3[f3] : [old3[f3]]).all(old4, type(new4) != map ||
        new4.exists(f4, (!(f4 in old4) || new4[f4] != old4[f4] &&
          (type(new4[f4]) == list ? new4[f4].filter(e, !(e in old4[f4])) : [new4[f4]]).exists(new5,
          (type(old4[f4]) == list ? old4[f4] : [old4[f4]]).all(old5, type(new5) != map ||
        new5.exists(f5, (!(f5 in old5) || new5[f5] != old5[f5] &&
          (type(new5[f5]) == list ? new5[f5].filter(e, !(e in old5[f5])) : [new5[f5]]).exists(new6,
          (type(old5[f5]) == list ? old5[f5] : [old5[f5]]).all(old6, type(new6) != map ||
        new6.exists(f6, (!(f6 in old6) || new6[f6] != old6[f6] &&
          (type(new6[f6]) == list ? new6[f6].filter(e, !(e in old6[f6])) : [new6[f6]]).exists(new7,
          (type(old6[f6]) == list ? old6[f6] : [old6[f6]]).all(old7, type(new7) != map ||
        new7.exists(f7, (!(f7 in old7) || new7[f7] != old7[f7] &&
          (type(new7[f7]) == list ? new7[f7].filter(e, !(e in old7[f7])) : [new7[f7]]).exists(new8,
          (type(old7[f7]) == list ? old7[f7] : [old7[f7]]).all(old8, type(new8) != map ||
        new8.exists(f8, (!(f8 in old8) || new8[f8] != old8[f8] &&
          (type(new8[f8]) == list ? new8[f8].filter(e, !(e in old8[f8])) : [new8[f8]]).exists(new9,
          (type(old8[f8]) == list ? old8[f8] : [old8[f8]]).all(old9, type(new9) != map ||
        new9.exists(f9, (!(f9 in old9) || new9[f9] != old9[f9] &&
          (type(new9[f9]) == list ? new9[f9].filter(e, !(e in old9[f9])) : [new9[f9]]).exists(new10,
          (type(old9[f9]) == list ? old9[f9] : [old9[f9]]).all(old10, type(new10) != map ||
        false)))))))))))))))))))))))))))))))))))))) ?
      variables._waiverMetadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time) : []
  - name: _waivers
    expression: |-
      // The request's waivers that haven't ended.
      variables._waiverRows.map(row, row.split(' ', 5)).filter(w, w[2] == '*' &&
        size(variables._waiverTimes) > 0 && (variables._waiverTimes + variables._confirmedAt).all(t, timestamp(t) < timestamp(w[0])))
  - name: _waiversOfCauses
    expression: |-
      // The request's waivers that haven't ended.
      variables._waiverRows.map(row, row.split(' ', 5)).filter(w, w[2] != '*' &&
        size(variables._waiverTimes) > 0 && (variables._waiverTimes + variables._confirmedAt).all(t, timestamp(t) < timestamp(w[0])))
  - name: stamps
    expression: |-
      // Every time stamp of the object, whoever wrote it.
      oldObject == null ? [dyn(object).metadata.creationTimestamp] :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time)
  - name: stamped
    expression: |-
      // An update can arrive with no new stamp, and then says nothing about the time.
      oldObject == null || size(dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time) &&
        !dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)).map(m, m.time)) > 0
  - name: keys
    expression: |-
      object.data.keys.split(',')
  - name: oldKeys
    expression: |-
      oldObject.data.keys.split(',')
  - name: newKeys
    expression: |-
      // The keys that the stored object doesn't have.
      variables.keys.filter(key, oldObject == null || !(key in variables.oldKeys))
  - name: checked
    expression: |-
      // The keys that this request must look up: all of them, or only the new ones.
      variables._waivers.exists(w, w[4] == '-') ? [] :
      (oldObject == null ||
        request.resource.resource != 'pods' ? variables.keys : variables.newKeys)
  - name: list
    expression: dyn(params).spec
  - name: frozen
    expression: |-
      // The controller has narrowed the list, or its lease ended before one of the request's stamps.
      variables.list.?narrowed.orValue(false) ||
      variables.stamps.exists(t, timestamp(t) >= timestamp(variables.list.validUntil))
  - name: _agrees
    expression: |-
      // The list has the match that the rule expects.
      variables.list.?match.orValue('Exact') == 'CIDR'
  - name: _mismatched
    expression: |-
      // Refused: under another match, the entries mean something else than the rule takes them for.
      variables._agrees ? [] : variables.checked.map(key, {'key': key})
  - name: _times
    expression: |-
      // Times that the request isn't older than.
      variables.stamps + variables._confirmedAt
  - name: excepted
    expression: |-
      // The keys of the list's exceptions that name this object, and haven't ended.
      variables.list.?exceptions.orValue([]).filter(e, (e.kind == request.kind.kind && e.name == object.metadata.name &&
          (has(e.group) ? e.group == request.kind.group :
            request.kind.group in [''])) &&
        (e.?namespace.orValue('') == request.?namespace.orValue('') || !has(e.namespace) && request.kind.group == '' && e.kind == 'Namespace') &&
        variables._times.all(t, timestamp(t) < timestamp(e.until))).map(e, e.key)
  - name: _keys
    expression: |-
      // Each key with its patterns: the entries that would cover it, the most specific first. A key that can't be read has none.
      !variables._agrees ? [] : variables.checked.map(key, {'key': dyn(key), 'patterns': dyn(
        key == '' || size(bytes(key)) > 512 ? [] :
        !isIP(key) && !isCIDR(key) ? [] :
        [cidr(isIP(key) ? key + (key.contains(':') ? '/128' : '/32') : key).masked()].map(own, [string(own.ip()) + '/'].map(address,
          [string(own)] + (!key.contains('/') ? variables.list.lengths :
            dyn([128, 127, 126, 125, 124, 123, 122, 121, 120, 119, 118, 117, 116, 115, 114, 113, 112, 111, 110, 109, 108, 107, 106, 105,
              104, 103, 102, 101, 100, 99, 98, 97, 96, 95, 94, 93, 92, 91, 90, 89, 88, 87, 86, 85, 84, 83, 82, 81,
              80, 79, 78, 77, 76, 75, 74, 73, 72, 71, 70, 69, 68, 67, 66, 65, 64, 63, 62, 61, 60, 59, 58, 57,
              56, 55, 54, 53, 52, 51, 50, 49, 48, 47, 46, 45, 44, 43, 42, 41, 40, 39, 38, 37, 36, 35, 34, 33,
              32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9,
              8, 7, 6, 5, 4, 3, 2, 1, 0])).map(n, n < own.prefixLength(), string(cidr(address + string(n)).masked())))[0])[0]
      )})
  - name: wanted
    expression: |-
      // The keys that nothing excuses. An exception covers a new key only if the request shows its time.
      (variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))).filter(k,
        !variables._waivers.exists(w, w[4].substring(1) == k.key || w[4].substring(1) in k.patterns))
  - name: _unreadable
    expression: |-
      // Refused: the key isn't of the kind that the list holds.
      variables.wanted.filter(k, size(k.patterns) == 0)
  - name: _found
    expression: |-
      // Each key with its entries that haven't ended, and with whether the mirror keeps it during a freeze.
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables.list.keep)),
        'entries': dyn((k.patterns + (size(k.patterns) == 0 || !k.key.contains('/') ? [] :
          [k.patterns.filter(p, p in variables.list.within)].map(wider, size(wider) == 0 ? [] :
            variables.list.within[wider[0]].split('\n').filter(e, cidr(k.patterns[0]).containsIP(cidr(e).ip())))[0])).filter(p,
          p in variables.list.entries && !('vapmirror.io/expires' in variables.list.entries[p] &&
          (oldObject == null ? variables._times : variables._confirmedAt).exists(t, timestamp(t) >= timestamp(variables.list.entries[p]['vapmirror.io/expires'])))))})
  - name: _denied
    expression: |-
      // Refused: an entry covers the key, or a part of it.
      (variables._found.filter(k, size(k.entries) > 0)).filter(k,
        !variables._waiversOfCauses.exists(w, w[2] == '1' &&
        (w[4] == '-' || w[4].substring(1) == dyn(k).key || w[4].substring(1) in dyn(k).?patterns.orValue([]))))
  - name: unconfirmed
    expression: |-
      // Refused: the list is frozen, so an entry for the key may have been added, and the mirror doesn't keep the key.
      variables._found.filter(k, variables.frozen && !k.kept && size(k.entries) == 0)
  - name: unproven
    expression: |-
      // Refused: the key is new, and without a new stamp nothing shows that the lease hasn't ended.
      variables._found.filter(k, !variables.stamped && !variables.frozen && !k.kept && size(k.entries) == 0 && k.key in variables.newKeys)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: r-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
spec:
  policyName: r-lookup
  paramRef:
    name: inventory
    parameterNotFoundAction: Deny
  validationActions: [Deny]
