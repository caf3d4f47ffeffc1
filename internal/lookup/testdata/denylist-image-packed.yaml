apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: r-lookup.2-shards-by-2
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
  annotations:
    vapmirror.io/causes: |-
      unconfirmed:dc189dcad3f72fa3
      denied:7df34368a023ec3e
      unproven:226923b9603a3d55
      unreadable:3ad3230ca0013bf9
      mismatched:c348ec6627e24095
    vapmirror.io/folds-registries: "true"
    vapmirror.io/format: "1"
    vapmirror.io/match: Image
    vapmirror.io/packed: denylist.2-by-2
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
      resources: [configmaps]
  validations:
  - expression: size(variables._keys) == 0 || size(variables.unconfirmed) == 0
    message: |-
      rule r: a key can't be allowed, because the inventory inventory is unconfirmed
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory inventory is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables._keys) == 0 || size(variables._denied) == 0
    message: 'rule r: a key is denied by the inventory inventory; ask the platform team'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables._denied) == 0 ? '' : [variables._denied[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is denied by the inventory inventory' +
        ', whose entry is ' + strings.quote(k.entries[0]) +
        '; ask the platform team')[0]
  - expression: size(variables._keys) == 0 || size(variables.unproven) == 0
    message: 'rule r: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
          '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._keys) == 0 || size(variables._unreadable) == 0
    message: |-
      rule r: a key can't be read as an image
    messageExpression: |-
      size(variables._keys) == 0 || size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k,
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
      'vapmirror.io/confirmed-at' in dyn(params).metadata.annotations ? [dyn(params).metadata.annotations['vapmirror.io/confirmed-at']] : []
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
  - name: _shard
    expression: |-
      // The shard's number comes from its name, which the binding fixes and no edit can change.
      int(dyn(params).metadata.name.find('[0-9]+-of-[^.]+$').split('-')[0])
  - name: list
    expression: |-
      // The match, the lease and the exceptions, as an Allowlist's spec has them.
      {'match': dyn(dyn(params).data.match), 'validUntil': dyn(dyn(params).metadata.annotations['vapmirror.io/valid-until']),
        'narrowed': dyn('vapmirror.io/narrowed' in dyn(params).metadata.annotations),
        ?'confirmedAt': 'vapmirror.io/confirmed-at' in dyn(params).metadata.annotations ?
          optional.of(dyn(dyn(params).metadata.annotations['vapmirror.io/confirmed-at'])) : optional.none(),
        'exceptions': dyn((dyn(params).data.exceptions == '' ? [] : dyn(params).data.exceptions.split('\n')).map(line,
          (line == '' ? [] : line.split('|')).map(t, (!t.contains('%') ? t.substring(1) :
            t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%')))).map(e,
          {'key': e[0], 'kind': e[1], ?'namespace': e[2] == '' ? optional.none() : optional.of(e[2]), 'name': e[3], 'until': e[4],
          ?'group': size(e) > 6 ? optional.of(e[6]) : optional.none()}))}
  - name: _keep
    expression: |-
      // The entries that the mirror keeps during a freeze.
      (dyn(params).data.keep == '' ? [] : dyn(params).data.keep.split('|')).map(t, (!t.contains('%') ? t.substring(1) :
        t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%')))
  - name: frozen
    expression: |-
      // The controller has narrowed the list, or its lease ended before one of the request's stamps.
      variables.list.?narrowed.orValue(false) ||
      variables.stamps.exists(t, timestamp(t) >= timestamp(variables.list.validUntil))
  - name: _agrees
    expression: |-
      // The shard is one of this list's, and has the match that the rule expects.
      dyn(params).data.match == 'Image' && variables._shard < 2 &&
      dyn(params).metadata.name == 'inventory.denylist.' + string(variables._shard) + '-of-2-by-2'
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
      )}).filter(k, size(k.patterns) == 0 ? variables._shard == 0 :
        '%x'.format([k.patterns[0].find('^[^/]*(/[^/:@]+){0,1}')]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() % 2 == variables._shard)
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
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, [dyn((k.patterns + (size(k.patterns) > 0 && k.key.contains('@') ? [k.patterns[2] + k.key.split('@')[0].find(':[^:/]+$')] : [])).map(p,
          !p.contains('\n') && !p.contains('\t'), [p] + dyn(params).data['entries.' + string(
            '%x'.format([p]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() / 64 % int(dyn(params).data.entries))].split('\n' + p + '\n', 2)).
          map(cut, size(cut) == 3, [dyn(cut[2].split('\t', 4))].map(after, [dyn(cut[0]), after[1], after[2]])[0]))].map(found,
        [found.filter(h, h[1] == '' || !(oldObject == null ? variables._times : variables._confirmedAt).exists(t, timestamp(t) >= timestamp(h[1])))].map(hits,
        {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables._keep)),
        'entries': dyn(hits.map(h, h[0])), 'hits': dyn(hits), 'ends': dyn(found.exists(h, h[1] != ''))})[0])[0])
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
  name: r-lookup.2-shards-by-2.0
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
spec:
  policyName: r-lookup.2-shards-by-2
  paramRef:
    name: inventory.denylist.0-of-2-by-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: r-lookup.2-shards-by-2.1
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
spec:
  policyName: r-lookup.2-shards-by-2
  paramRef:
    name: inventory.denylist.1-of-2-by-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
