# Values for a Sylva management cluster. Give this file to `helm -f`, or to `capo-teardown --config`.
settings:
  # Each workload cluster has a namespace of its own. To leave the management cluster out, annotate
  # its Cluster with capo-teardown.io/ignore: "true" and capo-teardown.io/protect: "true".
  allNamespaces: true

  # capo-contrail-bgpaas puts a finalizer on OpenStackMachines, and sometimes never removes it.
  # The name below is kopf's default, and we assume that it is used. Check yours with:
  #   kubectl get openstackmachines -A -o custom-columns=FINALIZERS:.metadata.finalizers
  # Every kopf operator that keeps the default uses this same name.
  releaseFinalizers:
    - kind: OpenStackMachine
      name: kopf.zalando.org/KopfFinalizerMarker

  # The same finalizer also blocks rolling updates. This frees a machine that has been deleting for
  # 30 minutes.
  stuckMachineAfter: 30m

  # Sylva gives Cinder CSI a tag that is the same for all clusters of one OpenStack user. Never put that
  # tag into cloudClusterName. One cluster would then seem to own the volumes of all the others.
  volumes: keep

  # Sylva usually logs in with a password, which is still needed after a cluster is deleted.
  credentials: keep
