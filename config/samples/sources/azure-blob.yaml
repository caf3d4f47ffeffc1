# A blob in a private container of Azure Storage, through a federated credential. The chart's values need:
#   identities:
#   - audience: api://AzureADTokenExchange
#     origins: [https://login.microsoftonline.com, https://lists.blob.core.windows.net]
# The identity needs a federated credential for system:serviceaccount:vapmirror-system:vapmirror-controller,
# and the role Storage Blob Data Reader.
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: azure-repositories
spec:
  source:
    url: https://lists.blob.core.windows.net/platform/repositories.json
    headers:
      # Without a version from 2017-11-09 on, Storage takes no bearer token.
      - {name: x-ms-version, value: "2023-11-03"}
    auth:
      oauth2:
        tokenURL: https://login.microsoftonline.com/00000000-0000-0000-0000-000000000000/oauth2/v2.0/token
        clientID: 11111111-1111-1111-1111-111111111111
        scopes: [https://storage.azure.com/.default]
        clientAssertion: {audience: "api://AzureADTokenExchange"}
    # A container goes on answering after whatever writes the blob has died.
    confirm: now - timestamp(body.built) < duration('24h')
  select:
    items: body.repositories
    key: item
  maxStaleness: 1h
