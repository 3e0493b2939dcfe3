import {
  a,
  neighbour,
  on,
  OURS,
  RECORDED,
  service,
  verdicts,
  type Situation,
} from './situation.js';

const bastion = a('security-group', {
  name: 'k8s-cluster-team-web-secgroup-bastion',
  description: 'Cluster API managed group',
});
const member = (fields: object, group = 'it') =>
  a('port', { id: 'member', securityGroupIds: [group], ...fields });
const GONE: Situation = { holdsName: false };
const usersOwn = a('security-group', { name: 'office' });
const recording = (slot?: string): Situation => ({
  inventory: { recorded: [...RECORDED, { kind: 'security-group', id: 'it', slot }] },
});

// prettier-ignore
verdicts("CAPO's security group", [
  ["recorded, with CAPO's name", 'owned', OURS.group],
  ["recorded, and a stranger's server has borrowed it", 'owned', OURS.group, { beside: [member(on('their-vm'), 'group')] }],
  ['in the status, but renamed', 'unproven', usersOwn, recording(bastion.name)],
  ["the only one with CAPO's name and description", 'owned', bastion],
  ['the same, but the spec asks for no groups', 'kept', bastion, { spec: { managedSecurityGroups: false } }],
  ['the same, but the Cluster is gone', 'unproven', bastion, GONE],
  ["CAPO's name, on our server", 'owned', bastion, { ...GONE, beside: [member(on('vm'))] }],
  ["CAPO's name, on a machine's port without a server", 'owned', bastion, { ...GONE, beside: [member({ id: 'nic' })] }],
  ["CAPO's name, on somebody's loose port", 'unproven', bastion, { ...GONE, beside: [member({})] }],
  ["CAPO's name, on a stranger's server", 'kept', bastion, { beside: [member(on('their-vm'))] }],
  ["CAPO's name, on our port that a stranger has taken", 'kept', bastion, { beside: [member({ id: 'nic', ...on('their-vm') })] }],
  ["CAPO's name without its description", 'unproven', { ...bastion, description: '' }],
  ['the name of a longer cluster', 'unrelated', { ...bastion, name: 'k8s-cluster-team-web-2-secgroup-bastion' }],
  ['externally managed', 'kept', OURS.group, { spec: { externallyManaged: true } }],
  ["a machine's spec names it", 'kept', usersOwn, { inventory: { supplied: ['office'] } }],
  ["a machine's spec gives its ID", 'kept', usersOwn, { inventory: { supplied: ['it'] } }],
  ["a machine's spec names CAPO's own", 'owned', OURS.group, { inventory: { supplied: ['group'] } }],
  ["a machine's spec names one of CAPO's name, and CAPO makes none", 'kept', OURS.group, { inventory: { supplied: ['group'] }, spec: { managedSecurityGroups: false } }],
  ['a port resolved to it', 'kept', usersOwn, recording()],
  ['somebody put it on our port', 'unrelated', usersOwn, { beside: [member(on('vm'))] }],
]);

const group = (cluster: string) =>
  a('security-group', {
    name: 'lb-sg-1234-default-shop',
    description: `Security Group for default/shop Service LoadBalancer in cluster ${cluster}`,
  });
const balancer = (cluster: string, fields = {}) => service(cluster, { id: 'balancer', ...fields });
const opening = (port: number) => ({
  ...group('web'),
  rules: [{ id: 'rule', groupId: 'it', description: '', isIngress: true, port }],
});
const ingress = a('security-group', { name: 'kube_ingress_kubernetes_default_shop' });
// prettier-ignore
verdicts("the cloud controller's security group", [
  ['on our server, under any name', 'owned', group('anything'), { beside: [member(on('vm'))] }],
  ['with a later rule for a node port', 'owned', opening(30080), { beside: [member(on('vm'))] }],
  ['with one for a node port of another range', 'owned', opening(20080), { beside: [member(on('vm'))], workload: { state: 'heard', storage: [], services: [{ kind: 'Service', namespace: 'default', name: 'shop', uid: 'uid', addresses: [], nodePorts: [20080] }] } }],
  ['with a later rule for SSH', 'unproven', opening(22), { beside: [member(on('vm'))] }],
  ["on our server, under a neighbour's name", 'unproven', group('shop'), { beside: [member(on('vm'))], neighbours: [neighbour('team/shop')] }],
  ["on our server and a stranger's", 'kept', group('web'), { beside: [member(on('vm')), member({ id: 'theirs', ...on('their-vm') })] }],
  ["the same, and a port resolved to it", 'kept', group('web'), { ...recording(), beside: [member(on('vm')), member({ id: 'theirs', ...on('their-vm') })] }],
  ["on our server, and a machine's spec names it", 'kept', group('web'), { inventory: { supplied: ['it'] }, beside: [member(on('vm'))] }],
  ["an Ingress's, on our load balancer's VIP", 'owned', ingress, { beside: [balancer('kubernetes'), member({ id: 'vip', deviceOwner: 'Octavia' })] }],
  ['our name alone, for our load balancer', 'owned', group('web'), { beside: [balancer('web')] }],
  ['the default name, for our load balancer', 'unproven', group('kubernetes'), { beside: [balancer('kubernetes')] }],
  ['our name alone, for an unproven load balancer', 'unproven', group('web'), { beside: [balancer('web', { vipNetworkId: 'other' })] }],
  ['our name, and nothing else', 'unproven', group('web')],
  ["another name, on somebody's loose port", 'unrelated', group('shop'), { beside: [member({})] }],
  ['another name', 'unrelated', group('web-2')],
  ['the description, on a group that a person named', 'unrelated', { ...group('web'), name: 'copy' }, { beside: [member(on('vm'))] }],
  ["named after a Service's load balancer", 'unrelated', a('security-group', { name: service('web').name }), { beside: [member(on('vm'))] }],
]);
