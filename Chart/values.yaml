# One replica is the leader. The others are standbys.
replicas: 2

# `make images REGISTRY=...` builds and pushes both images. An empty tag means the chart's appVersion.
image:
  repository: localhost/agentsession-operator
  tag: ""
# The image of the sessions' pods. If a project names its own image, the runner is copied from this one.
agentImage:
  repository: localhost/agentsession-agent
  tag: ""
imagePullPolicy: IfNotPresent
# Names of pull Secrets. Sessions' pods use them too, so they must also exist in each namespace with sessions.
imagePullSecrets: []

# The namespaces to watch. If empty, all. With a list, the operator gets a Role in each and no ClusterRole.
watchNamespaces: []

crds:
  # Turn this off for a second release in one cluster. An uninstall never removes the CRDs.
  install: true

# ClusterRoles to bind to people: agentsession-viewer, -session-author and -project-admin.
userRoles:
  create: true

githubApps:
  # Lets the operator create and patch Secrets: it passes an App's short-lived token to pods in a Secret.
  enabled: false

# The operator applies one NetworkPolicy, for the sessions' pods, in each namespace that has a project.
networkPolicy:
  enabled: true
  # Lets agents reach link-local addresses. A cloud's metadata service there can expose the node's identity.
  allowMetadata: false
  # Egress rules that replace the default ones, which allow nearly every address. Set this if your own
  # policies limit egress: Kubernetes allows whatever any one policy allows.
  egress: null

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # Creates a ConfigMap with the dashboard, labelled so that Grafana's sidecar loads it.
  dashboard: false
  # Labels to add to those three objects, such as the one that your Prometheus selects by.
  labels: {}

# Extra certificate authorities for the operator and the sessions to trust, as PEM text.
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
