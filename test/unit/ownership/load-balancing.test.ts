import {
  a,
  BORROWED,
  byCapo,
  endpoint,
  findingOn,
  neighbour,
  NETWORK_NAME,
  NOBODY,
  OUR_NODE,
  RECORDED,
  override,
  seenBefore,
  service,
  STRANGER,
  userOf,
  verdicts,
  type Situation,
} from './situation.js';

const api = a('load-balancer', { name: `${NETWORK_NAME}-kubeapi` });
const RECORDS_IT: Situation = {
  inventory: { recorded: [...RECORDED, { kind: 'load-balancer', id: 'it', slot: api.name }] },
};
const SHOP = [neighbour('team/shop')];
const joinedBy = (cluster: string) => [`kube_service_${cluster}_default_other`];

// prettier-ignore
verdicts('API load balancer', [
  ["recorded, with CAPO's name", 'owned', api, RECORDS_IT],
  ['recorded, but renamed', 'unproven', { ...api, name: 'api' }, RECORDS_IT],
  ['recorded, on a network of its own', 'owned', { ...api, vipNetworkId: 'other' }, RECORDS_IT],
  ["recorded, and a stranger has a member's address", 'owned', { ...api, members: [STRANGER] }, RECORDS_IT],
  ['recorded, and our own Service has joined it', 'owned', { ...api, tags: joinedBy('web'), members: [OUR_NODE] }, RECORDS_IT],
  ["recorded, and a stranger's Service has joined it", 'kept', { ...api, tags: joinedBy('kubernetes'), members: [STRANGER] }, RECORDS_IT],
  ["recorded, and a neighbour's Service is joining it", 'kept', { ...api, tags: joinedBy('shop') }, { ...RECORDS_IT, neighbours: SHOP }],
  ['externally managed', 'kept', api, { ...RECORDS_IT, spec: { externallyManaged: true } }],
  ["CAPO's name, on our own network", 'owned', api, { holdsName: false }],
  ["CAPO's name, on our network that another cluster is on", 'unproven', api, { holdsName: false, neighbours: [userOf('net', false)] }],
  ['the only one with the name, on a borrowed network', 'owned', api, BORROWED],
  ['the only one with the name, and our network is unknown', 'owned', api, { inventory: { recorded: [] }, gone: ['net'] }],
  ['the only one with the name, on a network that we do not know', 'unproven', { ...api, vipNetworkId: 'other' }],
  ['the same, with our nodes behind it', 'owned', { ...api, vipNetworkId: 'other', members: [OUR_NODE] }],
  ['the same, after CAPO took them off', 'owned', { ...api, vipNetworkId: 'other' }, { earlier: seenBefore({ ...api, vipNetworkId: 'other', members: [OUR_NODE] }) }],
  ["the same, with a stranger's nodes", 'kept', { ...api, vipNetworkId: 'other', members: [STRANGER] }],
  ["the same, on a neighbour's own network", 'kept', { ...api, vipNetworkId: 'other' }, { neighbours: [neighbour('team/shop', { inventory: { recorded: [{ kind: 'network', id: 'other', slot: 'theirs' }] } })] }],
  ['the name of a longer cluster', 'unrelated', { ...api, name: `${NETWORK_NAME}-2-kubeapi` }],
]);

