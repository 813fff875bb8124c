# One replica acts, and the others stand by.
replicas: 2

# `make images REGISTRY=...` builds and pushes both images. An empty tag means the chart's appVersion.
image:
  repository: localhost/agentsession-operator
  tag: ""
# What sessions run in, and where the runner comes from when a project names its own image.
agentImage:
  repository: localhost/agentsession-agent
  tag: ""
imagePullPolicy: IfNotPresent
# Names of Secrets. Sessions use them too, so they must also be in each namespace that has sessions.
imagePullSecrets: []

# Empty: every namespace. With a list, the operator gets Roles in those and no ClusterRole.
watchNamespaces: []

crds:
  # Turn this off for a second release in one cluster. An uninstall never removes the CRDs.
  install: true

# ClusterRoles to bind to people: agentsession-viewer, -session-author and -project-admin.
userRoles:
  create: true

githubApps:
  # Lets the operator create and patch Secrets: an App's short-lived token reaches the pods through one.
  enabled: false

# The operator keeps one NetworkPolicy for its pods in each namespace that has a project.
networkPolicy:
  enabled: true
  # Let agents reach link-local addresses: a cloud's metadata service, and so the node's identity.
  allowMetadata: false
  # Egress rules in place of "everywhere else". Policies add up, so set this if your own ones limit egress.
  egress: null

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar finds.
  dashboard: false
  # For all three, such as the label that your Prometheus selects by.
  labels: {}

# PEM text of further certificate authorities, for the operator and the sessions.
caBundle: ""
proxy:
  httpsProxy: ""
  httpProxy: ""
  noProxy: ""

logLevel: INFO

resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 1Gi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
