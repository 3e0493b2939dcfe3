// The library's generated clients open a new TLS connection for each call and drop the fields
// that they do not know, and its kubeconfig lacks much of client-go's. So Node sends our requests.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createGunzip } from 'node:zlib';
import { groupBy } from 'es-toolkit/array';
import { noop } from 'es-toolkit/function';
import { mapValues } from 'es-toolkit/object';
import { messageOf } from '../../model/util/errors.js';
import { parseJson } from '../json.js';
import { PermitExpired, type Permit } from '../permit.js';
import { agentFor } from '../proxy/agent.js';
import { through } from '../proxy/rule.js';
import { USER_AGENT } from '../version.js';
import type { KubeConfig } from './config.js';
import { describeFailure, KubeError } from './errors.js';
import { sign, type Signature } from './signature.js';

const TIMEOUT_MS = 30_000;
const ATTEMPTS = 3;
const MAX_PAUSE_SECONDS = 10;
/** Tokens and certificates rotate, so the kubeconfig is asked again this often. */
const SIGNATURE_LIFE_MS = 30_000;

export interface KubeRequest {
  method?: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  headers?: Record<string, string>;
  permit?: Permit;
}

interface Status {
  message?: string;
  details?: { name?: string; retryAfterSeconds?: number };
}

type Signed = Signature & { agent: http.Agent };

export class Transport {
  readonly server: string;
  private signed?: Signed & { at: number };
  private signing?: Promise<Signed>;

  constructor(
    readonly config: KubeConfig,
    private readonly maxSockets = 32,
  ) {
    this.server = config.server;
  }

  /** The same server, over connections of its own, for which no request waits. */
  withoutQueue(): Transport {
    return new Transport(this.config, Infinity);
  }

  async send<T>(path: string, request: KubeRequest = {}, attempt = 1): Promise<T> {
    const unreachable = (error: unknown): never => {
      this.signed = undefined;
      throw new KubeError(
        0,
        `Cannot reach Kubernetes at ${this.server}${through(this.config.proxy)} (${messageOf(error)}). Check the kubeconfig and the network.`,
      );
    };
    // A login may take minutes, so the permit is looked at after it.
    const signed = await this.sign().catch(unreachable);
    if (request.permit?.() === false) throw new PermitExpired();
    const { status, body } = await this.exchange(path, request, signed).catch(unreachable);
    const answer = parseJson(body);
    if (status < 300 && answer !== undefined) return answer as T;

    if (status === 401) this.forgetLogin(signed);
    const { message = body.slice(0, 200).trim(), details } = (answer ?? {}) as Status;
    // A busy API server has done nothing, and says when to ask again.
    if (status === 429 && attempt < ATTEMPTS) {
      await sleep(Math.min(details?.retryAfterSeconds ?? 1, MAX_PAUSE_SECONDS) * 1000);
      return this.send(path, request, attempt + 1);
    }
    throw new KubeError(status, describeFailure(status, message), Boolean(details?.name));
  }

  /** The API server has refused the credentials, so the next request gets new ones. */
  forgetLogin(refused: Signature | undefined = this.signed): void {
    refused?.discard?.();
    this.signed = undefined;
  }

  /** For a watch, which has a connection of its own and may be silent for long. */
  async watchOptions(): Promise<Pick<Signed, 'agent' | 'headers'>> {
    const { headers, tls } = await this.sign();
    return { headers, agent: agentFor(new URL(this.server), tls, this.config.proxy) };
  }

  private async exchange(
    path: string,
    request: KubeRequest,
    { agent, headers }: Signed,
  ): Promise<{ status: number; body: string }> {
    const url = new URL(this.server + path);
    for (const [key, value] of Object.entries(request.query ?? {})) {
      if (value) url.searchParams.set(key, value);
    }
    const byName = groupBy(headers, ([name]) => name);
    const body = request.body === undefined ? '' : JSON.stringify(request.body);
    const outgoing = (url.protocol === 'http:' ? http : https).request(url, {
      agent,
      method: request.method,
      timeout: TIMEOUT_MS,
      headers: {
        ...mapValues(byName, (lines) => lines.map(([, value]) => value)),
        'User-Agent': USER_AGENT,
        'Content-Type': 'application/json',
        // Without it Node does not frame a DELETE's body, and the preconditions would be lost.
        'Content-Length': Buffer.byteLength(body),
        Accept: 'application/json',
        // The API server compresses only large replies, such as a listing of the fleet.
        'Accept-Encoding': 'gzip',
        ...request.headers,
      },
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error('timed out')));
    // Later errors surface through the response stream.
    outgoing.on('error', noop);
    outgoing.end(body);
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    const isCompressed = response.headers['content-encoding'] === 'gzip';
    const content = isCompressed ? pipeline(response, createGunzip(), noop) : response;
    return { status: response.statusCode ?? 0, body: await text(content) };
  }

  private async sign(): Promise<Signed> {
    const { signed, config, maxSockets } = this;
    const hasExpired = (signed?.expiresAt ?? Infinity) <= Date.now();
    if (signed && !hasExpired && performance.now() - signed.at < SIGNATURE_LIFE_MS) return signed;
    this.signing ??= sign(config)
      .then((signature) => {
        const options = { ...signature.tls, keepAlive: true, timeout: TIMEOUT_MS, maxSockets };
        const agent = agentFor(new URL(this.server), options, config.proxy);
        return (this.signed = { ...signature, agent, at: performance.now() });
      })
      .finally(() => (this.signing = undefined));
    return this.signing;
  }
}
