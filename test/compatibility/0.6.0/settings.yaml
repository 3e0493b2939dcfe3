# `watchSecrets` is left out. It is the one setting that was withdrawn, and its refusal gives the
# step to upgrade.
skipAlreadyDeleting: { accepts: [true, false], refuses: perhaps }
protectSelector: { accepts: [env=prod, 'env in (prod, stage)'], refuses: '((' }
workload: { accepts: [read, 'off'], refuses: perhaps, default: read }
volumes: { accepts: [reclaim] }
includeShares: { accepts: [true, false], refuses: perhaps }
dnsRecords: { accepts: [keep, delete], refuses: perhaps, default: keep }
allowedEndpoints: { accepts: [[198.51.100.0/24]] }
caCerts: { accepts: [/etc/ssl/certs/ca-certificates.crt], refuses: ' ' }
