# The components in Backstage's catalog, with their owners.
# Its Secret needs the annotation vapmirror.io/origins: https://backstage.example.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: backstage-components
spec:
  source:
    url: https://backstage.example.com/api/catalog/entities/by-query?filter=kind=component&fields=metadata.name,metadata.namespace,spec.owner&limit=500
    auth:
      secretRef: {name: backstage, key: token}
    paging:
      cursor: {next: "body.pageInfo.?nextCursor", parameter: cursor}
      total: body.totalItems
  select:
    items: body.items
    key: item.metadata.namespace + '/' + item.metadata.name
    attributes: "{'owner': item.spec.owner}"
  guards:
    minEntries: 1  # A denied permission is an empty 200, so never set this to 0.
  interval: 1m
  maxStaleness: 30m
