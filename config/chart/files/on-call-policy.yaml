# The spec of the policy vapmirror-on-call. templates/on-call.yaml fills in MAX_DURATION.
#
# RBAC can't limit a patch to some fields, so this does. It holds whoever may patch a mirror but not update it.
failurePolicy: Fail
matchConstraints:
  resourceRules:
  - {apiGroups: [vapmirror.io], apiVersions: ["*"], operations: [UPDATE], resources: [inventorymirrors]}
matchConditions:
- name: not-an-editor
  expression: "!authorizer.requestResource.check('update').allowed()"
variables:
# Without dyn, an object's fields can't be listed.
- {name: new, expression: dyn(object)}
- {name: old, expression: dyn(oldObject)}
- {name: annotations, expression: "variables.new.metadata.?annotations.orValue({})"}
- {name: oldAnnotations, expression: "variables.old.metadata.?annotations.orValue({})"}
- {name: override, expression: "variables.new.spec.?override.orValue({})"}
- {name: oldOverride, expression: "variables.old.spec.?override.orValue({})"}
- {name: exceptions, expression: "variables.new.spec.?exceptions.orValue([])"}
- {name: oldExceptions, expression: "variables.old.spec.?exceptions.orValue([])"}

# The names of what the request sets, alters or removes. Fields that a later release adds are among them.
- name: changedSpec
  expression: |-
    (variables.new.spec.map(f, f) + variables.old.spec.map(f, f)).filter(f, variables.new.spec[?f] != variables.old.spec[?f])
- name: changedMetadata
  expression: |-
    (variables.new.metadata.map(f, f) + variables.old.metadata.map(f, f)).filter(f, variables.new.metadata[?f] != variables.old.metadata[?f])
- name: changedAnnotations
  expression: |-
    (variables.annotations.map(a, a) + variables.oldAnnotations.map(a, a)).filter(a, variables.annotations[?a] != variables.oldAnnotations[?a])
- name: changedOverride
  expression: variables.override.filter(f, variables.override[?f] != variables.oldOverride[?f])

# A policy has no clock, so the time comes from the stamps in managedFields.
- {name: stamps, expression: "variables.new.metadata.?managedFields.orValue([]).filter(m, has(m.time))"}
- {name: oldTimes, expression: "variables.old.metadata.?managedFields.orValue([]).filter(m, has(m.time)).map(m, m.time)"}
# A requester can write stamps too. But the server takes each changed field from every entry except the one that it
# stamps itself. Only in ancient-changes, where it merges old entries, can such a field get another entry's time.
- name: serverStamps
  expression: |-
    variables.stamps.filter(m, m.?manager.orValue('') != 'ancient-changes' && (
      variables.changedAnnotations.exists(a, m.?fieldsV1[?'f:metadata'][?'f:annotations'][?('f:' + a)] == optional.of({})) ||
      variables.changedOverride.exists(f, m.?fieldsV1[?'f:spec'][?'f:override'][?('f:' + f)] == optional.of({})) ||
      'exceptions' in variables.changedSpec && m.?fieldsV1[?'f:spec'][?'f:exceptions'] == optional.of({})))

# The override and the exceptions that are new, or that end later than they did. An editor's longer ones may stay.
- name: granted
  expression: |-
    [variables.override].filter(o, has(o.until) &&
      !(has(variables.oldOverride.until) && timestamp(o.until) <= timestamp(variables.oldOverride.until))) +
    variables.exceptions.filter(e, !variables.oldExceptions.exists(o, e.key == o.key && e.name == o.name &&
      timestamp(e.until) <= timestamp(o.until) &&
      (e.map(f, f) + o.map(f, f)).all(f, f == 'until' || e[?f].orValue('') == o[?f].orValue(''))))
validations:
- expression: |-
    variables.changedSpec.all(f, f in ['override', 'exceptions']) &&
    variables.changedMetadata.all(f, f in ['annotations', 'generation', 'managedFields', 'resourceVersion']) &&
    variables.changedAnnotations.all(a, a in ['vapmirror.io/poll', 'vapmirror.io/approve',
      'vapmirror.io/last-poll', 'vapmirror.io/last-approval', 'vapmirror.io/last-override', 'vapmirror.io/last-exception'])
  message: whoever is on call may only poll, approve, override and except; any other edit of a mirror needs the role vapmirror-editor
  reason: Forbidden
# This holds for every write, so that no stamp is ever in the future: one that was planted earlier would count below.
- expression: |-
    variables.stamps.all(m, m.time in variables.oldTimes || m in variables.serverStamps) &&
    (size(variables.stamps) > 0 || size(variables.oldTimes) == 0)
  message: whoever is on call may not write the times in metadata.managedFields; send a plain merge patch, as vapmirror does
  reason: Forbidden
# The 5 s allow for stamps and ends that are rounded to whole seconds.
- expression: |-
    variables.granted.all(g, variables.stamps.exists(m,
      timestamp(g.until) <= timestamp(m.time) + duration('MAX_DURATION') + duration('5s')))
  message: whoever is on call may override or except for at most MAX_DURATION at a time; a longer one needs the role vapmirror-editor
  reason: Forbidden
