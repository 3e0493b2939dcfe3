// A simulated OpenStack over real HTTP. test/contract holds it to the answers of the lab.
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { CloudEntry } from '../cloud-api.js';
import { generateCertificates } from './certificates.js';
import { Cloud, type Kind } from './cloud.js';
import { receive } from './dispatch.js';
import { faultsFor, type Faults } from './faults.js';
import { Interceptors, type CallMatch, type Interceptor } from './intercept.js';
import type { Call, ForeignCall, Vanishing } from './log.js';
import { releaseLingeringPorts } from './octavia/load-balancers.js';
import { knobsFrom, type Knobs, type SimulatorOptions } from './options.js';
import { entryFor, seed } from './seed.js';
import { webobNotFound, type Reply } from './service.js';
import type { Row } from './table.js';
import { frozen, listen, send } from './transport.js';

export type { Call, CallMatch, Faults, ForeignCall, Interceptor, Kind, Knobs };
export type { Reply, Row, SimulatorOptions, Vanishing };

export type Simulator = {
  clouds: { demo: CloudEntry; neighbour: CloudEntry; admin: CloudEntry };
  /** One for each of the option `teams`. */
  teams: CloudEntry[];
  origin: string;
  /** PEM, with the `tls` option. The entries' `cacert` is a file that holds it. */
  caCertificate: string | undefined;
  knobs: Knobs;

  calls: Call[];
  vanished: Vanishing[];
  foreignOrigin: string;
  foreignCalls: ForeignCall[];

  /** Returns a function that removes the interceptor. */
  intercept(interceptor: Interceptor, match?: CallMatch): () => void;
  faults: Faults;

  /** The live rows of one kind, in every project and region. */
  all(kind: Kind): Row[];
  find(kind: Kind, id: string): Row | undefined;
  /** Sets fields with no checks, to reach a state that the APIs would not give. */
  force(kind: Kind, id: string, fields: object): void;
  /** Adds one more like it, with no checks. For thousands, that is far quicker than the API. */
  copy(kind: Kind, id: string, fields: object): void;
  releaseLoadBalancerPorts(): void;
  /** Expires every token that has been issued. */
  expireTokens(): void;

  /** Rejects if the simulator or an interceptor threw while it ran. */
  close(): Promise<void>;
};

async function serve(
  cloud: Cloud,
  interceptors: Interceptors,
  origin: string,
  message: IncomingMessage,
): Promise<Reply> {
  const body = await text(message).catch(() => undefined);
  if (body === undefined) return { status: 0, delivery: 'reset' };
  const request = {
    method: message.method!,
    url: new URL(origin + message.url),
    headers: message.headers,
    text: body,
  };
  const arrival = receive(cloud, request);
  if (!arrival) return webobNotFound();

  const { call } = arrival;
  let real: Reply | undefined;
  const handle = async () => {
    const delay = cloud.knobs.latency.call;
    if (delay > 0) await new Promise<void>((resolve) => cloud.later(delay, resolve));
    return (real = frozen(arrival.handle()));
  };
  const reply = await (call.caller === 'product'
    ? interceptors.run(call, request, handle)
    : handle());
  call.faulted = reply !== real;
  if (reply.status > 0) call.status = reply.status;
  return reply;
}

export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const tls = options.tls ? generateCertificates() : undefined;
  const caFile = tls && join(await mkdtemp(join(tmpdir(), 'simulator-')), 'ca.pem');
  if (caFile) await writeFile(caFile, tls.ca);

  const home = await listen('127.0.0.1', tls);
  // Another address, so that it is foreign by host as well as by port. macOS has only the first.
  const foreign = await listen(process.platform === 'linux' ? '127.0.0.2' : '127.0.0.1', tls);

  const cloud = new Cloud(knobsFrom(options));
  const root = home.origin + (options.pathPrefix ?? '');
  cloud.addRegion('RegionOne', root);
  if (options.secondRegion) cloud.addRegion('RegionTwo', `${root}/region-two`);
  seed(cloud, options.teams);

  const interceptors = new Interceptors();
  const crashes: unknown[] = [];
  home.server.on('request', async (message, response) => {
    try {
      send(response, await serve(cloud, interceptors, home.origin, message));
    } catch (error) {
      crashes.push(error);
      send(response, { status: 500, body: { simulatorCrashed: (error as Error).stack } });
    }
  });
  const foreignCalls: ForeignCall[] = [];
  foreign.server.on('request', ({ method, url, headers }, response) => {
    foreignCalls.push({ method: method!, url: url!, headers });
    send(response, webobNotFound());
  });

  const tablesOf = (kind: Kind) => [...new Set(cloud.regions.map(({ db }) => db[kind]))];
  const tableWith = (kind: Kind, id: string) => tablesOf(kind).find((table) => table.get(id));
  const entry = (name: string) => entryFor(name, `${root}/identity/v3`, caFile);

  return {
    clouds: { demo: entry('demo'), neighbour: entry('neighbour'), admin: entry('admin') },
    teams: (options.teams ?? []).map(entry),
    origin: home.origin,
    caCertificate: tls?.ca,
    knobs: cloud.knobs,
    calls: cloud.calls,
    vanished: cloud.vanished,
    foreignOrigin: foreign.origin,
    foreignCalls,
    intercept: (interceptor, match) => interceptors.add(interceptor, match),
    faults: faultsFor(cloud, foreign.origin),
    all: (kind) => tablesOf(kind).flatMap((table) => table.all()),
    find: (kind, id) => tableWith(kind, id)?.get(id),
    force(kind, id, fields) {
      const table = tableWith(kind, id);
      if (!table) throw new Error(`The simulator has no ${kind} ${id}`);
      table.update(table.get(id)!, fields);
    },
    copy(kind, id, fields) {
      const table = tableWith(kind, id)!;
      table.add({ ...table.get(id)!, id: randomUUID(), ...fields });
    },
    releaseLoadBalancerPorts: () =>
      cloud.regions.forEach((region) => releaseLingeringPorts(cloud, region)),
    expireTokens: () => cloud.tokens.forEach((token) => (token.expiresAt = Date.now())),
    async close() {
      await Promise.all([home.close(), foreign.close()]);
      cloud.stop();
      if (caFile) await rm(dirname(caFile), { recursive: true, force: true });
      if (crashes.length > 0) throw crashes[0];
    },
  };
}
