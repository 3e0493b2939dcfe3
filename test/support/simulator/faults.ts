// Ready-made interceptors: `simulator.intercept(simulator.faults.status(503), { times: 2 })`.
import { randomUUID } from 'node:crypto';
import type { Cloud } from './cloud.js';
import { errorReply } from './dispatch.js';
import type { Interceptor } from './intercept.js';
import type { Call } from './log.js';
import { Refusal, title, type Reply } from './service.js';

const RESET: Reply = { status: 0, delivery: 'reset' };

/** The key that holds the items, if this is the reply to a listing. */
function listKey(call: Call, { status, body }: Reply): string | undefined {
  if (call.method !== 'GET' || status !== 200) return undefined;
  return Object.keys(body).find(
    (key) => Array.isArray(body[key]) && !/links$|^versions$/.test(key),
  );
}

function withNextLink(call: Call, reply: Reply, href: string): Reply {
  const key = listKey(call, reply);
  if (!key) return reply;
  const links = {
    identity: { links: { next: href } },
    orchestration: { links: [{ rel: 'next', href }] },
  }[call.service] ?? { [`${key}_links`]: [{ rel: 'next', href }] };
  return { ...reply, body: { ...reply.body, ...links } };
}

export function faultsFor(cloud: Cloud, foreignOrigin: string) {
  const abroad = ({ pathname, search }: URL) => foreignOrigin + pathname + search;

  /** Refuses in the service's own error format. `retryAfter` is in seconds. */
  const status =
    (code: number, { retryAfter }: { retryAfter?: number | string } = {}): Interceptor =>
    ({ service }) => ({
      ...errorReply(
        service,
        new Refusal(code, title(code), code === 403 ? 'PolicyNotAuthorized' : undefined),
      ),
      headers: {
        'X-Openstack-Request-Id': `req-${randomUUID()}`,
        ...(retryAfter !== undefined && { 'Retry-After': String(retryAfter) }),
      },
    });

  return {
    status,

    /** 404 for whatever is asked, listings too, as from a proxy with a wrong route. */
    notFound: () => status(404),

    /** Drops the connection before the call takes effect. */
    reset: (): Interceptor => () => RESET,

    /** Never answers, and the call takes no effect. */
    hang: (): Interceptor => () => ({ status: 0, delivery: 'hang' }),

    /** Drops the connection after the call has taken effect. */
    lostReply: (): Interceptor => async (_, proceed) => {
      await proceed();
      return RESET;
    },

    /** The call's token expires just before it arrives. Logging in again works. */
    tokenExpiry:
      (): Interceptor =>
      (_call, _proceed, { headers }) => {
        const token = cloud.tokens.get(headers['x-auth-token']);
        if (token) token.expiresAt = Date.now();
      },

    /** A proxy's page in place of the reply. The call takes no effect. */
    html:
      (code = 200): Interceptor =>
      () => ({
        status: code,
        headers: { 'Content-Type': 'text/html' },
        body: '<html><body><h1>Down for maintenance</h1></body></html>',
      }),

    /** The call takes effect, and the connection ends half way through the body. */
    cutOff: (): Interceptor => async (_, proceed) => ({
      ...(await proceed()),
      delivery: 'cut-off',
    }),

    /** The real reply, still valid JSON, after this many bytes of white space. */
    oversized:
      (bytes = 256 * 2 ** 20): Interceptor =>
      async (_, proceed) => {
        const reply = await proceed();
        return reply.body === undefined ? reply : { ...reply, padding: bytes };
      },

    /** Each listing keeps giving the answer that it first gave under this fault. */
    staleList(): Interceptor {
      const first = new Map<string, Reply>();
      return async (call, proceed, { url }) => {
        const reply = await proceed();
        if (!listKey(call, reply)) return reply;
        const key = `${call.projectId} ${url.href}`;
        if (!first.has(key)) first.set(key, { ...reply, body: structuredClone(reply.body) });
        return first.get(key);
      };
    },

    /** Every page of a listing links to another, under a marker that never repeats. */
    endlessLinks(): Interceptor {
      const pages = new Map<string | null, Reply>();
      return async (call, proceed, { url }) => {
        const reply = pages.get(url.searchParams.get('marker')) ?? (await proceed());
        if (!listKey(call, reply)) return reply;
        const next = new URL(url);
        next.searchParams.set('marker', randomUUID());
        pages.set(next.searchParams.get('marker'), reply);
        return withNextLink(call, reply, next.href);
      };
    },

    /** Listings link to a host that is in no catalog. `foreignCalls` has what reaches it. */
    foreignLink:
      (): Interceptor =>
      async (call, proceed, { url }) =>
        withNextLink(call, await proceed(), abroad(url)),

    /** Redirects to that same host. */
    foreignRedirect:
      (code = 307): Interceptor =>
      (_call, _proceed, { url }) => ({
        status: code,
        headers: { Location: abroad(url) },
      }),
  };
}

export type Faults = ReturnType<typeof faultsFor>;
