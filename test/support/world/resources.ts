import { CloudError, type CloudApi, type Service } from '../cloud-api.js';
import { eventually } from '../eventually.js';

/** Where each kind lives, in an order in which they can be deleted. */
export const KINDS = {
  'floating-ip': ['network', '/floatingips', 'floatingip'],
  'load-balancer': ['load-balancer', '/loadbalancers', 'loadbalancer'],
  server: ['compute', '/servers', 'server'],
  snapshot: ['volume', '/snapshots', 'snapshot'],
  backup: ['volume', '/backups', 'backup'],
  'share-snapshot': ['share', '/snapshots', 'snapshot'],
  share: ['share', '/shares', 'share'],
  // Barbican and Designate wrap nothing in a key.
  container: ['key-manager', '/containers', ''],
  secret: ['key-manager', '/secrets', ''],
  recordset: ['dns', '/zones/ZONE/recordsets', ''],
  zone: ['dns', '/zones', ''],
  'server-group': ['compute', '/os-server-groups', 'server_group'],
  'key-pair': ['compute', '/os-keypairs', 'keypair'],
  volume: ['volume', '/volumes', 'volume'],
  trunk: ['network', '/trunks', 'trunk'],
  port: ['network', '/ports', 'port'],
  stack: ['orchestration', '/stacks', 'stack'],
  'security-group': ['network', '/security-groups', 'security_group'],
  router: ['network', '/routers', 'router'],
  subnet: ['network', '/subnets', 'subnet'],
  network: ['network', '/networks', 'network'],
  'application-credential': [
    'identity',
    '/users/USER/application_credentials',
    'application_credential',
  ],
} satisfies Record<string, [Service, path: string, key: string]>;

export type ResourceKind = keyof typeof KINDS;

/** Something in a cloud, and the way to look at it. */
export class Resource {
  constructor(
    private readonly api: CloudApi,
    readonly kind: ResourceKind,
    readonly id: string,
    readonly name: string,
    /** What the cloud answered when it was made. */
    readonly body: any = {},
  ) {}

  get service() {
    return KINDS[this.kind][0];
  }

  get path() {
    const collection = KINDS[this.kind][1]
      .replace('USER', this.api.userId)
      .replace('ZONE', this.body.zone_id);
    return `${collection}/${this.kind === 'stack' ? `${this.name}/` : ''}${this.id}`;
  }

  /** A port's fixed address, a load balancer's VIP, or a floating IP. */
  get address(): string {
    const { floating_ip_address, vip_address, fixed_ips } = this.body;
    return floating_ip_address ?? vip_address ?? fixed_ips[0].ip_address;
  }

  toString() {
    return `${this.kind} ${this.name} (${this.id})`;
  }

  /** How it looks now; nothing if it is gone. */
  async read() {
    const reply = await this.api.request(this.service, 'GET', this.path);
    if (reply.status === 404) return undefined;
    if (reply.status !== 200) throw new CloudError(`Reading ${this}`, reply);
    const key = KINDS[this.kind][2];
    const current = key ? reply.body[key] : reply.body;
    return current.stack_status === 'DELETE_COMPLETE' || current.status === 'DELETED'
      ? undefined
      : current;
  }

  update(fields: object) {
    return this.api.put(this.service, this.path, { [KINDS[this.kind][2]]: fields });
  }

  /** A server's or a volume's action, such as `{ lock: null }`. */
  act(action: object) {
    return this.api.post(this.service, `${this.path}/action`, action);
  }

  async reaches(wanted: string) {
    let status: string | undefined;
    const arrived = async () => {
      const current = await this.read();
      status = current?.provisioning_status ?? current?.stack_status ?? current?.status;
      if (status !== wanted && /error|failed/i.test(status ?? '')) {
        throw new Error(`${this} failed: ${JSON.stringify(current)}`);
      }
      return status === wanted;
    };
    await eventually(`${this} to be ${wanted}`, arrived, {
      backsOff: true,
      explain: () => `It is ${status}.`,
    });
    return this;
  }

  /** Deletes it behind everybody's back, and waits until it is gone. */
  async remove(timeoutMs?: number) {
    const path = this.path + (this.kind === 'load-balancer' ? '?cascade=true' : '');
    let answer = '';
    const gone = async () => {
      const current = await this.read();
      if (!current) return true;
      if (current.stack_status === 'DELETE_IN_PROGRESS') return false;
      if (this.kind === 'router') await this.detachSubnets();
      const { status, body } = await this.api.request(this.service, 'DELETE', path);
      answer = `${status} ${JSON.stringify(body)}`;
      if (status === 409 && answer.includes('is locked')) await this.act({ unlock: null });
      return false;
    };
    await eventually(`${this} to go`, gone, {
      timeoutMs,
      backsOff: true,
      explain: () => `Its deletion answered ${answer}`,
    });
  }

  /** The IDs of a router's ports on its subnets. */
  async interfaces(): Promise<string[]> {
    const ports = await this.api.list('network', `/ports?device_id=${this.id}`, 'ports');
    return ports
      .filter((port) => port.device_id === this.id && port.device_owner.includes('interface'))
      .map((port) => port.id);
  }

  async detachSubnets() {
    await this.update({ routes: [] });
    for (const port_id of await this.interfaces()) {
      await this.api.request('network', 'PUT', `${this.path}/remove_router_interface`, { port_id });
    }
  }
}
