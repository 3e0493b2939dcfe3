// The library's generated clients open a new TLS connection for each call and drop the fields
// that they do not know, so its kubeconfig signs our requests and Node sends them.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../model/util/errors.js';
import { parseJson } from '../json.js';
import { PermitExpired, type Permit } from '../permit.js';
import { USER_AGENT } from '../version.js';
import { describeFailure, KubeError } from './errors.js';
import type { KubeConfig } from './library.js';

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

export class Transport {
  readonly server: string;
  private signature?: { options: Promise<RequestOptions>; at: number };

  constructor(
    readonly config: KubeConfig,
    private readonly maxSockets = 32,
  ) {
    this.server = (config.getCurrentCluster()?.server ?? '').replace(/\/+$/, '');
  }

  /** The same server, over connections of its own, for which no request waits. */
  withoutQueue(): Transport {
    return new Transport(this.config, Infinity);
  }

  async send<T>(path: string, request: KubeRequest = {}, attempt = 1): Promise<T> {
    if (request.permit?.() === false) throw new PermitExpired();
    const { status, body } = await this.exchange(path, request).catch((error: unknown) => {
      this.signature = undefined;
      const cause = messageOf(error);
      throw new KubeError(
        0,
        `Cannot reach Kubernetes at ${this.server} (${cause}). Check the kubeconfig and the network.`,
      );
    });
    const answer = parseJson(body);
    if (status < 300 && answer !== undefined) return answer as T;

    if (status === 401) this.signature = undefined;
    const { message = body.slice(0, 200).trim(), details } = (answer ?? {}) as Status;
    // A busy API server has done nothing, and says when to ask again.
    if (status === 429 && attempt < ATTEMPTS) {
      await sleep(Math.min(details?.retryAfterSeconds ?? 1, MAX_PAUSE_SECONDS) * 1000);
      return this.send(path, request, attempt + 1);
    }
    throw new KubeError(status, describeFailure(status, message), Boolean(details?.name));
  }

  private async exchange(
    path: string,
    request: KubeRequest,
  ): Promise<{ status: number; body: string }> {
    const url = new URL(this.server + path);
    for (const [key, value] of Object.entries(request.query ?? {})) {
      if (value) url.searchParams.set(key, value);
    }
    const { agent, auth, headers } = await this.sign();
    const body = request.body === undefined ? '' : JSON.stringify(request.body);
    const outgoing = (url.protocol === 'http:' ? http : https).request(url, {
      agent,
      auth,
      method: request.method,
      timeout: TIMEOUT_MS,
      headers: {
        ...(headers as Record<string, string>),
        'User-Agent': USER_AGENT,
        'Content-Type': 'application/json',
        // Without it Node does not frame a DELETE's body, and the preconditions would be lost.
        'Content-Length': Buffer.byteLength(body),
        Accept: 'application/json',
        ...request.headers,
      },
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error('timed out')));
    // Later errors surface through the response stream.
    outgoing.on('error', () => undefined);
    outgoing.end(body);
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    return { status: response.statusCode ?? 0, body: await text(response) };
  }

  private sign(): Promise<RequestOptions> {
    if (!this.signature || performance.now() - this.signature.at > SIGNATURE_LIFE_MS) {
      const options: RequestOptions = { timeout: TIMEOUT_MS };
      const signed = this.config.applyToHTTPSOptions(options).then(() => {
        Object.assign(options.agent as http.Agent, {
          keepAlive: true,
          maxSockets: this.maxSockets,
        });
        return options;
      });
      this.signature = { options: signed, at: performance.now() };
    }
    return this.signature.options;
  }
}
