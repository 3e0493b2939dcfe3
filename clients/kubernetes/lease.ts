// The starter renews a Lease beside the records. That is how a command knows that it is running.
import { hostname } from 'node:os';
import { PREFIX } from '../../model/kube/names.js';
import type { KubeObject } from '../../model/kube/objects.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { ageOf, timestamp } from '../../model/util/time.js';
import { KINDS } from './discovery.js';
import { hasStatus } from './errors.js';
import type { Kube } from './kube.js';

const NAME = 'capo-teardown-starter';
const TEMPORAL_ANNOTATION = `${PREFIX}temporal`;
const DURATION_MS = 60_000;
export const LEASE_RENEWAL_MS = DURATION_MS / 3;

type Lease = KubeObject & { spec?: { renewTime?: string } };

/** Returns the time until the next renewal. */
export async function renewLease(
  kube: Kube,
  namespace: string,
  hasEmbeddedTemporal: boolean,
): Promise<number> {
  const annotations = { [TEMPORAL_ANNOTATION]: hasEmbeddedTemporal ? 'embedded' : 'external' };
  const spec = {
    holderIdentity: hostname(),
    leaseDurationSeconds: DURATION_MS / 1000,
    // The API server wants six decimals.
    renewTime: timestamp().replace('Z', '000Z'),
  };
  const lease = await kube.get(KINDS.lease, namespace, NAME);
  try {
    if (lease) await kube.patch(lease, { metadata: { annotations }, spec });
    else await kube.create(KINDS.lease, namespace, { metadata: { name: NAME, annotations }, spec });
  } catch (error) {
    // The namespace is created with the first record.
    if (!hasStatus(error, 404)) throw error;
  }
  return LEASE_RENEWAL_MS;
}

/** Which Temporal the running starter uses; undefined if no starter runs. */
export async function temporalOfStarter(
  kube: Kube,
  namespace: string,
): Promise<string | undefined> {
  const lease = await kube.get<Lease>(KINDS.lease, namespace, NAME);
  const isRunning = ageOf(lease?.spec?.renewTime) < DURATION_MS;
  return isRunning ? lease?.metadata.annotations?.[TEMPORAL_ANNOTATION] : undefined;
}

/** Whether a running starter has this teardown. Undefined if we may not read its Lease. */
export async function hasRunningStarter(
  kube: Kube,
  namespace: string,
  { watchedAt }: TeardownRecord,
): Promise<boolean | undefined> {
  if (watchedAt === undefined) return false;
  // Release 0.1.0 has no Lease. It renews `watchedAt` in each record.
  if (ageOf(watchedAt) < DURATION_MS) return true;
  try {
    const lease = await kube.get<Lease>(KINDS.lease, namespace, NAME);
    return ageOf(lease?.spec?.renewTime) < DURATION_MS;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}
