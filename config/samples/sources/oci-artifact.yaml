# A file that was pushed with: oras push registry.example.com/lists/images:current images.json
# Its Secret needs the annotation vapmirror.io/origins: https://registry.example.com,https://auth.example.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: artifact-images
spec:
  match: Image
  source:
    oci: {reference: "registry.example.com/lists/images:current", file: images.json}
    auth:  # For a public repository, leave this out.
      registry:
        basic: {username: vapmirror, passwordRef: {name: registry, key: password}}
        tokenURL: https://auth.example.com/token
  select:
    items: body.images
    key: item
  interval: 1m
  maxStaleness: 1h
