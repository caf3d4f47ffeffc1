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
      denied:56bc4c95d3b0e850
      unproven:ba4d2cdccb66fb85
      unreadable:20655bdbb0894da1
      mismatched:c348ec6627e24095
    vapmirror.io/format: "2"
    vapmirror.io/list-kind: Denylist
    vapmirror.io/list-namespace: vapmirror-system
    vapmirror.io/match: Prefix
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
  - expression: size(variables._ownKeys) == 0 || size(variables._denied) == 0
    message: 'rule r: a key is denied by the inventory inventory; ask the platform team'
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables._denied) == 0 ? '' : [variables._denied[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' is denied by the inventory inventory' +
        ', whose entry is ' + strings.quote(k.entries[0]) +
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
  - expression: size(variables._ownKeys) == 0 || size(variables._unreadable) == 0
    message: |-
      rule r: a key can't be read as a key of 1 to 512 bytes, with at most 128 characters before a final *
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' can\'t be read as a key of 1 to 512 bytes, with at most 128 characters before a final *')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule r: a key can't be looked up, because the rule has match Prefix and the inventory inventory differs
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k,
        'rule r: ' + strings.quote(string(k.key)) +
        ' can\'t be looked up, because the rule has match Prefix and the inventory inventory' +
        (dyn(params).data.kind != 'Denylist' ? ' is no Denylist' :
          dyn(params).data.match != 'Prefix' ? ' has another, ' + dyn(params).data.match : ' is not in vapmirror-system'))[0]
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
      dyn(params).data.kind == 'Denylist' && dyn(params).data.match == 'Prefix' &&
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
        key.endsWith('*') && size(key) > 128 + 1 ? {'key': dyn(key)} :
        {'key': dyn(key), 'stem': dyn(key.substring(0, size(key) > 128 ? 128 : size(key) - (key.endsWith('*') ? 1 : 0)))})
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
      variables._isHead || variables._count == 1 || variables._depth == -1 ? variables._keys : variables._keys.filter(k,
        has(k.stem) && k.key.endsWith('*') ||
        (!has(k.stem) ? 0 : [variables._depth == 0 || size(k.key) <= variables._depth ? k.key : k.key.substring(0, variables._depth)].map(route,
        ['%x'.format([route]).findAll('.{1,12}').map(digits,
          8888888888888888881 % int(double('0x1' + digits + 'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0])[0]
        ) % variables._count == variables._index)
  - name: wanted
    expression: |-
      // Those of the keys that nothing excuses.
      size(variables._exceptions) == 0 ? variables._ownKeys : variables._ownKeys.filter(k, !variables.excepted.exists(p,
        has(k.stem) && (p == k.key || p.endsWith('*') && k.stem.startsWith(p.substring(0, size(p) - 1)))))
  - name: _unreadable
    expression: |-
      // Refused: the key isn't of the kind that the list holds.
      variables._isHead ? [] : variables.wanted.filter(k, !has(k.stem))
  - name: _kept
    expression: |-
      // The entries that the mirror keeps during a freeze.
      'vapmirror.io/keep' in variables._annotations ?
        variables._annotations['vapmirror.io/keep'].split('\n').map(line, line.replace('%0A', '\n').replace('%09', '\t').replace('%25', '%')) : []
  - name: _doubted
    expression: |-
      // The keys that a shard may admit on the word of stamps which can't be trusted.
      !variables._isHead ? [] : variables.wanted.filter(k,
        variables._exceptions.map(e, e.key).exists(p, has(k.stem) && (p == k.key || p.endsWith('*') && k.stem.startsWith(p.substring(0, size(p) - 1)))))
  - name: _frozenOut
    expression: |-
      // The keys that the freeze stops, which are those that the mirror doesn't keep. A doubted one has a refusal of its own.
      !variables.frozen ? [] : variables.wanted.filter(k, has(k.stem) && !(k in variables._doubted) &&
        !variables._kept.exists(p, p == k.key || p.endsWith('*') && k.stem.startsWith(p.substring(0, size(p) - 1))))
  - name: _lengths
    expression: |-
      // The lengths of the shard's wider entries, the longest first. Only those are worth a search.
      dyn(params).data.lengths.findAll('[0-9]+').map(n, int(n))
  - name: _insideLengths
    expression: |-
      // The lengths of the rows that list all the entries inside a pattern.
      dyn(params).data.insideLengths.findAll('[0-9]+').map(n, int(n))
  - name: _buckets
    expression: |-
      // A shard's rows are divided by their hash between this many long strings.
      int(dyn(params).data.buckets)
  - name: _asked
    expression: |-
      // The keys that the entries decide.
      variables._isHead ? [] : variables.wanted.filter(k, has(k.stem))
  - name: _searches
    expression: |-
      // Each of those keys, with the rows that would cover it, and with the number of the variable that searches for them.
      variables._asked.map(k, {'k': dyn(k),
        'lane': dyn(['%x'.format([k.key]).findAll('.{1,12}').map(digits,
            8888888888888888881 % int(double('0x1' + digits + 'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0] % 4),
        'rows': dyn([k.key.replace('%', '%25').replace('\n', '%0A').replace('\t', '%09')] +
          variables._lengths.map(n, n <= size(k.stem), !k.stem.matches('[%\n\t]') ? k.stem.substring(0, n) + '*' :
            k.stem.substring(0, n).replace('%', '%25').replace('\n', '%0A').replace('\t', '%09') + '*') +
          // The entries inside a wide key are listed in a row that has %% before the key, or before a wider pattern.
          (!(k.key.endsWith('*')) ? [] : ([k.key.replace('%', '%25').replace('\n', '%0A').replace('\t', '%09')] +
            variables._insideLengths.map(n, n <= size(k.stem), !k.stem.matches('[%\n\t]') ? k.stem.substring(0, n) + '*' :
              k.stem.substring(0, n).replace('%', '%25').replace('\n', '%0A').replace('\t', '%09') + '*')).map(p, '%%' + p)))})
  - name: _found0
    expression: |-
      // Each of those keys, with the rows that cover it, the most specific first. A row is [its text, its end or '', its attributes].
      // The API server limits the cost of one variable, so 4 of them share the keys.
      variables._searches.map(s, s.lane == 0, {'key': s.k.key, 'k': s.k, 'rows': dyn(
        s.rows.map(row, [row] + dyn(params).data['bucket-' + string(variables._buckets == 1 ? 0 :
          ['%x'.format([row]).findAll('.{1,12}').map(digits,
            8888888888888888881 % int(double('0x1' + digits +
              'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0] / 64 % variables._buckets)].split('\n' + row + '\n', 2)).map(cut,
          size(cut) == 3, [cut[2].split('\t', 4)].map(rest, [string(cut[0]), rest[1], rest[2]])[0]))})
  - name: _found1
    expression: |-
      variables._searches.map(s, s.lane == 1, {'key': s.k.key, 'k': s.k, 'rows': dyn(
        s.rows.map(row, [row] + dyn(params).data['bucket-' + string(variables._buckets == 1 ? 0 :
          ['%x'.format([row]).findAll('.{1,12}').map(digits,
            8888888888888888881 % int(double('0x1' + digits +
              'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0] / 64 % variables._buckets)].split('\n' + row + '\n', 2)).map(cut,
          size(cut) == 3, [cut[2].split('\t', 4)].map(rest, [string(cut[0]), rest[1], rest[2]])[0]))})
  - name: _found2
    expression: |-
      variables._searches.map(s, s.lane == 2, {'key': s.k.key, 'k': s.k, 'rows': dyn(
        s.rows.map(row, [row] + dyn(params).data['bucket-' + string(variables._buckets == 1 ? 0 :
          ['%x'.format([row]).findAll('.{1,12}').map(digits,
            8888888888888888881 % int(double('0x1' + digits +
              'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0] / 64 % variables._buckets)].split('\n' + row + '\n', 2)).map(cut,
          size(cut) == 3, [cut[2].split('\t', 4)].map(rest, [string(cut[0]), rest[1], rest[2]])[0]))})
  - name: _found3
    expression: |-
      variables._searches.map(s, s.lane == 3, {'key': s.k.key, 'k': s.k, 'rows': dyn(
        s.rows.map(row, [row] + dyn(params).data['bucket-' + string(variables._buckets == 1 ? 0 :
          ['%x'.format([row]).findAll('.{1,12}').map(digits,
            8888888888888888881 % int(double('0x1' + digits +
              'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0] / 64 % variables._buckets)].split('\n' + row + '\n', 2)).map(cut,
          size(cut) == 3, [cut[2].split('\t', 4)].map(rest, [string(cut[0]), rest[1], rest[2]])[0]))})
  - name: _found
    expression: |-
      // All the keys that were searched for.
      variables._found0 + variables._found1 + variables._found2 + variables._found3
  - name: _decided
    expression: |-
      // Each key with the entries that deny it. One that has ended denies an update until the controller has removed it.
      variables._found.map(k, {'key': k.key, 'k': k.k, 'entries': dyn(k.rows.map(row,
        !row[0].startsWith('%%') && (row[1] == '' || oldObject != null || timestamp(variables.stamps[0]) < timestamp(row[1])),
        row[0].replace('%0A', '\n').replace('%09', '\t').replace('%25', '%')) +
        k.rows.map(row, row[0].startsWith('%%'), url('/?' + row[2]).getQuery().v.map(item, item.split(' ', 2)).map(item,
          (item[0] == '' || oldObject != null || timestamp(variables.stamps[0]) < timestamp(item[0])) &&
          [k.k].all(k, [item[1]].all(e, e.startsWith(k.stem))), item[1]))[?0].orValue([]))})
  - name: _denied
    expression: |-
      // Refused: an entry covers the key, or a part of it.
      variables._decided.filter(k, size(k.entries) > 0)
  - name: unconfirmed
    expression: |-
      // Refused: the list is frozen, so an entry for the key may have been added, and the mirror doesn't keep the key.
      variables._frozenOut.filter(k, !variables._denied.exists(denied, denied.key == k.key))
  - name: unproven
    expression: |-
      // Refused: what would admit the key ends, and nothing shows that it hasn't.
      variables._doubted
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
