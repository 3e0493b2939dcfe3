import type { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import axios, { type AxiosInstance } from 'axios';
import { memoize } from 'es-toolkit/function';
import { LIMITS } from '../../model/settings/limits.js';
import { messageOf } from '../../model/util/errors.js';
import { parseJson } from '../json.js';
import { PermitExpired, type Permit } from '../permit.js';
import { agentFor } from '../proxy/agent.js';
import { proxyFor, through } from '../proxy/rule.js';
import { cloudCalls } from '../telemetry/metrics.js';
import { USER_AGENT } from '../version.js';
import type { Service } from './catalog.js';
import type { CloudAccess } from './clouds-yaml.js';
import type { CloudLimiter } from './limiter.js';

const ATTEMPTS = 3;
const MAX_PAUSE_MS = 300_000;

export interface Call {
  service: Service;
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  url: URL;
  /** Unknown for a login. */
  projectId?: string;
  headers?: Record<string, string>;
  body?: unknown;
  signal: AbortSignal;
  /** The caller has reserved room for it in the limiter. */
  isReserved?: boolean;
  permit?: Permit;
}

export interface Reply {
  /** 0 when there was no answer; `fault` then says why. */
  status: number;
  fault?: string;
  headers: Record<string, string | undefined>;
  /** Undefined unless it is JSON. */
  body: unknown;
  /** Of the body, as text. */
  length: number;
}

const noReply = (fault: string): Reply => ({
  status: 0,
  fault,
  headers: {},
  body: undefined,
  length: 0,
});

/** `Retry-After` is seconds or a date. */
function pauseAskedFor({ headers }: Reply): number {
  const value = headers['retry-after'] ?? '0';
  const pause = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Math.min(pause || 0, MAX_PAUSE_MS);
}

/** HTTP to one cloud. It follows no redirect, and never throws for an answer. */
export class Http {
  private readonly client: AxiosInstance;
  private readonly agentAt: (origin: string) => Agent;

  constructor(
    { verify, caCertificate, clientCertificate }: CloudAccess,
    readonly limiter: CloudLimiter,
  ) {
    const tls = { ...clientCertificate, rejectUnauthorized: verify, ca: caCertificate };
    this.agentAt = memoize((origin: string) =>
      agentFor(new URL(origin), { ...tls, keepAlive: true, timeout: 15_000 }),
    );
    this.client = axios.create({
      proxy: false,
      headers: { Accept: 'application/json', 'User-Agent': USER_AGENT },
      maxRedirects: 0,
      maxContentLength: LIMITS.replyBytes,
      responseType: 'text',
      validateStatus: null,
    });
  }

  /** Every call that we make can be repeated, so transient faults are retried here. */
  async send(call: Call): Promise<Reply> {
    for (let attempt = 1; ; attempt++) {
      const reply = await (call.isReserved
        ? this.sendOnce(call)
        : this.limiter.run(call.projectId ?? '', () => this.sendOnce(call)));
      cloudCalls.inc({ service: call.service, status: reply.status || 'error' });
      const transient =
        [429, 502, 503, 504].includes(reply.status) || reply.fault?.startsWith('ECONNRESET');
      if (transient)
        this.limiter.notBefore = Math.max(
          this.limiter.notBefore,
          performance.now() + pauseAskedFor(reply),
        );
      // A delete never waits for a pause: the next round judges it again.
      const mustWait = call.permit && this.limiter.notBefore > performance.now();
      if (!transient || attempt === ATTEMPTS || mustWait) return reply;
      await sleep(100 * 2 ** attempt * Math.random(), undefined, { signal: call.signal });
      if (call.permit?.() === false) return reply;
    }
  }

  private async sendOnce({ method, url, headers, body, signal, permit }: Call): Promise<Reply> {
    const pause = this.limiter.notBefore - performance.now();
    // The workflow waits out a long pause.
    if (pause > this.limiter.timeoutMs) return noReply('the cloud asked us to wait (Retry-After)');
    if (pause > 0) await sleep(pause, undefined, { signal });
    signal.throwIfAborted();
    if (permit?.() === false) throw new PermitExpired();

    const agent = this.agentAt(url.origin);
    // Unlike axios' own timeout, this also ends a reply that trickles in.
    const request = new AbortController();
    const abort = (): void => request.abort();
    const timer = setTimeout(abort, this.limiter.timeoutMs);
    signal.addEventListener('abort', abort);
    try {
      const reply = await this.client.request<string>({
        method,
        url: url.href,
        headers,
        data: body,
        httpAgent: agent,
        httpsAgent: agent,
        signal: request.signal,
      });
      return {
        status: reply.status,
        headers: reply.headers as Reply['headers'],
        body: parseJson(reply.data),
        length: reply.data.length,
      };
    } catch (error) {
      signal.throwIfAborted();
      const timedOut = `no answer in ${this.limiter.timeoutMs / 1000}s`;
      const fault = request.signal.aborted ? timedOut : faultOf(error);
      const way = through(proxyFor(url));
      return noReply(way ? `${fault} (${url.host}${way})` : fault);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }
}

function faultOf(error: unknown): string {
  if ((error as { code?: string }).code === 'ECONNRESET') return 'ECONNRESET';
  const message = messageOf(error);
  if (message.includes('maxContentLength')) {
    return `the reply is larger than the limit of ${LIMITS.replyBytes / 2 ** 20} MiB`;
  }
  return message.includes('certificate')
    ? `${message}; put the CA in the Secret's key cacert`
    : message;
}
