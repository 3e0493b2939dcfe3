// The one place that says what an answer from the cloud means for a teardown.
import { UserError } from '../../model/errors.js';
import { resolveWith, shell, type Obstacle } from '../../model/obstacles.js';
import { plain, truncate } from '../../model/text.js';
import type { Service } from './catalog.js';

export interface Failure {
  service: Service;
  method: string;
  path: string;
  /** 0 when there was no usable answer. */
  status: number;
  detail: string;
  requestId?: string;
}

/** Built from plain fields: the HTTP library's own errors carry the token. */
export class CloudError extends UserError {
  constructor(readonly failure: Failure) {
    const { service, method, path, status, detail, requestId } = failure;
    const outcome = status ? `answered ${status}` : 'failed';
    const trace = requestId ? ` (${truncate(plain(requestId), 60)})` : '';
    super(`${service} ${outcome} on ${method} ${path}: ${truncate(plain(detail), 300)}${trace}`);
  }
}

export class LoginError extends UserError {
  constructor(
    message: string,
    /** Keystone's answer; 0 if there was none. */
    readonly status: number,
  ) {
    super(message);
  }

  /** The credentials are at fault, and not the cloud. 404 is how Keystone refuses a revoked one. */
  get refused(): boolean {
    return this.status >= 400 && this.status < 500 && this.status !== 429;
  }
}

export const statusOf = (error: unknown): number | undefined =>
  error instanceof CloudError ? error.failure.status : undefined;

/** Each service wraps its message differently, and a proxy in front may answer HTML. */
export function detailIn(body: unknown): string {
  if (typeof body !== 'object' || body === null) return 'no explanation';
  const candidates = [body, ...(Object.values(body) as unknown[])] as (Record<
    string,
    unknown
  > | null)[];
  const found = candidates.flatMap((part) => [part?.faultstring, part?.message, part?.description]);
  return (
    found.find((text): text is string => typeof text === 'string' && text !== '') ??
    'no explanation'
  );
}

/** Services whose failure an operator may decide to live with. */
export const OPTIONAL_SERVICES: Service[] = ['load-balancer', 'volume', 'orchestration', 'share'];

export function serviceObstacle({ failure, message }: CloudError): Obstacle {
  const { service, status } = failure;
  const skip = OPTIONAL_SERVICES.includes(service)
    ? ` To finish without this service and leave what is in it: ${resolveWith('--leave', service)}`
    : '';
  const about = { kind: 'service', id: service, reason: message };
  if (status === 403) {
    const remedy = `Give the user the missing role, or use other credentials: ${resolveWith('--credentials', 'NAMESPACE/SECRET')}.${skip}`;
    return { ...about, cause: 'forbidden', ends: 'never', remedy };
  }
  const remedy = `The call is retried. Check the service with ${shell('capo-teardown', 'doctor')}.${skip}`;
  return { ...about, cause: 'cloud-error', ends: 'maybe', remedy };
}

export type Refusal = 'gone' | 'forbidden' | 'locked' | 'busy' | 'failed';

export function classifyRefusal({ failure: { status, detail } }: CloudError): Refusal {
  // Only the next listing shows whether it is true: a broken proxy answers 404 as well.
  if (status === 404) return 'gone';
  if (status === 403) return 'forbidden';
  if (status === 409 && / is locked/.test(detail)) return 'locked';
  // Cinder and Octavia say 400 where the others say 409.
  return [400, 409, 412].includes(status) ? 'busy' : 'failed';
}
