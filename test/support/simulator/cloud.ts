// The state that all services share: resources by region, accounts, timers and the logs.
import { randomUUID } from 'node:crypto';
import { nextSeq, type Call, type Vanishing } from './log.js';
import type { Knobs } from './options.js';
import { Table, type Row } from './table.js';

export const ROUTER_INTERFACE = 'network:router_interface';

const field = (name: string) => (row: Row) => [row[name]];
const subnetsOf = (port: Row) => port.fixed_ips.map((ip) => ip.subnet_id);
const ofLoadBalancer = { loadBalancer: (row: Row) => [row.hidden.loadBalancer] };

const REGIONAL_INDEXES = {
  server: {},
  serverGroup: {},
  network: {},
  subnet: {},
  router: {},
  port: {
    network: field('network_id'),
    device: field('device_id'),
    subnet: subnetsOf,
    address: (port: Row) => port.fixed_ips.map((ip) => `${ip.subnet_id} ${ip.ip_address}`),
    securityGroup: (port: Row) => port.security_groups,
    interfaceOn: (port: Row) => (port.device_owner === ROUTER_INTERFACE ? subnetsOf(port) : []),
  },
  trunk: {
    parent: field('port_id'),
    subport: (trunk: Row) => trunk.sub_ports.map((subport) => subport.port_id),
  },
  securityGroup: { name: (group: Row) => [`${group.project_id} ${group.name}`] },
  securityGroupRule: { group: field('security_group_id'), remote: field('remote_group_id') },
  rbacPolicy: { object: field('object_id') },
  floatingIp: { port: field('port_id'), router: field('router_id') },
  loadBalancer: {},
  listener: ofLoadBalancer,
  pool: ofLoadBalancer,
  member: { ...ofLoadBalancer, pool: (member: Row) => [member.hidden.pool] },
  healthMonitor: ofLoadBalancer,
  l7Policy: ofLoadBalancer,
  volume: { server: (volume: Row) => volume.attachments.map((to) => to.server_id) },
  snapshot: { volume: field('volume_id') },
  backup: {},
  stack: { name: (stack: Row) => [`${stack.project_id} ${stack.stack_name}`] },
  share: {},
  shareSnapshot: { share: field('share_id') },
  secret: {},
  container: {},
  zone: {},
  recordset: {},
  keypair: {},
};
const GLOBAL_INDEXES = {
  project: { name: field('name') },
  user: { name: field('name') },
  applicationCredential: { user: field('user_id') },
};

export type RegionalKind = keyof typeof REGIONAL_INDEXES;
export type Kind = RegionalKind | keyof typeof GLOBAL_INDEXES;
export type Tables = Record<Kind, Table>;

export type Region = {
  name: string;
  /** What comes before each service's name in a URL. */
  url: string;
  db: Tables;
  /** Nova and Heat still answer for these. */
  deleted: { server: Map<string, Row>; stack: Map<string, Row> };
  /** Deleted load balancers whose ports are still there. */
  lingering: Row[];
};

export type Token = {
  id: string;
  userId: string;
  projectId: string;
  /** As they were at login: a later grant needs a new token. */
  roles: string[];
  expiresAt: number;
  credential?: Row;
  revoked?: boolean;
  cachedUntil?: number;
};

/** Who acts, and where. */
export type Scope = {
  cloud: Cloud;
  region: Region;
  db: Tables;
  projectId: string;
  userId: string;
  admin: boolean;
};

export const hexId = () => randomUUID().replaceAll('-', '');
export const timestamp = (suffix = 'Z') => new Date().toISOString().slice(0, 19) + suffix;

export class Cloud {
  readonly knobs: Knobs;
  readonly regions: Region[] = [];
  readonly tokens = new Map<string, Token>();
  /** Role names by `<project> <user>`. */
  readonly grants = new Map<string, Set<string>>();
  readonly calls: Call[] = [];
  readonly vanished: Vanishing[] = [];
  readonly accounts = this.#tables(GLOBAL_INDEXES);
  readonly #timers = new Set<NodeJS.Timeout>();
  #cause: Call | undefined;

  constructor(knobs: Knobs) {
    this.knobs = knobs;
  }

  addRegion(name: string, url: string): void {
    this.regions.push({
      name,
      url,
      db: { ...this.accounts, ...this.#tables(REGIONAL_INDEXES, name) },
      deleted: { server: new Map(), stack: new Map() },
      lingering: [],
    });
  }

  /** Acts as a service does: with every right, on behalf of the named project. */
  scopeOf(projectName: string, region: Region): Scope {
    const [project] = this.accounts.project.where('name', projectName);
    return { cloud: this, region, db: region.db, projectId: project!.id, userId: '', admin: true };
  }

  /** Puts whatever `work` removes, now or through `later`, down to `call`. */
  because<T>(call: Call | undefined, work: () => T): T {
    this.#cause = call;
    try {
      return work();
    } finally {
      this.#cause = undefined;
    }
  }

  later(delay: number, work: () => void): void {
    if (delay === Infinity) return;
    const cause = this.#cause;
    const timer = setTimeout(() => {
      this.#timers.delete(timer);
      this.because(cause, work);
    }, delay);
    this.#timers.add(timer);
  }

  stop(): void {
    this.#timers.forEach(clearTimeout);
  }

  #tables<K extends Kind>(indexes: Record<K, any>, region?: string): Record<K, Table> {
    const tableOf = (kind: K) =>
      new Table(indexes[kind], (row) =>
        this.vanished.push({
          seq: nextSeq(),
          time: Date.now(),
          kind,
          id: row.id,
          name: row.name ?? row.stack_name ?? row.floating_ip_address ?? '',
          projectId: row.project_id,
          region,
          cause: this.#cause,
        }),
      );
    const kinds = Object.keys(indexes) as K[];
    return Object.fromEntries(kinds.map((kind) => [kind, tableOf(kind)])) as Record<K, Table>;
  }
}
