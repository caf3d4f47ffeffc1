apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hosts-lookup-known.2-shards
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: hosts
  annotations:
    vapmirror.io/match: Domain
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
      rule hosts: a key can't be allowed, because the inventory hosts is unconfirmed
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory hosts is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables._keys) == 0 || size(variables.missing) == 0
    message: 'rule hosts: a key is not in the inventory hosts'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' is not in the inventory hosts')[0]
  - expression: size(variables._keys) == 0 || size(variables.unproven) == 0
    message: 'rule hosts: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._keys) == 0 || size(variables.unapproved) == 0
    message: 'rule hosts: a key is in the inventory hosts, but is not approved for this workload'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unapproved) == 0 ? '' : [variables.unapproved[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' is in the inventory hosts, but is not approved for this workload' +
        ' by the entry ' + strings.quote(k.entries[0]))[0]
  - expression: size(variables._keys) == 0 || size(variables._unreadable) == 0
    message: |-
      rule hosts: a key can't be read as a host
    messageExpression: |-
      size(variables._keys) == 0 || size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' can\'t be read as a host')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule hosts: a key can't be looked up, because the rule has match Domain and the inventory hosts has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Domain and the inventory hosts has another' +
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
    expression: object.spec.rules.map(r, r.host)
  - name: oldKeys
    expression: oldObject.spec.rules.map(r, r.host)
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
      dyn(params).data.match == 'Domain' && variables._shard < 2 &&
        dyn(params).metadata.name == 'hosts.allowlist.' + string(variables._shard) + '-of-2'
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
      !variables._agrees ? [] : variables.checked.map(key, {'key': dyn(key), 'patterns': dyn(key == '' || size(bytes(key)) > 512 ? [] :
      [(key.endsWith('.') ? key.substring(0, size(key) - 1) : key).lowerAscii()].map(host,
        !host.matches('^([*][.])?([a-z0-9_-]+[.])*[a-z0-9_-]+$') ? [] : [size(host.split('.'))].map(labels,
          host.startsWith('*') && labels > 17 ? [] :
          [host] + (labels <= 4 ? [3, 2, 1] : [16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]).map(n, n < labels, '*.' + host.split('.', labels - n + 1)[labels - n]))[0])[0])}).filter(k, size(k.patterns) == 0 ? variables._shard == 0 :
        '%x'.format([k.patterns[0]]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() % 2 == variables._shard)
  - name: wanted
    expression: |-
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _unreadable
    expression: variables.wanted.filter(k, size(k.patterns) == 0)
  - name: _found
    expression: |-
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, [dyn(k.patterns.map(p, !p.contains('\n') && !p.contains('\t'), [p] + dyn(params).data['entries.' + string(
            '%x'.format([p]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() / 64 % int(dyn(params).data.entries))].split('\n' + p + '\n', 2)).
            map(cut, size(cut) == 3, [dyn(cut[2].split('\t', 4))].map(after, [dyn(cut[0]), after[1], after[2]])[0]))].map(found,
        [found.filter(h, h[1] == '' || !(variables._timed ? variables._newStamps : variables.stamps).exists(t, timestamp(t) >= timestamp(h[1])))].map(hits, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables._keep)),
        'entries': dyn(hits.map(h, h[0])), 'hits': dyn(hits), 'ends': dyn(found.exists(h, h[1] != '')),
        'entry': dyn((size(hits) == 0 ? [] : [hits[0]]).map(h, [(h[2] == '' ? [] : h[2].split('|')).map(t, t.startsWith('s') ? dyn((!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))) :
          t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
          t == 'n' ? dyn(null) : [(t.substring(1) == '' ? [] : t.substring(1).split(';')).map(t, t.startsWith('s') ? dyn((!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))) :
          t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
          t == 'n' ? dyn(null) : [(t.substring(1) == '' ? [] : t.substring(1).split('^')).map(t, t.startsWith('s') ? dyn((!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))) :
          t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
          t == 'n' ? dyn(null) : [(t.substring(1) == '' ? [] : t.substring(1).split('~')).map(t, t.startsWith('s') ? dyn((!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))) :
          t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
          dyn(null))].map(v, t.startsWith('l') ? dyn(v) : dyn({?v[?0].orValue(0): v[?1], ?v[?2].orValue(0): v[?3], ?v[?4].orValue(0): v[?5], ?v[?6].orValue(0): v[?7], ?v[?8].orValue(0): v[?9], ?v[?10].orValue(0): v[?11], ?v[?12].orValue(0): v[?13], ?v[?14].orValue(0): v[?15], ?v[?16].orValue(0): v[?17], ?v[?18].orValue(0): v[?19], ?v[?20].orValue(0): v[?21], ?v[?22].orValue(0): v[?23], ?v[?24].orValue(0): v[?25], ?v[?26].orValue(0): v[?27], ?v[?28].orValue(0): v[?29], ?v[?30].orValue(0): v[?31], ?v[?32].orValue(0): v[?33], ?v[?34].orValue(0): v[?35], ?v[?36].orValue(0): v[?37], ?v[?38].orValue(0): v[?39], ?v[?40].orValue(0): v[?41], ?v[?42].orValue(0): v[?43], ?v[?44].orValue(0): v[?45], ?v[?46].orValue(0): v[?47], ?v[?48].orValue(0): v[?49], ?v[?50].orValue(0): v[?51], ?v[?52].orValue(0): v[?53], ?v[?54].orValue(0): v[?55], ?v[?56].orValue(0): v[?57], ?v[?58].orValue(0): v[?59], ?v[?60].orValue(0): v[?61], ?v[?62].orValue(0): v[?63]}))[0])].map(v, t.startsWith('l') ? dyn(v) : dyn({?v[?0].orValue(0): v[?1], ?v[?2].orValue(0): v[?3], ?v[?4].orValue(0): v[?5], ?v[?6].orValue(0): v[?7], ?v[?8].orValue(0): v[?9], ?v[?10].orValue(0): v[?11], ?v[?12].orValue(0): v[?13], ?v[?14].orValue(0): v[?15], ?v[?16].orValue(0): v[?17], ?v[?18].orValue(0): v[?19], ?v[?20].orValue(0): v[?21], ?v[?22].orValue(0): v[?23], ?v[?24].orValue(0): v[?25], ?v[?26].orValue(0): v[?27], ?v[?28].orValue(0): v[?29], ?v[?30].orValue(0): v[?31], ?v[?32].orValue(0): v[?33], ?v[?34].orValue(0): v[?35], ?v[?36].orValue(0): v[?37], ?v[?38].orValue(0): v[?39], ?v[?40].orValue(0): v[?41], ?v[?42].orValue(0): v[?43], ?v[?44].orValue(0): v[?45], ?v[?46].orValue(0): v[?47], ?v[?48].orValue(0): v[?49], ?v[?50].orValue(0): v[?51], ?v[?52].orValue(0): v[?53], ?v[?54].orValue(0): v[?55], ?v[?56].orValue(0): v[?57], ?v[?58].orValue(0): v[?59], ?v[?60].orValue(0): v[?61], ?v[?62].orValue(0): v[?63]}))[0])].map(v, t.startsWith('l') ? dyn(v) : dyn({?v[?0].orValue(0): v[?1], ?v[?2].orValue(0): v[?3], ?v[?4].orValue(0): v[?5], ?v[?6].orValue(0): v[?7], ?v[?8].orValue(0): v[?9], ?v[?10].orValue(0): v[?11], ?v[?12].orValue(0): v[?13], ?v[?14].orValue(0): v[?15], ?v[?16].orValue(0): v[?17], ?v[?18].orValue(0): v[?19], ?v[?20].orValue(0): v[?21], ?v[?22].orValue(0): v[?23], ?v[?24].orValue(0): v[?25], ?v[?26].orValue(0): v[?27], ?v[?28].orValue(0): v[?29], ?v[?30].orValue(0): v[?31], ?v[?32].orValue(0): v[?33], ?v[?34].orValue(0): v[?35], ?v[?36].orValue(0): v[?37], ?v[?38].orValue(0): v[?39], ?v[?40].orValue(0): v[?41], ?v[?42].orValue(0): v[?43], ?v[?44].orValue(0): v[?45], ?v[?46].orValue(0): v[?47], ?v[?48].orValue(0): v[?49], ?v[?50].orValue(0): v[?51], ?v[?52].orValue(0): v[?53], ?v[?54].orValue(0): v[?55], ?v[?56].orValue(0): v[?57], ?v[?58].orValue(0): v[?59], ?v[?60].orValue(0): v[?61], ?v[?62].orValue(0): v[?63]}))[0]) + (h[1] == '' ? [] : [dyn('vapmirror.io/expires'), dyn(h[1])])].map(v,
          {?v[?0].orValue(0): v[?1], ?v[?2].orValue(0): v[?3], ?v[?4].orValue(0): v[?5], ?v[?6].orValue(0): v[?7], ?v[?8].orValue(0): v[?9], ?v[?10].orValue(0): v[?11], ?v[?12].orValue(0): v[?13], ?v[?14].orValue(0): v[?15], ?v[?16].orValue(0): v[?17], ?v[?18].orValue(0): v[?19], ?v[?20].orValue(0): v[?21], ?v[?22].orValue(0): v[?23], ?v[?24].orValue(0): v[?25], ?v[?26].orValue(0): v[?27], ?v[?28].orValue(0): v[?29], ?v[?30].orValue(0): v[?31], ?v[?32].orValue(0): v[?33], ?v[?34].orValue(0): v[?35], ?v[?36].orValue(0): v[?37], ?v[?38].orValue(0): v[?39], ?v[?40].orValue(0): v[?41], ?v[?42].orValue(0): v[?43], ?v[?44].orValue(0): v[?45], ?v[?46].orValue(0): v[?47], ?v[?48].orValue(0): v[?49], ?v[?50].orValue(0): v[?51], ?v[?52].orValue(0): v[?53], ?v[?54].orValue(0): v[?55], ?v[?56].orValue(0): v[?57], ?v[?58].orValue(0): v[?59], ?v[?60].orValue(0): v[?61], ?v[?62].orValue(0): v[?63]})[0]))})[0])[0])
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
  - name: unapproved
    expression: |-
      variables._listed.filter(k, ![k.key].all(key, [k.entry[0]].all(entry,
        (entry.team == request.namespace))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hosts-lookup-known.2-shards.0
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: hosts
spec:
  policyName: hosts-lookup-known.2-shards
  paramRef:
    name: hosts.allowlist.0-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hosts-lookup-known.2-shards.1
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: hosts
spec:
  policyName: hosts-lookup-known.2-shards
  paramRef:
    name: hosts.allowlist.1-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: hosts-lookup-denied.2-shards
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: hosts
  annotations:
    vapmirror.io/match: Domain
    vapmirror.io/packed: denylist.2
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
      rule hosts: a key can't be allowed, because the inventory denied is unconfirmed
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory denied is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables._keys) == 0 || size(variables._denied) == 0
    message: 'rule hosts: a key is denied by the inventory denied'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables._denied) == 0 ? '' : [variables._denied[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' is denied by the inventory denied' +
        ', whose entry is ' + strings.quote(k.entries[0]))[0]
  - expression: size(variables._keys) == 0 || size(variables.unproven) == 0
    message: 'rule hosts: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._keys) == 0 || size(variables._unreadable) == 0
    message: |-
      rule hosts: a key can't be read as a host
    messageExpression: |-
      size(variables._keys) == 0 || size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' can\'t be read as a host')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule hosts: a key can't be looked up, because the rule has match Domain and the inventory denied has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule hosts: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Domain and the inventory denied has another' +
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
    expression: object.spec.rules.map(r, r.host)
  - name: oldKeys
    expression: oldObject.spec.rules.map(r, r.host)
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
      dyn(params).data.match == 'Domain' && variables._shard < 2 &&
        dyn(params).metadata.name == 'denied.denylist.' + string(variables._shard) + '-of-2'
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
      !variables._agrees ? [] : variables.checked.map(key, {'key': dyn(key), 'patterns': dyn(key == '' || size(bytes(key)) > 512 ? [] :
      [(key.endsWith('.') ? key.substring(0, size(key) - 1) : key).lowerAscii()].map(host,
        !host.matches('^([*][.])?([a-z0-9_-]+[.])*[a-z0-9_-]+$') ? [] : [size(host.split('.'))].map(labels,
          host.startsWith('*') && labels > 17 ? [] :
          [host] + (labels <= 4 ? [3, 2, 1] : [16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]).map(n, n < labels, '*.' + host.split('.', labels - n + 1)[labels - n]))[0])[0])}).filter(k, size(k.patterns) == 0 ? variables._shard == 0 :
        k.key.startsWith('*') || '%x'.format([k.patterns[0]]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() % 2 == variables._shard)
  - name: wanted
    expression: |-
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _unreadable
    expression: variables.wanted.filter(k, size(k.patterns) == 0)
  - name: _found
    expression: |-
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, [dyn((k.patterns + (size(k.patterns) == 0 || !k.key.startsWith('*') ? [] :
          [k.patterns.map(p, !p.contains('\n') && !p.contains('\t'), [p] + dyn(params).data['within.' + string(
            '%x'.format([p]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() / 64 % int(dyn(params).data.within))].split('\n' + p + '\n', 2)).
            map(cut, size(cut) == 3, [dyn(cut[2].split('\t', 3))].map(after, [dyn(cut[0]), after[1]])[0])].map(wider, size(wider) == 0 ? [] :
            (wider[0][1] == '' ? [] : wider[0][1].split('|')).map(t, (!t.contains('%') ? t.substring(1) : t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))).filter(e, e.endsWith(k.patterns[0].substring(1))))[0])).map(p, !p.contains('\n') && !p.contains('\t'), [p] + dyn(params).data['entries.' + string(
            '%x'.format([p]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() / 64 % int(dyn(params).data.entries))].split('\n' + p + '\n', 2)).
            map(cut, size(cut) == 3, [dyn(cut[2].split('\t', 4))].map(after, [dyn(cut[0]), after[1], after[2]])[0]))].map(found,
        [found.filter(h, h[1] == '' || !(variables._timed ? variables._newStamps : []).exists(t, timestamp(t) >= timestamp(h[1])))].map(hits, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables._keep)),
        'entries': dyn(hits.map(h, h[0])), 'hits': dyn(hits), 'ends': dyn(found.exists(h, h[1] != ''))})[0])[0])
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
  name: hosts-lookup-denied.2-shards.0
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: hosts
spec:
  policyName: hosts-lookup-denied.2-shards
  paramRef:
    name: denied.denylist.0-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: hosts-lookup-denied.2-shards.1
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: hosts
spec:
  policyName: hosts-lookup-denied.2-shards
  paramRef:
    name: denied.denylist.1-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
