import {
  a,
  BORROWED,
  endpoint,
  findingOn,
  neighbour,
  NETWORK_NAME,
  NOBODY,
  OUR_NODE,
  OURS,
  RECORDED,
  seenBefore,
  STRANGER,
  userOf,
  verdicts,
  type Situation,
} from './situation.js';

const name = NETWORK_NAME;
const network = a('network', { name });
/** CAPO crashed before it wrote its status. */
const NO_STATUS: Situation = { inventory: { recorded: [] }, gone: ['net', 'subnet', 'router'] };
const unrecorded = (id: string): Situation => ({
  inventory: { recorded: RECORDED.filter((each) => each.id !== id) },
  gone: [id],
});
const adopter = (fields = {}) => [neighbour('team/web', { provisioned: false, ...fields })];

// prettier-ignore
verdicts('network', [
  ["recorded, with CAPO's name", 'owned', OURS.network],
  ['recorded, and the Cluster is gone', 'owned', OURS.network, { holdsName: false }],
  ['recorded, but renamed', 'unproven', { ...OURS.network, name: 'office' }],
  ['a name that begins with ours', 'unrelated', a('network', { name: `${name}-2` }), NO_STATUS],
  ['the only one with the name', 'owned', network, NO_STATUS],
  ['the only one, beside an unrelated cluster', 'owned', network, { ...NO_STATUS, neighbours: [neighbour('team/shop')] }],
  ['the only one in our project', 'owned', network, { ...NO_STATUS, beside: [a('network', { id: 'far', name, place: 'shop/south', projectId: 'other' })] }],
  ['one of two with the name', 'unproven', network, { ...NO_STATUS, beside: [a('network', { id: 'twin', name })] }],
  ['the other of that name has gone since', 'unproven', network, { ...NO_STATUS, earlier: seenBefore(OURS.network) }],
  ['the name, but another ID is recorded', 'unproven', network, { gone: ['net'] }],
  ['the name, but the Cluster is gone', 'unproven', network, { ...NO_STATUS, holdsName: false }],
  ["the name, in a machine's other region", 'unproven', { ...network, place: 'shop/south' }, NO_STATUS],
  ['the name, which another cluster spells too', 'unproven', network, { ...NO_STATUS, neighbours: [neighbour('team/web')] }],
  ['the name, but some namespaces cannot be read', 'unproven', network, { ...NO_STATUS, complete: false }],
  ['the spec borrows it', 'kept', OURS.network, BORROWED],
  ['the spec borrows only the router', 'owned', OURS.network, { spec: { managedRouter: false } }],
  ['externally managed', 'kept', OURS.network, { spec: { externallyManaged: true } }],
  ['a further network of a machine', 'kept', a('network', { name: 'storage' }), { inventory: { recorded: [...RECORDED, { kind: 'network', id: 'it' }] } }],
  ['a living cluster borrows it', 'kept', OURS.network, { neighbours: [userOf('net')] }],
  ['a new cluster asks for it by name', 'kept', OURS.network, { neighbours: [neighbour('team/new', { wantedNames: [name] })] }],
  ['a new cluster of the same name will adopt it', 'kept', OURS.network, { neighbours: adopter() }],
  ['that cluster has a network of its own', 'owned', OURS.network, { neighbours: adopter({ provisioned: true }) }],
  ['that cluster is being deleted', 'owned', OURS.network, { neighbours: adopter({ living: false }) }],
  ['a new cluster has another name', 'owned', OURS.network, { neighbours: [neighbour('team/web-2', { provisioned: false })] }],
]);

const twin = a('network', { id: 'twin', name });
// prettier-ignore
verdicts('subnet', [
  ["recorded, with CAPO's name", 'owned', OURS.subnet],
  ["CAPO's name, on our network", 'owned', a('subnet', { name, networkId: 'net' })],
  ['another name, on our network', 'unproven', a('subnet', { name: 'extra', networkId: 'net' })],
  ['another name, on an unproven network', 'unrelated', a('subnet', { networkId: 'twin' }), { beside: [twin] }],
  ["CAPO's name, on the network of a twin that we cannot see", 'unproven', a('subnet', { name, networkId: 'twin' }), { ...unrecorded('subnet'), beside: [twin] }],
  ["CAPO's name, on somebody else's network", 'kept', a('subnet', { name, networkId: 'other' }), unrecorded('subnet')],
  ['the spec borrows it', 'kept', OURS.subnet, { ...BORROWED, gone: ['net'] }],
  ['its network is kept', 'kept', OURS.subnet, { neighbours: [userOf('net')] }],
]);

