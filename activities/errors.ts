import { KubeError, kubeWait } from '../clients/kubernetes/errors.js';
import { CloudError, LoginError, serviceWait } from '../clients/openstack/errors.js';
import type { Logger } from '../clients/telemetry/log.js';
import { byCommand, byDecision, WaitError, type Wait } from '../model/teardown/waits.js';
import { messageOf } from '../model/util/errors.js';

/** Whatever goes wrong in a step is a wait. So no error fails the workflow. */
export function waitFromError(error: unknown, log: Logger): Wait {
  if (error instanceof WaitError) return error.wait;
  if (error instanceof CloudError) return serviceWait(error);
  if (error instanceof KubeError) return kubeWait(error);
  const about = { ends: 'maybe', kind: 'service', reason: messageOf(error) } as const;
  if (error instanceof LoginError) {
    const remedies = [byCommand('Check Keystone and the Secret:', 'capo-teardown', 'doctor')];
    return { ...about, cause: 'login', id: 'identity', remedies };
  }
  log.error({ stack: (error as Error).stack }, 'unexpected error');
  const text =
    "This is a bug in capo-teardown. Please report it with the worker's log. To try again:";
  return {
    ...about,
    cause: 'internal',
    id: 'capo-teardown',
    remedies: [byDecision(text, 'retry')],
  };
}
