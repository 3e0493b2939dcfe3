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
export function ignoreKubeError(error: unknown): undefined {
  if (!(error instanceof KubeError)) throw error;
}

/** For `catch`: these answers give undefined, and any other error is thrown again. */
export function ignoreStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}

const LIST_MANAGERS = ['kubectl', 'get', 'deployments', '-A', '-l', 'cluster.x-k8s.io/provider'];

/** How the API server words a refusal by RBAC. */
const NO_PERMISSION =
  /User "(?<user>.*)" cannot (?<verb>\w+) resource "(?<resource>.*?)" in API group ".*?"(?: in the namespace "(?<namespace>.*?)")?/;

/** What an error from the API server means, for a person. */
export function describeFailure(status: number, message: string): string {
  if (status !== 403) return `Kubernetes answered ${status}: ${message}`;
  const { user, verb = '', resource = '', namespace } = NO_PERMISSION.exec(message)?.groups ?? {};
  if (!user) return `Kubernetes refused: ${message}`;
  const where = namespace ? `in the namespace ${namespace}` : 'across the management cluster';
  return `${user} may not ${verb} ${resource} ${where}. Ask an administrator for that permission.`;
}

export function kubeWait({ status, message: reason }: KubeError): Wait {
  const policy = /ValidatingAdmissionPolicy '([^']+)'/.exec(reason)?.[1];
  if (policy) {
    const remedies = [{ text: "Do what the policy's message says, or ask its owner." }];
    return { cause: 'webhook', ends: 'never', kind: 'policy', id: policy, reason, remedies };
  }
  const webhook = /(?:failed calling|admission) webhook "([^"]+)"/.exec(reason)?.[1];
  if (webhook) {
    const remedies = [byCommand('Start the manager that serves this webhook:', ...LIST_MANAGERS)];
    return { cause: 'webhook', ends: 'never', kind: 'webhook', id: webhook, reason, remedies };
  }
  const remedies = [byCommand('Check the API server and our rights:', 'capo-teardown', 'doctor')];
  const ends = status === 403 ? 'never' : 'maybe';
  return { cause: 'kubernetes-error', ends, kind: 'service', id: 'kubernetes', reason, remedies };
}
