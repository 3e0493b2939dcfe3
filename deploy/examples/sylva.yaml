# Settings for a Sylva management cluster. Give this file to --config, or put it under `settings` in
# the chart's values.

# Each workload cluster has a namespace of its own. To leave the management cluster out, annotate
# its Cluster with capo-teardown.io/ignore: "true".
allNamespaces: true

# capo-contrail-bgpaas puts a finalizer on OpenStackMachines, and sometimes never takes it off.
# This name is kopf's default, and so an inference: compare it with yours, which
#   kubectl get openstackmachines -A -o custom-columns=FINALIZERS:.metadata.finalizers
# shows. Every kopf operator that keeps the default shares it.
releaseFinalizers:
  - kind: OpenStackMachine
    name: kopf.zalando.org/KopfFinalizerMarker

# The same fault holds up rolling updates, where the cluster lives on.
stuckMachineAfter: 30m

# Sylva gives Cinder CSI a tag that belongs to the OpenStack user, and not to one cluster. Never put
# that tag into cloudClusterName: it would claim the volumes of every cluster that the user made.
volumes: keep

# Sylva usually logs in with a password, which outlives any one cluster.
credentials: keep
