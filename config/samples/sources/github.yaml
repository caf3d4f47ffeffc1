# An organization's repositories that are not archived. A 304 costs nothing of the rate limit.
# Its Secret needs the annotation vapmirror.io/origins: https://api.github.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: github-repositories
spec:
  source:
    url: https://api.github.com/orgs/example/repos?per_page=100&sort=full_name
    headers:
      - {name: Accept, value: application/vnd.github+json}
      - {name: X-GitHub-Api-Version, value: "2022-11-28"}
    auth:
      secretRef: {name: github, key: token}
    paging:
      recordID: item.id
    confirm: "!headers[?'x-github-sso'].orValue('').startsWith('partial-results')"
  select:
    where: "!item.archived"
    key: item.full_name
  interval: 2m
  maxStaleness: 2h  # A rate limit can last an hour.
