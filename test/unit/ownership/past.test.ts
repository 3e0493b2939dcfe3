// What a resource's past, and the workload cluster's word, do to its verdict.
import { mergeWorkload, unheard } from '../../../model/kube/workload.js';
import { leftInPlaceBy } from '../../../model/ownership/past-teardowns.js';
import { newRecord } from '../../../model/teardown/progress.js';
import {
  a,
  findingOn,
  machine,
  neighbour,
  OUR_NODE,
  OURS,
  override,
  seenBefore,
  service,
  STRANGER,
  verdicts,
  type Situation,
} from './situation.js';

const day = (n: number) => ({ createdAt: `2025-01-${String(n).padStart(2, '0')}T00:00:00Z` });
const csi = (cluster: string, fields: any = {}) =>
  a('volume', {
    name: 'pvc-1',
    ...fields,
    metadata: { 'cinder.csi.openstack.org/cluster': cluster, ...fields.metadata },
  });
const aged = (network: number, server: number, cluster: number): Situation => ({
  beside: [
    { ...OURS.network, ...day(network) },
    { ...OURS.server, ...day(server) },
  ],
  inventory: day(cluster),
});
const heard = (storage: object[] = [], services: object[] = [], more = {}): Situation => ({
  workload: { state: 'heard', storage, services, ...more } as any,
});
const pv = (fields = {}) => ({
  kind: 'PersistentVolume',
  name: 'pvc-1',
  id: 'it',
  provisioned: true,
  retain: false,
  ...fields,
});
const RECLAIM: Situation = { policy: { volumes: 'reclaim' } };

// prettier-ignore
verdicts('age', [
  ['newer than the network', 'owned', csi('web', day(11)), aged(10, 20, 9)],
  ['as old as the network, to the second', 'owned', csi('web', day(10)), aged(10, 20, 9)],
  ["older than the network, whatever the Cluster's clock says", 'kept', csi('web', day(9)), aged(10, 20, 8)],
  ['older than a Cluster that was moved, and newer than its server', 'owned', csi('web', day(12)), aged(10, 11, 20)],
  ['older than the Cluster and its servers, and newer than its network', 'unproven', csi('web', day(12)), aged(10, 21, 20)],
  ['the same, and the workload cluster is older still', 'owned', csi('web', day(12)), { ...aged(10, 21, 20), ...heard([pv()], [], day(11)) }],
  ['older than the cluster, though a PersistentVolume has it', 'kept', csi('web', day(9)), { ...aged(10, 20, 9), ...heard([pv()]) }],
]);

// prettier-ignore
verdicts('copies', [
  ["with another tool's description", 'kept', csi('web', { description: 'Velero backup' })],
  ["with another tool's key", 'unproven', csi('web', { metadata: { 'velero.io/backup': 'x' } })],
  ["with the driver's and Cinder's own keys", 'owned', csi('web', { metadata: { 'csi.storage.k8s.io/pvc/name': 'x', readonly: 'False' } })],
  ['made from a snapshot', 'unproven', csi('web', { copiedFrom: 'the snapshot s' })],
  ['made from a snapshot, for a PersistentVolume', 'owned', csi('web', { copiedFrom: 'the snapshot s' }), heard([pv()])],
  ['the same, but the original of that name is there too', 'kept', csi('web', { copiedFrom: 'the backup b' }), { ...heard([pv()]), beside: [csi('web', { id: 'original' })] }],
  ['restored by the driver, and then tagged', 'owned', csi('web', { copiedFrom: 'the snapshot s', metadata: { billing: 'x' } }), heard([pv()])],
  ['copied under another name, and tagged', 'kept', csi('web', { name: 'copy', copiedFrom: 'the snapshot s', metadata: { 'csi.storage.k8s.io/pv/name': 'pvc-1', tool: 'x' } }), heard([pv()])],
  ['restored from a backup, which brings the name along, and tagged', 'kept', csi('web', { copiedFrom: 'the backup b', metadata: { src_backup_id: 'b', tool: 'x' } }), heard([pv()])],
  ['an original that a tool has tagged, with a PersistentVolume', 'owned', csi('web', { metadata: { billing: 'x' } }), heard([pv()])],
]);

