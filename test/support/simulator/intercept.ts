// The one hook that every fault is built on.
import type { Service } from '../cloud-api.js';
import type { Kind } from './cloud.js';
import type { Incoming } from './dispatch.js';
import type { Call } from './log.js';
import type { Reply } from './service.js';

/**
 * Runs for each call of the product. `proceed` lets the call take effect, once, and gives the
 * cloud's reply. Return a reply to send that instead, or nothing to let the call take its course.
 */
export type Interceptor = (
  call: Call,
  proceed: () => Promise<Reply>,
  request: Incoming,
) => Reply | void | Promise<Reply | void>;

/** Which calls an interceptor is for. Every field that is given must match. */
export type CallMatch = {
  service?: Service;
  method?: string;
  path?: RegExp;
  write?: boolean;
  projectId?: string;
  /** Of a write's target. */
  kind?: Kind;
  id?: string;
  when?(call: Call): boolean;
  /** Stop after this many calls. */
  times?: number;
};

function matches(call: Call, match: CallMatch): boolean {
  const actual = { ...call, kind: call.target?.kind, id: call.target?.id };
  const fields = ['service', 'method', 'write', 'projectId', 'kind', 'id'] as const;
  return (
    fields.every((field) => match[field] === undefined || match[field] === actual[field]) &&
    (match.path?.test(call.path) ?? true) &&
    (match.when?.(call) ?? true)
  );
}

export class Interceptors {
  readonly #entries = new Set<{ interceptor: Interceptor; match: CallMatch; left: number }>();

  add(interceptor: Interceptor, match: CallMatch = {}): () => void {
    const entry = { interceptor, match, left: match.times ?? Infinity };
    this.#entries.add(entry);
    return () => void this.#entries.delete(entry);
  }

  /** The first one added is the outermost. */
  run(call: Call, request: Incoming, handle: () => Promise<Reply>): Promise<Reply> {
    const entries = [...this.#entries];
    const from = async (index: number): Promise<Reply> => {
      const entry = entries[index];
      if (!entry) return handle();
      if (entry.left <= 0 || !matches(call, entry.match)) return from(index + 1);
      entry.left--;
      let inner: Promise<Reply> | undefined;
      const proceed = () => (inner ??= from(index + 1));
      return (await entry.interceptor(call, proceed, request)) ?? proceed();
    };
    return from(0);
  }
}
