// Each sign that a cluster lives, on its own, and the near misses.
import { capo, CINDER_CLUSTER_KEY } from '../../../model/cloud/markers.js';
import type { CloudResource } from '../../../model/cloud/resources.js';
import type { Neighbour } from '../../../model/ownership/neighbours.js';
import { SignsOfLife, vanishedClusters } from '../../../model/ownership/orphans.js';
import { emptyInventory } from '../../../model/teardown/inventory.js';
import { newRecord } from '../../../model/teardown/progress.js';
import { parseRef } from '../../../model/teardown/workflow.js';

const thing = (kind: string, id: string, fields: object = {}) =>
  ({
    kind,
    id,
    name: id,
    description: '',
    projectId: 'p',
    place: 'p/r',
    ...fields,
  }) as CloudResource;
const network = (qualified: string) => thing('network', capo.network(qualified));
const node = (name: string, port: object = {}) => [
  thing('server', name),
  thing('port', 'port', { deviceId: name, networkId: 'any', securityGroupIds: [], ...port }),
];
const volume = (...serverIds: string[]) =>
  thing('volume', 'pvc', { serverIds, metadata: { [CINDER_CLUSTER_KEY]: 'shop' } });
const balancer = (...devices: string[]) =>
  thing('load-balancer', 'kube_service_shop_default_web', {
    members: [{ holders: devices.map((deviceId) => ({ deviceId })) }],
  });
const group = thing('security-group', capo.securityGroup('team-a-shop', 'worker'));

/** A living namesake, in another namespace of a management cluster that we see. */
const namesake = {
  inventory: emptyInventory({ namespace: 'team-b', name: 'shop' }),
  cloudClusterName: 'shop',
} as Neighbour;
const namesakes = [
  network('team-b-shop'),
  ...node('shop-0', { networkId: capo.network('team-b-shop') }),
];

function signOf(cluster: string, others: CloudResource[], existing: Neighbour[] = [], madeAt = 0) {
  const own = { ...network('team-a-shop'), createdAt: new Date(madeAt).toISOString() };
  const scan = [own, group, ...others];
  const plan = newRecord({ ...parseRef(cluster), uid: 'uid' }, '', 'orphans');
  return new SignsOfLife(scan, existing, 1000).of(plan)[0];
}

describe.each(['team-a/shop', 'team-a-shop'])('known as %s', (cluster) => {
  test.each([
    ['on its network', node('vm', { networkId: capo.network('team-a-shop') })],
    ['in its group', node('vm', { securityGroupIds: [group.id] })],
    ['with its name on a port', node('vm', { description: capo.description('shop') })],
    ['named after it', node('shop-md-0')],
    ['of a namesake that we do not see', namesakes],
  ])('a server %s is a sign of life', (_, resources) => {
    expect(signOf(cluster, resources)).toMatch(/^the server .* still exists$/);
  });

  test('a new network is one, since servers come last', () => {
    expect(signOf(cluster, [], [], 1001)).toContain('newer than');
  });

  test("a stranger's server, or a node of a namesake that we see, is none", () => {
    expect(signOf(cluster, node('shopping-0'))).toBeUndefined();
    expect(signOf(cluster, [...namesakes, volume('shop-0')], [namesake])).toBeUndefined();
  });
});

test('a marker is a sign of life only on what a server uses', () => {
  expect(signOf('shop', [...node('vm'), volume('vm')])).toContain('volume pvc');
  expect(signOf('shop', [...node('vm'), balancer('vm')])).toContain('load-balancer');
  expect(signOf('shop', [...node('vm'), volume(), balancer()])).toBeUndefined();
});

test('resources are grouped by the cluster that they name, less those that exist', () => {
  const elsewhere = { ...network('team-c-blog'), projectId: 'other' };
  const resources = [
    network('team-a-shop'),
    group,
    volume(),
    network('x-y'),
    elsewhere,
    ...namesakes,
  ];

  expect(vanishedClusters(resources, [namesake])).toEqual([
    { namespace: 'team-a', name: 'shop' },
    { namespace: '', name: 'x-y' },
  ]);
});