// prettier-ignore
verdicts("the workload cluster's word on a volume", [
  ['Delete, under the default name', 'owned', csi('kubernetes'), { ...heard([pv()]), ...RECLAIM }],
  ['Retain', 'kept', csi('web'), heard([pv({ retain: true })])],
  ["Retain, against an operator's --delete", 'kept', csi('web'), { ...heard([pv({ retain: true })]), overrides: override('delete') }],
  ['Retain, said before it fell silent', 'kept', csi('web'), heard([pv({ retain: true })], [], { state: 'unheard' })],
  ['no PersistentVolume has it', 'kept', csi('web'), heard()],
  ['Delete, and no marker', 'kept', a('volume', { name: 'pvc-1' }), heard([pv()])],
  ["Delete, and a neighbour's marker", 'kept', csi('shop'), { ...heard([pv()]), neighbours: [neighbour('team/shop')] }],
  ['Delete, in the PersistentVolume of another volume', 'kept', csi('kubernetes'), heard([pv({ name: 'pvc-2' })])],
  ['Delete, written by a person, under reclaim', 'kept', csi('web'), { ...heard([pv({ provisioned: false })]), ...RECLAIM }],
  ['the same under delete, with our own name', 'owned', csi('web'), heard([pv({ provisioned: false })])],
  ['unheard, under reclaim', 'kept', csi('web'), RECLAIM],
]);

const web = (fields = {}) => ({
  kind: 'Service',
  namespace: 'default',
  name: 'shop',
  uid: 'u',
  loadBalancerId: 'lb',
  addresses: [],
  keepAddress: false,
  ...fields,
});
const balancer = service('kubernetes', { id: 'lb', ...day(15) });
const address = (fields = {}) =>
  a('floating-ip', {
    description: `Floating IP for ${balancer.description}`,
    portId: 'vip',
    ...day(15),
    ...fields,
  });
const ingress = a('load-balancer', { id: 'lb', name: 'kube_ingress_web_default_shop', ...day(15) });
const ofIngress = (n: number) =>
  address({
    description: 'Floating IP for Kubernetes ingress shop in namespace default from cluster web',
    ...day(n),
  });
// prettier-ignore
verdicts("a Service's address", [
  ['made with its load balancer', 'owned', address(), { beside: [balancer], ...heard([], [web()]) }],
  ['keep-floatingip', 'kept', address(), { beside: [balancer], ...heard([], [web({ keepAddress: true })]) }],
  ['the Service asks for it', 'kept', address(), { beside: [balancer], ...heard([], [web({ requestedAddress: '198.18.0.9' })]) }],
  ['older than its load balancer', 'kept', address(day(14)), { beside: [balancer] }],
  ["made with an Ingress's load balancer", 'owned', ofIngress(15), { beside: [ingress] }],
  ['made a day after it', 'unproven', ofIngress(16), { beside: [ingress] }],
]);

test('an address that came loose with its load balancer is not said to have been detached', () => {
  const older = address(day(14));
  const earlier = seenBefore(balancer, older);

  expect(findingOn({ ...older, portId: '' } as any, { earlier })).toMatchObject({
    verdict: 'kept',
    answers: { usedBy: undefined },
  });
});

const away = { id: 'it', vipNetworkId: 'other' };
const ours = web({ loadBalancerId: 'it' });
const former = { ...STRANGER, name: 'web-z' };
// prettier-ignore
verdicts("a Service's load balancer", [
  ['its Service has its ID', 'owned', service('kubernetes', away), heard([], [ours])],
  ['another of our Services has its ID', 'unproven', service('kubernetes', away), heard([], [{ ...ours, name: 'other' }])],
  ["a stranger has a former node's address", 'owned', service('web', { members: [OUR_NODE, former] }), heard([], [ours])],
  ['the same, unheard', 'unproven', service('web', { members: [OUR_NODE, former] })],
  ["somebody has added a stranger's server", 'unproven', service('web', { members: [OUR_NODE, STRANGER] }), heard([], [ours])],
  ['a Service that is not ours shares it', 'kept', service('web', { tags: ['kube_service_web_default_api'], members: [OUR_NODE] }), heard([], [ours])],
  ["on our network, with members that are another cluster's by name", 'unproven', service('kubernetes', { members: [{ ...OUR_NODE, name: 'shop-a' }] })],
]);

const theirs = {
  kind: 'Machine',
  namespace: 'team',
  name: 'shop-a',
  uid: 'x',
  ids: ['vm'],
  sharedIds: [],
};
// prettier-ignore
verdicts('a recorded server', [
  ["another cluster's machine has it", 'kept', OURS.server, { otherMachines: [theirs] }],
  ['it had, in an earlier listing', 'kept', OURS.server, { earlier: [findingOn(OURS.server, { otherMachines: [theirs] })!] }],
  ['its provider is not CAPO', 'kept', OURS.server, { inventory: { machines: [machine({ provider: 'other' })] } }],
  ['the first release noted only a Machine', 'unproven', OURS.server, { inventory: { machines: [machine({ provider: undefined, portIds: [] })] } }],
  ['its Machine vanished during a pause', 'kept', OURS.server, { vanishedWhilePaused: ['machine-uid'] }],
]);

