# The settings file; `capo-teardown run --help` lists what it takes. It needs a scope:
# `namespaces`, `selector` or `allNamespaces`. Records live in the release's namespace.
settings: {}

logLevel: info

image:
  # A released chart names the image of its release. From a checkout, give your own build.
  repository: ''
  # The default is the chart's appVersion. `0.1.0@sha256:...` pins a digest.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

temporal:
  # HOST:PORT. Without it one pod does everything, on an embedded Temporal server that only that pod
  # can reach: right for small sites. With it, the starter and the workers run apart.
  address: ''
  namespace: default
  # A Secret with the key `apiKey`. It turns TLS on.
  apiKeySecret: ''
  tls:
    # Either Secret below turns it on too.
    enabled: false
    # The name in the server's certificate, if it is not the address's.
    serverName: ''
    # A Secret with the key `ca.crt`, for a server whose authority is private.
    caSecret: ''
    # A Secret with the keys `tls.crt` and `tls.key`, for mTLS.
    clientCertificateSecret: ''

# The one pod, without temporal.address.
embedded:
  resources:
    requests: { cpu: 100m, memory: 512Mi }
    limits: { memory: 1536Mi }
  # For Temporal's histories. Without a volume, teardowns still go on from their records.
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
  # Scale to zero: KEDA 2.17 or later starts workers as Jobs, in place of the Deployment.
  keda:
    enabled: false
    maxReplicas: 3
    pollingIntervalSeconds: 10
    # Waiting tasks for each worker.
    targetQueueSize: 20
    exitWhenIdle: 60s

rbac:
  # The policy `credentials: delete` needs this to delete a cluster's Secret.
  deleteSecrets: false
  # With settings.namespaces: also read Cluster API's and CAPO's objects, but no Secrets, in every
  # other namespace. Without it nothing is proven by its name alone, and no credential is revoked.
  readAllClusters: false
  # With settings.namespaces: the namespaces that hold the Secrets of OpenStackClusterIdentities.
  identityNamespaces: []
  # More rules wherever clusters are guarded, such as for a control plane in another API group.
  extraRules: []
  # RBAC subjects, such as {kind: Group, name: platform}. Viewers may run `status` and `list`;
  # operators may also run `resolve` and `cancel`.
  viewers: []
  operators: []

uninstall:
  # `helm uninstall` refuses during a teardown, and otherwise takes the guards off.
  unguard: true

networkPolicy:
  enabled: true
  # Who may reach the port with the metrics and probes, as NetworkPolicy peers. Empty means anybody.
  metricsFrom: []
  # NetworkPolicy egress rules. Empty means no limit. Allow DNS, Kubernetes, OpenStack, Temporal
  # and the workload clusters' APIs.
  egress: []

monitoring:
  # These two need the Prometheus Operator.
  serviceMonitor: { enabled: false, labels: {} }
  prometheusRule: { enabled: false, labels: {} }
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: { enabled: false, labels: { grafana_dashboard: '1' } }

# For every pod.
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
