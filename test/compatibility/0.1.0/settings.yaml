# By key in the file. `blockedAfter` is also CAPO_TEARDOWN_BLOCKED_AFTER and --blocked-after.
# `accepts` is as written in the file, and `default` as the help gives it.
namespaces: { accepts: [[team-a, team-b], 'team-a, team-b'], refuses: Not_A_Name }
selector: { accepts: [env=dev, 'env in (dev, test),!legacy'], refuses: '((' }
allNamespaces: { accepts: [true, false], refuses: perhaps }
ignore: { accepts: [true, false], refuses: perhaps }
observe: { accepts: [true, false], refuses: perhaps }
grace: { accepts: [500ms, 1h30m, 0s], refuses: soon, default: 30s }
blockedAfter: { accepts: [5m], refuses: soon, default: 10m }
volumes: { accepts: [keep, delete], refuses: perhaps, default: keep }
serviceFloatingIps: { accepts: [keep, delete], refuses: perhaps, default: delete }
credentials: { accepts: [keep, delete], refuses: perhaps, default: keep }
cloudClusterName: { accepts: [kubernetes], refuses: ' ' }
releaseFinalizers:
  accepts: [[{ kind: Machine, name: example.com/backup }], 'Machine:example.com/backup']
  refuses: example.com/backup
stuckMachineAfter: { accepts: [30m, 'off'], refuses: soon, default: 'off' }
recordNamespace: { accepts: [records], refuses: Not_A_Name }
recordRetention: { accepts: [30d], refuses: soon, default: 400d }
taskQueue: { accepts: [east], refuses: ' ', default: capo-teardown }
allowedEndpoints:
  accepts: [[cloud.example, 'cloud.example:5000', '*.example', '[2001:db8::1]:5000']]
  refuses: https://cloud.example/
  default: any
cloudConcurrency: { accepts: [1, 64], refuses: many, default: '16' }
cloudTimeout: { accepts: [1s, 5m], refuses: soon, default: 30s }
httpAddress: { accepts: [':8080', '127.0.0.1:8080', 'off'], refuses: nowhere, default: 'off' }
