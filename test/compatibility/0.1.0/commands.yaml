# `<>` takes a value, `[]` may take one. Words after that are its choices, default or variable.
global:
  - -V, --version
  - -n, --namespace <>
  - --kubeconfig <>
  - --context <>
  - --config <> CAPO_TEARDOWN_CONFIG
  - --state-dir <> CAPO_TEARDOWN_STATE_DIR
  - --log-level <> debug info warn error CAPO_TEARDOWN_LOG_LEVEL

commands:
  plan []:
    - -A, --all-namespaces
    - -l, --selector <>
    - --credentials <>
    - --os-cloud <>
    - --confirm-project <>
    - &output -o, --output <> text json yaml markdown
  start []:
    - -y, --yes
    - --detach
    - --credentials <>
    - --os-cloud <>
    - --confirm-project <>
    - --release <>
    - --leave <>
    - --delete <>
    - --from <>
    - --uid <>
    - --reason <>
    - *output
  status <>: ['-w, --watch', --wait, --timeout <>, --uid <>, *output]
  list: [--state <>, --since <>, --until <>, *output]
  resolve []:
    - --retry
    - --release <>
    - --leave <>
    - --delete <>
    - --credentials <>
    - --confirm-project <>
    - -A, --all-namespaces
    - -l, --selector <>
    - --uid <>
    - --reason <>
  cancel <>: [--uid <>, --reason <>]
  orphans: [--os-cloud <> OS_CLOUD, --older-than <> 1h, *output]
  run: &scope ['-A, --all-namespaces', '-l, --selector <>']
  starter: *scope
  worker: ['--exit-when-idle [] 30s']
  doctor: ['-o, --output <> text json yaml']
  unguard []: [--dry-run, --force, --reason <>]