const away = { vipNetworkId: 'other' };
const routed = { ...OUR_NODE, subnet: undefined };
const NAMED: Situation = { policy: { cloudClusterName: 'given' } };
const manager = (spec = {}, slot: string | undefined = 'theirs') => [
  neighbour('team/shop', {
    inventory: {
      infrastructure: { managedNetwork: true, ...spec },
      recorded: [
        { kind: 'network', id: 'other', slot },
        { kind: 'subnet', id: 'theirs', slot: 'theirs' },
      ],
    },
  }),
];
// prettier-ignore
verdicts('Service load balancer', [
  ['on our own network, under any name', 'owned', service('anything')],
  ['on our own network, under the default name', 'owned', service('kubernetes'), { neighbours: [neighbour('team/kubernetes')] }],
  ['on our own network, under a name that a neighbour has too', 'owned', service('web'), { neighbours: [neighbour('other/web')] }],
  ['on our own network, beside a neighbour', 'owned', service('anything'), { neighbours: SHOP }],
  ['on our own network, which no status records', 'owned', service('anything'), { inventory: { recorded: [] }, neighbours: SHOP }],
  ["on our own network, under a neighbour's name", 'unproven', service('shop'), { neighbours: SHOP }],
  ['on our network that another cluster is on', 'unproven', service('anything'), { neighbours: [userOf('net', false)] }],
  ["on our own network, with a stranger's member", 'unproven', service('web', { members: [OUR_NODE, STRANGER] })],
  ['on our own network, without a marker', 'unrelated', a('load-balancer', { name: 'shop', description: service('web').description })],
  ["an Ingress's", 'owned', a('load-balancer', { name: 'kube_ingress_web_default_shop' })],
  ['a very old name, and the description', 'owned', service('web', { name: `a${'0'.repeat(31)}` })],
  ['all its members are our nodes', 'owned', service('kubernetes', { ...away, members: [OUR_NODE] })],
  ['all its members were our nodes', 'owned', service('kubernetes', { members: [endpoint('10.6.0.5')] }), BORROWED],
  ["the same, under a neighbour's name", 'unproven', service('shop', { ...away, members: [OUR_NODE] }), { neighbours: SHOP }],
  ["our node has the address of one of a dead cluster's members", 'unproven', service('dead', { members: [OUR_NODE, NOBODY] }), BORROWED],
  ["our node has a routed member's address", 'unproven', service('dead', { ...away, members: [routed] })],
  ['a routed member, and our name', 'owned', service('web', { ...away, members: [routed, { ...NOBODY, name: 'web-b' }] })],
  ['our name, on a borrowed network', 'owned', service('web'), BORROWED],
  ['our name, which a neighbour has too', 'unproven', service('web'), { ...BORROWED, neighbours: [neighbour('other/web')] }],
  ['our name, but the Cluster is gone', 'unproven', service('web'), { ...BORROWED, holdsName: false }],
  ['our name, on another network', 'unproven', service('web', away)],
  ['cloudClusterName, on another network', 'owned', service('given', away), NAMED],
  ['a name that begins with cloudClusterName', 'unrelated', service('given_2', away), NAMED],
  ['the default name as cloudClusterName', 'unproven', service('kubernetes'), { ...BORROWED, policy: { cloudClusterName: 'kubernetes' } }],
  ['the default name, on another network', 'unrelated', service('kubernetes', away), { policy: { cloudClusterName: 'kubernetes' } }],
  ['another name, on a borrowed network', 'unrelated', service('shop'), BORROWED],
  ["cloudClusterName, on a neighbour's own network", 'unproven', service('given', away), { ...NAMED, neighbours: manager() }],
  ['cloudClusterName, on a network that a neighbour borrows', 'owned', service('given', away), { ...NAMED, neighbours: manager({ managedNetwork: false }) }],
  ["cloudClusterName, on a neighbour's further network", 'owned', service('given', away), { ...NAMED, neighbours: manager({}, '') }],
  ["our name, on a neighbour's network that we borrow", 'owned', service('web', away), { inventory: { recorded: [{ kind: 'network', id: 'other' }] }, neighbours: manager() }],
  ['two of our Services share it', 'owned', service('web', { tags: joinedBy('web'), members: [OUR_NODE] })],
  ["another cluster's Service shares it", 'kept', service('web', { tags: joinedBy('shop') })],
  ['a cluster with the same name shares it', 'kept', service('web', { tags: joinedBy('web'), members: [OUR_NODE, STRANGER] })],
  ["two of a stranger's Services share it", 'unproven', service('web', { tags: joinedBy('web'), members: [STRANGER] })],
  ["our Service has joined a user's", 'kept', a('load-balancer', { name: 'by-hand', tags: joinedBy('web') })],
  ["our Service has joined another cluster's", 'kept', service('shop', { ...away, tags: joinedBy('web') })],
]);

const SHOP_NAME = service('web').name;
const withPart = (kind: string, name: string, more = {}, balancer = service('web')) => ({
  ...balancer,
  parts: [{ kind, id: 'part', name, description: '', tags: [], ...more }],
});
const ingress = a('load-balancer', { name: 'kube_ingress_web_default_shop' });
const LONG_NAME = `kube_service_web_${'n'.repeat(120)}_${'s'.repeat(120)}`.slice(0, 255);
const withLongName = service('web', { name: LONG_NAME, tags: [LONG_NAME] });
const withMember = (fields: object) =>
  service('web', { members: [OUR_NODE, { ...NOBODY, ...fields }] });
