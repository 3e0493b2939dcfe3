import {
  a,
  BORROWED,
  byCapo,
  findingOn,
  machine,
  neighbour,
  on,
  OURS,
  seenBefore,
  userOf,
  verdicts,
  type Situation,
} from './situation.js';

const description = byCapo('web');
const nic = (fields = {}) => a('port', { id: 'its-nic', ...on('it'), ...fields });
const named = a('server', { name: 'web-a' });
const noId = (portIds: string[] = []): Situation => ({
  inventory: { machines: [machine({ serverIds: [], portIds })] },
  gone: ['vm', 'nic'],
});
const unnamed = a('server', { name: 'database' });

// prettier-ignore
verdicts('server', [
  ["recorded, with the machine's name", 'owned', OURS.server, { gone: ['nic'] }],
  ["recorded and renamed, with the machine's port", 'owned', { ...OURS.server, name: 'debug' }],
  ['recorded and renamed, with another port', 'unproven', { ...OURS.server, name: 'debug' }, { gone: ['nic'], beside: [nic(on('vm'))] }],
  ['recorded, on a network that the objects do not name', 'owned', OURS.server, { beside: [{ ...OURS.port, networkId: 'other' }] }],
  ['the name, but another ID is recorded', 'unrelated', named, { beside: [nic()] }],
  ['the same, and CAPO made its port', 'unproven', named, { gone: ['vm'], beside: [nic({ description })] }],
  ['no ID; the name, on our own network', 'owned', named, { ...noId(), beside: [nic()] }],
  ["no ID; the name, with the machine's port", 'owned', named, { ...BORROWED, ...noId(['its-nic']), beside: [nic()] }],
  ['no ID; the name, on a borrowed network', 'unproven', named, { ...BORROWED, ...noId(), beside: [nic()] }],
  ['no ID; the name, on our network that another cluster is on', 'unproven', named, { ...noId(), beside: [nic()], neighbours: [userOf('net', false)] }],
  ['no ID; the name, and no port', 'unproven', named, noId()],
  ['no ID; the name, on our own network that no status records', 'owned', named, { ...noId(), inventory: { ...noId().inventory, recorded: [] }, beside: [nic()] }],
  ['no ID; two have the name', 'unproven', named, { ...noId(), beside: [nic(), { ...named, id: 'twin' }] }],
  ["no ID; the name, on somebody else's network", 'unrelated', named, { ...noId(), beside: [nic({ networkId: 'other' })] }],
  ['no ID; the name, and our network is unknown', 'unproven', named, { ...noId(), inventory: { ...noId().inventory, recorded: [] }, beside: [nic({ networkId: 'other' })] }],
  ["no ID; a name that begins with the machine's", 'unrelated', a('server', { name: 'web-a2' }), { ...noId(), beside: [nic()] }],
  ["no machine; CAPO's port on our own network", 'unproven', unnamed, { beside: [nic({ description })] }],
  ["no machine; CAPO's port in our group", 'unproven', unnamed, { ...BORROWED, beside: [nic({ description, securityGroupIds: ['group'] })] }],
  ["no machine; CAPO's port, and the cluster's name", 'unproven', a('server', { name: 'web-b' }), { ...BORROWED, beside: [nic({ description })] }],
  ["no machine; CAPO's port on a borrowed network", 'unproven', unnamed, { ...BORROWED, beside: [nic({ description })] }],
  ["no machine; CAPO's port is on another network", 'unrelated', a('server', { name: 'web-b' }), { beside: [nic({ description, networkId: 'other' }), nic({ id: 'second' })] }],
  ["no machine; CAPO's port on our own network that no status records", 'unproven', unnamed, { inventory: { recorded: [] }, beside: [nic({ description })] }],
  ["a stranger's, on our own network", 'unrelated', unnamed, { beside: [nic()] }],
]);

