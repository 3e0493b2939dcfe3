import { clusterNameOf, selectMembers, vanishedUid } from '../../../model/kube/membership.js';
import { membersOf, NO_MEMBERS } from '../../../model/kube/objects.js';
import { DELETING, object, ownedBy } from './objects.js';

const TARGET = { namespace: 'team', name: 'web', uid: 'ours' };
const CLUSTERS = {
  exists: object('Cluster', 'web', { uid: 'ours' }),
  'is gone': undefined,
  'was made again': object('Cluster', 'web', { uid: 'new' }),
};
const label = (name: string) => ({ labels: { 'cluster.x-k8s.io/cluster-name': name } });
const machine = (metadata = {}, spec = {}) => object('Machine', 'it', metadata, { spec });
const workerOwners = [
  object('MachineSet', 'our-set', ownedBy(['Cluster', 'ours'])),
  object('MachineSet', 'their-set', ownedBy(['Cluster', 'new'])),
];

// prettier-ignore
test.each<[boolean, string, keyof typeof CLUSTERS, any]>([
  [true, 'it has the label', 'exists', machine(label('web'))],
  [true, 'it has no label', 'exists', machine()],
  [false, 'it has another label', 'exists', machine(label('web-2'))],
  [false, 'its spec names another cluster', 'exists', machine(label('web'), { clusterName: 'shop' })],
  [false, 'another Cluster owns it', 'exists', machine(ownedBy(['Cluster', 'new']))],
  [false, "another Cluster's MachineSet owns it", 'exists', machine(ownedBy(['MachineSet', 'their-set']))],
  [false, 'it only has the label', 'is gone', machine(label('web'))],
  [true, 'it has the label and somebody deleted it', 'is gone', machine({ ...label('web'), ...DELETING })],
  [false, 'it has the label and somebody deleted it', 'was made again', machine({ ...label('web'), ...DELETING })],
  [true, 'its UID is recorded', 'was made again', machine({ uid: 'recorded' })],
  [true, 'our Cluster owned it', 'was made again', machine(ownedBy(['Cluster', 'ours']))],
  [true, 'our MachineSet owns it', 'was made again', machine(ownedBy(['MachineSet', 'our-set']))],
  [true, 'its owner is recorded', 'was made again', machine(ownedBy(['MachineSet', 'recorded']))],
  [false, 'its owner is unknown', 'was made again', machine(ownedBy(['MachineSet', 'unknown']))],
  [false, 'its UID is recorded, but the new Cluster adopted it', 'was made again', machine({ uid: 'recorded', ...ownedBy(['Cluster', 'new']) })],
])('member is %s if %s, and the Cluster %s', (expected, _why, state, it) => {
  const candidates = { ...NO_MEMBERS, cluster: CLUSTERS[state], workerOwners, machines: [it] };
  const members = selectMembers(TARGET, candidates, new Set(['recorded']));
  expect(members.machines).toEqual(expected ? [it] : []);
  expect(members.cluster).toBe(state === 'exists' ? CLUSTERS.exists : undefined);
});

test.each([
  ['ours', 7],
  ['new', 0],
])('objects of every kind that the Cluster %s owns make %d members', (uid, count) => {
  const it = object('Any', 'it', ownedBy(['Cluster', uid]));
  const lists = {
    workerOwners: [it],
    machines: [it],
    openStackMachines: [it],
    servers: [it],
    claims: [it],
  };
  const candidates = { ...NO_MEMBERS, ...lists, infrastructure: it, controlPlane: it };
  expect(membersOf(selectMembers(TARGET, candidates, new Set()))).toHaveLength(count);
});

test("a vanished Cluster's UID is read from an owner reference to that very Cluster", () => {
  const owners = ownedBy(
    ['MachineSet', 'set', 'web'],
    ['Cluster', 'other', 'shop'],
    ['Cluster', 'ours', 'web'],
  );
  expect(vanishedUid('web', [machine(), machine(owners)])).toBe('ours');
});

test("an object's cluster is itself, its label, or the Cluster that owns it", () => {
  const owners = ownedBy(['MachineSet', 'set'], ['Cluster', 'uid', 'shop']);
  const objects = [
    CLUSTERS.exists,
    machine({ ...owners, ...label('api') }),
    machine(owners),
    machine(),
  ];
  expect(objects.map(clusterNameOf)).toEqual(['web', 'api', 'shop', undefined]);
});

const RUNNING = { status: { instanceID: 'vm' } };
const madeBy = (set: string) => ({ labels: { 'cluster.x-k8s.io/set-name': set } });

// prettier-ignore
test.each<[boolean, string, string, string, object, object]>([
  [false, 'OpenStackServer', 'nothing else ties it', 'db', {}, RUNNING],
  [false, 'OpenStackServer', 'its server is still to come', 'db', {}, {}],
  [false, 'OpenStackServer', 'an operator of databases owns it', 'db', ownedBy(['Database', 'db']), RUNNING],
  [false, 'OpenStackServer', "it has a MachineSet's label too", 'db', madeBy('our-set'), RUNNING],
  [true, 'OpenStackServer', 'somebody deleted it', 'db', DELETING, RUNNING],
  [true, 'OpenStackServer', "it has a machine's name", 'node', {}, RUNNING],
  [true, 'OpenStackServer', "it has the bastion's name", 'web-bastion', {}, RUNNING],
  [false, 'OpenStackMachine', 'it has a server', 'db', {}, RUNNING],
  [false, 'OpenStackMachine', "another cluster's MachineSet made it", 'db', madeBy('their-set'), RUNNING],
  [true, 'OpenStackMachine', 'our MachineSet made it', 'db', madeBy('our-set'), RUNNING],
  [true, 'OpenStackMachine', 'it has no server', 'db', {}, {}],
  [false, 'IPAddressClaim', "it is for somebody else's server", 'db-floating-ip-address', {}, {}],
])('member is %s for a labelled %s if %s', (expected, kind, _why, name, metadata, body) => {
  const it = object(kind, name, { uid: 'labelled', ...metadata }, body);
  const only = (wanted: string) => (kind === wanted ? [it] : []);
  const candidates = {
    ...NO_MEMBERS,
    cluster: CLUSTERS.exists,
    workerOwners,
    machines: [machine({}, { infrastructureRef: { kind: 'OpenStackMachine', name: 'node' } })],
    openStackMachines: [object('OpenStackMachine', 'node', {}, RUNNING), ...only('OpenStackMachine')],
    servers: only('OpenStackServer'),
    claims: only('IPAddressClaim'),
  };

  expect(membersOf(selectMembers(TARGET, candidates, new Set())).includes(it)).toBe(expected);
});
