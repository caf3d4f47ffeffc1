# A file in a private bucket of Google Cloud Storage, through Workload Identity Federation. The chart's values need:
#   identities:
#   - audience: //iam.googleapis.com/projects/123456789/locations/global/workloadIdentityPools/clusters/providers/prod
#     origins: [https://sts.googleapis.com, https://lists.storage.googleapis.com]
# Grant roles/storage.objectViewer to the pool's subject system:serviceaccount:vapmirror-system:vapmirror-controller.
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: gcs-repositories
spec:
  source:
    url: https://lists.storage.googleapis.com/repositories.json
    auth:
      oauth2:
        tokenURL: https://sts.googleapis.com/v1/token
        scopes: [https://www.googleapis.com/auth/devstorage.read_only]
        # The token is for the pool's provider, and the exchange names that provider again.
        tokenExchange:
          audience: //iam.googleapis.com/projects/123456789/locations/global/workloadIdentityPools/clusters/providers/prod
        parameters:
          audience: //iam.googleapis.com/projects/123456789/locations/global/workloadIdentityPools/clusters/providers/prod
    # A bucket goes on answering after whatever writes the file has died.
    confirm: now - timestamp(body.built) < duration('24h')
  select:
    items: body.repositories
    key: item
  maxStaleness: 1h
