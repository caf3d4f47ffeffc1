# The keys under node-classes/ in Consul's KV store whose value is "available".
# Its Secret needs the annotation vapmirror.io/origins: https://consul.example.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: consul-node-classes
spec:
  source:
    url: https://consul.example.com/v1/kv/node-classes/?recurse&consistent
    auth:
      headers:
        - {name: X-Consul-Token, secretRef: {name: consul, key: token}}
    confirm: headers[?'x-consul-results-filtered-by-acls'].orValue('') != 'true'
  select:
    # Values are base64, and a folder's is null.
    where: item.Value != null && string(base64.decode(item.Value)).trim() == 'available'
    key: item.Key.substring(size('node-classes/'))
  maxStaleness: 5m
