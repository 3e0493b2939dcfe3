import { createHash } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { placeOf } from '../../model/cloud/resources.js';
import type { Settings } from '../../model/settings/settings.js';
import type { Permit } from '../permit.js';
import { isAllowed, type Service } from './catalog.js';
import type { CloudAccess } from './clouds-yaml.js';
import { CloudError, detailIn, statusOf } from './errors.js';
import { Http, type Call, type Reply } from './http.js';
import { logIn, type Token } from './keystone.js';
import { CloudLimiter } from './limiter.js';
import { latestVersionIn, MICROVERSIONS, versionHeader } from './microversions.js';
import { listPages } from './paging.js';

const REDIRECTS = 3;
const IDLE_LOGIN_MS = 60 * 60_000;

const OUTSIDE_ACCESS_RULES = {
  status: 403,
  fault: "the application credential's access rules do not allow this call",
};

export type Query = Record<string, string | string[] | undefined>;
type Options = Pick<Call, 'body' | 'headers'> & { query?: Query };
type Request = Pick<Call, 'service' | 'method'> & Options & { path: string };

/** One set of credentials, and the token that all who use them share. */
class Login {
  usedAt = performance.now();
  private pending?: Promise<Token>;
  private token?: Token;

  constructor(
    readonly access: CloudAccess,
    readonly http: Http,
  ) {}

  async current(allowedEndpoints: string[]): Promise<Token> {
    this.usedAt = performance.now();
    if (this.token && Date.now() < this.token.renewAt) return this.token;
    this.pending ??= logIn(this.http, this.access, allowedEndpoints).finally(
      () => (this.pending = undefined),
    );
    return (this.token = await this.pending);
  }

  discard(token: Token): void {
    if (this.token === token) this.token = undefined;
  }
}

/** Reuses tokens and connections, and caps the calls to each cloud so that a slow one holds up no other. */
export class Sessions {
  private readonly logins = new Map<string, Login>();
  private readonly limiters = new Map<string, CloudLimiter>();

  async open(
    access: CloudAccess,
    settings: Pick<Settings, 'allowedEndpoints' | 'cloudConcurrency' | 'cloudTimeout'>,
    signal: AbortSignal = new AbortController().signal,
  ): Promise<Session> {
    // Every call under way listens to it, and Node warns at ten.
    setMaxListeners(0, signal);
    const limiter =
      this.limiters.get(access.authUrl) ??
      new CloudLimiter(settings.cloudConcurrency, settings.cloudTimeout);
    limiter.concurrency = settings.cloudConcurrency;
    limiter.timeoutMs = settings.cloudTimeout;
    this.limiters.set(access.authUrl, limiter);

    for (const [key, { usedAt }] of this.logins) {
      if (performance.now() - usedAt > IDLE_LOGIN_MS) this.logins.delete(key);
    }
    const key = createHash('sha256').update(JSON.stringify(access)).digest('hex');
    const login = this.logins.get(key) ?? new Login(access, new Http(access, limiter));
    this.logins.set(key, login);
    const { allowedEndpoints } = settings;
    return new Session(login, await login.current(allowedEndpoints), allowedEndpoints, signal);
  }
}

/** One project in one region, for one round of a step. Without a permit it can only read. */
export class Session {
  readonly projectId: string;
  readonly place: string;
  private isReserved = false;

  constructor(
    private readonly login: Login,
    private token: Token,
    private readonly allowedEndpoints: string[],
    private readonly signal: AbortSignal,
    private readonly permit?: Permit,
  ) {
    this.projectId = token.projectId;
    this.place = placeOf(token.projectId, token.region);
  }

  get user(): Pick<Token, 'userId' | 'credential'> {
    return { userId: this.token.userId, credential: this.token.credential };
  }

  /** Of every service that it may call. */
  get origins(): string[] {
    const { roots, fallbackRoots } = this.token;
    return [...Object.values(roots), ...Object.values(fallbackRoots)].map(
      (root) => new URL(root).origin,
    );
  }

  has(service: Service): boolean {
    return service in this.token.roots || service in this.token.faults;
  }

  forgetToken(): void {
    this.login.discard(this.token);
  }

  /** Runs `work` with room for up to `most` calls at once. Until it ends, no call of ours waits in a queue. */
  reserve<T>(most: number, work: (room: number) => Promise<T>): Promise<T> {
    const reserved = (room: number): Promise<T> => {
      this.isReserved = true;
      return work(room).finally(() => (this.isReserved = false));
    };
    return this.login.http.limiter.run(this.projectId, reserved, most);
  }

  withPermit(permit: Permit): Session {
    const { login, token, allowedEndpoints, signal, isReserved } = this;
    return Object.assign(new Session(login, token, allowedEndpoints, signal, permit), {
      isReserved,
    });
  }

