# One list from the Allowlists of two other mirrors. Each has the attribute teams, and a maxStaleness of at least
# 30m with an interval of at most 1m.
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: all-classes
spec:
  source:
    kubernetes:
      apiVersion: vapmirror.io/v1alpha1
      kind: Allowlist
      names: [cloud-classes, metal-classes]
    # The duration is this mirror's maxStaleness, and a minute for clocks that differ. Change the two together.
    confirm: >-
      timestamp(body.spec.validUntil) - now >= duration('6m') &&
      !body.spec.?narrowed.orValue(false) && !has(body.spec.match)
  select:
    items: body.spec.entries.map(key, key)
    attributes: "{'teams': body.spec.entries[item].teams}"
    expires: body.spec.entries[item][?'vapmirror.io/expires']
    repeats: Join
  interval: 1m
  maxStaleness: 5m