// prettier-ignore
verdicts('what was added to a load balancer', [
  ["the cloud controller's listener", 'owned', withPart('listener', `listener_0_${SHOP_NAME}`)],
  ['the same, with its name cut at 255 bytes', 'owned', withPart('listener', `listener_0_${LONG_NAME}`.slice(0, 255), {}, withLongName)],
  ["another Service's listener, whose tag is gone", 'unproven', withPart('listener', 'listener_0_kube_service_blog_default_site')],
  ['a listener that it adopted', 'owned', withPart('listener', '', { tags: [SHOP_NAME] })],
  ["an older cloud controller's pool", 'owned', withPart('pool', 'TCP_80_pool')],
  ["a billing tool's tag", 'owned', service('web', { tags: [SHOP_NAME, 'cost-centre=7'] })],
  ["a person's listener", 'unproven', withPart('listener', 'postgres')],
  ['the same, once approved', 'owned', withPart('listener', 'postgres'), { overrides: override('delete') }],
  ['a pool with no name', 'unproven', withPart('pool', '')],
  ["an L7 policy on a Service's", 'unproven', withPart('L7 policy', `listener_0_${SHOP_NAME}`)],
  ["the ingress controller's listener", 'owned', withPart('listener', ingress.name, {}, ingress)],
  ["the ingress controller's pool", 'owned', withPart('pool', 'f'.repeat(64), {}, ingress)],
  ["the ingress controller's L7 policy", 'owned', withPart('L7 policy', '', { description: 'Created by kubernetes ingress' }, ingress)],
  ["a person's L7 policy on an Ingress's", 'unproven', withPart('L7 policy', 'old-site', {}, ingress)],
  ["a person's pool on an Ingress's", 'unproven', withPart('pool', 'legacy', {}, ingress)],
  ['the member of a node that is gone', 'owned', withMember({ name: 'web-b' })],
  ['a member with no name', 'unproven', withMember({})],
  ['a member outside the cloud', 'unproven', withMember({ name: 'web-db', subnet: undefined })],
  ['a member on another port', 'unproven', withMember({ name: 'web-b', port: 5432 })],
  ['anything, on the API load balancer', 'owned', withPart('listener', 'postgres', {}, api), RECORDS_IT],
]);

const joined = (cluster: string, member: object, pool = {}): Situation => ({
  beside: [
    a('load-balancer', {
      id: 'lb',
      name: 'by-hand',
      tags: joinedBy(cluster),
      members: [{ ...member, poolId: 'pool' }],
    }),
    a('pool', {
      ...{ id: 'pool', poolId: 'pool', name: `pool_0_${SHOP_NAME}`, loadBalancerId: 'lb' },
      ...{ listenerIds: ['it'], memberCount: 1, ...pool },
    }),
  ],
});
const listener = (tags: string[], more = {}) =>
  a('listener', { loadBalancerId: 'lb', poolId: 'pool', tags, ...more });
const OF_WEB = listener(joinedBy('web'));
// prettier-ignore
verdicts("a listener on a person's load balancer", [
  ["a Service's, with our nodes", 'owned', listener(joinedBy('kubernetes')), joined('kubernetes', OUR_NODE)],
  ['with our name, and no node left', 'owned', OF_WEB, joined('web', { ...NOBODY, name: 'web-b' })],
  ['with the default name, and no node left', 'unrelated', listener(joinedBy('kubernetes')), joined('kubernetes', NOBODY)],
  ["with another Cluster's name", 'unproven', listener(joinedBy('blog')), { ...joined('blog', OUR_NODE), neighbours: [neighbour('team/blog')] }],
  ["a Service's, with a stranger's nodes", 'unrelated', OF_WEB, joined('web', STRANGER)],
  ["the person's own, with our nodes", 'unrelated', listener([]), joined('web', OUR_NODE)],
  ['with an L7 policy', 'unproven', listener(joinedBy('web'), { policyIds: ['policy'] }), joined('web', OUR_NODE)],
  ["with a person's pool", 'unproven', OF_WEB, joined('web', OUR_NODE, { name: 'postgres' })],
  ['whose pool another listener uses', 'unproven', OF_WEB, joined('web', OUR_NODE, { listenerIds: ['it', 'theirs'] })],
  ['whose members were not all read', 'unproven', OF_WEB, joined('web', OUR_NODE, { memberCount: 2 })],
]);

