# An organization's teams, through GraphQL.
# Its Secret needs the annotation vapmirror.io/origins: https://api.github.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: github-teams
spec:
  source:
    url: https://api.github.com/graphql
    method: POST
    body: |
      {"query": "query($org: String!, $after: String) { organization(login: $org) { teams(first: 100, after: $after) { totalCount nodes { slug } pageInfo { hasNextPage endCursor } } } }",
       "variables": {"org": "example"}}
    auth:
      secretRef: {name: github, key: token}
    paging:
      cursor:
        next: "cel.bind(page, body.data.organization.teams.pageInfo, page.hasNextPage ? page.endCursor : '')"
        variable: after
      total: body.data.organization.teams.totalCount
    # GraphQL reports failures, rate limits too, in a 200.
    confirm: "!has(body.errors)"
  select:
    items: body.data.organization.teams.nodes
    key: item.slug
  interval: 2m
  maxStaleness: 2h
