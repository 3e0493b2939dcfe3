// The cluster team/web with one machine, and a way to ask for the verdict on one thing near it.
import type { CloudResource, Member } from '../../../model/cloud/resources.js';
import type { MachineFacts } from '../../../model/kube/machines.js';
import { judge } from '../../../model/ownership/judge.js';
import type { Knowledge } from '../../../model/ownership/knowledge.js';
import {
  Neighbours,
  type FleetMachine,
  type Neighbour,
} from '../../../model/ownership/neighbours.js';
import type { Policy } from '../../../model/settings/policy.js';
import {
  emptyInventory,
  type Infrastructure,
  type Inventory,
} from '../../../model/teardown/inventory.js';
import type { Decision, Finding, Verdict } from '../../../model/teardown/record.js';
import type { Kind } from '../../../model/teardown/steps.js';

export const HOME = 'shop/north';
export const NETWORK_NAME = 'k8s-clusterapi-cluster-team-web';
export const GROUP_NAME = 'k8s-cluster-team-web-secgroup-worker';
export const byCapo = (cluster: string) =>
  `Created by cluster-api-provider-openstack cluster ${cluster}`;

const BY_CSI = 'Created by OpenStack Cinder CSI driver';

const BLANK = {
  port: { networkId: 'net', deviceId: '', deviceOwner: '', securityGroupIds: [], subPortIds: [] },
  'load-balancer': { vipPortId: 'vip', vipNetworkId: 'net', tags: [], members: [], parts: [] },
  listener: { tags: [], policyIds: [] },
  pool: { tags: [], listenerIds: [], memberCount: 0 },
  'security-group': { rules: [], isShared: false },
  share: { accessRules: [] },
  'share-snapshot': { accessRules: [] },
  'barbican-secret': { acl: { projectAccess: true, users: 0 } },
  'floating-ip': { address: '198.18.0.9', networkId: 'public', portId: '' },
  volume: { description: BY_CSI, serverIds: [], metadata: {} },
  snapshot: { description: BY_CSI, metadata: {} },
  backup: { metadata: {} },
  stack: { tags: [], resources: [] },
};

/** Its ID is `it`, unless the fields say otherwise. */
export const a = (kind: Kind, fields: object = {}): CloudResource => ({
  ...{ kind, id: 'it', name: '', description: '', status: '', projectId: 'shop', place: HOME },
  ...BLANK[kind],
  ...fields,
});

export const on = (deviceId: string) => ({ deviceId, deviceOwner: 'compute:nova' });

export const OURS = {
  network: a('network', { id: 'net', name: NETWORK_NAME }),
  subnet: a('subnet', { id: 'subnet', name: NETWORK_NAME, networkId: 'net' }),
  router: a('router', { id: 'router', name: NETWORK_NAME }),
  group: a('security-group', { id: 'group', name: GROUP_NAME }),
  server: a('server', { id: 'vm', name: 'web-a' }),
  port: a('port', { id: 'nic', name: 'web-a-0', ...on('vm') }),
};

export const machine = (fields: Partial<MachineFacts> = {}): MachineFacts => ({
  name: 'web-a',
  role: 'worker',
  provider: 'CAPO',
  uids: ['machine-uid'],
  serverIds: ['vm'],
  portIds: ['nic'],
  portNames: [],
  addresses: ['10.6.0.5'],
  ...fields,
});

export const RECORDED: Inventory['recorded'] = [
  { kind: 'network', id: 'net', slot: NETWORK_NAME },
  { kind: 'subnet', id: 'subnet', slot: NETWORK_NAME },
  { kind: 'router', id: 'router', slot: NETWORK_NAME },
  { kind: 'security-group', id: 'group', slot: GROUP_NAME },
];

export const endpoint = (address: string, ...holders: [string, string][]): Member => ({
  name: '',
  address,
  subnet: { id: 'subnet', networkId: 'net' },
  holders: holders.map(([portId, deviceId]) => ({ portId, portName: '', deviceId })),
});
export const OUR_NODE = endpoint('10.6.0.5', ['nic', 'vm']);
export const STRANGER = endpoint('10.6.0.6', ['their-nic', 'their-vm']);
export const NOBODY = endpoint('10.6.0.7');

