defaults:
  admissionPolicies: { enabled: true }
  podDisruptionBudget: { enabled: true }
  rbac: { tenantReports: true }
  monitoring: { massDeletion: 5 }
  podSecurityContext: { seccompProfile: { type: RuntimeDefault } }

# The docs tell people to read its log.
objects:
  - Job capo-teardown-uninstall-check

alerts:
  - CapoTeardownMassDeletion
