import { tsImport } from 'tsx/esm/api';

/** Tests in these folders use neither Kubernetes nor Temporal, or bring their own. */
const WITHOUT_SERVERS =
  /(^|\/)test\/(unit|ownership|histories|contract|managers|workflows|clients\/openstack)(\/|$)/;

export default async function setUp({ testPathPatterns: { patterns } }) {
  if (patterns.length > 0 && patterns.every((pattern) => WITHOUT_SERVERS.test(pattern))) return;
  // Jest's module mapping does not reach its global set-up.
  const { startSharedServers } = await tsImport('./shared-servers.ts', import.meta.url);
  globalThis.stopSharedServers = await startSharedServers();
}