  async request<T = unknown>(
    service: Service,
    method: Call['method'],
    path: string,
    options: Options = {},
  ): Promise<T> {
    return (await this.replyTo({ service, method, path, ...options })).body as T;
  }

  private async replyTo(request: Request): Promise<Reply> {
    const { service, method, path } = request;
    if (method !== 'GET' && !this.permit) throw new Error(`${method} ${path} has no permit.`);
    const { roots, fallbackRoots } = this.token;
    const [root, fallback] = [roots[service], fallbackRoots[service]];
    try {
      return await this.replyAt(root, request);
    } catch (error) {
      if (!fallback || method !== 'GET' || statusOf(error) !== 0) throw error;
      const reply = await this.replyAt(fallback, request);
      // For as long as this token lasts, the one that answered is tried first.
      [roots[service], fallbackRoots[service]] = [fallback, root];
      return reply;
    }
  }

  private async replyAt(root: string | undefined, request: Request): Promise<Reply> {
    const { service, method, path, query = {} } = request;
    const fail = (status: number, detail: string, requestId?: string): CloudError => {
      const safe = detail
        .replaceAll(this.token.value, '***')
        .replaceAll(this.login.access.secret, '***');
      return new CloudError({ service, method, path, status, detail: safe, requestId });
    };
    if (!root) throw fail(0, this.token.faults[service] ?? 'it is not in the catalog');

    let url = new URL(root + path);
    for (const [key, values = []] of Object.entries(query)) {
      for (const value of [values].flat()) {
        if (value === '') throw new Error(`An empty ${key} would match anything.`);
        url.searchParams.append(key, value);
      }
    }

    for (let hop = 0; hop <= REDIRECTS; hop++) {
      if (!this.trusts(url))
        throw fail(0, `${url.origin} is outside the catalog or allowedEndpoints`);
      const reply = await this.sendWithToken({ ...request, url, signal: this.signal });
      const { status, headers, body } = reply;
      if (status >= 200 && status < 300) {
        // OpenStack's every 200 has JSON. A proxy's page must not pass for a delete that worked.
        if ((method === 'GET' || status === 200) && (typeof body !== 'object' || body === null))
          throw fail(0, 'the reply is not JSON');
        return reply;
      }
      const redirected = [301, 302, 307, 308].includes(status) && headers.location;
      // A write goes to the URL that names the proven resource, or nowhere.
      if (!redirected || method !== 'GET' || !URL.canParse(redirected, url.href)) {
        throw fail(status, reply.fault ?? detailIn(body), headers['x-openstack-request-id']);
      }
      url = new URL(redirected, url);
    }
    throw fail(0, 'too many redirects');
  }

  get<T>(service: Service, path: string, query?: Query): Promise<T> {
    return this.request(service, 'GET', path, { query });
  }

  /** Every page, or an error. */
  list<T extends { id: string }>(
    service: Service,
    path: string,
    key: string,
    query: Query = {},
  ): Promise<T[]> {
    return listPages<T>({ service, path, key }, (paging) =>
      this.replyTo({ service, method: 'GET', path, query: { ...query, ...paging } }),
    );
  }

  private trusts(url: URL): boolean {
    return this.origins.includes(url.origin) && isAllowed(url, this.allowedEndpoints);
  }

  private async sendWithToken(call: Call, mayRenew = true): Promise<Reply> {
    const { token } = this;
    const wasLowered = call.service in token.olderVersions;
    const versions = { ...MICROVERSIONS, ...token.olderVersions };
    const headers = {
      ...versionHeader(call.service, versions),
      ...call.headers,
      'X-Auth-Token': token.value,
    };
    const { projectId, isReserved, permit } = this;
    const reply = await this.login.http.send({ ...call, headers, projectId, isReserved, permit });
    const latest = latestVersionIn(reply);
    if (latest && !wasLowered) {
      token.olderVersions[call.service] = latest;
      return this.sendWithToken(call, mayRenew);
    }
    // A token keeps the roles that it was issued with, so a grant needs a new one.
    if (reply.status === 401 || reply.status === 403) this.login.discard(token);
    if (reply.status !== 401) return reply;
    // The token is new, so it is the call that was refused. keystonemiddleware says 401 for that too.
    if (!mayRenew) return token.hasAccessRules ? { ...reply, ...OUTSIDE_ACCESS_RULES } : reply;

    const renewed = await this.login.current(this.allowedEndpoints);
    if (placeOf(renewed.projectId, renewed.region) !== this.place) return reply;
    this.token = renewed;
    return this.sendWithToken(call, false);
  }
}
