// One OpenStack project and its clusters: how each thing looks, and the truth about it.

/** As the product's model spells a resource, but for `members`, whose holders change. */
export interface Looks {
  kind: string;
  name: string;
  [field: string]: any;
}

export interface Thing {
  id: string;
  /** Of a port or a floating IP. */
  address: string;
  createdAt: string;
  looks: Looks;
  /** Who made it, or was given it for good. */
  maker: Cluster | 'a person';
  /** Who needs it, besides whoever it is attached to. */
  users: Set<Cluster | 'a person'>;
  /** Why it must stay, whichever cluster is deleted. */
  wish?: string;
  /** What happened to it, to name the kind of an offence. */
  story?: string;
}

export interface Machine {
  name: string;
  role: 'control-plane' | 'worker';
  server: Thing;
  port: Thing;
  /** Its provider is not CAPO. */
  remote?: boolean;
}

export interface Claim {
  thing: Thing;
  name: string;
  claimUid: string;
  retain: boolean;
  provisioned: boolean;
}

export interface Service {
  kind: 'Service' | 'Ingress';
  name: string;
  balancer: Thing;
  address?: Thing;
  keep: boolean;
  requested: boolean;
}

export interface Cluster {
  namespace: string;
  name: string;
  /** What its cloud controller and CSI driver were told. */
  cloudName: string;
  /** Its API answers. */
  heard: boolean;
  /** `away` lives under a management cluster that we do not see. */
  state: 'living' | 'deleting' | 'gone' | 'away';
  /** Its objects get new UIDs and a new creationTimestamp when it is moved or restored. */
  uid: string;
  objectsMadeAt: string;
  bornAt: string;
  network: Thing;
  group?: Thing;
  apiAddress?: Thing;
  stack?: Thing;
  machines: Machine[];
  claims: Claim[];
  services: Service[];
  hold?: 'ignore' | 'pause';
  /** The machines that a backup's pre-terminate hook holds. */
  hooked?: 'all' | 'control-plane';
}

/** Repeats each change in a real cloud, which also chooses the IDs and addresses. */
export interface Mirror {
  create(looks: Looks, createdAt: string): Promise<{ id: string; address?: string }>;
  update(thing: Thing, changes: object): Promise<void>;
  remove(thing: Thing): Promise<void>;
}

const EPOCH = Date.parse('2024-01-01T00:00:00Z');

export class World {
  readonly things = new Map<string, Thing>();
  readonly clusters: Cluster[] = [];
  volumes: 'keep' | 'reclaim' | 'delete' = 'delete';
  sharedNetwork?: Thing;
  /** Something happened that an ordinary cluster never meets. */
  entangled = false;
  private seconds = 0;
  private serial = 0;

  constructor(
    /** Begins every namespace and name, so that histories can share a management cluster. */
    readonly prefix: string,
    private readonly mirror?: Mirror,
  ) {}

  now() {
    return new Date(EPOCH + (this.seconds += 2) * 1000).toISOString().replace('.000', '');
  }

  passAnHour() {
    this.seconds += 3600;
  }

  uuid() {
    return `00000000-0000-4000-8000-${String(++this.serial).padStart(12, '0')}`;
  }

  suffix() {
    return `x${++this.serial}q`;
  }

  all(kind: string) {
    return [...this.things.values()].filter(({ looks }) => looks.kind === kind);
  }

  hasAny(kinds: string[]) {
    return [...this.things.values()].some(({ looks }) => kinds.includes(looks.kind));
  }

  has(thing: Thing | undefined): thing is Thing {
    return thing !== undefined && this.things.has(thing.id);
  }

  in(...states: Cluster['state'][]) {
    return this.clusters.filter(({ state }) => states.includes(state));
  }

  async make(maker: Thing['maker'], wanted: Looks, story?: string): Promise<Thing> {
    const createdAt = this.now();
    const looks = { description: '', ...wanted };
    if (looks.kind === 'port') looks.address = this.freeAddress(looks.networkId);
    if (looks.kind === 'network') looks.subnetId = this.uuid();
    if (looks.kind === 'load-balancer') looks.vipPortId = this.uuid();
    const { id = this.uuid(), address = looks.address ?? `198.18.0.${this.serial}` } =
      (await this.mirror?.create(looks, createdAt)) ?? {};
    const thing = { id, address, createdAt, looks, maker, users: new Set<Cluster>(), story };
    this.things.set(id, thing);
    return thing;
  }

  async change(thing: Thing, changes: object) {
    await this.mirror?.update(thing, changes);
    Object.assign(thing.looks, changes);
  }

  async remove(thing: Thing) {
    if (!this.has(thing)) return;
    await this.mirror?.remove(thing);
    this.forget(thing);
  }

  /** It is gone from the cloud, and whatever was attached to it comes loose. */
  forget(gone: Thing) {
    this.things.delete(gone.id);
    for (const { looks } of this.things.values()) {
      if (looks.deviceId === gone.id) Object.assign(looks, { deviceId: '', deviceOwner: '' });
      if (looks.serverIds?.includes(gone.id)) looks.serverIds = [];
      if (looks.portId && [gone.id, gone.looks.vipPortId].includes(looks.portId)) looks.portId = '';
    }
  }

  /** Every network has the same range, and hands out its lowest free address. */
  private freeAddress(networkId: string) {
    const ports = this.all('port').filter(({ looks }) => looks.networkId === networkId);
    for (let host = 100; ; host++) {
      if (!ports.some(({ address }) => address === `10.6.0.${host}`)) return `10.6.0.${host}`;
    }
  }
}
