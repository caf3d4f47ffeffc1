apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata: {name: retired}
spec:
  match: {workloads: true}
  keys: "[variables.podSpec.?nodeSelector[?'example.com/node-class'].orValue('')].filter(class, class != '')"
  lookup: {mirror: retired-classes, list: Denylist}
