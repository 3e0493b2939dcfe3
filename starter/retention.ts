import { KINDS } from '../clients/kubernetes/discovery.js';
import { decodeRecord, RECORD_LABEL, type ConfigMap } from '../records/store.js';
import { clusterUidOf } from '../model/teardown/scope.js';
import { isFinal } from '../model/teardown/workflow.js';
import { messageOf } from '../model/util/errors.js';
import { ageOf } from '../model/util/time.js';
import type { StarterContext } from './context.js';

const EVERY_MS = 6 * 3_600_000;

/** Deletes the records that ended more than `recordRetention` ago. Returns when to look again. */
export async function expireRecords(context: StarterContext): Promise<number> {
  const { kube, cache, records, settings, log } = context;
  const pages = kube.pages<ConfigMap>(KINDS.configMap, records.namespace, RECORD_LABEL);
  for await (const { items } of pages) {
    for (const object of items) {
      try {
        const { record } = decodeRecord(object);
        const { state, finishedAt, inventory, uid, cluster } = record;
        const expired = isFinal(state) && ageOf(finishedAt) > settings.recordRetention;
        // Only its record keeps a cancelled teardown from starting again.
        const needed =
          state === 'stopped' && cache.cluster(inventory)?.metadata.uid === clusterUidOf(record);
        if (!expired || needed) continue;
        await records.deleteOwn(object);
        log.info({ cluster, uid }, 'record expired');
      } catch (error) {
        log.warn({ record: object.metadata.name, error: messageOf(error) }, 'not expired');
      }
    }
  }
  return Math.max(1000, Math.min(EVERY_MS, settings.recordRetention));
}
