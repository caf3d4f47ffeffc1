apiVersion: v1
kind: ConfigMap
metadata:
  name: hosts.allowlist.0-of-2
  namespace: vapmirror-system
  labels:
    app.kubernetes.io/managed-by: vapmirror
  annotations:
    vapmirror.io/confirmed-at: "2026-12-31T07:47:41Z"
    vapmirror.io/valid-until: "2999-01-01T00:00:00Z"
data:
  entries: "1"
  entries.0: "\nshop-0.example.com\n\t\tsteam|spay\t\n*.example.org\n\t\tsteam|sshop\t\n"
  exceptions: ""
  keep: sshop-1.example.com
  match: Domain
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hosts.allowlist.1-of-2
  namespace: vapmirror-system
  labels:
    app.kubernetes.io/managed-by: vapmirror
  annotations:
    vapmirror.io/confirmed-at: "2026-12-31T07:47:41Z"
    vapmirror.io/valid-until: "2999-01-01T00:00:00Z"
data:
  entries: "1"
  entries.0: "\npay-1.example.com\n\t\tsteam|spay\t\n*.example.org\nshop-1.example.com\nshop-2.example.com\nshop-3.example.com\n\t\tsteam|sshop\t\n"
  exceptions: ""
  keep: sshop-1.example.com
  match: Domain
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: denied.denylist.0-of-2
  namespace: vapmirror-system
  labels:
    app.kubernetes.io/managed-by: vapmirror
  annotations:
    vapmirror.io/confirmed-at: "2026-12-31T07:47:41Z"
    vapmirror.io/valid-until: "2999-01-01T00:00:00Z"
data:
  entries: "1"
  entries.0: "\n"
  exceptions: ""
  keep: ""
  match: Domain
  within: "1"
  within.0: "\n\n\t\t\n"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: denied.denylist.1-of-2
  namespace: vapmirror-system
  labels:
    app.kubernetes.io/managed-by: vapmirror
  annotations:
    vapmirror.io/confirmed-at: "2026-12-31T07:47:41Z"
    vapmirror.io/valid-until: "2999-01-01T00:00:00Z"
data:
  entries: "1"
  entries.0: "\na.bad.example.org\nb.bad.example.org\n\t\t\t\n"
  exceptions: ""
  keep: ""
  match: Domain
  within: "1"
  within.0: "\n\n\t\t\n*.org\n\tsa.bad.example.org|sb.bad.example.org\t\n"
