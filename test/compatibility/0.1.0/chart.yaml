# Each value with its default. Sizes of pods are left out, since a release may tune them.
defaults:
  settings: {}
  logLevel: info
  image: { repository: '', tag: '', pullPolicy: IfNotPresent }
  imagePullSecrets: []
  temporal:
    address: ''
    namespace: default
    apiKeySecret: ''
    tls: { enabled: false, serverName: '', caSecret: '', clientCertificateSecret: '' }
  embedded: { resources: {}, persistence: { enabled: true, size: 2Gi, storageClass: '' } }
  starter: { replicas: 1, resources: {} }
  worker:
    replicas: 1
    resources: {}
    keda:
      {
        enabled: false,
        maxReplicas: 3,
        pollingIntervalSeconds: 10,
        targetQueueSize: 20,
        exitWhenIdle: 60s,
      }
  rbac:
    {
      deleteSecrets: false,
      readAllClusters: false,
      identityNamespaces: [],
      extraRules: [],
      viewers: [],
      operators: [],
    }
  uninstall: { unguard: true }
  networkPolicy: { enabled: true, metricsFrom: [], egress: [] }
  monitoring:
    serviceMonitor: { enabled: false, labels: {} }
    prometheusRule: { enabled: false, labels: {} }
    dashboard: { enabled: false, labels: { grafana_dashboard: '1' } }
  podAnnotations: {}
  podLabels: {}
  podSecurityContext: { runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000 }
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []
  affinity: {}
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

settingsOfTheChart: [recordNamespace, httpAddress]

# Under another name, the claim would lose Temporal's histories and the roles their users' bindings.
objects:
  - PersistentVolumeClaim capo-teardown
  - Deployment capo-teardown
  - ServiceAccount capo-teardown
  - Service capo-teardown-metrics
  - Role capo-teardown:site:viewer
  - Role capo-teardown:site:operator

alerts:
  - CapoTeardownBlocked
  - CapoTeardownSlow
  - CapoTeardownOverdue
  - CapoTeardownLeftovers
  - CapoTeardownClustersUnguarded
  - CapoTeardownWatchStale
  - CapoTeardownStarterMissing
  - CapoTeardownCloudErrors
