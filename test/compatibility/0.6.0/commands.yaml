# `[...]` takes any number of arguments.
commands:
  plan []:
    - &output -o, --output <> wide
  start []: [--take-over, --approve, --dead <>, *output]
  status <>: [*output]
  list: [--cause <>, --group, *output]
  resolve [...]: [--approve, --cause <>, '-y, --yes']
  cancel [...]: ['-A, --all-namespaces', '-l, --selector <>', --pause]
  resume [...]:
    - -A, --all-namespaces
    - -l, --selector <>
    - --only-living
    - -y, --yes
    - --reason <>
  orphans: [--all-projects, --dead <>, *output]

exitStatus: { success: 0, error: 1, usage: 2, blocked: 3, leftovers: 4, stopped: 5, ctrlC: 130 }

# What `list --state` and `list --cause` take.
states: [running, blocked, paused, clean, leftovers, stopped]
causes:
  - cloud-error
  - comes-back
  - credentials
  - finalizer
  - forbidden
  - hook
  - in-use
  - internal
  - kubernetes-error
  - limit
  - locked
  - login
  - paused
  - protected
  - service-missing
  - shared-network
  - stuck
  - unproven
  - webhook
  - wrong-project
