{{- if .Values.guard.enabled }}
{{- $controller := printf "system:serviceaccount:%s:vapmirror-controller" .Release.Namespace }}
{{- $isController := printf "request.userInfo.username == %s" (toJson $controller) }}
{{- $isBreakGlass := printf "%s in request.userInfo.?groups.orValue([])" (toJson .Values.guard.breakGlassGroup) }}
{{- $namespaces := prepend (default list .Values.configMapNamespaces) .Release.Namespace | uniq }}
# Kept on uninstall, as the lists are: with no controller to undo an edit, it matters all the more.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "vapmirror.metadata" (list . "vapmirror-guard") }}
  annotations:
    helm.sh/resource-policy: keep
    # vapmirror scan judges what the controller wrote as a request of this user.
    vapmirror.io/controller: {{ quote $controller }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [vapmirror.io], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [allowlists, denylists, inventorycheckpoints]}
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [configmaps]}
    # A timer counts from a time in its status, and a write of the status can also change its labels.
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [jobs, jobs/status]}
    # This narrows only the ConfigMaps and Jobs, since the other kinds have no namespace.
    namespaceSelector:
      matchExpressions:
      - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson $namespaces }}}
  matchConditions:
  # An object counts by what it is before or after the request. A request that deletes a collection has no name of its own.
  - name: what-the-controller-publishes
    expression: |-
      request.resource.group == 'vapmirror.io' ||
      [dyn(object), dyn(oldObject)].filter(o, o != null).exists(o,
        // A mirror's own ConfigMap may be in another namespace.
        request.resource.resource == 'configmaps' && o.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'vapmirror' ||
        request.namespace == {{ toJson .Release.Namespace }} && (
          // Heads, shards and timers.
          o.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'vapmirror' ||
          o.metadata.?labels.orValue({}).exists(label, label in ['vapmirror.io/head', 'vapmirror.io/shard', 'vapmirror.io/timer']) ||
          // The parts of a checkpoint and the shards of earlier releases, which are found by name.
          request.resource.resource == 'configmaps' &&
            o.metadata.name.matches('[.]((allow|deny)list[.][0-9]+-of-[0-9]+(-by-[0-9]+)?|checkpoint[.][0-9a-f]{32})$') ||
          // Every Job of those to whom the chart gives rights on Jobs.
          request.resource.resource == 'jobs' && (
            {{ $isController }} ||
            {{ $isBreakGlass }})))
  variables:
  # Without dyn, an expression would have to suit every kind that the policy matches.
  - {name: new, expression: dyn(object)}
  - {name: old, expression: dyn(oldObject)}
  - name: isController
    expression: {{ toJson $isController }}
  - name: isBreakGlass
    expression: {{ toJson $isBreakGlass }}
  - name: isJob
    expression: request.resource.resource == 'jobs'
  - name: actsFor
    expression: |-
      // Which of Kubernetes' controllers this may be. Where they have no service accounts, they share one user.
      ['job-controller', 'ttl-after-finished-controller', 'generic-garbage-collector'].filter(name,
        request.userInfo.username in ['system:serviceaccount:kube-system:' + name, 'system:kube-controller-manager'])
  - name: keepsContent
    expression: |-
      // An update that changes at most the status and the finalizers.
      request.operation == 'UPDATE' &&
      ['spec', 'data', 'binaryData', 'immutable'].all(field, variables.new[?field] == variables.old[?field]) &&
      ['labels', 'annotations', 'ownerReferences'].all(field, variables.new.metadata[?field] == variables.old.metadata[?field])
  - {name: finalizers, expression: "variables.new.metadata.?finalizers.orValue([])"}
  - {name: oldFinalizers, expression: "variables.old.metadata.?finalizers.orValue([])"}
  - name: startsTimer
    expression: |-
      // The Job controller marks a timer as finished, and its time to live counts from then.
      'job-controller' in variables.actsFor && request.?subResource.orValue('') == 'status' &&
      variables.keepsContent && variables.finalizers == variables.oldFinalizers
  - name: endsTimer
    expression: |-
      // The TTL controller deletes the timer. To orphan its head would leave that in force.
      'ttl-after-finished-controller' in variables.actsFor && variables.isJob && request.operation == 'DELETE' &&
      dyn(request.options).?propagationPolicy.orValue('') != 'Orphan'
  - name: collectsGarbage
    expression: |-
      // The garbage collector deletes the ConfigMap that a timer owns, and then takes off the finalizer that waited for that.
      'generic-garbage-collector' in variables.actsFor && request.resource.group != 'vapmirror.io' && (
        request.operation == 'DELETE' ?
          !variables.isJob && variables.old.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job') :
          request.?subResource.orValue('') == '' && variables.keepsContent &&
          variables.finalizers == variables.oldFinalizers.filter(name, !(name in ['foregroundDeletion', 'orphan'])))
  - name: emptiesNamespace
    expression: |-
      // A namespace that is being deleted takes all with it. The policies vapmirror-namespace-* say when the operator's may be.
      request.operation == 'DELETE' && request.resource.group != 'vapmirror.io' && has(namespaceObject.metadata.deletionTimestamp)
  - name: startsNoPod
    expression: |-
      // Completions can be raised later only in an Indexed Job. A Job that is suspended, or that another controller
      // manages, might never finish, and its lease would then never end.
      variables.new.spec.?completions.orValue(1) == 0 && variables.new.spec.?parallelism.orValue(1) == 0 &&
      variables.new.spec.?completionMode.orValue('') != 'Indexed' &&
      !variables.new.spec.?suspend.orValue(false) && !has(variables.new.spec.managedBy)
  validations:
  - expression: |-
      variables.isController || variables.isBreakGlass ||
      variables.startsTimer || variables.endsTimer || variables.collectsGarbage || variables.emptiesNamespace
    message: {{ printf "only vapmirror's controller and the group %q may write this; edit the InventoryMirror instead" .Values.guard.breakGlassGroup | toJson }}
    reason: Forbidden
  - expression: |-
      !variables.isJob || request.operation == 'DELETE' || !(variables.isController || variables.isBreakGlass) || variables.startsNoPod ||
      // An administrator who is in the group can still run other Jobs here, and gains nothing by it.
      !variables.isController && !('vapmirror.io/timer' in variables.new.metadata.?labels.orValue({})) &&
        authorizer.group('').resource('pods').namespace(request.namespace).check('create').allowed()
    message: >-
      vapmirror's Jobs are timers, which must finish at once and start no Pod:
      set completions and parallelism to 0, and leave out completionMode, suspend and managedBy
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "vapmirror.metadata" (list . "vapmirror-guard") }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  policyName: vapmirror-guard
  validationActions: [Deny]
{{- end }}
