# capo-teardown with Flux 2.6 or later. Replace IMAGE with the repository of the released image.
apiVersion: v1
kind: Namespace
metadata:
  name: capo-teardown
  annotations:
    # It holds the records of all teardowns.
    kustomize.toolkit.fluxcd.io/prune: disabled
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: { name: capo-teardown, namespace: capo-teardown }
spec:
  interval: 1h
  url: oci://IMAGE/charts/capo-teardown
  ref: { tag: 0.7.0 }
  layerSelector:
    mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip
    operation: copy
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: capo-teardown
  namespace: capo-teardown
  annotations:
    # A prune that removed this release would also remove the deletion protection.
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  interval: 10m
  chartRef: { kind: OCIRepository, name: capo-teardown }
  # Puts an admission policy back if somebody deletes it.
  driftDetection: { mode: enabled }
  values:
    settings:
      allNamespaces: true
      protectSelector: env=prod
    temporal:
      address: temporal-frontend.temporal:7233
      namespace: capo-teardown
