apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: images-self-contained
  labels:
    vapmirror.io/half: self-contained
    vapmirror.io/rule: images
  annotations:
    vapmirror.io/checks: |-
      ["variables.images.all(image, image.contains('@'))","request.userInfo.username != 'guest'"]
spec:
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
  - expression: |-
      !(variables._changed) ||
      (variables.images.all(image, image.contains('@')))
    message: pin each image
  - expression: |-
      !(variables._edited) ||
      (request.userInfo.username != 'guest')
    message: |-
      failed expression: request.userInfo.username != 'guest'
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
  variables:
  - name: podSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(object).spec :
      request.resource.resource == 'podtemplates' ? dyn(object).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(object).spec.jobTemplate.spec.template.spec :
      dyn(object).spec.template.spec
  - name: podMetadata
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?metadata.orValue({}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).?spec.?template.?metadata.orValue({}) :
      request.resource.resource == 'pods' ? dyn(object).?metadata.orValue({}) :
      request.resource.resource == 'podtemplates' ? dyn(object).?template.?metadata.orValue({}) :
      request.resource.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?metadata.orValue({}) :
      dyn(object).?spec.?template.?metadata.orValue({})
  - name: _injected
    expression: |-
      // The images that annotations choose. Nothing is injected into a Pod that exists, and there an annotation must not pass
      // for an image that the Pod already has.
      !variables.podMetadata.?annotations.hasValue() || request.operation == 'UPDATE' && request.resource.resource == 'pods' ? [] :
      [dyn(variables.podMetadata.annotations)].map(given,
      [[
        'sidecar.istio.io/proxyImage',
        'sidecar.istio.io/proxyImageType',
        'sidecar.istio.io/userVolume',
        'proxy.istio.io/overrides',
        'config.linkerd.io/proxy-version',
        'config.linkerd.io/proxy-image',
        'config.linkerd.io/init-image-version',
        'config.linkerd.io/init-image',
        'config.linkerd.io/debug-image-version',
        'config.linkerd.io/debug-image',
        'vault.hashicorp.com/agent-image',
        'vault.hashicorp.com/agent-json-patch',
        'vault.hashicorp.com/agent-init-json-patch',
        'openbao.org/agent-image',
        'openbao.org/agent-json-patch',
        'openbao.org/agent-init-json-patch',
        'consul.hashicorp.com/consul-sidecar-user-volume',
        'vault.security.banzaicloud.io/vault-image',
        'vault.security.banzaicloud.io/vault-env-image',
        'vault.security.banzaicloud.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/secret-init-image',
        'secrets-webhook.security.bank-vaults.io/vault-image',
        'secrets-webhook.security.bank-vaults.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/bao-image',
        'secrets-webhook.security.bank-vaults.io/bao-ct-image',
        'admission.datadoghq.com/apm-inject.version',
        'conjur.org/container-image',
        'dapr.io/sidecar-image',
        'org.infisical.com/agent-image',
        'telegraf.influxdata.com/image'
      ]].map(names,
      [given.filter(name, name in names ||
        name.matches('^(admission[.]datadoghq[.]com/.*[.]custom-image|admission[.]datadoghq[.]com/.*dotnet-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*java-lib[.]version|admission[.]datadoghq[.]com/.*js-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*php-lib[.]version|admission[.]datadoghq[.]com/.*python-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*ruby-lib[.]version)$'))].map(found, size(found) == 0 ? [] :
      (names.filter(name, name in found) + found.filter(name, !(name in names))).map(name, [string(given[name])].map(value,
        value.trim() == '' ? '' :
        name == 'config.linkerd.io/proxy-image' && given[?'config.linkerd.io/proxy-version'].orValue('').trim() != '' ? '' :
        name == 'config.linkerd.io/init-image' && given[?'config.linkerd.io/init-image-version'].orValue('').trim() != '' ? '' :
        name == 'config.linkerd.io/debug-image' && given[?'config.linkerd.io/debug-image-version'].orValue('').trim() != '' ? '' :
        name in [
          'sidecar.istio.io/proxyImage',
          'config.linkerd.io/proxy-image',
          'config.linkerd.io/init-image',
          'config.linkerd.io/debug-image',
          'vault.hashicorp.com/agent-image',
          'openbao.org/agent-image',
          'vault.security.banzaicloud.io/vault-image',
          'vault.security.banzaicloud.io/vault-env-image',
          'vault.security.banzaicloud.io/vault-ct-image',
          'secrets-webhook.security.bank-vaults.io/secret-init-image',
          'secrets-webhook.security.bank-vaults.io/vault-image',
          'secrets-webhook.security.bank-vaults.io/vault-ct-image',
          'secrets-webhook.security.bank-vaults.io/bao-image',
          'secrets-webhook.security.bank-vaults.io/bao-ct-image',
          'conjur.org/container-image',
          'dapr.io/sidecar-image',
          'org.infisical.com/agent-image',
          'telegraf.influxdata.com/image'
        ] ? value :
        name in ['sidecar.istio.io/proxyImageType'] ? (value in ['default', 'debug', 'distroless'] ?
          '' : 'the annotation ' + name + ': ' + value.replace('\n', ' ')) :
        name in [
          'sidecar.istio.io/userVolume',
          'proxy.istio.io/overrides',
          'vault.hashicorp.com/agent-json-patch',
          'vault.hashicorp.com/agent-init-json-patch',
          'openbao.org/agent-json-patch',
          'openbao.org/agent-init-json-patch',
          'consul.hashicorp.com/consul-sidecar-user-volume'
        ] ? (value.matches('(?i)\\\\u00(2f|[4-7])|"path"\\s*:\\s*"(\\\\.|[^"\\\\])*\\\\?/image"') ?
          'the annotation ' + name + ': ' + value.replace('\n', ' ') :
          value.findAll('(?i)"(image|reference)"\\s*:\\s*"[^"]*"').map(field, field.split('"')[3]).join('\n')) :
        name in ['config.linkerd.io/proxy-version'] ? string(given[?'config.linkerd.io/proxy-image'].orValue('cr.l5d.io/linkerd/proxy')) + ':' + value :
        name in ['config.linkerd.io/init-image-version'] ? string(given[?'config.linkerd.io/init-image'].orValue('cr.l5d.io/linkerd/proxy-init')) + ':' +
          value :
        name in ['config.linkerd.io/debug-image-version'] ? string(given[?'config.linkerd.io/debug-image'].orValue('cr.l5d.io/linkerd/debug')) + ':' + value :
        name in ['admission.datadoghq.com/apm-inject.version'] ? 'gcr.io/datadoghq/apm-inject' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*[.]custom-image)$') ? value :
        name.matches('^(admission[.]datadoghq[.]com/.*dotnet-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-dotnet-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*java-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-java-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*js-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-js-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*php-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-php-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*python-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-python-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*ruby-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-ruby-init' + ':' + value :
        value)[0]).join('\n').split('\n'))[0])[0])[0]
  - name: images
    expression: |-
      // A blank image is left out. A template may have one until a trigger fills it in, and no Pod can run with one.
      ((variables.podSpec.?initContainers.orValue([]) + variables.podSpec.?containers.orValue([]) +
        variables.podSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        variables.podSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue('')) + variables._injected).filter(image, image.trim() != '')
  - name: _changed
    expression: |-
      oldObject == null || (
      (request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ?
        dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ?
        dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec :
      request.resource.resource == 'pods' ? dyn(object).?spec.?containers != dyn(oldObject).?spec.?containers ||
        dyn(object).?spec.?ephemeralContainers != dyn(oldObject).?spec.?ephemeralContainers ||
        dyn(object).?spec.?initContainers != dyn(oldObject).?spec.?initContainers ||
        dyn(object).?spec.?volumes != dyn(oldObject).?spec.?volumes :
      request.resource.resource == 'podtemplates' ? dyn(object).?template.?spec != dyn(oldObject).?template.?spec :
      request.resource.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?spec !=
        dyn(oldObject).?spec.?jobTemplate.?spec.?template.?spec :
      dyn(object).?spec.?template.?spec != dyn(oldObject).?spec.?template.?spec) ||
        [[dyn(object), dyn(oldObject)].map(o,
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? o.?spec.?template.?metadata.?annotations.orValue({}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ?
        o.?spec.?template.?metadata.?annotations.orValue({}) :
      request.resource.resource == 'pods' ? o.?metadata.?annotations.orValue({}) :
      request.resource.resource == 'podtemplates' ? o.?template.?metadata.?annotations.orValue({}) :
      request.resource.resource == 'cronjobs' ? o.?spec.?jobTemplate.?spec.?template.?metadata.?annotations.orValue({}) :
      o.?spec.?template.?metadata.?annotations.orValue({}))].exists(both, both[0] != both[1] &&
        both.exists(given, given.exists(name, both[0][?name] != both[1][?name] && (name in [
        'sidecar.istio.io/proxyImage',
        'sidecar.istio.io/proxyImageType',
        'sidecar.istio.io/userVolume',
        'proxy.istio.io/overrides',
        'config.linkerd.io/proxy-version',
        'config.linkerd.io/proxy-image',
        'config.linkerd.io/init-image-version',
        'config.linkerd.io/init-image',
        'config.linkerd.io/debug-image-version',
        'config.linkerd.io/debug-image',
        'vault.hashicorp.com/agent-image',
        'vault.hashicorp.com/agent-json-patch',
        'vault.hashicorp.com/agent-init-json-patch',
        'openbao.org/agent-image',
        'openbao.org/agent-json-patch',
        'openbao.org/agent-init-json-patch',
        'consul.hashicorp.com/consul-sidecar-user-volume',
        'vault.security.banzaicloud.io/vault-image',
        'vault.security.banzaicloud.io/vault-env-image',
        'vault.security.banzaicloud.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/secret-init-image',
        'secrets-webhook.security.bank-vaults.io/vault-image',
        'secrets-webhook.security.bank-vaults.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/bao-image',
        'secrets-webhook.security.bank-vaults.io/bao-ct-image',
        'admission.datadoghq.com/apm-inject.version',
        'conjur.org/container-image',
        'dapr.io/sidecar-image',
        'org.infisical.com/agent-image',
        'telegraf.influxdata.com/image'
      ] || name.matches('^(admission[.]datadoghq[.]com/.*[.]custom-image|admission[.]datadoghq[.]com/.*dotnet-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*java-lib[.]version|admission[.]datadoghq[.]com/.*js-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*php-lib[.]version|admission[.]datadoghq[.]com/.*python-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*ruby-lib[.]version)$'))))) ||
        request.resource.group == 'apps' && request.resource.resource == 'deployments' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ||
        request.resource.group == 'apps' && request.resource.resource == 'daemonsets' &&
          dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete' ||
        request.resource.group == 'apps' && request.resource.resource == 'statefulsets' &&
          (dyn(oldObject).?spec.?updateStrategy.?type.orValue('') == 'OnDelete' && dyn(object).?spec.?updateStrategy.?type.orValue('') != 'OnDelete' ||
          dyn(object).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) < dyn(oldObject).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0))
            ||
        request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true ||
        request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' &&
          dyn(oldObject).?spec.?paused.orValue(false) == true && dyn(object).?spec.?paused.orValue(false) != true)
  - name: _edited
    expression: |-
      oldObject == null || (
      !request.userInfo.username.startsWith('system:serviceaccount:kube-system:') && !(request.userInfo.username in [
        'system:apiserver',
        'system:kube-controller-manager',
        'system:kube-scheduler',
        'system:serviceaccount:argo:rollouts'
      ]) && (
        [dyn(object), dyn(oldObject)].exists(o,
          o.exists(f, !(f in ['apiVersion', 'kind', 'metadata']) && dyn(object)[?f] != dyn(oldObject)[?f]) ||
          o.metadata.exists(f, !(f in ['finalizers', 'managedFields', 'resourceVersion']) && dyn(object).metadata[?f] != dyn(oldObject).metadata[?f])) ||
        dyn(object).metadata.?finalizers.orValue([]).exists(f, !(f in dyn(oldObject).metadata.?finalizers.orValue([])))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: images-self-contained
  labels:
    vapmirror.io/half: self-contained
    vapmirror.io/rule: images
spec:
  policyName: images-self-contained
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: images-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
  annotations:
    vapmirror.io/causes: |-
      unconfirmed:bfd9102dba9331a6
      missing:f872f361440d6810
      unproven:ba4d2cdccb66fb85
      unapproved:fae17de75ad923a8
      unreadable:20655bdbb0894da1
      mismatched:c348ec6627e24095
    vapmirror.io/creators: Rollout.argoproj.io=system:serviceaccount:argo:rollouts
    vapmirror.io/exempt: |-
      system:kube-controller-manager
      system:serviceaccount:argo:rollouts
      system:serviceaccount:kube-system:cronjob-controller
      system:serviceaccount:kube-system:daemon-set-controller
      system:serviceaccount:kube-system:deployment-controller
      system:serviceaccount:kube-system:job-controller
      system:serviceaccount:kube-system:replicaset-controller
      system:serviceaccount:kube-system:replication-controller
      system:serviceaccount:kube-system:statefulset-controller
    vapmirror.io/exemption-digest: e98ec80c4638be33
    vapmirror.io/format: "2"
    vapmirror.io/list-kind: Allowlist
    vapmirror.io/list-namespace: vapmirror-system
    vapmirror.io/match: Image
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
  - expression: size(variables._ownKeys) == 0 || size(variables.unconfirmed) == 0
    message: |-
      rule images: a key can't be allowed, because the inventory images is unconfirmed; see: vapmirror status images
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables.unconfirmed) == 0 ? '' : [variables.unconfirmed[0]].map(k,
        'rule images: ' + strings.quote(string(k.key)) +
        ' can\'t be allowed, because the inventory images is unconfirmed' +
        ('vapmirror.io/confirmed-at' in variables._annotations ? ' since ' + variables._annotations['vapmirror.io/confirmed-at'] : '') +
        (variables._annotations['vapmirror.io/valid-until'].startsWith('1970-') ? '; it has never answered' :
          '; its lease ended at ' + variables._annotations['vapmirror.io/valid-until']) +
        '; try again once it answers, or ask an administrator to run: vapmirror status images')[0]
  - expression: size(variables._ownKeys) == 0 || size(variables.missing) == 0
    message: 'rule images: a key is not in the inventory images'
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables.missing) == 0 ? '' : [variables.missing[0]].map(k,
        'rule images: ' + strings.quote(string(k.key)) +
        ' is not in the inventory images')[0]
  - expression: size(variables._ownKeys) == 0 || size(variables.unproven) == 0
    message: |-
      rule images: a key is allowed only until a set time, and this update doesn't show that it came before then
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables.unproven) == 0 ? '' : [variables.unproven[0]].map(k,
        'rule images: ' + strings.quote(string(k.key)) +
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
    message: 'rule images: a key is in the inventory images, but is not approved for this workload'
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables.unapproved) == 0 ? '' : [variables.unapproved[0]].map(k,
        'rule images: ' + strings.quote(string(k.key)) +
        ' is in the inventory images, but is not approved for this workload' +
        ' by the entry ' +
          strings.quote([k.row].map(row, row[0])[0]))[0]
  - expression: size(variables._ownKeys) == 0 || size(variables._unreadable) == 0
    message: |-
      rule images: a key can't be read as an image
    messageExpression: |-
      size(variables._ownKeys) == 0 || size(variables._unreadable) == 0 ? '' : [variables._unreadable[0]].map(k,
        'rule images: ' + strings.quote(string(k.key)) +
        ' can\'t be read as an image')[0]
  - expression: size(variables._mismatched) == 0
    message: |-
      rule images: a key can't be looked up, because the rule has match Image and the inventory images differs
    messageExpression: |-
      size(variables._mismatched) == 0 ? '' : [variables._mismatched[0]].map(k,
        'rule images: ' + strings.quote(string(k.key)) +
        ' can\'t be looked up, because the rule has match Image and the inventory images' +
        (dyn(params).data.kind != 'Allowlist' ? ' is no Allowlist' :
          dyn(params).data.match != 'Image' ? ' has another, ' + dyn(params).data.match : ' is not in vapmirror-system'))[0]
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
        'system:serviceaccount:argo:rollouts',
        'system:serviceaccount:kube-system:cronjob-controller',
        'system:serviceaccount:kube-system:daemon-set-controller',
        'system:serviceaccount:kube-system:deployment-controller',
        'system:serviceaccount:kube-system:job-controller',
        'system:serviceaccount:kube-system:replicaset-controller',
        'system:serviceaccount:kube-system:replication-controller',
        'system:serviceaccount:kube-system:statefulset-controller'
      ] && (
        request.userInfo.username == 'system:kube-controller-manager' &&
          (request.resource.resource in ['controllerrevisions', 'jobs', 'pods', 'replicasets']) ||
        request.userInfo.username == 'system:serviceaccount:argo:rollouts' &&
          ([dyn(object).metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false) == true)].all(owners,
          owners.all(o, o.kind + '.' + (o.apiVersion.contains('/') ?
            o.apiVersion.split('/')[0] : '') in ['Rollout.argoproj.io', 'DeploymentConfig.apps.openshift.io', 'ReplicationController.', 'DaemonSet.apps',
            'Deployment.apps', 'ReplicaSet.apps', 'StatefulSet.apps', 'CronJob.batch', 'Job.batch']) &&
          (oldObject == null || size(owners) > 0 && !(request.resource.resource + '.' + request.resource.group in ['rollouts.argoproj.io'])))) ||
        request.userInfo.username == 'system:serviceaccount:kube-system:cronjob-controller' && (request.resource.resource in ['jobs']) ||
        request.userInfo.username == 'system:serviceaccount:kube-system:daemon-set-controller' &&
          (request.resource.resource in ['pods', 'controllerrevisions']) ||
        request.userInfo.username == 'system:serviceaccount:kube-system:deployment-controller' && (request.resource.resource in ['replicasets']) ||
        request.userInfo.username == 'system:serviceaccount:kube-system:job-controller' && (request.resource.resource in ['pods']) ||
        request.userInfo.username == 'system:serviceaccount:kube-system:replicaset-controller' && (request.resource.resource in ['pods']) ||
        request.userInfo.username == 'system:serviceaccount:kube-system:replication-controller' && (request.resource.resource in ['pods']) ||
        request.userInfo.username == 'system:serviceaccount:kube-system:statefulset-controller' &&
          (request.resource.resource in ['pods', 'controllerrevisions'])) &&
        !(request.resource.group == 'apps' && request.resource.resource == 'replicasets' && oldObject != null &&
          ['pod-template-hash', 'rollouts-pod-template-hash'].exists(label, label in dyn(oldObject).?spec.?selector.?matchLabels.orValue({})) &&
          dyn(oldObject).spec.?replicas.orValue(0) == 0 && dyn(object).spec.?replicas.orValue(0) > 0 &&
          request.userInfo.username in ['system:serviceaccount:kube-system:deployment-controller', 'system:kube-controller-manager'] &&
          dyn(oldObject).metadata.?annotations[?'deployment.kubernetes.io/desired-replicas'].orValue('') != '0' && dyn(oldObject).metadata.generation > 1))
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || (
      (request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ?
        dyn(object).?spec.?template.?metadata.?labels.?team != dyn(oldObject).?spec.?template.?metadata.?labels.?team ||
        dyn(object).?spec.?template.?spec.?containers != dyn(oldObject).?spec.?template.?spec.?containers ||
        dyn(object).?spec.?template.?spec.?ephemeralContainers != dyn(oldObject).?spec.?template.?spec.?ephemeralContainers ||
        dyn(object).?spec.?template.?spec.?initContainers != dyn(oldObject).?spec.?template.?spec.?initContainers ||
        dyn(object).?spec.?template.?spec.?volumes != dyn(oldObject).?spec.?template.?spec.?volumes :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ?
        dyn(object).?spec.?template.?metadata.?labels.?team != dyn(oldObject).?spec.?template.?metadata.?labels.?team ||
        dyn(object).?spec.?template.?spec.?containers != dyn(oldObject).?spec.?template.?spec.?containers ||
        dyn(object).?spec.?template.?spec.?ephemeralContainers != dyn(oldObject).?spec.?template.?spec.?ephemeralContainers ||
        dyn(object).?spec.?template.?spec.?initContainers != dyn(oldObject).?spec.?template.?spec.?initContainers ||
        dyn(object).?spec.?template.?spec.?volumes != dyn(oldObject).?spec.?template.?spec.?volumes :
      request.resource.resource == 'pods' ? dyn(object).?metadata.?labels.?team != dyn(oldObject).?metadata.?labels.?team ||
        dyn(object).?spec.?containers != dyn(oldObject).?spec.?containers ||
        dyn(object).?spec.?ephemeralContainers != dyn(oldObject).?spec.?ephemeralContainers ||
        dyn(object).?spec.?initContainers != dyn(oldObject).?spec.?initContainers ||
        dyn(object).?spec.?volumes != dyn(oldObject).?spec.?volumes :
      request.resource.resource == 'podtemplates' ? dyn(object).?template.?metadata.?labels.?team != dyn(oldObject).?template.?metadata.?labels.?team ||
        dyn(object).?template.?spec.?containers != dyn(oldObject).?template.?spec.?containers ||
        dyn(object).?template.?spec.?ephemeralContainers != dyn(oldObject).?template.?spec.?ephemeralContainers ||
        dyn(object).?template.?spec.?initContainers != dyn(oldObject).?template.?spec.?initContainers ||
        dyn(object).?template.?spec.?volumes != dyn(oldObject).?template.?spec.?volumes :
      request.resource.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?metadata.?labels.?team !=
        dyn(oldObject).?spec.?jobTemplate.?spec.?template.?metadata.?labels.?team ||
        dyn(object).?spec.?jobTemplate.?spec.?template.?spec.?containers != dyn(oldObject).?spec.?jobTemplate.?spec.?template.?spec.?containers ||
        dyn(object).?spec.?jobTemplate.?spec.?template.?spec.?ephemeralContainers !=
          dyn(oldObject).?spec.?jobTemplate.?spec.?template.?spec.?ephemeralContainers ||
        dyn(object).?spec.?jobTemplate.?spec.?template.?spec.?initContainers != dyn(oldObject).?spec.?jobTemplate.?spec.?template.?spec.?initContainers ||
        dyn(object).?spec.?jobTemplate.?spec.?template.?spec.?volumes != dyn(oldObject).?spec.?jobTemplate.?spec.?template.?spec.?volumes :
      dyn(object).?spec.?template.?metadata.?labels.?team != dyn(oldObject).?spec.?template.?metadata.?labels.?team ||
        dyn(object).?spec.?template.?spec.?containers != dyn(oldObject).?spec.?template.?spec.?containers ||
        dyn(object).?spec.?template.?spec.?ephemeralContainers != dyn(oldObject).?spec.?template.?spec.?ephemeralContainers ||
        dyn(object).?spec.?template.?spec.?initContainers != dyn(oldObject).?spec.?template.?spec.?initContainers ||
        dyn(object).?spec.?template.?spec.?volumes != dyn(oldObject).?spec.?template.?spec.?volumes) ||
        [[dyn(object), dyn(oldObject)].map(o,
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? o.?spec.?template.?metadata.?annotations.orValue({}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ?
        o.?spec.?template.?metadata.?annotations.orValue({}) :
      request.resource.resource == 'pods' ? o.?metadata.?annotations.orValue({}) :
      request.resource.resource == 'podtemplates' ? o.?template.?metadata.?annotations.orValue({}) :
      request.resource.resource == 'cronjobs' ? o.?spec.?jobTemplate.?spec.?template.?metadata.?annotations.orValue({}) :
      o.?spec.?template.?metadata.?annotations.orValue({}))].exists(both, both[0] != both[1] &&
        both.exists(given, given.exists(name, both[0][?name] != both[1][?name] && (name in [
        'sidecar.istio.io/proxyImage',
        'sidecar.istio.io/proxyImageType',
        'sidecar.istio.io/userVolume',
        'proxy.istio.io/overrides',
        'config.linkerd.io/proxy-version',
        'config.linkerd.io/proxy-image',
        'config.linkerd.io/init-image-version',
        'config.linkerd.io/init-image',
        'config.linkerd.io/debug-image-version',
        'config.linkerd.io/debug-image',
        'vault.hashicorp.com/agent-image',
        'vault.hashicorp.com/agent-json-patch',
        'vault.hashicorp.com/agent-init-json-patch',
        'openbao.org/agent-image',
        'openbao.org/agent-json-patch',
        'openbao.org/agent-init-json-patch',
        'consul.hashicorp.com/consul-sidecar-user-volume',
        'vault.security.banzaicloud.io/vault-image',
        'vault.security.banzaicloud.io/vault-env-image',
        'vault.security.banzaicloud.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/secret-init-image',
        'secrets-webhook.security.bank-vaults.io/vault-image',
        'secrets-webhook.security.bank-vaults.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/bao-image',
        'secrets-webhook.security.bank-vaults.io/bao-ct-image',
        'admission.datadoghq.com/apm-inject.version',
        'conjur.org/container-image',
        'dapr.io/sidecar-image',
        'org.infisical.com/agent-image',
        'telegraf.influxdata.com/image'
      ] || name.matches('^(admission[.]datadoghq[.]com/.*[.]custom-image|admission[.]datadoghq[.]com/.*dotnet-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*java-lib[.]version|admission[.]datadoghq[.]com/.*js-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*php-lib[.]version|admission[.]datadoghq[.]com/.*python-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*ruby-lib[.]version)$'))))) ||
        request.resource.group == 'apps' && request.resource.resource == 'replicasets' && oldObject != null &&
          ['pod-template-hash', 'rollouts-pod-template-hash'].exists(label, label in dyn(oldObject).?spec.?selector.?matchLabels.orValue({})) &&
          dyn(oldObject).spec.?replicas.orValue(0) == 0 && dyn(object).spec.?replicas.orValue(0) > 0)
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
  - name: _serverStamps
    expression: |-
      // The stamps of the entries that own a field which this update sets. If there are any, the API server's is among them.
      oldObject == null ? variables.stamps :
      !(dyn(object).metadata.?managedFields.orValue([]).exists(m, has(m.time)) &&
        size(dyn(object).metadata.?managedFields.orValue([]).filter(m, m.?operation.orValue('') == 'Update')) < 10 &&
        dyn(object).metadata.?managedFields != dyn(oldObject).metadata.?managedFields) ? [] :
      dyn(object).metadata.?managedFields.orValue([]).filter(m, has(m.time) && (request.?subResource.orValue('') == '' ||
        !dyn(oldObject).metadata.?managedFields.orValue([]).exists(o, o.?manager == m.?manager && o.?time == m.?time)) &&
        [m.?fieldsV1.orValue({})].exists(owned1, [dyn(object)].exists(new1, [dyn(oldObject)].exists(old1,
        new1.exists(f1, f1 != 'status' &&
          (owned1 == null || 'f:' + f1 in owned1) && (!(f1 in old1) || new1[f1] != old1[f1] &&
          [type(new1[f1]) == list && f1 in ['containers', 'initContainers', 'env'] && owned1 != null && size(owned1['f:' + f1]) > 0].exists(named,
          (type(new1[f1]) != list ? [new1[f1]] : new1[f1].filter(e, !(e in old1[f1]) && (!named || new1[f1].exists_one(o, o.name == e.name)))).exists(new2,
          [named ? owned1['f:' + f1][?'k:{"name":"' + new2.name + '"}'].orValue({}) : owned1 == null ||
            type(new1[f1]) == list ? dyn(null) : owned1['f:' + f1]].exists(owned2,
          (!named || size(owned2) > 0) && (type(old1[f1]) != list ? [old1[f1]] : old1[f1].filter(o, !named ||
            o.name == new2.name)).all(old2, type(new2) != map ||
        new2.exists(f2, (f1 != 'metadata' || f2 in ['labels', 'annotations', 'finalizers', 'ownerReferences']) &&
          (owned2 == null || 'f:' + f2 in owned2) && (!(f2 in old2) || new2[f2] != old2[f2] &&
          [type(new2[f2]) == list && f2 in ['containers', 'initContainers', 'env'] && owned2 != null && size(owned2['f:' + f2]) > 0].exists(named,
          (type(new2[f2]) != list ? [new2[f2]] : new2[f2].filter(e, !(e in old2[f2]) && (!named || new2[f2].exists_one(o, o.name == e.name)))).exists(new3,
          [named ? owned2['f:' + f2][?'k:{"name":"' + new3.name + '"}'].orValue({}) : owned2 == null ||
            type(new2[f2]) == list ? dyn(null) : owned2['f:' + f2]].exists(owned3,
          (!named || size(owned3) > 0) && (type(old2[f2]) != list ? [old2[f2]] : old2[f2].filter(o, !named ||
            o.name == new3.name)).all(old3, type(new3) != map ||
        new3.exists(f3, f3 != 'deprecated.daemonset.template.generation' &&
          (owned3 == null || 'f:' + f3 in owned3) && (!(f3 in old3) || new3[f3] != old3[f3] &&
          [type(new3[f3]) == list && f3 in ['containers', 'initContainers', 'env'] && owned3 != null && size(owned3['f:' + f3]) > 0].exists(named,
          (type(new3[f3]) != list ? [new3[f3]] : new3[f3].filter(e, !(e in old3[f3]) && (!named || new3[f3].exists_one(o, o.name == e.name)))).exists(new4,
          [named ? owned3['f:' + f3][?'k:{"name":"' + new4.name + '"}'].orValue({}) : owned3 == null ||
            type(new3[f3]) == list ? dyn(null) : owned3['f:' + f3]].exists(owned4,
          (!named || size(owned4) > 0) && (type(old3[f3]) != list ? [old3[f3]] : old3[f3].filter(o, !named ||
            o.name == new4.name)).all(old4, type(new4) != map ||
        new4.exists(f4, (owned4 == null || 'f:' + f4 in owned4) && (!(f4 in old4) || new4[f4] != old4[f4] &&
          [type(new4[f4]) == list && f4 in ['containers', 'initContainers', 'env'] && owned4 != null && size(owned4['f:' + f4]) > 0].exists(named,
          (type(new4[f4]) != list ? [new4[f4]] : new4[f4].filter(e, !(e in old4[f4]) && (!named || new4[f4].exists_one(o, o.name == e.name)))).exists(new5,
          [named ? owned4['f:' + f4][?'k:{"name":"' + new5.name + '"}'].orValue({}) : owned4 == null ||
            type(new4[f4]) == list ? dyn(null) : owned4['f:' + f4]].exists(owned5,
          (!named || size(owned5) > 0) && (type(old4[f4]) != list ? [old4[f4]] : old4[f4].filter(o, !named ||
            o.name == new5.name)).all(old5, type(new5) != map ||
        new5.exists(f5, (owned5 == null || 'f:' + f5 in owned5) && (!(f5 in old5) || new5[f5] != old5[f5] &&
          [type(new5[f5]) == list && f5 in ['containers', 'initContainers', 'env'] && owned5 != null && size(owned5['f:' + f5]) > 0].exists(named,
          (type(new5[f5]) != list ? [new5[f5]] : new5[f5].filter(e, !(e in old5[f5]) && (!named || new5[f5].exists_one(o, o.name == e.name)))).exists(new6,
          [named ? owned5['f:' + f5][?'k:{"name":"' + new6.name + '"}'].orValue({}) : owned5 == null ||
            type(new5[f5]) == list ? dyn(null) : owned5['f:' + f5]].exists(owned6,
          (!named || size(owned6) > 0) && (type(old5[f5]) != list ? [old5[f5]] : old5[f5].filter(o, !named ||
            o.name == new6.name)).all(old6, type(new6) != map ||
        new6.exists(f6, (owned6 == null || 'f:' + f6 in owned6) && (!(f6 in old6) || new6[f6] != old6[f6] &&
          [type(new6[f6]) == list && f6 in ['containers', 'initContainers', 'env'] && owned6 != null && size(owned6['f:' + f6]) > 0].exists(named,
          (type(new6[f6]) != list ? [new6[f6]] : new6[f6].filter(e, !(e in old6[f6]) && (!named || new6[f6].exists_one(o, o.name == e.name)))).exists(new7,
          [named ? owned6['f:' + f6][?'k:{"name":"' + new7.name + '"}'].orValue({}) : owned6 == null ||
            type(new6[f6]) == list ? dyn(null) : owned6['f:' + f6]].exists(owned7,
          (!named || size(owned7) > 0) && (type(old6[f6]) != list ? [old6[f6]] : old6[f6].filter(o, !named ||
            o.name == new7.name)).all(old7, type(new7) != map ||
        new7.exists(f7, (owned7 == null || 'f:' + f7 in owned7) && (!(f7 in old7) || new7[f7] != old7[f7] &&
          [type(new7[f7]) == list && f7 in ['containers', 'initContainers', 'env'] && owned7 != null && size(owned7['f:' + f7]) > 0].exists(named,
          (type(new7[f7]) != list ? [new7[f7]] : new7[f7].filter(e, !(e in old7[f7]) && (!named || new7[f7].exists_one(o, o.name == e.name)))).exists(new8,
          [named ? owned7['f:' + f7][?'k:{"name":"' + new8.name + '"}'].orValue({}) : owned7 == null ||
            type(new7[f7]) == list ? dyn(null) : owned7['f:' + f7]].exists(owned8,
          (!named || size(owned8) > 0) && (type(old7[f7]) != list ? [old7[f7]] : old7[f7].filter(o, !named ||
            o.name == new8.name)).all(old8, type(new8) != map ||
        new8.exists(f8, (owned8 == null || 'f:' + f8 in owned8) && (!(f8 in old8) || new8[f8] != old8[f8] &&
          [type(new8[f8]) == list && f8 in ['containers', 'initContainers', 'env'] && owned8 != null && size(owned8['f:' + f8]) > 0].exists(named,
          (type(new8[f8]) != list ? [new8[f8]] : new8[f8].filter(e, !(e in old8[f8]) && (!named || new8[f8].exists_one(o, o.name == e.name)))).exists(new9,
          [named ? owned8['f:' + f8][?'k:{"name":"' + new9.name + '"}'].orValue({}) : owned8 == null ||
            type(new8[f8]) == list ? dyn(null) : owned8['f:' + f8]].exists(owned9,
          (!named || size(owned9) > 0) && (type(old8[f8]) != list ? [old8[f8]] : old8[f8].filter(o, !named ||
            o.name == new9.name)).all(old9, type(new9) != map ||
        new9.exists(f9, (owned9 == null || 'f:' + f9 in owned9) && (!(f9 in old9) || new9[f9] != old9[f9] &&
          [type(new9[f9]) == list && f9 in ['containers', 'initContainers', 'env'] && owned9 != null && size(owned9['f:' + f9]) > 0].exists(named,
          (type(new9[f9]) != list ? [new9[f9]] : new9[f9].filter(e, !(e in old9[f9]) && (!named || new9[f9].exists_one(o, o.name == e.name)))).exists(new10,
          [named ? owned9['f:' + f9][?'k:{"name":"' + new10.name + '"}'].orValue({}) : owned9 == null ||
            type(new9[f9]) == list ? dyn(null) : owned9['f:' + f9]].exists(owned10,
          (!named || size(owned10) > 0) && (type(old9[f9]) != list ? [old9[f9]] : old9[f9].filter(o, !named ||
            o.name == new10.name)).all(old10, type(new10) != map ||
        false)))))))))))))))))))))))))))))))))))))))))))))))))))))))))).map(m, m.time)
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
  - name: _isBackdated
    expression: |-
      // The rule reads the time, and the stamps that give it are well before the inventory last answered.
      variables._isHead && oldObject != null && 'vapmirror.io/confirmed-at' in variables._annotations &&
      variables._serverStamps.exists(t, timestamp(t) + duration('1m') < timestamp(variables._annotations['vapmirror.io/confirmed-at']))
  - name: now
    expression: |-
      // The request's time. If that can't be trusted, this fails with the text that it looks up.
      variables._isBackdated ? {'': timestamp(0)}['the rule needs the time, and the time stamp of this update is too old to be true'] :
      timestamp(size(variables._serverStamps) > 0 && variables._serverStamps.all(t, t == variables._serverStamps[0]) ?
        variables._serverStamps[0] :
        {'': ''}['the rule needs the time, and this update has no time stamp that can be trusted; ' +
          [dyn(oldObject).metadata].map(stored, [string(stored.?resourceVersion.orValue('1'))].map(version,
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
            'kubectl annotate --local -f - -o yaml --overwrite vapmirror.io/stamp=' + version + ' | kubectl replace -f -')[0])[0])[0]])
  - name: podSpec
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?spec.orValue({'containers': []}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).spec.template.spec :
      request.resource.resource == 'pods' ? dyn(object).spec :
      request.resource.resource == 'podtemplates' ? dyn(object).template.spec :
      request.resource.resource == 'cronjobs' ? dyn(object).spec.jobTemplate.spec.template.spec :
      dyn(object).spec.template.spec
  - name: podMetadata
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(object).?spec.?template.?metadata.orValue({}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ? dyn(object).?spec.?template.?metadata.orValue({}) :
      request.resource.resource == 'pods' ? dyn(object).?metadata.orValue({}) :
      request.resource.resource == 'podtemplates' ? dyn(object).?template.?metadata.orValue({}) :
      request.resource.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?metadata.orValue({}) :
      dyn(object).?spec.?template.?metadata.orValue({})
  - name: _injected
    expression: |-
      // The images that annotations choose. Nothing is injected into a Pod that exists, and there an annotation must not pass
      // for an image that the Pod already has.
      !variables.podMetadata.?annotations.hasValue() || request.operation == 'UPDATE' && request.resource.resource == 'pods' ? [] :
      [dyn(variables.podMetadata.annotations)].map(given,
      [[
        'sidecar.istio.io/proxyImage',
        'sidecar.istio.io/proxyImageType',
        'sidecar.istio.io/userVolume',
        'proxy.istio.io/overrides',
        'config.linkerd.io/proxy-version',
        'config.linkerd.io/proxy-image',
        'config.linkerd.io/init-image-version',
        'config.linkerd.io/init-image',
        'config.linkerd.io/debug-image-version',
        'config.linkerd.io/debug-image',
        'vault.hashicorp.com/agent-image',
        'vault.hashicorp.com/agent-json-patch',
        'vault.hashicorp.com/agent-init-json-patch',
        'openbao.org/agent-image',
        'openbao.org/agent-json-patch',
        'openbao.org/agent-init-json-patch',
        'consul.hashicorp.com/consul-sidecar-user-volume',
        'vault.security.banzaicloud.io/vault-image',
        'vault.security.banzaicloud.io/vault-env-image',
        'vault.security.banzaicloud.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/secret-init-image',
        'secrets-webhook.security.bank-vaults.io/vault-image',
        'secrets-webhook.security.bank-vaults.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/bao-image',
        'secrets-webhook.security.bank-vaults.io/bao-ct-image',
        'admission.datadoghq.com/apm-inject.version',
        'conjur.org/container-image',
        'dapr.io/sidecar-image',
        'org.infisical.com/agent-image',
        'telegraf.influxdata.com/image'
      ]].map(names,
      [given.filter(name, name in names ||
        name.matches('^(admission[.]datadoghq[.]com/.*[.]custom-image|admission[.]datadoghq[.]com/.*dotnet-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*java-lib[.]version|admission[.]datadoghq[.]com/.*js-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*php-lib[.]version|admission[.]datadoghq[.]com/.*python-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*ruby-lib[.]version)$'))].map(found, size(found) == 0 ? [] :
      (names.filter(name, name in found) + found.filter(name, !(name in names))).map(name, [string(given[name])].map(value,
        value.trim() == '' ? '' :
        name == 'config.linkerd.io/proxy-image' && given[?'config.linkerd.io/proxy-version'].orValue('').trim() != '' ? '' :
        name == 'config.linkerd.io/init-image' && given[?'config.linkerd.io/init-image-version'].orValue('').trim() != '' ? '' :
        name == 'config.linkerd.io/debug-image' && given[?'config.linkerd.io/debug-image-version'].orValue('').trim() != '' ? '' :
        name in [
          'sidecar.istio.io/proxyImage',
          'config.linkerd.io/proxy-image',
          'config.linkerd.io/init-image',
          'config.linkerd.io/debug-image',
          'vault.hashicorp.com/agent-image',
          'openbao.org/agent-image',
          'vault.security.banzaicloud.io/vault-image',
          'vault.security.banzaicloud.io/vault-env-image',
          'vault.security.banzaicloud.io/vault-ct-image',
          'secrets-webhook.security.bank-vaults.io/secret-init-image',
          'secrets-webhook.security.bank-vaults.io/vault-image',
          'secrets-webhook.security.bank-vaults.io/vault-ct-image',
          'secrets-webhook.security.bank-vaults.io/bao-image',
          'secrets-webhook.security.bank-vaults.io/bao-ct-image',
          'conjur.org/container-image',
          'dapr.io/sidecar-image',
          'org.infisical.com/agent-image',
          'telegraf.influxdata.com/image'
        ] ? value :
        name in ['sidecar.istio.io/proxyImageType'] ? (value in ['default', 'debug', 'distroless'] ?
          '' : 'the annotation ' + name + ': ' + value.replace('\n', ' ')) :
        name in [
          'sidecar.istio.io/userVolume',
          'proxy.istio.io/overrides',
          'vault.hashicorp.com/agent-json-patch',
          'vault.hashicorp.com/agent-init-json-patch',
          'openbao.org/agent-json-patch',
          'openbao.org/agent-init-json-patch',
          'consul.hashicorp.com/consul-sidecar-user-volume'
        ] ? (value.matches('(?i)\\\\u00(2f|[4-7])|"path"\\s*:\\s*"(\\\\.|[^"\\\\])*\\\\?/image"') ?
          'the annotation ' + name + ': ' + value.replace('\n', ' ') :
          value.findAll('(?i)"(image|reference)"\\s*:\\s*"[^"]*"').map(field, field.split('"')[3]).join('\n')) :
        name in ['config.linkerd.io/proxy-version'] ? string(given[?'config.linkerd.io/proxy-image'].orValue('cr.l5d.io/linkerd/proxy')) + ':' + value :
        name in ['config.linkerd.io/init-image-version'] ? string(given[?'config.linkerd.io/init-image'].orValue('cr.l5d.io/linkerd/proxy-init')) + ':' +
          value :
        name in ['config.linkerd.io/debug-image-version'] ? string(given[?'config.linkerd.io/debug-image'].orValue('cr.l5d.io/linkerd/debug')) + ':' + value :
        name in ['admission.datadoghq.com/apm-inject.version'] ? 'gcr.io/datadoghq/apm-inject' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*[.]custom-image)$') ? value :
        name.matches('^(admission[.]datadoghq[.]com/.*dotnet-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-dotnet-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*java-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-java-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*js-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-js-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*php-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-php-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*python-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-python-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*ruby-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-ruby-init' + ':' + value :
        value)[0]).join('\n').split('\n'))[0])[0])[0]
  - name: images
    expression: |-
      // A blank image is left out. A template may have one until a trigger fills it in, and no Pod can run with one.
      ((variables.podSpec.?initContainers.orValue([]) + variables.podSpec.?containers.orValue([]) +
        variables.podSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        variables.podSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue('')) + variables._injected).filter(image, image.trim() != '')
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
  - name: oldPodMetadata
    expression: |-
      request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ? dyn(oldObject).?spec.?template.?metadata.orValue({}) :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ?
        dyn(oldObject).?spec.?template.?metadata.orValue({}) :
      request.resource.resource == 'pods' ? dyn(oldObject).?metadata.orValue({}) :
      request.resource.resource == 'podtemplates' ? dyn(oldObject).?template.?metadata.orValue({}) :
      request.resource.resource == 'cronjobs' ? dyn(oldObject).?spec.?jobTemplate.?spec.?template.?metadata.orValue({}) :
      dyn(oldObject).?spec.?template.?metadata.orValue({})
  - name: old_injected
    expression: |-
      // The images that annotations choose. Nothing is injected into a Pod that exists, and there an annotation must not pass
      // for an image that the Pod already has.
      !variables.oldPodMetadata.?annotations.hasValue() || request.operation == 'UPDATE' && request.resource.resource == 'pods' ? [] :
      [dyn(variables.oldPodMetadata.annotations)].map(given,
      [[
        'sidecar.istio.io/proxyImage',
        'sidecar.istio.io/proxyImageType',
        'sidecar.istio.io/userVolume',
        'proxy.istio.io/overrides',
        'config.linkerd.io/proxy-version',
        'config.linkerd.io/proxy-image',
        'config.linkerd.io/init-image-version',
        'config.linkerd.io/init-image',
        'config.linkerd.io/debug-image-version',
        'config.linkerd.io/debug-image',
        'vault.hashicorp.com/agent-image',
        'vault.hashicorp.com/agent-json-patch',
        'vault.hashicorp.com/agent-init-json-patch',
        'openbao.org/agent-image',
        'openbao.org/agent-json-patch',
        'openbao.org/agent-init-json-patch',
        'consul.hashicorp.com/consul-sidecar-user-volume',
        'vault.security.banzaicloud.io/vault-image',
        'vault.security.banzaicloud.io/vault-env-image',
        'vault.security.banzaicloud.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/secret-init-image',
        'secrets-webhook.security.bank-vaults.io/vault-image',
        'secrets-webhook.security.bank-vaults.io/vault-ct-image',
        'secrets-webhook.security.bank-vaults.io/bao-image',
        'secrets-webhook.security.bank-vaults.io/bao-ct-image',
        'admission.datadoghq.com/apm-inject.version',
        'conjur.org/container-image',
        'dapr.io/sidecar-image',
        'org.infisical.com/agent-image',
        'telegraf.influxdata.com/image'
      ]].map(names,
      [given.filter(name, name in names ||
        name.matches('^(admission[.]datadoghq[.]com/.*[.]custom-image|admission[.]datadoghq[.]com/.*dotnet-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*java-lib[.]version|admission[.]datadoghq[.]com/.*js-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*php-lib[.]version|admission[.]datadoghq[.]com/.*python-lib[.]version)$') ||
        name.matches('^(admission[.]datadoghq[.]com/.*ruby-lib[.]version)$'))].map(found, size(found) == 0 ? [] :
      (names.filter(name, name in found) + found.filter(name, !(name in names))).map(name, [string(given[name])].map(value,
        value.trim() == '' ? '' :
        name == 'config.linkerd.io/proxy-image' && given[?'config.linkerd.io/proxy-version'].orValue('').trim() != '' ? '' :
        name == 'config.linkerd.io/init-image' && given[?'config.linkerd.io/init-image-version'].orValue('').trim() != '' ? '' :
        name == 'config.linkerd.io/debug-image' && given[?'config.linkerd.io/debug-image-version'].orValue('').trim() != '' ? '' :
        name in [
          'sidecar.istio.io/proxyImage',
          'config.linkerd.io/proxy-image',
          'config.linkerd.io/init-image',
          'config.linkerd.io/debug-image',
          'vault.hashicorp.com/agent-image',
          'openbao.org/agent-image',
          'vault.security.banzaicloud.io/vault-image',
          'vault.security.banzaicloud.io/vault-env-image',
          'vault.security.banzaicloud.io/vault-ct-image',
          'secrets-webhook.security.bank-vaults.io/secret-init-image',
          'secrets-webhook.security.bank-vaults.io/vault-image',
          'secrets-webhook.security.bank-vaults.io/vault-ct-image',
          'secrets-webhook.security.bank-vaults.io/bao-image',
          'secrets-webhook.security.bank-vaults.io/bao-ct-image',
          'conjur.org/container-image',
          'dapr.io/sidecar-image',
          'org.infisical.com/agent-image',
          'telegraf.influxdata.com/image'
        ] ? value :
        name in ['sidecar.istio.io/proxyImageType'] ? (value in ['default', 'debug', 'distroless'] ?
          '' : 'the annotation ' + name + ': ' + value.replace('\n', ' ')) :
        name in [
          'sidecar.istio.io/userVolume',
          'proxy.istio.io/overrides',
          'vault.hashicorp.com/agent-json-patch',
          'vault.hashicorp.com/agent-init-json-patch',
          'openbao.org/agent-json-patch',
          'openbao.org/agent-init-json-patch',
          'consul.hashicorp.com/consul-sidecar-user-volume'
        ] ? (value.matches('(?i)\\\\u00(2f|[4-7])|"path"\\s*:\\s*"(\\\\.|[^"\\\\])*\\\\?/image"') ?
          'the annotation ' + name + ': ' + value.replace('\n', ' ') :
          value.findAll('(?i)"(image|reference)"\\s*:\\s*"[^"]*"').map(field, field.split('"')[3]).join('\n')) :
        name in ['config.linkerd.io/proxy-version'] ? string(given[?'config.linkerd.io/proxy-image'].orValue('cr.l5d.io/linkerd/proxy')) + ':' + value :
        name in ['config.linkerd.io/init-image-version'] ? string(given[?'config.linkerd.io/init-image'].orValue('cr.l5d.io/linkerd/proxy-init')) + ':' +
          value :
        name in ['config.linkerd.io/debug-image-version'] ? string(given[?'config.linkerd.io/debug-image'].orValue('cr.l5d.io/linkerd/debug')) + ':' + value :
        name in ['admission.datadoghq.com/apm-inject.version'] ? 'gcr.io/datadoghq/apm-inject' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*[.]custom-image)$') ? value :
        name.matches('^(admission[.]datadoghq[.]com/.*dotnet-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-dotnet-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*java-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-java-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*js-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-js-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*php-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-php-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*python-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-python-init' + ':' + value :
        name.matches('^(admission[.]datadoghq[.]com/.*ruby-lib[.]version)$') ? 'gcr.io/datadoghq/dd-lib-ruby-init' + ':' + value :
        value)[0]).join('\n').split('\n'))[0])[0])[0]
  - name: oldImages
    expression: |-
      // A blank image is left out. A template may have one until a trigger fills it in, and no Pod can run with one.
      ((variables.oldPodSpec.?initContainers.orValue([]) + variables.oldPodSpec.?containers.orValue([]) +
        variables.oldPodSpec.?ephemeralContainers.orValue([])).map(c, c.?image.orValue('')) +
        variables.oldPodSpec.?volumes.orValue([]).map(v, v.?image.?reference.orValue('')) + variables.old_injected).filter(image, image.trim() != '')
  - name: oldKeys
    expression: variables.oldImages
  - name: newKeys
    expression: |-
      // The keys that the stored object doesn't have.
      variables.keys.filter(key, oldObject == null || !(key in variables.oldKeys))
  - name: checked
    expression: |-
      // The keys that this request must look up: all of them, or only the new ones.
      oldObject == null ||
        request.resource.group == 'apps' && request.resource.resource == 'replicasets' && oldObject != null &&
          ['pod-template-hash', 'rollouts-pod-template-hash'].exists(label, label in dyn(oldObject).?spec.?selector.?matchLabels.orValue({})) &&
          dyn(oldObject).spec.?replicas.orValue(0) == 0 && dyn(object).spec.?replicas.orValue(0) > 0 ||
        (
      (request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' ?
        dyn(object).?spec.?template.?metadata.?labels.?team != dyn(oldObject).?spec.?template.?metadata.?labels.?team :
      request.resource.group == 'apps.openshift.io' && request.resource.resource == 'deploymentconfigs' ?
        dyn(object).?spec.?template.?metadata.?labels.?team != dyn(oldObject).?spec.?template.?metadata.?labels.?team :
      request.resource.resource == 'pods' ? dyn(object).?metadata.?labels.?team != dyn(oldObject).?metadata.?labels.?team :
      request.resource.resource == 'podtemplates' ? dyn(object).?template.?metadata.?labels.?team != dyn(oldObject).?template.?metadata.?labels.?team :
      request.resource.resource == 'cronjobs' ? dyn(object).?spec.?jobTemplate.?spec.?template.?metadata.?labels.?team !=
        dyn(oldObject).?spec.?jobTemplate.?spec.?template.?metadata.?labels.?team :
      dyn(object).?spec.?template.?metadata.?labels.?team != dyn(oldObject).?spec.?template.?metadata.?labels.?team)) ? variables.keys : variables.newKeys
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
            request.kind.group in ['', 'apps', 'batch'] ||
            e.kind + '.' + request.kind.group in ['DeploymentConfig.apps.openshift.io', 'Rollout.argoproj.io']) ||
          // A rollback is looked up a second time, when the controller scales up the earlier ReplicaSet.
          e.kind == 'Deployment' && e.group in ['', 'apps'] &&
          request.userInfo.username in ['system:serviceaccount:kube-system:deployment-controller', 'system:kube-controller-manager'] &&
          object.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) == true && o.kind == e.kind && o.name == e.name)) &&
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
      variables.frozen || size(variables._exceptions) > 0 || variables._isBackdated
  - name: _forms
    expression: |-
      // Which of an image's parts the shard has entries for, the most specific first.
      dyn(params).data.forms.findAll('[a-z]+')
  - name: _isExpectedList
    expression: |-
      // Under another kind or match the entries would mean something else, and in another namespace anyone might write them.
      dyn(params).data.kind == 'Allowlist' && dyn(params).data.match == 'Image' &&
      dyn(params).metadata['namespace'] == 'vapmirror-system'
  - name: _mismatched
    expression: |-
      // Refused: the list isn't what the rule was rendered for.
      variables._isExpectedList ? [] : variables.checked.map(key, {'key': key})
  - name: _keys
    expression: |-
      // The keys that this param may have to refuse, each with its parts in normal form. One that can't be read has no parts.
      !variables._isExpectedList || variables._isHead && !variables._leaseMayRefuse ? [] : variables.checked.map(key,
        [key.split('@', 2)].map(at, [
          // Most images are in normal form already.
          size(at[0]) <= 128 && !at[0].contains('docker.') && (size(at) == 1 || size(at[1]) == 71 && at[1].matches('^sha256:[a-f0-9]+$')) &&
          at[0].matches(r'^[a-z0-9]+([.-][a-z0-9]+)*[.][a-z]+(/[a-z0-9]+([._-][a-z0-9]+)*)+(:\w[\w.-]*)?$') ? at[0].split(':') :
          // Not a reference: too long, an ID, an address that has more than one spelling, or no image at all.
          size(bytes(key)) > 512 || key.matches('^(?:sha(?:256|384|512):)?[a-f0-9]+$') ||
          key.startsWith('[') && (
            key.matches(r'(?i)^\[::ffff:[0-9a-f]+:[0-9a-f]+\]') ||
            key.matches(r'(?i)^\[(([^\]]*:)?0[0-9a-f]|([^\]]*:)?0::|[^\]]*::0)') ||
            key.matches(r'(?i)^\[([^\]]*:)?0:0(:[0-9a-f]+)*\]') ||
            key.matches(r'(?i)^\[:*([0-9a-f]+:+){6}[0-9a-f]+:*\]')) ||
          size(at) == 2 && !at[1].matches('^(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})$') ||
          !at[0].matches(
            r'^(([a-zA-Z0-9]+(([.]|-+)[a-zA-Z0-9]+)*|\[[a-fA-F0-9:]+\])(:[0-9]+)?/)?[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*(:\w[\w.-]{0,127})?$') ? [] :
          [at[0].find(':[^:/]+$')].map(tag, [at[0].substring(0, size(at[0]) - size(tag))].map(name,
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
                (host.matches('[.:]|^localhost$') ? host : host.upperAscii()) + '/' + parts[1])[0])[0]).map(repository,
            // A runtime refuses a longer path, and counts a host with an underscore as part of it.
            size(repository) - size(repository.find('^[^/_]*/')) > 255 ? [] : tag == '' ? [repository] : [repository, tag.substring(1)])[0])[0]
        ].map(named, size(named) == 0 ?
          (key.matches('^(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})$') ?
            {'key': string(key), 'repository': '', 'digest': string(key), 'pinned': '', 'tag': ''} : {'key': string(key)}) :
          size(at) == 1 ?
          {'key': string(key), 'repository': named[0], 'digest': '', 'pinned': '', 'tag': named[0] + ':' + named[?1].orValue('latest')} :
          // The digest decides what runs, so an entry for the tag beside it doesn't count.
          {'key': string(key), 'repository': named[0], 'digest': at[1], 'pinned': named[0] + '@' + at[1], 'tag': ''})[0])[0])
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
        (!has(k.repository) ? 0 : variables._depth == 0 && k.digest != '' ?
        int(double('0x' + k.digest.substring(size(k.digest) - 64, size(k.digest) - 58) + k.digest.substring(size(k.digest) - 6) + 'p0')) % 1234567891 :
        [variables._depth == 0 ? k.tag : size(k.repository.split('/')) <= variables._depth ? k.repository :
          k.repository.substring(0, size(k.repository) - size(k.repository.split('/', variables._depth + 1)[variables._depth]) - 1)].map(route,
        ['%x'.format([route]).findAll('.{1,12}').map(digits,
          8888888888888888881 % int(double('0x1' + digits + 'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0])[0]
        ) % variables._count == variables._index)
  - name: wanted
    expression: |-
      // Those of the keys that nothing excuses.
      size(variables._exceptions) == 0 ? variables._ownKeys : variables._ownKeys.filter(k, !variables.excepted.exists(p,
        has(k.repository) && (p.endsWith('/*') ? k.repository.startsWith(p.substring(0, size(p) - 1)) :
          p == k.repository || (k.digest == '' ? p == k.tag : p == k.digest || p == k.pinned))))
  - name: _unreadable
    expression: |-
      // Refused: the key isn't of the kind that the list holds.
      variables._isHead ? [] : variables.wanted.filter(k, !has(k.repository))
  - name: _kept
    expression: |-
      // The entries that the mirror keeps during a freeze.
      'vapmirror.io/keep' in variables._annotations ?
        variables._annotations['vapmirror.io/keep'].split('\n').map(line, line.replace('%0A', '\n').replace('%09', '\t').replace('%25', '%')) : []
  - name: _doubted
    expression: |-
      // The keys that a shard may admit on the word of stamps which can't be trusted.
      !variables._isHead ? [] : variables.wanted.filter(k,
        variables._isBackdated ||
        variables._timerHasFired && 'vapmirror.io/keep-ends' in variables._annotations && has(k.repository) &&
        variables._kept.exists(p, p.endsWith('/*') ? k.repository.startsWith(p.substring(0, size(p) - 1)) :
            p == k.repository || (k.digest == '' ? p == k.tag : p == k.digest || p == k.pinned)) && !variables._showsTime ||
        variables._exceptions.map(e, e.key).exists(p, has(k.repository) && (p.endsWith('/*') ? k.repository.startsWith(p.substring(0, size(p) - 1)) :
            p == k.repository || (k.digest == '' ? p == k.tag : p == k.digest || p == k.pinned))))
  - name: _frozenOut
    expression: |-
      // The keys that the freeze stops, which are those that the mirror doesn't keep. A doubted one has a refusal of its own.
      !variables.frozen ? [] : variables.wanted.filter(k, has(k.repository) && !(k in variables._doubted) &&
        !variables._kept.exists(p, p.endsWith('/*') ? k.repository.startsWith(p.substring(0, size(p) - 1)) :
            p == k.repository || (k.digest == '' ? p == k.tag : p == k.digest || p == k.pinned)))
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
      variables._isHead ? [] : variables.wanted.filter(k, has(k.repository) && !(variables.frozen && k in variables.unconfirmed))
  - name: _found
    expression: |-
      // Each of those keys, with the rows that cover it, the most specific first. A row is [its text, its end or '', its attributes].
      variables._asked.map(k, {'key': dyn(k.key), 'k': dyn(k), 'rows': dyn((
        variables._forms.map(form, k[form] != '', k[form]) + variables._lengths.map(n, n < size(k.repository.split('/')),
        k.repository.substring(0, size(k.repository) - size(k.repository.split('/', n + 1)[n])) + '*')
        ).map(row, [row] + dyn(params).data['bucket-' + string(variables._buckets == 1 ? 0 :
          (!row.contains('/') || row.contains('@') ?
          int(double('0x' + row.substring(size(row) - 64, size(row) - 58) + row.substring(size(row) - 6) + 'p0')) % 1234567891 :
          ['%x'.format([row]).findAll('.{1,12}').map(digits,
            8888888888888888881 % int(double('0x1' + digits +
              'p0'))).sum() % 1234567891].map(sum, sum * sum % 1234567891)[0]) / 64 % variables._buckets)].split('\n' + row + '\n', 2)).map(cut,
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
            ?'supportedUntil': query[?'supportedUntil'].orValue([]).map(text,
              text.startsWith('s') ? dyn(text.substring(1)) : text in ['t', 'f'] ? dyn(text == 't') :
              text.startsWith('i') ? dyn(int(text.substring(1))) : text.startsWith('d') ? dyn(double(text.substring(1))) :
              text == 'n' ? dyn(null) : text.startsWith('l') ? dyn([]) : dyn({}))[?0],
            ?'team': query[?'team'].orValue([]).map(text,
              text.startsWith('s') ? dyn(text.substring(1)) : text in ['t', 'f'] ? dyn(text == 't') :
              text.startsWith('i') ? dyn(int(text.substring(1))) : text.startsWith('d') ? dyn(double(text.substring(1))) :
              text == 'n' ? dyn(null) : text.startsWith('l') ? dyn([]) : dyn({}))[?0]}))[0])[0]})
  - name: _failsOwnExpression
    expression: |-
      // The keys for which the rule's own expression is false.
      variables._entries.filter(k, ![k.key].all(key, [k.entry].all(entry,
        (variables.now < timestamp(entry.supportedUntil) && variables.podMetadata.labels.team == entry.team)
      )))
  - name: unapproved
    expression: |-
      // Refused: the entry doesn't approve the key for this object.
      variables._failsOwnExpression
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: images-lookup
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
  annotations:
    vapmirror.io/list: images
spec:
  policyName: images-lookup
  paramRef:
    namespace: vapmirror-system
    selector:
      matchLabels:
        vapmirror.io/shard: images
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: images-lookup.lease
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
  annotations:
    vapmirror.io/list: images
spec:
  policyName: images-lookup
  paramRef:
    namespace: vapmirror-system
    selector:
      matchLabels:
        vapmirror.io/head: images
    parameterNotFoundAction: Deny
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: images.no-bypass
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
spec:
  matchConstraints:
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: [kube-system, vapmirror-system]
    resourceRules:
    - operations: [UPDATE]
      apiGroups: [apps]
      apiVersions: ['*']
      resources: [replicasets/scale]
    - operations: [UPDATE]
      apiGroups: [apps]
      apiVersions: ['*']
      resources: [replicasets, replicasets/status]
    - operations: [UPDATE]
      apiGroups: [apps]
      apiVersions: ['*']
      resources: [statefulsets]
    - operations: [UPDATE]
      apiGroups: [apps]
      apiVersions: ['*']
      resources: [statefulsets/status]
    - operations: [UPDATE]
      apiGroups: [""]
      apiVersions: ['*']
      resources: [pods/status]
    - operations: [CREATE, UPDATE]
      apiGroups: [""]
      apiVersions: ['*']
      resources: [pods]
    - operations: [CREATE, UPDATE]
      apiGroups: [apps]
      apiVersions: ['*']
      resources: [controllerrevisions]
    - operations: [UPDATE]
      apiGroups: [argoproj.io]
      apiVersions: ['*']
      resources: [rollouts/status]
  validations:
  - expression: |-
      !(request.resource.group == 'apps' && request.resource.resource == 'replicasets' && request.?subResource.orValue('') == 'scale'
        && !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:argo:rollouts',
          'system:serviceaccount:kube-system:deployment-controller'])
        && dyn(oldObject).?spec.?replicas.orValue(0) == 0 && dyn(object).?spec.?replicas.orValue(0) > 0
        && dyn(oldObject).?status.?selector.orValue('').split(',').exists(term, term.split('=')[0] in ['pod-template-hash', 'rollouts-pod-template-hash']))
    message: 'rule images: this ReplicaSet holds a template that no Pod runs; scale its owner, or patch spec.replicas'
  - expression: |-
      !(request.resource.group == 'apps' && request.resource.resource == 'replicasets' && oldObject != null &&
          ['pod-template-hash', 'rollouts-pod-template-hash'].exists(label, label in dyn(oldObject).?spec.?selector.?matchLabels.orValue({}))
        && !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:argo:rollouts',
          'system:serviceaccount:kube-system:deployment-controller'])
        && dyn(object).metadata.?annotations[?'deployment.kubernetes.io/desired-replicas'] !=
          dyn(oldObject).metadata.?annotations[?'deployment.kubernetes.io/desired-replicas'])
    message: 'rule images: only the Deployment controller may change the annotation deployment.kubernetes.io/desired-replicas'
  - expression: |-
      !(request.resource.group == 'apps' && request.resource.resource == 'statefulsets' && request.?subResource.orValue('') == ''
        && dyn(object).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) > dyn(oldObject).?spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)
        && dyn(oldObject).?status.?currentRevision != dyn(oldObject).?status.?updateRevision && dyn(oldObject).?status.?currentReplicas.orValue(0) == 0)
    message: 'rule images: a higher partition would bring back a template that no Pod runs any more; to go back to it, use kubectl rollout undo'
  - expression: |-
      !(request.resource.group == 'apps' && request.resource.resource == 'statefulsets' && request.?subResource.orValue('') == 'status'
        && !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:argo:rollouts',
          'system:serviceaccount:kube-system:statefulset-controller'])
        && ['currentRevision', 'updateRevision', 'currentReplicas'].exists(f, dyn(object).?status[?f] != dyn(oldObject).?status[?f]))
    message: 'rule images: only the StatefulSet controller may say which revision is current, since Pods are made from it'
  - expression: |-
      !(request.resource.group == '' && request.resource.resource == 'pods' && dyn(object).metadata.?labels[?'controller-revision-hash'].hasValue()
        && !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:argo:rollouts',
          'system:serviceaccount:kube-system:daemon-set-controller', 'system:serviceaccount:kube-system:statefulset-controller'])
        && (!(request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] ||
          'system:nodes' in request.userInfo.?groups.orValue([]) || request.userInfo.username.startsWith('system:serviceaccount:') &&
          !request.userInfo.username.startsWith('system:serviceaccount:' + request.?namespace.orValue('') + ':')) ||
          request.userInfo.username in ['system:serviceaccount:kube-system:replicaset-controller',
            'system:serviceaccount:kube-system:replication-controller', 'system:serviceaccount:kube-system:job-controller'])
        && (oldObject == null || dyn(object).metadata.?labels[?'controller-revision-hash'] != dyn(oldObject).metadata.?labels[?'controller-revision-hash'])
        && dyn(object).metadata.name.matches('-[0-9]+$'))
    message: 'rule images: only a controller may set the label controller-revision-hash, which a StatefulSet relies on'
  - expression: |-
      !(request.resource.group == 'apps' && request.resource.resource == 'controllerrevisions'
        && !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:argo:rollouts',
          'system:serviceaccount:kube-system:daemon-set-controller', 'system:serviceaccount:kube-system:statefulset-controller'])
        && (type(dyn(object).data) != map || dyn(object).data.exists(field, field.matches('^(?i)spec$')))
        && (oldObject == null ? !((request.userInfo.username in ['system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler'] ||
          'system:nodes' in request.userInfo.?groups.orValue([]) || request.userInfo.username.startsWith('system:serviceaccount:') &&
          !request.userInfo.username.startsWith('system:serviceaccount:' + request.?namespace.orValue('') + ':')) &&
          dyn(object).metadata.?ownerReferences.orValue([]).exists(o,
            o.?controller.orValue(false) == true && o.kind != 'StatefulSet' && !o.apiVersion.startsWith('apps/'))) :
          dyn(oldObject).metadata.?ownerReferences.orValue([]).exists(o,
            o.?controller.orValue(false) == true && o.kind != 'StatefulSet' && !o.apiVersion.startsWith('apps/')) &&
          dyn(object).metadata.?ownerReferences != dyn(oldObject).metadata.?ownerReferences))
    message: 'rule images: only a controller may write a ControllerRevision; to orphan what an operator owns, delete its revisions first'
  - expression: |-
      !(request.resource.group == 'argoproj.io' && request.resource.resource == 'rollouts' &&
        !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:argo:rollouts'])
        && dyn(object).?status.?stableRS != dyn(oldObject).?status.?stableRS)
    message: |-
      rule images: only the Rollout's controller may say which ReplicaSet is stable
  - expression: |-
      !(request.?subResource.orValue('') in ['status', 'finalize', 'approval'] && request.resource.resource in ['pods'] && (
        ((request.resource.resource == 'pods' ? dyn(object).?metadata.?labels.?team != dyn(oldObject).?metadata.?labels.?team :
        false))))
    message: 'rule images: this changes a label or an annotation that the lookup of images reads; change it in the object itself, and not through a subresource'
  failurePolicy: Fail
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: images.no-bypass
  labels:
    vapmirror.io/half: lookup
    vapmirror.io/rule: images
spec:
  policyName: images.no-bypass
  validationActions: [Deny]
