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
    vapmirror.io/match: Prefix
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
      rule r: a key can't be read as a key of 1 to 512 bytes, with at most 128 characters before a final *
    messageExpression: |-
      size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be read as a key of 1 to 512 bytes, with at most 128 characters before a final *')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule r: a key can't be looked up, because the rule has match Prefix and the inventory inventory has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Prefix and the inventory inventory has another' +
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
      oldObject == null ||
        request.resource.resource != 'pods' ? variables.keys : variables.newKeys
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
      variables.list.?match.orValue('Exact') == 'Prefix'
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
        key.endsWith('*') && size(key) > 128 + 1 ? [] :
        [size(key) > 128 ? 128 : size(key) - (key.endsWith('*') ? 1 : 0)].map(most, [key.substring(0, most)].map(stem,
          [key] + (!key.endsWith('*') ? variables.list.lengths :
            dyn([128, 127, 126, 125, 124, 123, 122, 121, 120, 119, 118, 117, 116, 115, 114, 113, 112, 111, 110, 109, 108, 107, 106, 105,
              104, 103, 102, 101, 100, 99, 98, 97, 96, 95, 94, 93, 92, 91, 90, 89, 88, 87, 86, 85, 84, 83, 82, 81,
              80, 79, 78, 77, 76, 75, 74, 73, 72, 71, 70, 69, 68, 67, 66, 65, 64, 63, 62, 61, 60, 59, 58, 57,
              56, 55, 54, 53, 52, 51, 50, 49, 48, 47, 46, 45, 44, 43, 42, 41, 40, 39, 38, 37, 36, 35, 34, 33,
              32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9,
              8, 7, 6, 5, 4, 3, 2, 1, 0])).map(n, n <= most, stem.substring(0, n) + '*'))[0])[0]
      )})
  - name: wanted
    expression: |-
      // The keys that nothing excuses. An exception covers a new key only if the request shows its time.
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _unreadable
    expression: |-
      // Refused: the key isn't of the kind that the list holds.
      variables.wanted.filter(k, size(k.patterns) == 0)
  - name: _found
    expression: |-
      // Each key with its entries that haven't ended, and with whether the mirror keeps it during a freeze.
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables.list.keep)),
        'entries': dyn((k.patterns + (size(k.patterns) == 0 || !k.key.endsWith('*') ? [] :
          [k.patterns.filter(p, p in variables.list.within)].map(wider, size(wider) == 0 ? [] :
            variables.list.within[wider[0]].split('\n').filter(e, e.startsWith(k.key.substring(0, size(k.key) - 1))))[0])).filter(p,
          p in variables.list.entries && !('vapmirror.io/expires' in variables.list.entries[p] &&
          (oldObject == null ? variables._times : variables._confirmedAt).exists(t, timestamp(t) >= timestamp(variables.list.entries[p]['vapmirror.io/expires'])))))})
  - name: _denied
    expression: |-
      // Refused: an entry covers the key, or a part of it.
      variables._found.filter(k, size(k.entries) > 0)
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
