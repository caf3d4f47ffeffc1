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
    vapmirror.io/folds-registries: "true"
    vapmirror.io/format: "1"
    vapmirror.io/match: Image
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
      rule r: a key can't be read as an image
    messageExpression: |-
      size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be read as an image')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule r: a key can't be looked up, because the rule has match Image and the inventory inventory has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Image and the inventory inventory has another' +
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
      variables.list.?match.orValue('Exact') == 'Image'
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
        // Not a reference: an ID, an address that has more than one spelling, or no image at all.
        key.matches('^(?:sha(?:256|384|512):)?[a-f0-9]+$') ||
        key.startsWith('[') && key.matches('(?i)^\\[(::ffff:[0-9a-f]+:[0-9a-f]+\\]|([^\\]]*:)?0[0-9a-f]|([^\\]]*:)?0::|[^\\]]*::0|([^\\]]*:)?0:0(:[0-9a-f]+)*\\]|:*([0-9a-f]+:+){6}[0-9a-f]+:*\\])') ||
        !key.matches('^(?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\\[(?:[a-fA-F0-9:]+)\\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*(?::[\\w][\\w.-]{0,127})?(?:@(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}))?$') ? [] :
        [key.split('@')[0].find(':[^:/]+$')].map(tag, [key.split('@')[0]].map(named, [named.substring(0, size(named) - size(tag))].map(name,
            // Add the registry and the "library" that a runtime implies, and give the registry its one name.
            [!name.matches('^([^/]*[.:A-Z][^/]*|localhost)/') ? ['docker.io', name] : name.split('/', 2)].map(parts,
              [parts[0].lowerAscii()].map(host,
                // Drop the port of HTTPS, and the leading zeros of any other.
                !host.matches(':(0[0-9]*|443)$') ? host :
                host.matches('[^0-9-].*:0*443$') ? host.substring(0, host.lastIndexOf(':')) :
                host.substring(0, host.lastIndexOf(':') + 1) + host.find('[1-9][0-9]*$|0$')).map(host,
                host in ['docker.io', 'index.docker.io', 'registry.docker.io', 'registry-1.docker.io', 'registry.hub.docker.com'] ?
                  (parts[1].contains('/') ? 'docker.io/' : 'docker.io/library/') + parts[1] :
                // Capitals keep a host that has no dot apart from a path on Docker Hub.
                (host.matches('[.:]|^localhost$') ? host : host.upperAscii()) + '/' + parts[1])[0])[0])[0]).map(repository,
          // A runtime refuses a longer path, and counts a host with an underscore as part of it.
          size(repository) > 255 && size(repository) - size(repository.find('^[^/_]*/')) > 255 ? [] :
          // The digest, or else the tag; then the repository; then each path above it.
          (key.contains('@') ? [repository + '@' + key.split('@')[1], key.split('@')[1]] : [repository + (tag == '' ? ':latest' : tag)]) + [repository] +
          [size(repository.split('/'))].map(parts, (parts <= 4 ? [3, 2, 1] : [16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]).map(n, n < parts,
            repository.substring(0, size(repository) - size(repository.split('/', n + 1)[n])) + '*'))[0])[0])[0]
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
        'entries': dyn((k.patterns + (size(k.patterns) > 0 && k.key.contains('@') ? [k.patterns[2] + k.key.split('@')[0].find(':[^:/]+$')] : [])).filter(p,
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
