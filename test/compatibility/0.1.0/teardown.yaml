# What scripts, dashboards and other teams' workflows see of a teardown.

# Each step, with its activity.
steps:
  inventory: takeInventory
  hooks: awaitDeleteHooks
  workers: removeWorkers
  control-plane: removeControlPlane
  bastion: removeBastion
  load-balancers: removeLoadBalancers
  volumes: removeVolumes
  heat-stacks: removeHeatStacks
  security-groups: removeSecurityGroups
  network: removeNetwork
  verify: verifyNothingIsLeft
  credentials: settleCredentials
  release: releaseCluster

# The fields of `-o json`, with their types. Those of a list are its items'.
document:
  cluster: string
  uid: string
  scope: string
  project: string
  state: string
  startedAt: string
  steps: [{ name: string, state: string }]
  resources:
    - {
        kind: string,
        id: string,
        name: string,
        verdict: string,
        reason: string,
        step: string,
        deleted: boolean,
      }
whileBlocked:
  finishedAt: 'null'
  blockers:
    - { step: string, cause: string, kind: string, id: string, reason: string, remedy: string }
atTheEnd:
  finishedAt: string
  notes: [string]
  steps: [{ startedAt: string, finishedAt: string, note: string }]
  resources: [{ deletedAt: string, left: string, sizeGiB: number }]
  decisions: [{ action: string, target: string, by: string, at: string, reason: string }]
doctor:
  checks: [{ area: string, subject: string, status: string, message: string }]
orphans: { cloud: string, project: string, contexts: [string], madeBefore: string }
kinds:
  [
    server,
    port,
    floating-ip,
    load-balancer,
    volume,
    security-group,
    router-interface,
    router,
    subnet,
    network,
  ]

# Each begins with capo_teardown_.
metrics:
  deletion_age_seconds: [cluster_namespace, cluster_name, state]
  blocked: [cluster_namespace, cluster_name, cause]
  leftovers: [cluster_namespace, cluster_name]
  clusters: [guarded]
  watch_age_seconds: [kind]
  step_duration_seconds_bucket: [step, le]
  deletions_total: [kind]
  cloud_calls_total: [service, status]
