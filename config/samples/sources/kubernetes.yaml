# The labelled namespaces of another cluster.
# Its Secret needs the annotation vapmirror.io/origins: https://hub.example.com:6443
apiVersion: vapmirror.io/v1alpha1
kind: InventoryMirror
metadata:
  name: hub-namespaces
spec:
  source:
    url: https://hub.example.com:6443/api/v1/namespaces?labelSelector=example.com/tenant&limit=500
    tls:
      caRef: {name: hub, key: ca.crt}
      clientCertificate:
        certificateRef: {name: hub, key: tls.crt}
        keyRef: {name: hub, key: tls.key}
    paging:
      cursor: {next: "body.metadata[?'continue']", parameter: continue}
      snapshot: body.metadata.resourceVersion
  select:
    items: body.items
    where: item.status.phase == 'Active'
    key: item.metadata.name
  maxStaleness: 5m
