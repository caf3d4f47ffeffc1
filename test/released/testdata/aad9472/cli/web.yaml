apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: a, image: "first:1"}
      - {name: b, image: "second:1"}
      - {name: c, image: "theirs:1"}
      - {name: d, image: "bad:1"}
      - {name: e, image: "waived:1"}
