apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: images-lookup-known
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
  annotations:
    vapmirror.io/match: Image
    vapmirror.io/waivers: "1"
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
      rule images: a key can't be allowed, because the inventory known is unconfirmed
    messageExpression: |-
      size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory known is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables.missing) == 0
    message: 'rule images: a key is not in the inventory known'
    messageExpression: |-
      size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' is not in the inventory known')[0]
  - expression: size(variables.unproven) == 0
    message: 'rule images: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables.unapproved) == 0
    message: 'rule images: a key is in the inventory known, but is not approved for this workload'
    messageExpression: |-
      size(variables.unapproved) == 0 ? '' : [variables.unapproved[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' is in the inventory known, but is not approved for this workload' +
        ' by the entry ' + strings.quote(k.entries[0]))[0]
  - expression: size(variables._unreadable) == 0
    message: |-
      rule images: a key can't be read as an image
    messageExpression: |-
      size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' can\'t be read as an image')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule images: a key can't be looked up, because the rule has match Image and the inventory known has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Image and the inventory known has another' +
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
      request.resource.resource == 'pods' ? dyn(object).?spec.?containers != dyn(oldObject).?spec.?containers ||
        dyn(object).?spec.?ephemeralContainers != dyn(oldObject).?spec.?ephemeralContainers ||
        dyn(object).?spec.?initContainers != dyn(oldObject).?spec.?initContainers ||
        dyn(object).?spec.?volumes != dyn(oldObject).?spec.?volumes :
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
  - name: _waiverMetadata
    expression: |-
      request.operation == 'UPDATE' || request.operation == 'CREATE' && request.?subResource.orValue('') == '' ?
      dyn(object).?metadata.orValue({}) : {}
  - name: _waiverOwners
    expression: |-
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
      variables._waiverNames.map(n, '''
      Deployment/shop/web/ 2999-01-01T00:00:00Z apps * shop =docker.io/library/waived:1
      Deployment/shop/web/ 2999-01-01T00:00:00Z apps * shop =waived:1
      '''.split(n[1]).filter(rest, rest != '' && !rest.startsWith('\n')).map(rest,
        rest.split('\n', 2)[0]).filter(row, row.split(' ')[1] in ['*', string(n[0])]).join('\n')).join('\n')
  - name: _waiverRows
    expression: |-
      (variables._waiverTable0).split('\n').filter(row, row != '')
  - name: _waiverTimes
    expression: |-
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
      ] ||
      size(dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time) &&
        !dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)).map(m, m.time)) > 0 ||
      !([dyn(object), dyn(oldObject)].exists(o,
          o.exists(f, !(f in ['apiVersion', 'kind', 'metadata']) && dyn(object)[?f] != dyn(oldObject)[?f]) ||
          o.metadata.exists(f, !(f in ['finalizers', 'managedFields', 'resourceVersion']) && dyn(object).metadata[?f] != dyn(oldObject).metadata[?f])) ||
        dyn(object).metadata.?finalizers.orValue([]).exists(f, !(f in dyn(oldObject).metadata.?finalizers.orValue([])))) ?
      variables._waiverMetadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time) : []
  - name: _waivers
    expression: |-
      variables._waiverRows.map(row, row.split(' ', 5)).filter(w,
        size(variables._waiverTimes) > 0 && variables._waiverTimes.all(t, timestamp(t) < timestamp(w[0])))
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
  - name: images
    expression: |-
      ((variables.podSpec.?initContainers.orValue([]) + variables.podSpec.?containers.orValue([]) +
        variables.podSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        variables.podSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue(''))).filter(image, image.trim() != '')
  - name: keys
    expression: variables.images
  - name: oldPodSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(oldObject).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(oldObject).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(oldObject).spec :
      request.resource.resource == 'podtemplates' ? dyn(oldObject).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(oldObject).spec.jobTemplate.spec.template.spec :
      dyn(oldObject).spec.template.spec
  - name: oldImages
    expression: |-
      ((variables.oldPodSpec.?initContainers.orValue([]) + variables.oldPodSpec.?containers.orValue([]) +
        variables.oldPodSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        variables.oldPodSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue(''))).filter(image, image.trim() != '')
  - name: oldKeys
    expression: variables.oldImages
  - name: newKeys
    expression: variables.keys.filter(key, oldObject == null || !(key in variables.oldKeys))
  - name: checked
    expression: |-
      variables._waivers.exists(w, w[4] == '-') ? [] :
      (oldObject == null || request.resource.resource != 'pods' ? variables.keys : variables.newKeys)
  - name: list
    expression: dyn(params).spec
  - name: frozen
    expression: |-
      variables.list.?narrowed.orValue(false) ||
      variables.stamps.exists(t, timestamp(t) >= timestamp(variables.list.validUntil))
  - name: _agrees
    expression: |-
      variables.list.?match.orValue('Exact') == 'Image'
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
      key.matches('^(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})$') ? [key] :
      key.matches('^[a-f0-9]{64}$') || !key.matches('^(?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\\[(?:[a-fA-F0-9:]+)\\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*(?::[\\w][\\w.-]{0,127})?(?:@(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}))?$') ? [] :
      [key.split('@')[0].find(':[^:/]+$')].map(tag, [key.split('@')[0]].map(named, [named.substring(0, size(named) - size(tag))].map(name,
          [!name.matches('^([^/]*[.:A-Z][^/]*|localhost)/') ? ['docker.io', name] : name.split('/', 2)].map(parts,
            [parts[0].matches('[.:]|^(?i:localhost)$') ? parts[0].lowerAscii() : parts[0].upperAscii()].map(host,
              !(host in ['docker.io', 'index.docker.io']) ? host + '/' + parts[1] :
              (parts[1].contains('/') ? 'docker.io/' : 'docker.io/library/') + parts[1])[0])[0])[0]).map(repository,
        size(repository) > 255 && size(repository) - size(repository.find('^[^/_]*/')) > 255 ? [] :
        (key.contains('@') ? [repository + '@' + key.split('@')[1], key.split('@')[1]] : [repository + (tag == '' ? ':latest' : tag)]) + [repository] +
        [size(repository.split('/'))].map(parts, (parts <= 4 ? [3, 2, 1] : [16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]).map(n, n < parts,
          repository.substring(0, size(repository) - size(repository.split('/', n + 1)[n])) + '*'))[0])[0])[0])})
  - name: wanted
    expression: |-
      (variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))).filter(k,
        !variables._waivers.exists(w, w[4].substring(1) == k.key || w[4].substring(1) in k.patterns))
  - name: _unreadable
    expression: variables.wanted.filter(k, size(k.patterns) == 0)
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
        (request.namespace in entry.namespaces))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: images-lookup-known
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
spec:
  policyName: images-lookup-known
  paramRef:
    name: known
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: images-lookup-denied
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
  annotations:
    vapmirror.io/match: Image
    vapmirror.io/waivers: "0"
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
      rule images: a key can't be allowed, because the inventory denied is unconfirmed
    messageExpression: |-
      size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' can\'t be allowed, because the inventory denied is unconfirmed' +
        (has(variables.list.confirmedAt) ? ' since ' + string(variables.list.confirmedAt) : '') +
        (string(variables.list.validUntil).startsWith('1970-') ? '; it has never answered' : '; its lease ended at ' + string(variables.list.validUntil)))[0]
  - expression: size(variables._denied) == 0
    message: 'rule images: a key is denied by the inventory denied'
    messageExpression: |-
      size(variables._denied) == 0 ? '' : [variables._denied[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' is denied by the inventory denied' +
        ', whose entry is ' + strings.quote(k.entries[0]))[0]
  - expression: size(variables.unproven) == 0
    message: 'rule images: a key is new to this object, and the request has no new time stamp to compare with the lease'
    messageExpression: |-
      size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' is new to this object, and the request has no new time stamp to compare with the lease' +
        (request.?subResource.orValue('') == '' ? '; retry in a second, with server-side apply' :
        '; here, use a key that the Pod already has, or one that the mirror keeps'))[0]
  - expression: size(variables._unreadable) == 0
    message: |-
      rule images: a key can't be read as an image
    messageExpression: |-
      size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' can\'t be read as an image')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule images: a key can't be looked up, because the rule has match Image and the inventory denied has another
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k, 'rule images: ' + strings.quote(string(k.key)) + ' can\'t be looked up, because the rule has match Image and the inventory denied has another' +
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
      request.resource.resource == 'pods' ? dyn(object).?spec.?containers != dyn(oldObject).?spec.?containers ||
        dyn(object).?spec.?ephemeralContainers != dyn(oldObject).?spec.?ephemeralContainers ||
        dyn(object).?spec.?initContainers != dyn(oldObject).?spec.?initContainers ||
        dyn(object).?spec.?volumes != dyn(oldObject).?spec.?volumes :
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
  - name: images
    expression: |-
      ((variables.podSpec.?initContainers.orValue([]) + variables.podSpec.?containers.orValue([]) +
        variables.podSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        variables.podSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue(''))).filter(image, image.trim() != '')
  - name: keys
    expression: variables.images
  - name: oldPodSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(oldObject).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(oldObject).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(oldObject).spec :
      request.resource.resource == 'podtemplates' ? dyn(oldObject).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(oldObject).spec.jobTemplate.spec.template.spec :
      dyn(oldObject).spec.template.spec
  - name: oldImages
    expression: |-
      ((variables.oldPodSpec.?initContainers.orValue([]) + variables.oldPodSpec.?containers.orValue([]) +
        variables.oldPodSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        variables.oldPodSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue(''))).filter(image, image.trim() != '')
  - name: oldKeys
    expression: variables.oldImages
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
      variables.list.?match.orValue('Exact') == 'Image'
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
      key.matches('^(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})$') ? [key] :
      key.matches('^[a-f0-9]{64}$') || !key.matches('^(?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\\[(?:[a-fA-F0-9:]+)\\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*(?::[\\w][\\w.-]{0,127})?(?:@(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}))?$') ? [] :
      [key.split('@')[0].find(':[^:/]+$')].map(tag, [key.split('@')[0]].map(named, [named.substring(0, size(named) - size(tag))].map(name,
          [!name.matches('^([^/]*[.:A-Z][^/]*|localhost)/') ? ['docker.io', name] : name.split('/', 2)].map(parts,
            [parts[0].matches('[.:]|^(?i:localhost)$') ? parts[0].lowerAscii() : parts[0].upperAscii()].map(host,
              !(host in ['docker.io', 'index.docker.io']) ? host + '/' + parts[1] :
              (parts[1].contains('/') ? 'docker.io/' : 'docker.io/library/') + parts[1])[0])[0])[0]).map(repository,
        size(repository) > 255 && size(repository) - size(repository.find('^[^/_]*/')) > 255 ? [] :
        (key.contains('@') ? [repository + '@' + key.split('@')[1], key.split('@')[1]] : [repository + (tag == '' ? ':latest' : tag)]) + [repository] +
        [size(repository.split('/'))].map(parts, (parts <= 4 ? [3, 2, 1] : [16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]).map(n, n < parts,
          repository.substring(0, size(repository) - size(repository.split('/', n + 1)[n])) + '*'))[0])[0])[0])})
  - name: wanted
    expression: |-
      variables._keys.filter(k, !(variables.excepted.exists(e, e in k.patterns) &&
        (variables.stamped || !(k.key in variables.newKeys))))
  - name: _unreadable
    expression: variables.wanted.filter(k, size(k.patterns) == 0)
  - name: _found
    expression: |-
      variables.wanted.filter(k, size(k.patterns) > 0).map(k, {'key': k.key, 'patterns': k.patterns,
        'kept': dyn((variables.frozen || !variables.stamped) && k.patterns.exists(p, p in variables.list.keep)),
        'entries': dyn((k.patterns + (size(k.patterns) > 0 && k.key.contains('@') ? [k.patterns[2] + k.key.split('@')[0].find(':[^:/]+$')] : [])).filter(p, p in variables.list.entries && !('vapmirror.io/expires' in variables.list.entries[p] &&
          (variables._timed ? variables._newStamps : []).exists(t, timestamp(t) >= timestamp(variables.list.entries[p]['vapmirror.io/expires'])))))})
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
  name: images-lookup-denied
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
spec:
  policyName: images-lookup-denied
  paramRef:
    name: denied
    parameterNotFoundAction: Deny
  validationActions: [Deny]
