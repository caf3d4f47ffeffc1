# Every image comes from a repository that the inventory gives to the namespace's team.
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata:
  name: image-repositories
spec:
  match:
    workloads: true
  variables:
  - name: team
    expression: namespaceObject.metadata.?labels[?'example.com/team'].orValue('')
  lookups:
  - name: image
    # These include the images of init containers, ephemeral containers and volumes, and those that annotations name to an injector.
    keys: variables.images
    mirror: image-repositories
    match: Image
    expression: variables.team != '' && entry.teams.exists(team, team in [variables.team, '*'])
    messageExpression: |
      variables.team == '' ? 'the namespace ' + request.namespace + ' has no label example.com/team' :
        'ask the platform team to add the repository for the team ' + variables.team
