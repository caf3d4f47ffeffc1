# The services in Consul's catalog, with their tags.
# Its Secret needs the annotation vapmirror.io/origins: https://consul.example.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: consul-services
spec:
  source:
    url: https://consul.example.com/v1/catalog/services?consistent
    auth:
      headers:
        - {name: X-Consul-Token, secretRef: {name: consul, key: token}}
    # Older servers don't send this header, nor does any to a request without a valid token.
    confirm: headers[?'x-consul-results-filtered-by-acls'].orValue('') != 'true'
  select:
    items: body.map(name, name)
    key: item
    attributes: "{'tags': body[item].sort()}"  # Their order differs between answers.
  maxStaleness: 5m
