// The one place that says what an answer from the cloud means for a teardown.
import { overridesOf, type Decision, type TeardownRecord } from '../../model/teardown/record.js';
import {
  BY_OTHER_CREDENTIALS,
  byCommand,
  byDecision,
  type Wait,
} from '../../model/teardown/waits.js';
import { UserError } from '../../model/util/errors.js';
import { plain, truncate } from '../../model/util/text.js';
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

/** The cloud answered a GET, but not with what we asked for. */
export const badReply = (service: Service, path: string, detail: string): CloudError =>
  new CloudError({ service, method: 'GET', path, status: 0, detail });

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

export function undefinedIfNotFound(error: unknown): undefined {
  if (statusOf(error) !== 404) throw error;
}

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
const OPTIONAL_SERVICES: Service[] = [
  'load-balancer',
  'volume',
  'orchestration',
  'share',
  'key-manager',
  'dns',
];

/** The services that an operator chose to finish without, each with that decision. */
export const skippedServicesOf = (record: TeardownRecord): Map<string, Decision> =>
  new Map(
    [...overridesOf(record)].filter(
      ([id, { action }]) => action === 'leave' && OPTIONAL_SERVICES.includes(id as Service),
    ),
  );

export function serviceWait({ failure: { service, status }, message }: CloudError): Wait {
  const about = { kind: 'service', id: service, reason: message };
  const without = OPTIONAL_SERVICES.includes(service)
    ? [byDecision('Or finish without this service, and leave what is in it:', 'leave', service)]
    : [];
  if (status === 403) {
    const remedies = [
      { text: 'Give the user the missing role.' },
      BY_OTHER_CREDENTIALS,
      ...without,
    ];
    return { ...about, cause: 'forbidden', ends: 'never', remedies };
  }
  const check = byCommand('The call is retried. Check the service:', 'capo-teardown', 'doctor');
  return { ...about, cause: 'cloud-error', ends: 'maybe', remedies: [check, ...without] };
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