const SPEC: Infrastructure = {
  uid: 'infrastructure-uid',
  externallyManaged: false,
  managedNetwork: true,
  managedRouter: true,
  managedSecurityGroups: true,
  annotations: {},
};

export function neighbour(
  path: string,
  { inventory, ...fields }: Partial<Omit<Neighbour, 'inventory'>> & { inventory?: object } = {},
): Neighbour {
  const [namespace, name] = path.split('/');
  return {
    uid: path,
    inventory: { ...emptyInventory({ namespace, name }), infrastructure: SPEC, ...inventory },
    living: true,
    provisioned: true,
    cloudClusterName: name,
    wantedNames: [],
    ...fields,
  };
}

/** Another cluster whose OpenStackCluster names this ID. */
export const userOf = (id: string, living = true) =>
  neighbour('team/lodger', { living, inventory: { recorded: [{ kind: 'network', id }] } });

export const override = (action: Decision['action']) =>
  new Map([['it', { action, by: 'an operator', at: '' }]]);

export interface Situation extends Partial<Omit<Knowledge, 'inventory' | 'policy' | 'neighbours'>> {
  /** Listed beside the cluster's own resources, or in the place of those with the same ID. */
  beside?: CloudResource[];
  gone?: string[];
  inventory?: Partial<Inventory>;
  spec?: Partial<Infrastructure>;
  policy?: Partial<Policy>;
  neighbours?: Neighbour[];
  otherMachines?: FleetMachine[];
  complete?: boolean;
}

export const BORROWED: Situation = { spec: { managedNetwork: false, managedRouter: false } };

export function findingOn(resource: CloudResource, situation: Situation = {}) {
  const {
    beside = [],
    gone = [],
    inventory,
    spec,
    policy,
    neighbours,
    complete,
    otherMachines,
    ...rest
  } = situation;
  const all = [...Object.values(OURS).filter(({ id }) => !gone.includes(id)), resource, ...beside];
  const findings = judge([...new Map(all.map((each) => [each.kind + each.id, each])).values()], {
    inventory: {
      ...emptyInventory({ namespace: 'team', name: 'web' }),
      infrastructure: { ...SPEC, ...spec },
      recorded: RECORDED,
      machines: [machine()],
      ...inventory,
    },
    policy: {
      volumes: 'delete',
      serviceFloatingIps: 'delete',
      credentials: 'keep',
      warnings: [],
      ...policy,
    },
    neighbours: new Neighbours(neighbours ?? [], complete ?? true, otherMachines),
    holdsName: true,
    home: HOME,
    otherHeatStacks: [],
    earlier: [],
    overrides: new Map(),
    ...rest,
  });
  return findings.findLast(({ id }) => id === resource.id);
}

/** The findings of an earlier listing that held these. */
export const seenBefore = (...resources: CloudResource[]): Finding[] =>
  resources.map((resource) => findingOn(resource, { beside: resources })!);

/** `unrelated` is what gets no finding at all. */
export type Case = [title: string, Verdict | 'unrelated', CloudResource, Situation?];

export function verdicts(kind: string, cases: Case[]) {
  describe(kind, () => {
    for (const [title, verdict, resource, situation] of cases) {
      test(`${verdict}: ${title}`, () => {
        const finding = findingOn(resource, situation);
        expect(finding?.verdict ?? 'unrelated').toBe(verdict);
        if (finding) expect(finding.reason).toMatch(/^\w+ \w/);
      });
    }
  });
}

/** The cloud controller's load balancer for the Service default/shop. */
export const service = (cluster: string, fields: object = {}) =>
  a('load-balancer', {
    name: `kube_service_${cluster}_default_shop`,
    description: `Kubernetes external service default/shop from cluster ${cluster}`,
    tags: [`kube_service_${cluster}_default_shop`],
    ...fields,
  });
