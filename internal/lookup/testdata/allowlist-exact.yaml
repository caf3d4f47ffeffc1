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
      missing:0335cea65c3da77f
      unproven:2315d05fe4090ae1
      unapproved:31ea521b23262c42
      mismatched:c348ec6627e24095
    vapmirror.io/format: "1"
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
  - expression: size(variables.missing) == 0
    message: 'rule r: a key is not in the inventory inventory; ask the platform team'
    messageExpression: |-
      size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is not in the inventory inventory' +
        '; ask the platform team')[0]
  - expression: size(variables.unproven) == 0
    message: 'rule r: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
          '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables.unapproved) == 0
    message: 'rule r: a key is in the inventory inventory, but is not approved for this workload; ask the platform team'
    messageExpression: |-
      size(variables.unapproved) == 0 ? '' : [variables.unapproved[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is in the inventory inventory, but is not approved for this workload' +
        '; ' + [k.key].map(key, [variables.list.entries[k.entries[0]]].map(entry, ('it belongs to ' + entry.owner))[0])[0])[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule r: a key can't be looked up, because the rule has match Exact and the inventory inventory has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Exact and the inventory inventory has another' +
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
      variables.list.?match.orValue('Exact') == 'Exact'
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
        [key]
      )})
  - name: wanted
    expression: |-
      // The keys that nothing excuses. An exception covers a new key only if the request shows its time.
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _found
    expression: |-
      // Each key with its entries that haven't ended, and with whether the mirror keeps it during a freeze.
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables.list.keep)),
        'entries': dyn(k.patterns.filter(p,
          p in variables.list.entries && !('vapmirror.io/expires' in variables.list.entries[p] &&
          variables._times.exists(t, timestamp(t) >= timestamp(variables.list.entries[p]['vapmirror.io/expires'])))))})
  - name: unconfirmed
    expression: |-
      // Refused: the list is frozen, and the mirror doesn't keep the key.
      variables._found.filter(k, variables.frozen && !k.kept)
  - name: _answered
    expression: |-
      // The keys that the list's entries decide. One whose refusal for the freeze is waived is among them.
      !variables.frozen ? variables._found : variables._found.filter(k, !variables.unconfirmed.exists(u, u.key == k.key))
  - name: missing
    expression: |-
      // Refused: no entry covers the key, or the most specific one is withheld.
      variables._answered.filter(k, !(size(k.entries) > 0 && !('vapmirror.io/withheld' in variables.list.entries[k.entries[0]])))
  - name: _listed
    expression: |-
      // The keys that an entry covers.
      variables._answered.filter(k, size(k.entries) > 0 && !('vapmirror.io/withheld' in variables.list.entries[k.entries[0]]))
  - name: unproven
    expression: |-
      // Refused: the key is new, and without a new stamp nothing shows that the lease, or the entry, hasn't ended.
      variables.stamped ? [] : variables._listed.filter(k, k.key in variables.newKeys && (!k.kept ||
        k.patterns.exists(p, p in variables.list.entries && 'vapmirror.io/expires' in variables.list.entries[p])))
  - name: unapproved
    expression: |-
      // Refused: the rule's own expression is false for the key and its entry.
      variables._listed.filter(k, ![k.key].all(key, [variables.list.entries[k.entries[0]]].all(entry,
        (request.namespace in entry.namespaces))))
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
