# The settings file. `capo-teardown run --help` lists all settings. Say which clusters to guard, with
# `namespaces`, `selector` or `allNamespaces`. Records are stored in the release's namespace.
settings: {}

logLevel: info

# ValidatingAdmissionPolicies, on Kubernetes 1.30 or later. They refuse the deletion of protected
# Clusters, and keep our Role in a deleted namespace. Helm needs cluster-wide rights for them.
admissionPolicies:
  enabled: true

image:
  # A released chart already names its image. If you install from a checkout, name your own build.
  repository: ''
  # The default is the chart's appVersion. `0.7.0@sha256:...` pins a digest.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

temporal:
  # HOST:PORT of your Temporal server. The starter and the workers then run in separate pods.
  # If it is empty, one pod does everything, with an embedded Temporal server that only this pod
  # can reach. That is Temporal's development server, which is not for production.
  address: ''
  namespace: default
  # A Secret with the key `apiKey`. It turns TLS on.
  apiKeySecret: ''
  tls:
    # Setting one of the two Secrets below also turns TLS on.
    enabled: false
    # The name in the server's certificate, if it differs from the host in `address`.
    serverName: ''
    # A Secret with the key `ca.crt`, for a server with a private CA.
    caSecret: ''
    # A Secret with the keys `tls.crt` and `tls.key`, for mTLS.
    clientCertificateSecret: ''

# The single pod that runs when temporal.address is empty.
embedded:
  resources:
    requests: { cpu: 100m, memory: 512Mi }
    limits: { memory: 1536Mi }
  # A volume for Temporal's histories. Without it, teardowns still continue from their records.
  persistence:
    enabled: true
    size: 2Gi
    storageClass: ''

starter:
  replicas: 1
  resources:
    requests: { cpu: 50m, memory: 192Mi }
    limits: { memory: 768Mi }

worker:
  replicas: 1
  resources:
    requests: { cpu: 100m, memory: 320Mi }
    limits: { memory: 1Gi }
  # Scale to zero. KEDA 2.20 or later starts workers as Jobs, and there is no worker Deployment.
  keda:
    enabled: false
    maxReplicas: 3
    pollingIntervalSeconds: 10
    # KEDA starts one worker for this many waiting tasks.
    targetQueueSize: 20
    exitWhenIdle: 60s

# For the starter and for the workers, if there is more than one replica.
podDisruptionBudget:
  enabled: true

rbac:
  # Allows leaving a ConfigMap with the result in the cluster's namespace, for its owner to read.
  tenantReports: true
  # The policy `credentials: delete` needs this to delete a cluster's Secret.
  deleteSecrets: false
  # Only used with settings.namespaces. Allows reading Cluster API's and CAPO's objects, but no
  # Secrets, in all other namespaces. Without it, a unique name does not prove who owns a resource,
  # and no credential is revoked.
  readAllClusters: true
  # Only used with settings.namespaces. The namespaces of the OpenStackClusterIdentities' Secrets.
  identityNamespaces: []
  # More RBAC rules for the guarded namespaces, for example for a control plane in another API group.
  extraRules: []
  # RBAC subjects, such as {kind: Group, name: platform}. Viewers may run `status` and `list`.
  # Operators may also run `resolve`, `cancel`, `resume` and `start`, and patch Clusters.
  viewers: []
  operators: []

uninstall:
  # `helm uninstall` removes the guards (our finalizers). It refuses while a teardown is in progress.
  unguard: true

networkPolicy:
  enabled: true
  # Who may reach the port with the metrics and probes, as NetworkPolicy peers. Empty means anybody.
  metricsFrom: []
  # NetworkPolicy egress rules. Empty means no limit. Allow DNS, Kubernetes, OpenStack, Temporal
  # and the workload clusters' APIs.
  egress: []

monitoring:
  # serviceMonitor and prometheusRule need the Prometheus Operator.
  serviceMonitor: { enabled: false, labels: {} }
  prometheusRule: { enabled: false, labels: {} }
  # The alert CapoTeardownMassDeletion fires at this many deletions in ten minutes.
  massDeletion: 5
  # Where your people can read docs/monitoring.md. Each alert then links to its section there.
  runbookUrl: ''
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: { enabled: false, labels: { grafana_dashboard: '1' } }

# Use the values that CAPO has. The management cluster's API and its Services are added to noProxy.
# If a proxy's URL holds a password, give HTTPS_PROXY in extraEnv instead, from a Secret.
proxy:
  httpsProxy: ''
  httpProxy: ''
  noProxy: ''

# These values apply to every pod.
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
priorityClassName: ''
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