const router = a('router', { name });
const joins = (routerId: string, networkId: string) =>
  a('router-interface', { id: 'leg', routerId, networkId });
const storage = a('network', { id: 'storage', name: 'storage' });
// prettier-ignore
verdicts('router', [
  ["recorded, with CAPO's name", 'owned', OURS.router, { beside: [joins('router', 'net')] }],
  ['the only one with the name', 'owned', router, unrecorded('router')],
  ['the only one, but a twin that we cannot see has a network', 'unproven', router, { ...unrecorded('router'), beside: [twin] }],
  ["CAPO's name, and it serves our network", 'owned', router, { beside: [joins('it', 'net')] }],
  ["CAPO's name, and it serves another network", 'unproven', router, { beside: [joins('it', 'other')] }],
  ["CAPO's name, and another router serves our network", 'unproven', router, { beside: [joins('router', 'net')] }],
  ['another name, though it serves our network', 'unrelated', a('router'), { beside: [joins('it', 'net')] }],
  ['the spec borrows it', 'kept', OURS.router, { spec: { managedRouter: false } }],
  ['our network is kept', 'kept', OURS.router, { beside: [joins('router', 'net')], neighbours: [userOf('net')] }],
  ['it also serves a network that we only used', 'owned', OURS.router, { beside: [storage, joins('router', 'storage')], inventory: { recorded: [...RECORDED, { kind: 'network', id: 'storage' }] } }],
]);

// prettier-ignore
verdicts('router interface', [
  ['our network on our router', 'owned', joins('router', 'net')],
  ['our network on an unrecorded router of ours', 'owned', joins('it', 'net'), { beside: [router] }],
  ['our network on a borrowed router', 'owned', joins('router', 'net'), { spec: { managedRouter: false } }],
  ["our network on a stranger's router", 'unproven', joins('other', 'net')],
  ["a stranger's network on our router", 'unrelated', joins('router', 'other')],
  ['a borrowed network', 'unrelated', joins('router', 'net'), { ...BORROWED, beside: [{ ...OURS.network, name: 'office' }] }],
  ['our network, which a living cluster borrows', 'kept', joins('router', 'net'), { neighbours: [userOf('net')] }],
]);

const via = (nextHop: object) => a('route', { nextHop });
const vacated = endpoint('10.6.0.5');
// prettier-ignore
verdicts('route', [
  ['its next hop is our node', 'owned', via(OUR_NODE), BORROWED],
  ["its next hop is a machine's port without a server", 'owned', via(endpoint('10.6.0.9', ['nic', ''])), { ...BORROWED, gone: ['nic'] }],
  ['its next hop is an unrecorded port of ours', 'owned', via(endpoint('10.6.0.9', ['spare', ''])), { ...BORROWED, beside: [a('port', { id: 'spare', name: 'web-a-1', securityGroupIds: ['group'] })] }],
  ["its next hop is our port, on a stranger's server", 'unrelated', via(endpoint('10.6.0.5', ['nic', 'their-vm'])), BORROWED],
  ["its next hop is a stranger's virtual IP", 'unrelated', via(endpoint('10.6.0.9', ['vip', ''])), BORROWED],
  ['its next hop was our node', 'owned', via(vacated), BORROWED],
  ["its next hop was our node's address, on another network", 'unrelated', via({ ...vacated, subnet: { id: 'other', networkId: 'other' } })],
  ["its next hop was our node's address, in no known subnet", 'unrelated', via({ ...vacated, subnet: undefined })],
  ["a stranger has taken our node's address", 'unrelated', via({ ...STRANGER, address: '10.6.0.5' }), BORROWED],
  ['our node and a stranger both hold its next hop', 'unrelated', via(endpoint('10.6.0.5', ['nic', 'vm'], ['their-nic', 'their-vm'])), BORROWED],
  ['nobody has its next hop, in our own subnet', 'owned', via(NOBODY)],
  ['the same, but another cluster is in that subnet', 'unrelated', via(NOBODY), { neighbours: [userOf('subnet', false)] }],
  ['nobody has its next hop, in a borrowed subnet', 'unrelated', via(NOBODY), BORROWED],
  ['a stranger in our own subnet is its next hop', 'kept', via(STRANGER)],
]);

test('a router interface keeps its verdict when it is listed as a port too', () => {
  const asPort = a('port', {
    id: 'leg',
    deviceId: 'router',
    deviceOwner: 'network:router_interface',
  });
  expect(findingOn(joins('router', 'net'), { beside: [asPort] })).toMatchObject({
    kind: 'router-interface',
    verdict: 'owned',
  });
});
