const MIB = 1024 * 1024;

/** Past one of these we refuse, rather than run out of memory or time. */
export const LIMITS = {
  yamlBytes: 256 * 1024,
  yamlAliases: 100,
  yamlDepth: 64,
  yamlTokens: 100_000,
  replyBytes: 32 * MIB,
  pages: 200,
  /** All pages of one listing. */
  listingBytes: 64 * MIB,
  machines: 2000,
  kubeconfigBytes: 32 * 1024,
  /** Objects that one read of a workload cluster may return, and the time for all its attempts. */
  workloadObjects: 20_000,
  workloadMs: 60_000,
  /** For the first attempt. Each later one gets twice as long as the one before. */
  workloadAttemptMs: 7000,
  /** Kubernetes stores at most 1 MiB in a ConfigMap. */
  recordBytes: MIB - 16 * 1024,
  unpackedRecordBytes: 64 * MIB,
} as const;
