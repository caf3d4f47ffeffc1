# The release tags of one repository in an OCI registry, as images.
# Its Secret needs the annotation vapmirror.io/origins: https://registry.example.com,https://auth.example.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: app-releases
spec:
  match: Image
  source:
    # The registry's Link header leads to the next page.
    url: https://registry.example.com/v2/acme/app/tags/list?n=100
    auth:
      registry:  # For a public repository, write registry: {}.
        basic: {username: vapmirror, passwordRef: {name: registry, key: password}}
        # Needed if the challenge sends the password to another host, as Docker Hub's does.
        tokenURL: https://auth.example.com/token
  select:
    # A repository whose tags were all deleted has null here.
    items: "body.tags == null ? [] : body.tags"
    # Signatures and attestations are stored under tags too.
    where: item.matches('^v?[0-9]+[.][0-9]+[.][0-9]+$')
    key: "'registry.example.com/' + body.name + ':' + item"
  interval: 5m
  maxStaleness: 1h
