# The operational business applications in ServiceNow's CMDB.
# Its Secret needs the annotation vapmirror.io/origins: https://example.service-now.com
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: servicenow-applications
spec:
  source:
    url: https://example.service-now.com/api/now/table/cmdb_ci_business_app?sysparm_query=ORDERBYsys_id&sysparm_fields=sys_id,number,operational_status&sysparm_limit=1000
    auth:  # Or basic: {username: vapmirror, passwordRef: {name: servicenow, key: password}}
      oauth2:
        tokenURL: https://example.service-now.com/oauth_token.do
        clientID: vapmirror
        clientSecretRef: {name: servicenow, key: client-secret}
    # The Link header is followed, also past an empty page. The count includes rows that access rules
    # hide, so it is no total.
    paging:
      snapshot: headers['x-total-count']
      recordID: item.sys_id
    # A query that runs out of time ends a 200 with an error.
    confirm: "!has(body.error)"
    timeout: 2m
  select:
    items: body.result
    where: item.operational_status == '1'
    key: item.number
  interval: 5m
  maxStaleness: 1h
