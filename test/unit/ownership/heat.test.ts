import { describeHeatStack, type HeatStackFacts } from '../../../model/kube/heat-stacks.js';
import {
  judgeHeatStacks,
  type HeatStackContext,
} from '../../../model/ownership/heat-stack-objects.js';
import { emptyInventory } from '../../../model/teardown/inventory.js';
import { DELETING, object, ownedBy } from './objects.js';
import {
  a,
  findingOn,
  machine,
  neighbour,
  override,
  verdicts,
  type Situation,
} from './situation.js';

const facts = (fields: Partial<HeatStackFacts> = {}): HeatStackFacts => ({
  uid: 'object',
  name: 'resources',
  namePrefix: 'web-sylva',
  tag: 'sylva',
  suspended: false,
  stackIds: [],
  ...fields,
});
const having = (fields: Partial<HeatStackFacts> = {}): Situation => ({
  inventory: { heatStacks: [facts(fields)] },
});
const stack = a('stack', { name: 'web-sylva-1a2b', tags: ['sylva'] });
const holding = (...types: string[]) => ({
  ...stack,
  resources: types.map((type) => ({ type, id: type, name: 'held', users: [] })),
});
const withPortOn = (deviceId: string) => ({
  ...stack,
  resources: [
    { type: 'OS::Neutron::Port', id: 'vip', name: 'held', users: [{ portId: '', deviceId }] },
  ],
});
const leaving = (id: string): Situation => ({
  ...having(),
  overrides: new Map([[id, override('leave').get('it')!]]),
});
const earlier = (stackId: string, uid: string) => [
  findingOn({ ...stack, id: stackId }, having({ uid, stackIds: [stackId] }))!,
];

// prettier-ignore
verdicts('Heat stack', [
  ['our HeatStack records its ID and gives its name', 'owned', stack, { ...having({ stackIds: ['it'] }), holdsName: false }],
  ['it records the ID, but gives another name', 'unproven', stack, having({ stackIds: ['it'], namePrefix: 'shop' })],
  ['it records the ID, and gives no name', 'unproven', stack, having({ stackIds: ['it'], namePrefix: '' })],
  ['it records another ID', 'unrelated', stack, having({ stackIds: ['other'] })],
  ['no cluster owns its HeatStack, and it holds a server', 'kept', holding('OS::Nova::Server'), having({ standsAlone: true })],
  ['the same with a share', 'kept', holding('OS::Neutron::Port', 'OS::Manila::Share'), having({ standsAlone: true })],
  ['the same with only networking', 'owned', holding('vip.yaml', 'OS::Neutron::Port', 'OS::Nova::ServerGroup'), having({ standsAlone: true })],
  ['the cluster owns its HeatStack, and it holds a server', 'owned', holding('OS::Nova::Server'), having()],
  ["it holds a port of the cluster's server", 'owned', withPortOn('vm'), having()],
  ['the same, and an operator leaves that server', 'kept', withPortOn('vm'), leaving('vm')],
  ['the same, and an operator leaves that port', 'kept', withPortOn('vm'), leaving('vip')],
  ['it is suspended', 'kept', stack, having({ stackIds: ['it'], suspended: true })],
  ['another of ours is suspended', 'owned', stack, { inventory: { heatStacks: [facts({ uid: 'other', namePrefix: 'x', suspended: true }), facts()] } }],
  ['another HeatStack records it too', 'kept', stack, { ...having({ stackIds: ['it'] }), otherHeatStacks: [facts({ stackIds: ['it'] })] }],
  ['the only one with the name and tag', 'owned', stack, { ...having(), beside: [a('stack', { id: 'other' })], otherHeatStacks: [facts({ namePrefix: 'shop' })], neighbours: [neighbour('team/shop')] }],
  ['the only one, as in an earlier listing', 'owned', stack, { ...having(), earlier: earlier('it', 'object') }],
  ['the only one, now that a namesake is gone', 'owned', stack, { ...having(), earlier: [findingOn(stack, { ...having(), neighbours: [neighbour('other/web')] })!] }],
  ['another name of the same length', 'unrelated', { ...stack, name: 'app-sylva-1a2b' }, having()],
  ['the only one, after that of another HeatStack', 'owned', stack, { ...having(), earlier: earlier('before', 'other') }],
  ['the only one, but the HeatStack had another', 'unproven', stack, { ...having(), earlier: earlier('before', 'object') }],
  ['one of two with the name and tag', 'unproven', stack, { ...having(), beside: [{ ...stack, id: 'twin' }] }],
  ['the name, and the HeatStack has no tag', 'unproven', stack, having({ tag: '' })],
  ['the name, with another tag', 'unrelated', stack, having({ tag: 'other' })],
  ['the tag alone', 'unrelated', { ...stack, name: 'shop-sylva-1a2b' }, having()],
  ['the tag, and the HeatStack gives no name', 'unrelated', { ...stack, name: '-x' }, having({ namePrefix: '' })],
  ['a longer name', 'unrelated', { ...stack, name: 'web-sylva2-1a2b' }, having()],
  ['name and tag, but the Cluster is gone', 'unproven', stack, { ...having(), holdsName: false }],
  ['name and tag, which another HeatStack gives too', 'unproven', stack, { ...having(), otherHeatStacks: [facts()] }],
  ["name and tag, which could be a namesake's", 'unproven', stack, { ...having(), neighbours: [neighbour('other/web')] }],
  ['name and tag, beside a cluster with a shorter name', 'owned', stack, { inventory: { name: 'web-sylva', heatStacks: [facts()] }, neighbours: [neighbour('other/web')] }],
]);

