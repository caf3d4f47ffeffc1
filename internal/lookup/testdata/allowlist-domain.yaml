apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: r-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
  annotations:
    vapmirror.io/causes: |-
      unconfirmed:bfd9102dba9331a6
      missing:f872f361440d6810
      unproven:ba4d2cdccb66fb85
      unapproved:fae17de75ad923a8
      unreadable:20655bdbb0894da1
      mismatched:c348ec6627e24095
    vapmirror.io/format: "2"
    vapmirror.io/list-kind: Allowlist
    vapmirror.io/list-namespace: vapmirror-system
    vapmirror.io/match: Domain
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
  - expression: size(variables._ownKeys) == 0 || size(variables.unconfirmed) == 0
    message: |-
      rule r: a key can't be allowed, because the inventory inventory is unconfirmed; see: vapmirror status inventory
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' can\'t be allowed, because the inventory inventory is unconfirmed' +
        ('vapmirror.io/confirmed-at' in variables._annotations ? ' since ' + variables._annotations['vapmirror.io/confirmed-at'] : '') +
        (variables._annotations['vapmirror.io/valid-until'].startsWith('1970-') ? '; it has never answered' :
          '; its lease ended at ' + variables._annotations['vapmirror.io/valid-until']) +
        '; try again once it answers, or ask an administrator to run: vapmirror status inventory')[0]
  - expression: size(variables._ownKeys) == 0 || size(variables.missing) == 0
    message: 'rule r: a key is not in the inventory inventory; ask the platform team'
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' is not in the inventory inventory' +
        '; ask the platform team')[0]
  - expression: size(variables._ownKeys) == 0 || size(variables.unproven) == 0
    message: |-
      rule r: a key is allowed only until a set time, and this update doesn't show that it came before then
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' is allowed only until a set time, and this update doesn\'t show that it came before then' +
        '; ' + [dyn(oldObject).metadata].map(stored, [string(stored.?resourceVersion.orValue('1'))].map(version,
          // The names of some kinds may have any character, and must not reach a shell.
          ['kubectl patch ' + request.resource.resource + (request.resource.group == '' ? '' : '.' + request.resource.group) +
            ' ' + (stored.name.matches('^[a-z0-9][-.:a-z0-9]*$') ? string(stored.name) : 'NAME') +
            ('namespace' in stored ? ' -n ' + string(stored['namespace']) : '') + ' --type=merge -p '].map(patch,
          !(request.?subResource.orValue('') == '') ? 'this request has no way to show its time' :
          size(stored.?managedFields.orValue([])) == 0 ||
          size(stored.managedFields.filter(m, m.?operation.orValue('') == 'Update')) >= 9 ?
            'first reset the managedFields: ' + patch + '\'{"metadata":{"managedFields":[{"manager":"reset","operation":"Update",' +
            '"apiVersion":"' + string(dyn(oldObject).apiVersion) + '","fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{}}}]}}\'' :
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ?
            'run: ' + patch + '\'{"spec":{"paused":null},"metadata":{"annotations":{"vapmirror.io/stamp":"' + version + '"}}}\'' :
          'run the same kubectl command with this at its end: --dry-run=client -o yaml | ' +
          'kubectl annotate --local -f - -o yaml --overwrite vapmirror.io/stamp=' + version + ' | kubectl replace -f -')[0])[0])[0])[0]
  - expression: size(variables._ownKeys) == 0 || size(variables.unapproved) == 0
    message: 'rule r: a key is in the inventory inventory, but is not approved for this workload; ask the platform team'
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables.unapproved) == 0 ? '' : [variables.unapproved[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' is in the inventory inventory, but is not approved for this workload' +
        ' by the entry ' +
          strings.quote([k.row].map(row, row[0])[0]) +
        '; ' + [k.key].map(key, [[k.row].map(row,
            [url('/?' + row[2]).getQuery()].map(query,
              dyn({
                ?'owner': query[?'owner'].orValue([]).map(text,
                  text.startsWith('s') ? dyn(text.substring(1)) : text in ['t', 'f'] ? dyn(text == 't') :
                  text.startsWith('i') ? dyn(int(text.substring(1))) : text.startsWith('d') ? dyn(double(text.substring(1))) :
                  text == 'n' ? dyn(null) : text.startsWith('l') ? dyn([]) : dyn({}))[?0]}))[0])[0]].map(entry,
          ('it belongs to ' + entry.owner))[0])[0])[0]
  - expression: size(variables._ownKeys) == 0 || size(variables._unreadable) == 0
    message: |-
      rule r: a key can't be read as a host
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' can\'t be read as a host')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule r: a key can't be looked up, because the rule has match Domain and the inventory inventory differs
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' can\'t be looked up, because the rule has match Domain and the inventory inventory' +
        (dyn(params).data.kind != 'Allowlist' ? ' is no Allowlist' :
          dyn(params).data.match != 'Domain' ? ' has another, ' + dyn(params).data.match : ' is not in vapmirror-system'))[0]
  failurePolicy: Fail
  matchConditions:
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || (
      dyn(object).?data.?keys != dyn(oldObject).?data.?keys)
  - name: is-a-shard-or-may-be-frozen
    expression: |-
      !('vapmirror.io/head' in dyn(params).metadata.labels) || oldObject != null ||
      has(dyn(params).metadata.deletionTimestamp) || 'vapmirror.io/narrowed' in dyn(params).metadata.annotations ||
      timestamp(dyn(object).metadata.creationTimestamp) >= timestamp(dyn(params).metadata.annotations['vapmirror.io/valid-until'])
  variables:
  - name: _isHead
    expression: |-
      // The policy runs once for the list's head, which has the lease, and once for each shard of its entries. All must admit.
      'vapmirror.io/head' in dyn(params).metadata.labels
  - name: _annotations
    expression: |-
      // The list's state. Unlike a shard's entries, it can change in place.
      dyn(params).metadata.annotations
  - name: _timerHasFired
    expression: |-
      // Kubernetes deletes the head when its timer ends, and a finalizer keeps it in place. That needs nothing of ours to run.
      variables._isHead && has(dyn(params).metadata.deletionTimestamp)
  - name: stamps
    expression: |-
      // Every time stamp of the object, whoever wrote it.
      oldObject == null ? [dyn(object).metadata.creationTimestamp] :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time)
  - name: _showsTime
    expression: |-
      // Whether the API server's own stamp is among the request's: it is on a create, and on an update that sets a field.
      // The check is repeated for each level of the object, since CEL has no recursion.
      oldObject == null ||
      dyn(object).metadata.?managedFields.orValue([]).exists(m, has(m.time)) &&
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
        false))))))))))))))))))))))))))))))))))))))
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
  - name: frozen
    expression: |-
      // The lease has ended. The timer, the controller and the request's stamps can each show that alone.
      variables._timerHasFired || 'vapmirror.io/narrowed' in variables._annotations ||
      variables._isHead && variables.stamps.exists(t, timestamp(t) >= timestamp(variables._annotations['vapmirror.io/valid-until']))
  - name: _exceptions
    expression: |-
      // The list's exceptions that name this object, and that the stamps don't show to have ended.
      !('vapmirror.io/exceptions' in variables._annotations) ? [] :
      variables._annotations['vapmirror.io/exceptions'].split('\n').map(line, line.split('\t')).map(field,
        {'key': field[0].replace('%0A', '\n').replace('%09', '\t').replace('%25', '%'), 'group': field[1], 'kind': field[2],
          'namespace': field[3], 'name': field[4].replace('%0A', '\n').replace('%09', '\t').replace('%25', '%'), 'until': field[5]}).filter(e,
        (e.kind == request.kind.kind && e.name == object.metadata.?name.orValue('') &&
          (e.group != '' ? e.group == request.kind.group :
            request.kind.group in [''])) &&
        (e['namespace'] == request.?namespace.orValue('') || e['namespace'] == '' && request.kind.group == '' && e.kind == 'Namespace') &&
        variables.stamps.all(t, timestamp(t) < timestamp(e.until)))
  - name: excepted
    expression: |-
      // The keys of those exceptions. A shard takes the stamps' word, and the head makes sure.
      variables._exceptions.filter(e, !variables._isHead ||
        (!variables._timerHasFired && 'vapmirror.io/not-after' in variables._annotations &&
          timestamp(e.until) >= timestamp(variables._annotations['vapmirror.io/not-after']) || variables._showsTime)).map(e, e.key)
  - name: _leaseMayRefuse
    expression: |-
      // The head has nothing to say of most requests.
      variables.frozen || size(variables._exceptions) > 0
  - name: _isExpectedList
    expression: |-
      // Under another kind or match the entries would mean something else, and in another namespace anyone might write them.
      dyn(params).data.kind == 'Allowlist' && dyn(params).data.match == 'Domain' &&
      dyn(params).metadata['namespace'] == 'vapmirror-system'
  - name: _mismatched
    expression: |-
      // Refused: the list isn't what the rule was rendered for.
      variables._isExpectedList ? [] : variables.checked.map(key, {'key': key})
  - name: _keys
    expression: |-
      // The keys that this param may have to refuse, each with its parts in normal form. One that can't be read has no parts.
      !variables._isExpectedList || variables._isHead && !variables._leaseMayRefuse ? [] : variables.checked.map(key,
        key == '' || size(bytes(key)) > 512 ? {'key': dyn(key)} :
        [(key.endsWith('.') ? key.substring(0, size(key) - 1) : key).lowerAscii()].map(host, [size(host.split('.'))].map(labels,
          !host.matches('^([*][.])?([a-z0-9_-]+[.])*[a-z0-9_-]+$') || host.startsWith('*') && labels > 17 ? {'key': dyn(key)} :
          {'key': dyn(key), 'host': dyn(host), 'labels': dyn(labels)})[0])[0])
  - name: _count
    expression: |-
      // How many shards the list has. A key's hash chooses one.
      int(dyn(params).data.count)
  - name: _index
    expression: |-
      // Which of them this is.
      int(dyn(params).data.index)
  - name: _depth
    expression: |-
      // How much of a key chooses its shard. 0 stands for all of it, and -1 says that every shard judges every key.
      int(dyn(params).data.depth)
  - name: _ownKeys
    expression: |-
      // The keys that this param judges. A shard has every entry that could decide its keys.
      variables._isHead || variables._count == 1 ? variables._keys : variables._keys.filter(k,
        (!has(k.host) ? 0 : [variables._depth == 0 || k.labels <= variables._depth ? k.host :
            k.host.split('.', k.labels - variables._depth + 1)[k.labels - variables._depth]].map(route,
        ['%x'.format([route]).findAll('.{1,12}').map(digits,
          8888888888888888881 % int(double('0x1' + digits + 'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0])[0]
        ) % variables._count == variables._index)
  - name: wanted
    expression: |-
      // Those of the keys that nothing excuses.
      size(variables._exceptions) == 0 ? variables._ownKeys : variables._ownKeys.filter(k, !variables.excepted.exists(p,
        has(k.host) && (p == k.host || p.startsWith('*.') && k.host.endsWith(p.substring(1)))))
  - name: _unreadable
    expression: |-
      // Refused: the key isn't of the kind that the list holds.
      variables._isHead ? [] : variables.wanted.filter(k, !has(k.host))
  - name: _kept
    expression: |-
      // The entries that the mirror keeps during a freeze.
      'vapmirror.io/keep' in variables._annotations ?
        variables._annotations['vapmirror.io/keep'].split('\n').map(line, line.replace('%0A', '\n').replace('%09', '\t').replace('%25', '%')) : []
  - name: _doubted
    expression: |-
      // The keys that a shard may admit on the word of stamps which can't be trusted.
      !variables._isHead ? [] : variables.wanted.filter(k,
        variables._timerHasFired && 'vapmirror.io/keep-ends' in variables._annotations && has(k.host) &&
        variables._kept.exists(p, p == k.host || p.startsWith('*.') && k.host.endsWith(p.substring(1))) && !variables._showsTime ||
        variables._exceptions.map(e, e.key).exists(p, has(k.host) && (p == k.host || p.startsWith('*.') && k.host.endsWith(p.substring(1)))))
  - name: _frozenOut
    expression: |-
      // The keys that the freeze stops, which are those that the mirror doesn't keep. A doubted one has a refusal of its own.
      !variables.frozen ? [] : variables.wanted.filter(k, has(k.host) && !(k in variables._doubted) &&
        !variables._kept.exists(p, p == k.host || p.startsWith('*.') && k.host.endsWith(p.substring(1))))
  - name: unconfirmed
    expression: |-
      // Refused: the list is frozen, and the mirror doesn't keep the key.
      variables._frozenOut
  - name: _lengths
    expression: |-
      // The lengths of the shard's wider entries, the longest first. Only those are worth a search.
      dyn(params).data.lengths.findAll('[0-9]+').map(n, int(n))
  - name: _buckets
    expression: |-
      // A shard's rows are divided by their hash between this many long strings.
      int(dyn(params).data.buckets)
  - name: _asked
    expression: |-
      // The keys that the entries decide.
      variables._isHead ? [] : variables.wanted.filter(k, has(k.host) && !(variables.frozen && k in variables.unconfirmed))
  - name: _found
    expression: |-
      // Each of those keys, with the rows that cover it, the most specific first. A row is [its text, its end or '', its attributes].
      variables._asked.map(k, {'key': dyn(k.key), 'k': dyn(k), 'rows': dyn((
        [k.host] + variables._lengths.map(n, n < k.labels, '*.' + k.host.split('.', k.labels - n + 1)[k.labels - n])
        ).map(row, [row] + dyn(params).data['bucket-' + string(variables._buckets == 1 ? 0 :
          ['%x'.format([row]).findAll('.{1,12}').map(digits,
            8888888888888888881 % int(double('0x1' + digits +
              'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0] / 64 % variables._buckets)].split('\n' + row + '\n', 2)).map(cut,
          size(cut) == 3, [cut[2].split('\t', 4)].map(rest, [string(cut[0]), rest[1], rest[2]])[0]))})
  - name: _decided
    expression: |-
      // Each key with its most specific row that the stamps don't show to have ended, or with [] if there is none. An update can
      // forge a later stamp, so there a row that seems to have ended doesn't give way to a wider one until the controller removes it.
      variables._found.map(k, {'key': k.key, 'k': k.k, 'row': dyn((oldObject == null || size(k.rows) == 0 ? k.rows : [k.rows[0]]).filter(row,
        row[1] == '' || variables.stamps.all(t, timestamp(t) < timestamp(row[1])))[?0].orValue([]))})
  - name: missing
    expression: |-
      // Refused: no entry covers the key, or the most specific one is withheld.
      variables._decided.filter(k, !(size(k.row) > 0 && k.row[2] != 'vapmirror.io/withheld=t'))
  - name: _listed
    expression: |-
      // The keys that an entry covers.
      variables._decided.filter(k, size(k.row) > 0 && k.row[2] != 'vapmirror.io/withheld=t')
  - name: unproven
    expression: |-
      // Refused: what would admit the key ends, and nothing shows that it hasn't.
      variables._isHead ? variables._doubted : variables._listed.filter(k, k.row[1] != '' &&
        !(!variables._timerHasFired && 'vapmirror.io/not-after' in variables._annotations &&
          timestamp(k.row[1]) >= timestamp(variables._annotations['vapmirror.io/not-after']) || variables._showsTime))
  - name: _entries
    expression: |-
      // Each of those keys with its entry's attributes. They are a URL's query, in which a value starts with a letter for its type.
      variables._listed.map(k, {'key': k.key, 'k': k.k, 'row': k.row, 'entry': [k.row].map(row,
        [url('/?' + row[2]).getQuery()].map(query,
          dyn({
            ?'namespaces': query[?'namespaces'].orValue([]).map(text,
              text.startsWith('m') ? [url('/?' + text.substring(1)).getQuery()].map(query,
                dyn({
                  ?string(request.?namespace.orValue('')): query[?string(request.?namespace.orValue(''))].orValue([]).map(text,
                    text.startsWith('s') ? dyn(text.substring(1)) : text in ['t', 'f'] ? dyn(text == 't') :
                    text.startsWith('i') ? dyn(int(text.substring(1))) : text.startsWith('d') ? dyn(double(text.substring(1))) :
                    text == 'n' ? dyn(null) : text.startsWith('l') ? dyn([]) : dyn({}))[?0]}))[0] :
              text.startsWith('l') ? dyn(url('/?' + text.substring(1)).getQuery()[?'v'].orValue([]).map(text,
                text.startsWith('s') ? dyn(text.substring(1)) : text in ['t', 'f'] ? dyn(text == 't') :
                text.startsWith('i') ? dyn(int(text.substring(1))) : text.startsWith('d') ? dyn(double(text.substring(1))) :
                text == 'n' ? dyn(null) : text.startsWith('l') ? dyn([]) : dyn({}))) :
              text.startsWith('s') ? dyn(text.substring(1)) : text in ['t', 'f'] ? dyn(text == 't') :
              text.startsWith('i') ? dyn(int(text.substring(1))) : text.startsWith('d') ? dyn(double(text.substring(1))) :
              text == 'n' ? dyn(null) : text.startsWith('l') ? dyn([]) : dyn({}))[?0]}))[0])[0]})
  - name: _failsOwnExpression
    expression: |-
      // The keys for which the rule's own expression is false.
      variables._entries.filter(k, ![k.key].all(key, [k.entry].all(entry,
        (request.namespace in entry.namespaces)
      )))
  - name: unapproved
    expression: |-
      // Refused: the entry doesn't approve the key for this object.
      variables._failsOwnExpression
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: r-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
  annotations:
    vapmirror.io/list: inventory
spec:
  policyName: r-lookup
  paramRef:
    namespace: vapmirror-system
    selector:
      matchLabels:
        vapmirror.io/shard: inventory
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: r-lookup.lease
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: r
  annotations:
    vapmirror.io/list: inventory
spec:
  policyName: r-lookup
  paramRef:
    namespace: vapmirror-system
    selector:
      matchLabels:
        vapmirror.io/head: inventory
    parameterNotFoundAction: Deny
  validationActions: [Deny]