const address = (fields: object) => a('floating-ip', fields);
const capos = address({ description: byCapo('team-web') });
const RECORDS_ADDRESS: Situation = { inventory: { floatingAddresses: ['198.18.0.9'] } };
const holder = (externalNetwork?: string) => [
  neighbour('team/shop', { externalNetwork, inventory: { floatingAddresses: ['198.18.0.9'] } }),
];
// prettier-ignore
verdicts("CAPO's floating IP", [
  ["recorded, with CAPO's description", 'owned', capos, RECORDS_ADDRESS],
  ["CAPO's description, on our port", 'owned', { ...capos, portId: 'nic' }],
  ["CAPO's description, on our load balancer", 'owned', { ...capos, portId: 'vip' }, { beside: [{ ...api, id: 'api' }] }],
  ["CAPO's description alone", 'unproven', capos],
  ["CAPO's description, on an unproven port", 'unproven', { ...capos, portId: 'stray' }, { beside: [a('port', { id: 'stray' })] }],
  ['the description of a longer name', 'unrelated', address({ description: byCapo('team-web-2') })],
  ["recorded, on a stranger's port", 'kept', { ...capos, portId: 'their-nic' }, RECORDS_ADDRESS],
  ['recorded, but allocated by hand', 'kept', address({}), RECORDS_ADDRESS],
  ['on our port, but allocated by hand', 'kept', address({ portId: 'nic' })],
  ['the spec names it', 'kept', capos, { inventory: { supplied: ['198.18.0.9'] } }],
  ['externally managed', 'kept', capos, { ...RECORDS_ADDRESS, spec: { externallyManaged: true } }],
  ['a living cluster has that address', 'kept', capos, { ...RECORDS_ADDRESS, neighbours: holder('public') }],
  ['the same, on an unknown external network', 'kept', capos, { ...RECORDS_ADDRESS, neighbours: holder() }],
  ['the same, in another cloud', 'owned', capos, { ...RECORDS_ADDRESS, neighbours: holder('other') }],
]);

const balancer = service('web', { id: 'balancer' });
const madeFor = (cluster: string, portId = '') =>
  address({ description: `Floating IP for ${service(cluster).description}`, portId });
// prettier-ignore
verdicts("a Service's floating IP", [
  ['on our load balancer, with its marker', 'owned', madeFor('web', 'vip'), { beside: [balancer] }],
  ['it was, until somebody detached it', 'kept', madeFor('web'), { earlier: seenBefore(balancer, madeFor('web', 'vip')) }],
  ['the policy keeps it', 'kept', madeFor('web', 'vip'), { beside: [balancer], policy: { serviceFloatingIps: 'keep' } }],
  ["the policy is not about CAPO's", 'owned', capos, { ...RECORDS_ADDRESS, policy: { serviceFloatingIps: 'keep' } }],
  ['our Service took it over from an earlier cluster', 'kept', madeFor('earlier', 'vip'), { beside: [balancer] }],
  ['our Service took it over from a person', 'kept', address({ description: balancer.description, portId: 'vip' }), { beside: [balancer] }],
  ['its load balancer is kept', 'kept', madeFor('web', 'vip'), { beside: [{ ...balancer, tags: joinedBy('shop') }] }],
  ['its load balancer is left', 'kept', madeFor('web', 'vip'), { beside: [balancer], overrides: new Map([['balancer', override('leave').get('it')!]]) }],
  ['its load balancer is unproven', 'unproven', madeFor('web', 'vip'), { beside: [{ ...balancer, ...away }] }],
  ['somebody added a listener to its load balancer', 'unproven', madeFor('web', 'vip'), { beside: [withPart('listener', 'postgres', {}, balancer)] }],
  ["a stranger's member joined its load balancer after we proved it", 'unproven', madeFor('web', 'vip'), { beside: [{ ...balancer, members: [OUR_NODE, STRANGER] }], earlier: seenBefore(balancer, madeFor('web', 'vip')) }],
  ['our name, and on nothing', 'unproven', madeFor('web')],
  ['the name on our load balancers, and on nothing', 'unproven', madeFor('given'), { beside: [service('given', { id: 'balancer' })] }],
  ["the name on a stranger's load balancer", 'unrelated', madeFor('given'), { beside: [service('given', { id: 'balancer', members: [STRANGER] })] }],
  ['the name on an unproven load balancer', 'unrelated', madeFor('kubernetes'), { ...BORROWED, beside: [service('kubernetes', { id: 'balancer' })] }],
  ['the name on a shared load balancer', 'unrelated', madeFor('given'), { beside: [service('given', { id: 'balancer', tags: joinedBy('web') })] }],
  ['another name, and on nothing', 'unrelated', madeFor('web-2')],
  ["our name, on a stranger's port", 'kept', madeFor('web', 'their-vip')],
]);

