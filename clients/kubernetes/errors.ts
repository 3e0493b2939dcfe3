import { UserError } from '../../model/errors.js';
import { shell, type Obstacle } from '../../model/obstacles.js';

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

export function kubeObstacle({ status, message }: KubeError): Obstacle {
  const webhook = /(?:failed calling|admission) webhook "([^"]+)"/.exec(message)?.[1];
  if (webhook) {
    return {
      cause: 'webhook',
      ends: 'never',
      kind: 'webhook',
      id: webhook,
      reason: message,
      remedy: `Bring back the manager that serves this webhook: ${shell('kubectl', 'get', 'deployments', '-A', '-l', 'cluster.x-k8s.io/provider')}`,
    };
  }
  return {
    cause: 'kubernetes-error',
    ends: status === 403 ? 'never' : 'maybe',
    kind: 'service',
    id: 'kubernetes',
    reason: message,
    remedy: `Check the API server and our permissions: ${shell('capo-teardown', 'doctor')}`,
  };
}
