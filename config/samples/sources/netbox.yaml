# The active sites in NetBox.
# Its Secret needs the annotation vapmirror.io/origins: https://netbox.example.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: netbox-sites
spec:
  source:
    url: https://netbox.example.com/api/dcim/sites/?status=active&ordering=id&limit=500
    auth:
      headers:  # For a v2 token, the scheme is Bearer.
        - {name: Authorization, scheme: Token, secretRef: {name: netbox, key: token}}
    paging:
      # Behind a proxy the link may name the wrong host or scheme, so only its query is used.
      nextURL: "body.next == null ? '' : body.next.substring(body.next.indexOf('?'))"
      # NetBox 4.6 can also page by id, which is faster for a large table: put start=0 in the url in place of
      # ordering=id, since it refuses the two together, and leave total out, since count is then null.
      total: body.count
      recordID: item.id
  select:
    items: body.results
    # NetBox ignores a filter that it doesn't know, so the filter is repeated here.
    where: item.status.value == 'active'
    key: item.slug
    attributes: "{'tenant': item.tenant == null ? '' : item.tenant.slug}"
  interval: 1m
  maxStaleness: 15m
