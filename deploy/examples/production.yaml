# Values for production, for `helm -f` or `capo-teardown --config`. docs/install.md says how to
# prepare the Temporal server.
settings:
  allNamespaces: true
  # One for each management cluster that uses this Temporal namespace.
  taskQueue: capo-teardown
  protectSelector: env=prod

temporal:
  address: temporal-frontend.temporal:7233
  namespace: capo-teardown

starter: { replicas: 2 }
worker: { replicas: 2 }

rbac:
  operators:
    - { kind: Group, name: platform-on-call }

monitoring:
  serviceMonitor: { enabled: true }
  prometheusRule: { enabled: true }
