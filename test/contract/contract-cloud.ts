// What the contract tests share: connections, builders, and a clean-up that leaves no trace.
import { randomUUID } from 'node:crypto';
import { connect, type CloudApi, type CloudResponse, type Service } from '../support/cloud-api.js';
import { cloudUnderTest, onRealCloud, type CloudUnderTest } from '../support/cloud-under-test.js';
import { eventually } from '../support/eventually.js';

/** A real cloud is slowed down by being asked too often. */
const until = <T>(what: string, check: () => Promise<T>) =>
  eventually(what, check, { everyMs: onRealCloud ? 1000 : 50 });

/** In the order of clean-up. */
const KINDS = {
  stack: ['orchestration', '/stacks'],
  loadbalancer: ['load-balancer', '/loadbalancers'],
  server: ['compute', '/servers'],
  server_group: ['compute', '/os-server-groups'],
  volume: ['volume', '/volumes'],
  snapshot: ['volume', '/snapshots'],
  floatingip: ['network', '/floatingips'],
  trunk: ['network', '/trunks'],
  port: ['network', '/ports'],
  router: ['network', '/routers'],
  subnet: ['network', '/subnets'],
  security_group_rule: ['network', '/security-group-rules'],
  security_group: ['network', '/security-groups'],
  network: ['network', '/networks'],
} as const;

export type Kind = keyof typeof KINDS;

/** A resource as it was when created, and where to find it. */
export type Made = { id: string; kind: Kind; service: Service; path: string; [field: string]: any };

export const unique = (word: string) => `contract-${word}-${randomUUID().slice(0, 8)}`;
export const idsOf = (items: { id: string }[]) => items.map(({ id }) => id).sort();

/** Picks what the lab of LAB_RELEASE answers. The simulator answers as Zed does. */
export const byRelease = <T>(answers: { zed: T; '2025.1': T }): T =>
  answers[(onRealCloud && process.env.LAB_RELEASE) || 'zed'];

/** A reply in brief: its status, and Neutron's type of error. */
export const outcome = ({ status, body }: CloudResponse) =>
  [status, body?.NeutronError?.type].filter(Boolean).join(' ');

export class ContractCloud {
  clouds!: CloudUnderTest['clouds'];
  demo!: CloudApi;
  neighbour!: CloudApi;
  admin!: CloudApi;
  publicNetwork!: string;
  image!: string;
  readonly #made: Made[] = [];

  /** Connects before the file's tests, and cleans up after them. */
  constructor() {
    let cloud: CloudUnderTest;
    beforeAll(async () => {
      // Slow enough for the next call to find a load balancer still pending, as on the lab.
      const latency = { loadBalancerCreate: 3000, loadBalancerDelete: 3000 };
      cloud = await cloudUnderTest({ latency });
      const { demo, neighbour, admin } = (this.clouds = cloud.clouds);
      [this.demo, this.neighbour, this.admin] = await Promise.all([
        connect(demo),
        connect(neighbour),
        connect(admin),
      ]);
      this.publicNetwork = (await this.demo.get('network', '/networks?name=public')).networks[0].id;
      this.image = (await this.demo.get('image', '/images?name=node')).images[0].id;
    });
    afterAll(() => this.#cleanUp().finally(() => cloud.close()));
  }

  async create(kind: Kind, fields: object, beside: object = {}): Promise<Made> {
    const [service, collection] = KINDS[kind];
    const body = kind === 'stack' ? fields : { [kind]: fields, ...beside };
    const created = (await this.demo.post(service, collection, body))[kind];
    const parts = [collection, fields['stack_name'], created.id].filter(Boolean);
    const made = { ...fields, ...created, kind, service, path: parts.join('/') };
    this.#made.push(made);
    return made;
  }

  /** A network with one subnet, which has the given /24 prefix. */
  async network(prefix = '10.6.0') {
    const network = await this.create('network', { name: unique('network') });
    const subnet = await this.create('subnet', {
      network_id: network.id,
      cidr: `${prefix}.0/24`,
      ip_version: 4,
    });
    const port = (fields = {}) => this.create('port', { network_id: network.id, ...fields });
    return { network, subnet, port };
  }

  /** The same, behind a router with a gateway. */
  async routedNetwork() {
    const made = await this.network();
    const router = await this.create('router', {
      external_gateway_info: { network_id: this.publicNetwork },
    });
    const { port_id } = await this.demo.put('network', `${router.path}/add_router_interface`, {
      subnet_id: made.subnet.id,
    });
    const floatingIp = (port_id: string) =>
      this.create('floatingip', { floating_network_id: this.publicNetwork, port_id });
    return { ...made, router, interfacePort: port_id as string, floatingIp };
  }

  async server(fields: object, beside?: object, status = 'ACTIVE'): Promise<Made> {
    const defaults = { name: unique('server'), flavorRef: 'm1.tiny', imageRef: this.image };
    const server = await this.create('server', { ...defaults, ...fields }, beside);
    await this.reaches(server, status);
    return server;
  }

  async volume(fields: object = {}): Promise<Made> {
    const volume = await this.create('volume', { name: unique('volume'), size: 1, ...fields });
    await this.reaches(volume, 'available');
    return volume;
  }

  /** The ports that match, without the metadata port that OVN gives every network. */
  async ports(query: string): Promise<any[]> {
    const ports = await this.demo.list('network', `/ports?${query}`, 'ports');
    return ports.filter(({ device_owner }) => device_owner !== 'network:distributed');
  }

  call(
    method: string,
    { service, path }: Made,
    suffix = '',
    body?: unknown,
    headers?: Record<string, string>,
  ) {
    return this.demo.request(service, method, path + suffix, body, headers);
  }

  async delete(made: Made, suffix = ''): Promise<string> {
    return outcome(await this.call('DELETE', made, suffix));
  }

  async read({ service, path, kind }: Made): Promise<any> {
    return (await this.demo.get(service, path))[kind];
  }

  reaches(made: Made, wanted: string) {
    return until(`${made.path} to be ${wanted}`, async () => {
      const now = await this.read(made);
      return (now.stack_status ?? now.provisioning_status ?? now.status) === wanted && now;
    });
  }

  vanishes(made: Made) {
    return eventually(
      `${made.path} to go`,
      async () => (await this.call('GET', made)).status === 404,
    );
  }

  async #remove(made: Made): Promise<void> {
    if (made.kind === 'router') {
      await this.call('PUT', made, '', { router: { routes: [] } });
      for (const { id } of await this.demo.list(
        'network',
        `/ports?device_id=${made.id}`,
        'ports',
      )) {
        await this.call('PUT', made, '/remove_router_interface', { port_id: id });
      }
    }
    if (made.kind === 'server') await this.admin.request('compute', 'DELETE', made.path);
    const suffix = made.kind === 'loadbalancer' || made.kind === 'volume' ? '?cascade=true' : '';
    await until(`${made.path} to be cleaned up`, async () => {
      const { status } = await this.call('DELETE', made, suffix);
      return status === 404 || (status === 204 && made.service === 'network');
    });
  }

  async #cleanUp(): Promise<void> {
    for (const kind of Object.keys(KINDS)) {
      await Promise.all(
        this.#made.filter((made) => made.kind === kind).map((made) => this.#remove(made)),
      );
    }
  }
}
