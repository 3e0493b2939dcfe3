// The simulated cloud and a management cluster, both in this process and on a clock that only we move.
import { mock } from 'node:test';
import { MemoryApiServer } from '../in-memory/api-server.js';
import { Calls, pass } from '../in-memory/calls.js';
import { Cloud } from '../support/simulator/cloud.js';
import { receive } from '../support/simulator/dispatch.js';
import { knobsFrom } from '../support/simulator/options.js';
import { entryFor, seed } from '../support/simulator/seed.js';
import { Project } from '../support/world/project.js';
import { only } from './meddling.js';
import { copy } from './shortcuts.js';

/** Nothing listens there. A call goes straight to the simulator's routes. */
const ROOT = 'http://cloud.invalid';

export function wait(milliseconds: number) {
  pass(milliseconds);
  mock.timers.tick(milliseconds);
}

const isBeingDeleted = ({ status, provisioning_status, action, hidden }: any) =>
  /delet/i.test(`${status} ${provisioning_status} ${action} ${hidden?.task}`);

export class Site {
  readonly cloud = new Cloud(
    knobsFrom({ manila: true, barbican: true, designate: true, tokenLifetime: 1e10 }),
  );
  readonly calls = new Calls();
  readonly api = new MemoryApiServer(this.calls);
  /** By service, the status with which it answers the product. */
  readonly failing = new Map<string, number>();
  /** The collections that the product may never list. */
  readonly forbidden: string[] = [];

  constructor() {
    this.cloud.addRegion('RegionOne', ROOT);
    seed(this.cloud);
  }

  get db() {
    return this.cloud.regions[0].db;
  }

  answer(method: string, url: URL, body: unknown, given: Record<string, string> = {}) {
    const reply = receive(this.cloud, {
      method,
      url,
      headers: lowerCased(given),
      text: JSON.stringify(body ?? null),
    })!.handle();
    return {
      status: reply.status,
      headers: lowerCased(reply.headers),
      body: reply.body && copy(reply.body),
    };
  }

  /** A member of the project, for whom each write is finished when the call returns. */
  openProject() {
    const refusals = new Map<string, number>();
    return Project.open(entryFor('demo', `${ROOT}/identity/v3`), async (method, url, ...rest) => {
      const reply = this.answer(method, new URL(url), ...rest);
      if (method !== 'GET') wait(200);
      // A removal is tried until it works, and here nothing would change meanwhile.
      if (method === 'DELETE' && reply.status >= 400) {
        refusals.set(url, (refusals.get(url) ?? 0) + 1);
        only(refusals.get(url)! < 3);
      }
      return reply;
    });
  }

  /** Nobody can count on something that the cloud is already deleting. */
  has(id: string) {
    const row = Object.values(this.db)
      .find((table) => table.get(id))
      ?.get(id);
    return row !== undefined && !isBeingDeleted(row);
  }

  /** All that exists in the cloud, parts included: what each is, by its ID. */
  everything() {
    const all = new Map<string, string>();
    for (const [kind, table] of Object.entries(this.db)) {
      for (const { id, routes = [], hidden } of table.all()) {
        all.set(id, kind);
        for (const it of routes) all.set(`${id}/${it.destination}/${it.nexthop}`, 'route');
        for (const it of hidden?.accessRules ?? []) all.set(it.id, 'access rule');
      }
    }
    return all;
  }

  /** What the builders in test/support/world need of a management cluster. */
  get kube(): any {
    const { api } = this;
    const encoded = (texts: Record<string, string>) =>
      Object.fromEntries(Object.entries(texts).flatMap(([k, v]) => (v ? [[k, btoa(v)]] : [])));
    return {
      access: { apis: { capi: 'v1beta2', capo: 'v1beta1' } },
      apiVersion: (kind: string) =>
        `${kind.startsWith('OpenStack') ? 'infrastructure' : 'controlplane'}.cluster.x-k8s.io/v1`,
      ensureNamespace() {},
      get: (object: any) => api.find(object),
      create: ({ stringData, metadata, ...object }: any) =>
        api.put({
          ...object,
          metadata: { creationTimestamp: new Date().toISOString(), ...metadata },
          data: stringData && encoded(stringData),
        }),
    };
  }
}

function lowerCased(headers: Record<string, string> = {}) {
  const lower: Record<string, string> = {};
  for (const name in headers) lower[name.toLowerCase()] = headers[name];
  return lower;
}
