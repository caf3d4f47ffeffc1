apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: r-lookup.2-shards
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
  annotations:
    vapmirror.io/causes: |-
      unconfirmed:dc189dcad3f72fa3
      missing:8a59525432238e1b
      unproven:226923b9603a3d55
      unapproved:0ca254ea6c376811
      mismatched:c348ec6627e24095
    vapmirror.io/format: "1"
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
  - expression: size(variables._keys) == 0 || size(variables.missing) == 0
    message: 'rule r: a key is not in the inventory inventory; ask the platform team'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is not in the inventory inventory' +
        '; ask the platform team')[0]
  - expression: size(variables._keys) == 0 || size(variables.unproven) == 0
    message: 'rule r: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
          '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._keys) == 0 || size(variables.unapproved) == 0
    message: 'rule r: a key is in the inventory inventory, but is not approved for this workload; ask the platform team'
    messageExpression: |-
      size(variables._keys) == 0 || size(variables.unapproved) == 0 ? '' : [variables.unapproved[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) + ' is in the inventory inventory, but is not approved for this workload' +
        '; ' + [k.key].map(key, [k.entry[0]].map(entry, ('it belongs to ' + entry.owner))[0])[0])[0]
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
      dyn(params).data.match == 'Exact' && variables._shard < 2 &&
      dyn(params).metadata.name == 'inventory.allowlist.' + string(variables._shard) + '-of-2'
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
      )}).filter(k, !(type(k.key) == string && size(k.key) <= 512) ? variables._shard == 0 :
        '%x'.format([k.patterns[0]]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() % 2 == variables._shard)
  - name: wanted
    expression: |-
      // The keys that nothing excuses. An exception covers a new key only if the request shows its time.
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _found
    expression: |-
      // Each key with its entries that haven't ended, and with whether the mirror keeps it during a freeze.
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, [dyn(k.patterns.filter(p, type(p) == string && size(p) <= 512).map(p,
          !p.contains('\n') && !p.contains('\t'), [p] + dyn(params).data['entries.' + string(
            '%x'.format([p]).findAll('.{1,12}').map(c, (int(double('0x' + c + 'p0')) + 1234567891) % 2147483629).map(x, x * x % 2147483647).sum() / 64 % int(dyn(params).data.entries))].split('\n' + p + '\n', 2)).
          map(cut, size(cut) == 3, [dyn(cut[2].split('\t', 4))].map(after, [dyn(cut[0]), after[1], after[2]])[0]))].map(found,
        [found.filter(h, h[1] == '' || !variables._times.exists(t, timestamp(t) >= timestamp(h[1])))].map(hits,
        {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables._keep)),
        'entries': dyn(hits.map(h, h[0])), 'hits': dyn(hits), 'ends': dyn(found.exists(h, h[1] != '')),
        'entry': dyn((size(hits) == 0 ? [] : [hits[0]]).map(h,
          [(h[2] == '' ? [] : h[2].split('|')).map(t,
            t.startsWith('s') ? dyn((!t.contains('%') ? t.substring(1) :
              t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))) :
            t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
            t == 'n' ? dyn(null) : [(t.substring(1) == '' ? [] : t.substring(1).split(';')).map(t,
              t.startsWith('s') ? dyn((!t.contains('%') ? t.substring(1) :
                t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))) :
              t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
              t == 'n' ? dyn(null) : [(t.substring(1) == '' ? [] : t.substring(1).split('^')).map(t,
                t.startsWith('s') ? dyn((!t.contains('%') ? t.substring(1) :
                  t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))) :
                t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
                t == 'n' ? dyn(null) : [(t.substring(1) == '' ? [] : t.substring(1).split('~')).map(t,
                  t.startsWith('s') ? dyn((!t.contains('%') ? t.substring(1) :
                    t.substring(1).replace('%0A', '\n').replace('%09', '\t').replace('%7C', '|').replace('%3B', ';').replace('%5E', '^').replace('%7E', '~').replace('%25', '%'))) :
                  t.startsWith('i') ? dyn(int(t.substring(1))) : t.startsWith('d') ? dyn(double(t.substring(1))) : t in ['t', 'f'] ? dyn(t == 't') :
                  dyn(null))].map(v, t.startsWith('l') ? dyn(v) :
                  dyn({?v[?0].orValue(0): v[?1], ?v[?2].orValue(0): v[?3], ?v[?4].orValue(0): v[?5], ?v[?6].orValue(0): v[?7],
                    ?v[?8].orValue(0): v[?9], ?v[?10].orValue(0): v[?11], ?v[?12].orValue(0): v[?13], ?v[?14].orValue(0): v[?15],
                    ?v[?16].orValue(0): v[?17], ?v[?18].orValue(0): v[?19], ?v[?20].orValue(0): v[?21], ?v[?22].orValue(0): v[?23],
                    ?v[?24].orValue(0): v[?25], ?v[?26].orValue(0): v[?27], ?v[?28].orValue(0): v[?29], ?v[?30].orValue(0): v[?31],
                    ?v[?32].orValue(0): v[?33], ?v[?34].orValue(0): v[?35], ?v[?36].orValue(0): v[?37], ?v[?38].orValue(0): v[?39],
                    ?v[?40].orValue(0): v[?41], ?v[?42].orValue(0): v[?43], ?v[?44].orValue(0): v[?45], ?v[?46].orValue(0): v[?47],
                    ?v[?48].orValue(0): v[?49], ?v[?50].orValue(0): v[?51], ?v[?52].orValue(0): v[?53], ?v[?54].orValue(0): v[?55],
                    ?v[?56].orValue(0): v[?57], ?v[?58].orValue(0): v[?59], ?v[?60].orValue(0): v[?61], ?v[?62].orValue(0): v[?63]}))[0])].map(v, t.startsWith('l') ? dyn(v) :
                dyn({?v[?0].orValue(0): v[?1], ?v[?2].orValue(0): v[?3], ?v[?4].orValue(0): v[?5], ?v[?6].orValue(0): v[?7],
                  ?v[?8].orValue(0): v[?9], ?v[?10].orValue(0): v[?11], ?v[?12].orValue(0): v[?13], ?v[?14].orValue(0): v[?15],
                  ?v[?16].orValue(0): v[?17], ?v[?18].orValue(0): v[?19], ?v[?20].orValue(0): v[?21], ?v[?22].orValue(0): v[?23],
                  ?v[?24].orValue(0): v[?25], ?v[?26].orValue(0): v[?27], ?v[?28].orValue(0): v[?29], ?v[?30].orValue(0): v[?31],
                  ?v[?32].orValue(0): v[?33], ?v[?34].orValue(0): v[?35], ?v[?36].orValue(0): v[?37], ?v[?38].orValue(0): v[?39],
                  ?v[?40].orValue(0): v[?41], ?v[?42].orValue(0): v[?43], ?v[?44].orValue(0): v[?45], ?v[?46].orValue(0): v[?47],
                  ?v[?48].orValue(0): v[?49], ?v[?50].orValue(0): v[?51], ?v[?52].orValue(0): v[?53], ?v[?54].orValue(0): v[?55],
                  ?v[?56].orValue(0): v[?57], ?v[?58].orValue(0): v[?59], ?v[?60].orValue(0): v[?61], ?v[?62].orValue(0): v[?63]}))[0])].map(v, t.startsWith('l') ? dyn(v) :
              dyn({?v[?0].orValue(0): v[?1], ?v[?2].orValue(0): v[?3], ?v[?4].orValue(0): v[?5], ?v[?6].orValue(0): v[?7],
                ?v[?8].orValue(0): v[?9], ?v[?10].orValue(0): v[?11], ?v[?12].orValue(0): v[?13], ?v[?14].orValue(0): v[?15],
                ?v[?16].orValue(0): v[?17], ?v[?18].orValue(0): v[?19], ?v[?20].orValue(0): v[?21], ?v[?22].orValue(0): v[?23],
                ?v[?24].orValue(0): v[?25], ?v[?26].orValue(0): v[?27], ?v[?28].orValue(0): v[?29], ?v[?30].orValue(0): v[?31],
                ?v[?32].orValue(0): v[?33], ?v[?34].orValue(0): v[?35], ?v[?36].orValue(0): v[?37], ?v[?38].orValue(0): v[?39],
                ?v[?40].orValue(0): v[?41], ?v[?42].orValue(0): v[?43], ?v[?44].orValue(0): v[?45], ?v[?46].orValue(0): v[?47],
                ?v[?48].orValue(0): v[?49], ?v[?50].orValue(0): v[?51], ?v[?52].orValue(0): v[?53], ?v[?54].orValue(0): v[?55],
                ?v[?56].orValue(0): v[?57], ?v[?58].orValue(0): v[?59], ?v[?60].orValue(0): v[?61], ?v[?62].orValue(0): v[?63]}))[0]) +
            (h[1] == '' ? [] : [dyn('vapmirror.io/expires'), dyn(h[1])])].map(v,
            {?v[?0].orValue(0): v[?1], ?v[?2].orValue(0): v[?3], ?v[?4].orValue(0): v[?5], ?v[?6].orValue(0): v[?7],
              ?v[?8].orValue(0): v[?9], ?v[?10].orValue(0): v[?11], ?v[?12].orValue(0): v[?13], ?v[?14].orValue(0): v[?15],
              ?v[?16].orValue(0): v[?17], ?v[?18].orValue(0): v[?19], ?v[?20].orValue(0): v[?21], ?v[?22].orValue(0): v[?23],
              ?v[?24].orValue(0): v[?25], ?v[?26].orValue(0): v[?27], ?v[?28].orValue(0): v[?29], ?v[?30].orValue(0): v[?31],
              ?v[?32].orValue(0): v[?33], ?v[?34].orValue(0): v[?35], ?v[?36].orValue(0): v[?37], ?v[?38].orValue(0): v[?39],
              ?v[?40].orValue(0): v[?41], ?v[?42].orValue(0): v[?43], ?v[?44].orValue(0): v[?45], ?v[?46].orValue(0): v[?47],
              ?v[?48].orValue(0): v[?49], ?v[?50].orValue(0): v[?51], ?v[?52].orValue(0): v[?53], ?v[?54].orValue(0): v[?55],
              ?v[?56].orValue(0): v[?57], ?v[?58].orValue(0): v[?59], ?v[?60].orValue(0): v[?61], ?v[?62].orValue(0): v[?63]})[0]))})[0])[0])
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
      variables._answered.filter(k, !(size(k.entries) > 0 && !(k.hits[0][2] == 'svapmirror.io/withheld|t')))
  - name: _listed
    expression: |-
      // The keys that an entry covers.
      variables._answered.filter(k, size(k.entries) > 0 && !(k.hits[0][2] == 'svapmirror.io/withheld|t'))
  - name: unproven
    expression: |-
      // Refused: the key is new, and without a new stamp nothing shows that the lease, or the entry, hasn't ended.
      variables.stamped ? [] : variables._listed.filter(k, k.key in variables.newKeys && (!k.kept ||
        k.ends))
  - name: unapproved
    expression: |-
      // Refused: the rule's own expression is false for the key and its entry.
      variables._listed.filter(k, ![k.key].all(key, [k.entry[0]].all(entry,
        (request.namespace in entry.namespaces))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: r-lookup.2-shards.0
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
spec:
  policyName: r-lookup.2-shards
  paramRef:
    name: inventory.allowlist.0-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: r-lookup.2-shards.1
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
spec:
  policyName: r-lookup.2-shards
  paramRef:
    name: inventory.allowlist.1-of-2
    namespace: vapmirror-system
    parameterNotFoundAction: Deny
  validationActions: [Deny]