// prettier-ignore
verdicts("a claim's volume on a server that stays", [
  ['it is reported with the server', 'kept', csi('kubernetes', { serverIds: ['vm'] }), { vanishedWhilePaused: ['machine-uid'] }],
]);

// prettier-ignore
verdicts("what is named after another provider's machine", [
  ['a port', 'unproven', a('port', { name: 'web-a-1' }), { inventory: { machines: [machine({ provider: 'other' })] } }],
  ['a volume', 'unproven', a('volume', { name: 'web-a-root', description: 'Root volume for web-a' }), { inventory: { machines: [machine({ provider: 'other' })] } }],
]);

function leftBy(state: string, situation: Situation, decisions: any[] = []): Situation {
  const record = newRecord({ namespace: 'old', name: 'web', uid: 'old' }, '');
  const resources = [findingOn(csi('web'), situation)!];
  const left = leftInPlaceBy({ ...record, state: state as any, resources, decisions });
  return { pastTeardowns: new Map(left.map(([id, entry]) => [id, [entry]])) };
}
const damaged = (record = {}): Situation => ({
  pastTeardowns: Object.assign(new Map(), { unreadable: [{ name: 'teardown-old', ...record }] }),
});
// prettier-ignore
verdicts('a record that cannot be read', [
  ['it is of a cluster with our name', 'unproven', csi('web'), damaged({ clusterName: 'web' })],
  ['it does not say whose it is', 'unproven', csi('web'), damaged()],
  ['it is of a cluster with another name', 'owned', csi('web'), damaged({ clusterName: 'shop' })],
  ['it still lists the volume', 'unproven', csi('web'), damaged({ clusterName: 'shop', ids: ['it'] })],
  ['it lists only others', 'owned', csi('web'), damaged({ clusterName: 'web', ids: ['other'] })],
  ['our driver made the volume', 'owned', csi('web'), { ...damaged(), ...heard([pv()]) }],
  ['a person attached the volume to our node', 'unproven', csi('web', { serverIds: ['vm'] }), damaged()],
  ['the policy keeps the volume anyway', 'kept', csi('web'), { ...damaged(), policy: { volumes: 'keep' } }],
  ["CAPO stored the server's ID", 'owned', OURS.server, damaged()],
  ["an operator's --delete names it", 'owned', csi('web'), { ...damaged(), overrides: override('delete') }],
]);

const KEEP: Situation = { policy: { volumes: 'keep' } };
// prettier-ignore
verdicts('what another teardown left', [
  ['it kept it', 'kept', csi('web'), leftBy('clean', KEEP)],
  ['it made it, though a PersistentVolume of ours has it', 'kept', csi('web'), { ...leftBy('clean', KEEP), ...heard([pv()]) }],
  ['it only listed it, and our name is all that we have', 'kept', csi('web'), leftBy('leftovers', { complete: false })],
  ['it only listed it, and our driver made it', 'owned', csi('web'), { ...leftBy('leftovers', { complete: false }), ...heard([pv()]) }],
  ['it was stopped by a restore, and our driver made it', 'owned', csi('web'), { ...leftBy('stopped', {}), ...heard([pv()]) }],
  ['it was stopped, and had heard Retain', 'kept', csi('web'), { ...leftBy('stopped', heard([pv({ retain: true })])), ...heard([pv()]) }],
  ['it was stopped, and an operator had left it', 'kept', csi('web'), { ...leftBy('stopped', {}, [{ action: 'leave', target: 'it' }]), ...heard([pv()]) }],
  ["it kept it, and an operator's --delete names it", 'owned', csi('web'), { ...leftBy('clean', KEEP), overrides: override('delete') }],
]);

test('a Retain counts after its object has changed, gone or fallen silent', () => {
  const first = heard([pv({ retain: true })]).workload!;
  for (const later of [heard([pv()]).workload!, heard().workload!, unheard('it is dead')])
    expect(mergeWorkload(first, later)).toMatchObject({
      state: 'heard',
      storage: [{ retain: true }],
    });
});

test('a volume stays whose PersistentVolume has gone since the first answer', () => {
  const first = heard([pv()]);
  const verdictAfter = (later) =>
    findingOn(csi('web'), {
      workload: mergeWorkload(first.workload, later),
      earlier: [findingOn(csi('web'), first)!],
    })!.verdict;

  expect(verdictAfter(first.workload)).toBe('owned');
  expect(verdictAfter(heard().workload)).toBe('kept');
});
