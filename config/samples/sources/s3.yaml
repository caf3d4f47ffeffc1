# A file in a private S3 bucket, with no stored secret. The chart's values need:
#   identities:
#   - role: arn:aws:iam::111122223333:role/vapmirror
#     origins: [https://sts.eu-west-1.amazonaws.com, https://lists.s3.eu-west-1.amazonaws.com]
# The role must trust the cluster's OIDC provider for system:serviceaccount:vapmirror-system:vapmirror-controller,
# and allow s3:GetObject on the file.
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: s3-repositories
spec:
  source:
    url: https://lists.s3.eu-west-1.amazonaws.com/repositories.json
    auth:
      aws: {roleARN: "arn:aws:iam::111122223333:role/vapmirror", region: eu-west-1, service: s3}
    # A bucket goes on answering after whatever writes the file has died.
    confirm: now - timestamp(body.built) < duration('24h')
  select:
    items: body.repositories
    key: item
  maxStaleness: 1h