const SHOP_SERVICE = { kind: 'Service', namespace: 'default', name: 'shop', addresses: [] };
const reclaiming = (state: string, ...services: object[]): Situation => ({
  beside: [balancer],
  policy: { serviceFloatingIps: 'reclaim' },
  workload: { state, storage: [], services },
});
// prettier-ignore
verdicts('serviceFloatingIps: reclaim', [
  ['its Service was read', 'owned', madeFor('web', 'vip'), reclaiming('heard', SHOP_SERVICE)],
  ['its Service keeps it', 'kept', madeFor('web', 'vip'), reclaiming('heard', { ...SHOP_SERVICE, keepAddress: true })],
  ['its Service was gone', 'unproven', madeFor('web', 'vip'), reclaiming('heard')],
  ['the workload cluster is unheard', 'unproven', madeFor('web', 'vip'), reclaiming('unheard')],
  ['the same, once approved', 'owned', madeFor('web', 'vip'), { ...reclaiming('unheard'), overrides: override('delete') }],
  ["CAPO's needs no word", 'owned', capos, { ...reclaiming('unheard'), ...RECORDS_ADDRESS }],
]);

const BY_EXTERNAL_DNS = { externalDns: { owner: 'default', resource: 'service/default/shop' } };
const named = (dnsRecords: string, fields = {}, serviceFloatingIps = 'delete'): Situation => ({
  beside: [
    balancer,
    a('dns-record', { id: 'name', name: 'shop. A', addresses: ['198.18.0.9'], ...fields }),
  ],
  listedKinds: ['dns-record', 'load-balancer'],
  policy: { dnsRecords, serviceFloatingIps },
});
// prettier-ignore
verdicts('a floating IP with a DNS record', [
  ['the policy keeps the record', 'kept', madeFor('web', 'vip'), named('keep', BY_EXTERNAL_DNS)],
  ['the record goes too', 'owned', madeFor('web', 'vip'), named('delete', BY_EXTERNAL_DNS)],
  ['the record would go, but the address is in doubt', 'kept', madeFor('web', 'vip'), named('delete', BY_EXTERNAL_DNS, 'reclaim')],
  ['a person made the record', 'kept', madeFor('web', 'vip'), named('delete')],
  ['the record has another address too', 'kept', madeFor('web', 'vip'), named('delete', { ...BY_EXTERNAL_DNS, addresses: ['198.18.0.9', '192.0.2.1'] })],
  ['the record points elsewhere', 'owned', madeFor('web', 'vip'), named('keep', { addresses: ['192.0.2.1'] })],
  ['CAPO releases its own anyway', 'owned', capos, { ...named('keep'), ...RECORDS_ADDRESS }],
]);

const asking = (situation: Situation): Situation => ({
  ...reclaiming('heard', { ...SHOP_SERVICE, hostnames: ['shop.'] }),
  ...situation,
});
const withPolicy = (dnsRecords: string, serviceFloatingIps = 'reclaim') => ({
  policy: { dnsRecords, serviceFloatingIps },
});
// prettier-ignore
verdicts('a floating IP whose Service asks external-dns for a name', [
  ['Designate does not have the name', 'kept', madeFor('web', 'vip'), asking(withPolicy('keep'))],
  ['it only shares the address', 'kept', madeFor('web', 'vip'), reclaiming('heard', SHOP_SERVICE, { ...SHOP_SERVICE, name: 'mail', addresses: ['198.18.0.9'], hostnames: ['mail.'] })],
  ['the records were not listed', 'kept', madeFor('web', 'vip'), asking({ ...withPolicy('keep'), listedKinds: ['load-balancer'] })],
  ['we would delete a record, but cannot see it', 'kept', madeFor('web', 'vip'), asking(withPolicy('delete'))],
  ['we see the record, and it goes too', 'owned', madeFor('web', 'vip'), asking(named('delete', BY_EXTERNAL_DNS, 'reclaim'))],
  ['the policy is to delete addresses', 'owned', madeFor('web', 'vip'), asking(withPolicy('keep', 'delete'))],
]);

test("a pool's floating IP is kept, and the reason names the pool", () => {
  const description = 'Created by cluster-api-provider-openstack OpenStackFloatingIPPool edge';
  expect(findingOn(address({ description, portId: 'nic' }))).toMatchObject({
    verdict: 'kept',
    reason: expect.stringContaining('edge'),
  });
});

test('the evidence names the second fact', () => {
  expect(findingOn(service('web'), BORROWED)?.reason).toContain('network');
  expect(findingOn(service('given', away), NAMED)?.reason).toContain('cloudClusterName');
});
