// The starter renews a Lease beside the records. That is how a command knows that it is running.
import { hostname } from 'node:os';
import type { KubeObject } from '../../model/kube/objects.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { ageOf, timestamp } from '../../model/util/time.js';
import { KINDS } from './discovery.js';
import { hasStatus } from './errors.js';
import type { Kube } from './kube.js';

const NAME = 'capo-teardown-starter';
const DURATION_MS = 60_000;
export const LEASE_RENEWAL_MS = DURATION_MS / 3;

type Lease = KubeObject & { spec?: { renewTime?: string } };

/** Returns the time until the next renewal. */
export async function renewLease(kube: Kube, namespace: string): Promise<number> {
  const spec = {
    holderIdentity: hostname(),
    leaseDurationSeconds: DURATION_MS / 1000,
    // The API server wants six decimals.
    renewTime: timestamp().replace('Z', '000Z'),
  };
  const lease = await kube.get(KINDS.lease, namespace, NAME);
  try {
    if (lease) await kube.patch(lease, { spec });
    else await kube.create(KINDS.lease, namespace, { metadata: { name: NAME }, spec });
  } catch (error) {
    // The namespace is created with the first record.
    if (!hasStatus(error, 404)) throw error;
  }
  return LEASE_RENEWAL_MS;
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
