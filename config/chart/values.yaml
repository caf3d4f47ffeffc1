image:
  # No image is published yet: build the Dockerfile, and name your copy here.
  repository: vapmirror/vapmirror
  # Defaults to the chart's appVersion. A digest takes precedence.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
# debug, info, warn or error.
logLevel: info
# Polls share a budget that follows the memory limit. 512Mi has room for the largest page, of 32 MiB.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
# A dead controller means a freeze, so it should outrank what it guards.
priorityClassName: system-cluster-critical
# A ResourceQuota for a system priority class, without which GKE admits no such Pod outside kube-system.
priorityClassQuota: true
nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
# More environment for the controller, such as HTTPS_PROXY.
env: []
# More volumes for the controller, such as a CA bundle. The volume "pages" is mounted at /tmp.
extraVolumes: []
extraVolumeMounts: []
serviceAccount:
  annotations: {}

# For the Pods of the controller and of the scan, merged over runAsNonRoot and the RuntimeDefault seccomp profile.
# Set an ID to null to leave it out. On OpenShift, which assigns IDs itself, 65532 is left out.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
# For their containers, merged over a read-only root, no privilege escalation and no capabilities.
securityContext: {}

crds:
  # They are upgraded with the chart, and kept when it is uninstalled.
  install: true

# The namespaces that a mirror's spec.configMap may name, beside the controller's own. Each must exist.
configMapNamespaces: []

# The resources that a mirror's source.kubernetes may read: in one namespace, which must exist, or else in all.
# Secrets and wildcards are refused.
#   - {apiGroup: "", resource: namespaces}
#   - {apiGroup: example.com, resource: teams, namespace: directory}
sourceKinds: []

# The tokens of the controller's service account that mirrors may use, each with every origin that may get it or what it
# is exchanged for. An item with a role serves only auth.aws, and its audience defaults to sts.amazonaws.com.
#   - {audience: inventory, origins: ["https://inventory.example.com"]}
#   - role: arn:aws:iam::111122223333:role/vapmirror
#     origins: ["https://sts.eu-west-1.amazonaws.com", "https://lists.s3.eu-west-1.amazonaws.com"]
identities: []

receiver:
  # Lets an inventory start a poll by calling the Service vapmirror-receiver, over plain HTTP.
  enabled: false
  service:
    type: ClusterIP
    port: 8082
    annotations: {}
  # Who may call, as a NetworkPolicy's peers. Empty means anyone. It needs networkPolicy.enabled.
  from: []

guard:
  # Only the controller and this group may write a list with its head, shards and timer, a checkpoint or a mirror's ConfigMap.
  # The guard also keeps both from using their rights on Jobs to start a Pod.
  # An upgrade that turns this off removes the guard. An uninstall keeps it.
  enabled: true
  breakGlassGroup: vapmirror:break-glass

onCall:
  # The longest override or exception that the role vapmirror-on-call may make, in hours and minutes.
  # The role is installed only with the guard.
  maxDuration: 24h

networkPolicy:
  enabled: false
  # Who may scrape metrics, as a NetworkPolicy's peers. Empty means anyone.
  metricsFrom: []
  # Must let through DNS, the API server and every inventory.
  egress:
  - ports:
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
    - {port: 443, protocol: TCP}
    - {port: 6443, protocol: TCP}

scan:
  # A CronJob of `vapmirror scan --publish`. It needs the CRDs of openreports.io.
  enabled: false
  # In UTC.
  schedule: "17 * * * *"
  args: []
  # Above 1, an Indexed Job splits the namespaces between that many Pods.
  shards: 1
  # How many of them run at a time. 0 means all.
  parallelism: 0
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  # RBAC can't say "all but Secrets", so name the groups of the custom kinds that your policies match.
  extraAPIGroups: []
  readSecrets: false
  # More volumes for the scan, such as policies that args name.
  extraVolumes: []
  extraVolumeMounts: []
  serviceAccount:
    annotations: {}

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  labels: {}
  # Where alerts link to: a page that holds docs/operate/runbook.md.
  runbookURL: https://github.com/vapmirror/vapmirror/blob/main/docs/operate/runbook.md
