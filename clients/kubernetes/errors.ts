import { byCommand, type Wait } from '../../model/teardown/waits.js';
import { UserError } from '../../model/util/errors.js';

/** `status` is 0 when there was no answer. */
export class KubeError extends UserError {
  constructor(
    readonly status: number,
    message: string,
    /** Whether the answer was about one object. An unserved version also answers 404. */
    readonly aboutObject = false,
  ) {
    super(message);
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof KubeError && statuses.includes(error.status);

export const isGone = (error: unknown): boolean =>
  error instanceof KubeError && error.status === 404 && error.aboutObject;

/** For a write that the teardown can do without. */
export function ignoreKubeError(error: unknown): void {
  if (!(error instanceof KubeError)) throw error;
}

/** A conflict only means that the object has changed. The next round decides again. */
export function ignoreConflict(error: unknown): void {
  if (!hasStatus(error, 409)) throw error;
}

const LIST_MANAGERS = ['kubectl', 'get', 'deployments', '-A', '-l', 'cluster.x-k8s.io/provider'];

export function kubeWait({ status, message: reason }: KubeError): Wait {
  const webhook = /(?:failed calling|admission) webhook "([^"]+)"/.exec(reason)?.[1];
  if (webhook) {
    const remedies = [byCommand('Start the manager that serves this webhook:', ...LIST_MANAGERS)];
    return { cause: 'webhook', ends: 'never', kind: 'webhook', id: webhook, reason, remedies };
  }
  const remedies = [byCommand('Check the API server and our rights:', 'capo-teardown', 'doctor')];
  const ends = status === 403 ? 'never' : 'maybe';
  return { cause: 'kubernetes-error', ends, kind: 'service', id: 'kubernetes', reason, remedies };
}
