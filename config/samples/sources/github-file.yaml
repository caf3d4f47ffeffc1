# A YAML file on a branch of a private GitHub repository, read as a GitHub App that may read its contents.
# Its Secret needs the annotation vapmirror.io/origins: https://api.github.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: github-file
spec:
  source:
    url: https://api.github.com/repos/example/platform/contents/lists/repositories.yaml?ref=main
    format: YAML
    headers:
      # Otherwise the answer describes the file, and holds it only if it is small.
      - {name: Accept, value: application/vnd.github.raw+json}
      - {name: X-GitHub-Api-Version, value: "2022-11-28"}
    auth:
      githubApp: {appID: 123456, installationID: 7654321, privateKeyRef: {name: github-app, key: private-key}}
  select:
    items: body.repositories
    key: item
  interval: 2m
  maxStaleness: 2h  # A rate limit can last an hour.
