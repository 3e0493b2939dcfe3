import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { WATCH_CHECK_ANNOTATION } from '../../model/kube/names.js';
import type { KubeObject } from '../../model/kube/objects.js';
import type { Cache } from './cache.js';
import { hasStatus, ignoreKubeError } from './errors.js';
import type { Kube } from './kube.js';

const MAX_LAG_MS = 5000;
/** Another teardown's write may hang at a webhook of its namespace. */
const MAX_WAIT_FOR_OTHERS_MS = 1000;

/**
 * If nothing else has changed, `own` gets the new resourceVersion. Otherwise this write would make
 * the caller's next one conflict, in every attempt.
 */
async function annotate(kube: Kube, own: KubeObject, check: string): Promise<boolean> {
  const annotations = { [WATCH_CHECK_ANNOTATION]: check };
  const { resourceVersion } = own.metadata;
  try {
    const written = await kube.patch(own, { metadata: { resourceVersion, annotations } });
    if (written) own.metadata.resourceVersion = written.metadata.resourceVersion;
    return written !== undefined;
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    return (await kube.patch(own, { metadata: { annotations } })) !== undefined;
  }
}

/**
 * True once the cache of `own`'s kind is as new as a listing that began now. A watch delivers the
 * changes of one kind in order, so we change an object of our own and wait for that change.
 * A resourceVersion from a listing would not do: it counts the changes of all kinds, and the watch
 * of a quiet kind never reaches it.
 */
async function checkWatch(kube: Kube, cache: Cache, own: KubeObject): Promise<boolean> {
  const check = randomUUID();
  const signal = AbortSignal.timeout(MAX_LAG_MS);
  const seen = once(cache.checks, `seen ${check}`, { signal }).then(
    () => true,
    () => false,
  );
  // A webhook may be down or hang. A listing needs none.
  const written = annotate(kube, own, check).catch(ignoreKubeError);
  const mayBeSeen = await Promise.race([written, seen.then((isSeen) => isSeen && written)]);
  return mayBeSeen === true && seen;
}

const ifSoon = (check: Promise<boolean> | undefined): Promise<boolean | undefined> =>
  Promise.race([check?.catch(() => false), sleep(MAX_WAIT_FOR_OTHERS_MS, false, { ref: false })]);

/** The checks of one kind's watch. A check serves every teardown that asked before it began. */
export class WatchChecks {
  private latest?: Promise<boolean>;

  constructor(
    private readonly kube: Kube,
    private readonly cache: Cache,
  ) {}

  async catchUp(own: KubeObject): Promise<boolean> {
    const tooEarly = this.latest;
    await ifSoon(tooEarly);
    if (this.latest !== tooEarly && (await ifSoon(this.latest))) return true;
    this.latest = checkWatch(this.kube, this.cache, own);
    return this.latest;
  }
}
