commands:
  plan []:
    - --release <>
    - --leave <>
    - --delete <>
    - --approve
    - --uid <>
    - &output -o, --output <> name
  start []: [--retry, *output]
  status <>: [--fail-if-kept, *output]
  list: ['-A, --all-namespaces', '-l, --selector <>', *output]
  resolve [...]: [--os-cloud <>]
  undo [...]: ['-A, --all-namespaces', '-l, --selector <>', '-y, --yes', --reason <>]
  orphans: [--cluster <>, --kind <>, --mark, '-o, --output <> csv']
  completion <>: []

exitStatus: { kept: 6 }

causes: [mass-deletion, undo-window]