test('any UUID in the status of a HeatStack may be its stack', () => {
  const id = '0a1b2c3d-0000-4000-8000-123456789abc';
  const withStatus = object(
    'HeatStack',
    'it',
    {},
    { spec: { identityRef: 'cloud' }, status: { stack: { id } } },
  );
  expect(describeHeatStack(withStatus)).toMatchObject({
    stackIds: [id],
    suspended: false,
    identity: 'Secret/team/cloud/openstack/',
  });
});

test.each([
  [true, {}],
  [true, ownedBy(['HelmRelease', 'release'])],
  [undefined, ownedBy(['OpenStackMachine', 'web-a'])],
  [undefined, DELETING],
])('that a HeatStack stands alone is %s with %j', (expected, metadata) => {
  expect(describeHeatStack(object('HeatStack', 'it', metadata)).standsAlone).toBe(expected);
});

describe('HeatStack object', () => {
  const heatStack = (metadata = {}, spec = {}) => object('HeatStack', 'it', metadata, { spec });
  const prefixed = (namePrefix: string, metadata = {}) =>
    heatStack(metadata, { heatStack: { namePrefix } });
  const label = (name: string) => ({ labels: { 'cluster.x-k8s.io/cluster-name': name } });
  const inventory = {
    ...emptyInventory({ namespace: 'team', name: 'web' }),
    uids: ['infrastructure-uid'],
    machines: [machine()],
  };
  const knowing = (fields: Partial<HeatStackFacts>) => ({
    inventory: { ...inventory, heatStacks: [facts(fields)] },
  });
  const judged = (it: any, context: Partial<HeatStackContext> = {}) =>
    judgeHeatStacks([it], {
      clusterUid: 'cluster-uid',
      inventory,
      holdsName: true,
      siblings: [],
      overrides: new Map(),
      ...context,
    })[0];
  const MACHINE = ['OpenStackMachine', 'machine-uid', 'web-a'];
  const CLUSTER = ['Cluster', 'cluster-uid', 'web'];
  const REBORN = { holdsName: false, siblings: ['web'] };

  // prettier-ignore
  const cases: [string, string, any, Partial<HeatStackContext>?][] = [
    ['our machine owns it', 'owned', heatStack(ownedBy(MACHINE)), REBORN],
    ['our Cluster owns it', 'owned', heatStack(ownedBy(CLUSTER)), { holdsName: false, siblings: ['shop'] }],
    ['our OpenStackCluster owns it', 'owned', heatStack(ownedBy(['OpenStackCluster', 'infrastructure-uid']))],
    ['a stuck machine and its living Cluster own it', 'owned', heatStack(ownedBy(MACHINE, CLUSTER)), { clusterUid: 'machine-uid' }],
    ['our Cluster and another own it', 'kept', heatStack(ownedBy(CLUSTER, ['Cluster', 'shop-uid', 'shop']))],
    ['the same, but somebody deleted it', 'owned', heatStack({ ...DELETING, ...ownedBy(CLUSTER, ['Cluster', 'shop-uid', 'shop']) })],
    ['its UID is recorded', 'owned', heatStack(), { ...knowing({ uid: 'it' }), holdsName: false }],
    ['its UID is recorded, and the cluster was made again', 'kept', heatStack(), { ...knowing({ uid: 'it' }), ...REBORN }],
    ['its UID is recorded, and a new Cluster owns it', 'kept', heatStack(ownedBy(['Cluster', 'new-uid', 'web'])), { ...knowing({ uid: 'it' }), holdsName: false }],
    ['our label alone', 'kept', prefixed('database', label('web'))],
    ['our label, and somebody deleted it', 'owned', prefixed('database', { ...label('web'), ...DELETING })],
    ['our label and our prefix', 'owned', prefixed('web-sylva', label('web'))],
    ['the same, and an owner that is no cluster', 'owned', prefixed('web-sylva', { ...label('web'), ...ownedBy(['HelmRelease', 'release']) })],
    ['our label, but another machine owns it', 'unrelated', heatStack({ ...label('web'), ...ownedBy(['OpenStackMachine', 'other']) })],
    ['our label, but the Cluster is gone', 'unrelated', heatStack(label('web')), { holdsName: false }],
    ["our prefix, with another cluster's label", 'unrelated', prefixed('web-sylva', { ...DELETING, ...label('shop') })],
    ['our prefix', 'kept', prefixed('web-sylva'), knowing({})],
    ["our prefix, and an operator's --delete", 'owned', prefixed('web-sylva'), { overrides: override('delete') }],
    ['our prefix, and somebody deleted it', 'owned', prefixed('web-sylva', DELETING), { siblings: ['shop'] }],
    ['our prefix, in the place of one of ours', 'owned', prefixed('web-sylva'), knowing({ name: 'it' })],
    ['another prefix, in the place of one of ours', 'unrelated', prefixed('shop-sylva'), knowing({ name: 'it' })],
    ['a longer word', 'unrelated', prefixed('web2-sylva', DELETING)],
    ["a longer sibling's prefix", 'unrelated', prefixed('web-2-sylva'), { siblings: ['web-2'] }],
    ['the same, and somebody deleted it', 'unproven', prefixed('web-2-sylva', DELETING), { siblings: ['web-2'] }],
    ["our prefix, which begins with a sibling's name", 'kept', prefixed('web-2-sylva'), { inventory: { ...inventory, name: 'web-2' }, siblings: ['web'] }],
    ['suspended', 'kept', heatStack(ownedBy(CLUSTER), { suspend: true })],
    ['suspended, and somebody deleted it', 'owned', heatStack({ ...label('web'), ...DELETING }, { suspend: true })],
  ];
  for (const [title, verdict, it, context] of cases) {
    test(`${verdict}: ${title}`, () => {
      expect(judged(it, context)?.finding.verdict ?? 'unrelated').toBe(verdict);
    });
  }

  test('only what is ours alone, or approved, counts as proven', () => {
    const isProven = (it: any, context = {}) => judged(it, context).finding.claim?.proven;
    expect(isProven(prefixed('web-sylva'))).toBe(false);
    expect(isProven(prefixed('web-sylva'), { overrides: override('delete') })).toBe(true);
    expect(isProven(heatStack(ownedBy(CLUSTER), { suspend: true }))).toBe(true);
    expect(isProven(heatStack(ownedBy(CLUSTER, ['Cluster', 'shop-uid', 'shop'])))).toBe(false);
  });

  test('it goes with the machine that owns it, unless an operator leaves it', () => {
    const it = heatStack(ownedBy(MACHINE));
    expect(judged(it)).toMatchObject({ machine: 'web-a', finding: { left: undefined } });
    expect(judged(it, { overrides: override('leave') }).finding.left).toContain('an operator');
  });
});

test('a HeatStack need not name credentials', () => {
  expect(describeHeatStack(object('HeatStack', 'it')).identity).toBeUndefined();
});