const port = (fields: object) => a('port', fields);
const parent = (fields = {}) => [{ ...OURS.port, subPortIds: ['it'], ...fields }];
const subPort = port({ deviceId: 'trunk', deviceOwner: 'trunk:subport' });
const onOurNetwork = port({ description });
// prettier-ignore
verdicts('port', [
  ["recorded, with CAPO's name", 'owned', OURS.port],
  ["recorded, with CAPO's description", 'owned', { ...OURS.port, name: '', description }],
  ['recorded, without a server, on a borrowed network', 'owned', { ...OURS.port, deviceId: '' }, BORROWED],
  ['recorded, with neither', 'unproven', { ...OURS.port, name: 'web-a2' }],
  ["recorded, on a stranger's server", 'kept', { ...OURS.port, ...on('their-vm') }],
  ["CAPO's description, on our own network", 'owned', onOurNetwork],
  ["an older CAPO's description", 'owned', port({ description: byCapo('team-web') })],
  ['the description of a longer name', 'unproven', port({ description: byCapo('web-2') })],
  ["CAPO's description, in our group", 'owned', port({ description, securityGroupIds: ['group'] }), BORROWED],
  ["CAPO's description, in a stranger's group", 'unproven', port({ description, securityGroupIds: ['other'] }), BORROWED],
  ["CAPO's description, on our server", 'owned', port({ description, networkId: 'other', ...on('vm') })],
  ["CAPO's description, on a borrowed network", 'unproven', onOurNetwork, BORROWED],
  ["CAPO's description, on another network", 'unrelated', port({ description, networkId: 'other' })],
  ["CAPO's description, on our network that a deleted cluster is on", 'unproven', onOurNetwork, { neighbours: [userOf('net', false)] }],
  ['the same, and that cluster asks for it by name', 'unproven', onOurNetwork, { neighbours: [neighbour('old/web', { living: false, wantedNames: [OURS.network.name] })] }],
  ['a new cluster has adopted our network since it was listed', 'unproven', onOurNetwork, { gone: ['net'], earlier: seenBefore(OURS.network), neighbours: [userOf('net')] }],
  ['a new cluster is about to', 'unproven', onOurNetwork, { gone: ['net'], earlier: seenBefore(OURS.network), neighbours: [neighbour('team/web', { provisioned: false })] }],
  ["the machine's name and an index", 'owned', port({ name: 'web-a-1' })],
  ['the name that the spec resolved', 'owned', port({ name: 'web-a-sriov' }), { inventory: { machines: [machine({ portNames: ['web-a-sriov'] })] } }],
  ['an index that the spec did not resolve', 'unproven', port({ name: 'web-a-1', networkId: 'other', ...on('vm') }), { inventory: { machines: [machine({ portNames: ['web-a-0'] })] } }],
  ["the machine's bare name", 'unproven', port({ name: 'web-a' })],
  ["the machine's name, on a borrowed network", 'unrelated', port({ name: 'web-a-1' }), BORROWED],
  ['somebody attached it to our server', 'unproven', port({ networkId: 'other', ...on('vm') })],
  ["somebody's virtual IP on a borrowed network", 'unrelated', port({ name: 'web-vip' }), BORROWED],
  ["a subport of the machine's trunk, on our own network", 'owned', subPort, { beside: parent() }],
  ['the same, once the server is gone', 'owned', subPort, { beside: parent({ deviceId: '' }) }],
  ["the same, but the parent is on a stranger's server", 'kept', subPort, { beside: parent(on('their-vm')) }],
  ["a subport of the machine's trunk, on another network", 'unproven', { ...subPort, networkId: 'other' }, { beside: parent() }],
  ["a subport of a stranger's trunk", 'unrelated', subPort, { beside: parent({ id: 'their-nic', name: '', deviceId: '' }) }],
  ["CAPO's description, as a subport of a stranger's trunk", 'kept', { ...subPort, description }, { beside: parent({ id: 'their-nic', name: '', deviceId: '' }) }],
  ["the DHCP agent's", 'unrelated', port({ deviceOwner: 'network:dhcp' })],
  ["a load balancer's VIP", 'unrelated', port({ deviceOwner: 'Octavia' })],
  ["an amphora's", 'unrelated', port({ name: 'octavia-lb-vrrp-1' })],
]);

const trunk = a('trunk', { name: 'web-a-0', portId: 'nic' });
// prettier-ignore
verdicts('trunk', [
  ["on our port, with that port's name", 'owned', trunk],
  ['on our port, with another name', 'unproven', { ...trunk, name: 'vlans' }],
  ["our port's name, on a stranger's port", 'unrelated', { ...trunk, portId: 'their-nic' }],
  ['on an unproven port', 'unrelated', { ...trunk, portId: 'stray' }, { beside: [port({ id: 'stray' })] }],
  ["on our port, which a stranger's server has taken since", 'kept', trunk, { earlier: seenBefore(trunk), beside: [{ ...OURS.port, ...on('their-vm') }] }],
]);

test('what a machine has goes in the step of that machine', () => {
  const parts = [
    OURS.server,
    OURS.port,
    trunk,
    port({ name: 'web-a-1' }),
    port({ description, ...on('vm') }),
  ];
  expect(parts.map((part) => findingOn(part)?.claim?.machine)).toEqual(parts.map(() => 'web-a'));
});

test('a server that only shares the name of a recorded one does not hold up that machine', () => {
  expect(findingOn(named, { beside: [nic({ description })] })?.claim?.machine).toBeUndefined();
});
