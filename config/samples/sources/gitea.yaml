# An organization's repositories in Gitea that are not archived.
# Its Secret needs the annotation vapmirror.io/origins: https://gitea.example.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: gitea-repositories
spec:
  source:
    url: https://gitea.example.com/api/v1/orgs/example/repos?limit=50
    auth:
      secretRef: {name: gitea, key: token}
    paging:
      total: headers['x-total-count']
      recordID: item.id
  select:
    where: "!item.archived"
    key: item.full_name
  maxStaleness: 15m
