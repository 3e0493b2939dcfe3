import { retry } from 'es-toolkit/function';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { hasStatus } from '../../clients/kubernetes/errors.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import type { ConfigMap } from '../../records/store.js';
import type { StarterContext } from '../context.js';

const NAME = 'guarded-secrets';
/** The SecretController labels the needed ones at the same time. */
const ON_CONFLICT = { retries: 3, shouldRetry: (error: unknown) => hasStatus(error, 409) };

/** Release 0.6.0 and older listed the guarded Secrets in a ConfigMap. Labels them, then deletes it. */
export async function migrateOldList(context: StarterContext): Promise<undefined> {
  const { kube, records, secrets, secretController, log } = context;
  async function label(path: string): Promise<void> {
    const secret = await secrets.look(parseRef(path));
    if (!secret || !secrets.holds(secret)) return;
    await secrets.guard(secret);
    secretController.changed(secret);
  }
  const list = await kube.get<ConfigMap>(KINDS.configMap, records.namespace, NAME);
  if (!list) return;
  for (const path of compact(Object.values(list.data ?? {}))) {
    await retry(() => label(path), ON_CONFLICT).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      log.warn({ secret: path }, 'may still have the guard, but is no longer ours to read');
    });
  }
  await records.deleteOwn(list);
}
