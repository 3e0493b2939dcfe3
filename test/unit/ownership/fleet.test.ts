import { describeFleet, Neighbours } from '../../../model/ownership/neighbours.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { annotated, DELETING, MOVED, object, ownedBy, PAUSED } from './objects.js';
import { a } from './situation.js';

const infrastructureRef = { kind: 'OpenStackCluster', name: 'shop-x7k2' };
const cluster = (metadata = {}, spec = {}) =>
  object('Cluster', 'shop', metadata, { spec: { infrastructureRef, ...spec } });
const infrastructure = (body = {}, metadata = {}) =>
  object('OpenStackCluster', 'shop-x7k2', metadata, body);
const fleet = (clusters: any[], infrastructures: any[] = [], settings = {}) =>
  describeFleet(clusters, infrastructures, settingsSchema.parse(settings));

test.each([
  [true, 'nobody deleted it', cluster()],
  [false, 'somebody deleted it', cluster(DELETING)],
  [true, 'it is deleted, but has spec.paused', cluster(DELETING, { paused: true })],
  [true, 'it is deleted, but has the paused annotation', cluster({ ...DELETING, ...PAUSED })],
  [true, 'clusterctl is moving it', cluster({ ...DELETING, ...MOVED })],
])('living is %s if %s', (living, _why, it) => {
  expect(fleet([it], [infrastructure({}, DELETING)])).toMatchObject([{ living }]);
});

test.each([
  [false, {}],
  [true, { ready: true }],
  [true, { initialization: { provisioned: true } }],
])('provisioned is %s with the status %j', (provisioned, status) => {
  expect(fleet([cluster()], [infrastructure({ status })])).toMatchObject([{ provisioned }]);
});

test("its cloud name is the annotation, else the setting, else the Cluster's name", () => {
  const named = cluster(annotated('capo-teardown.io/cloud-cluster-name', 'own'));
  const namesOf = (settings = {}) =>
    fleet([named, cluster()], [], settings).map((it) => it.cloudClusterName);
  expect(namesOf()).toEqual(['own', 'shop']);
  expect(namesOf({ cloudClusterName: 'all' })).toEqual(['own', 'all']);
});

test.each([
  ['shop-x7k2', 'shop-x7k2', {}],
  ['shop', 'shop-x7k2', { labels: { 'cluster.x-k8s.io/cluster-name': 'shop' } }],
  ['shop', 'gone', ownedBy(['HelmRelease', 'release'], ['Cluster', 'gone', 'shop'])],
])('an OpenStackCluster without a Cluster counts as %s with the UID %s', (name, uid, metadata) => {
  const other = object('Cluster', 'other');
  expect(fleet([other], [infrastructure({}, metadata)])[1]).toMatchObject({
    uid,
    living: true,
    inventory: { name },
  });
});

test('an OpenStackCluster is paired by reference, within its namespace and kind', () => {
  expect(fleet([cluster()], [infrastructure({}, { namespace: 'other' })])).toHaveLength(2);
  const docker = cluster(
    {},
    { infrastructureRef: { ...infrastructureRef, kind: 'DockerCluster' } },
  );
  expect(fleet([docker], [infrastructure()])).toHaveLength(2);
  expect(fleet([docker], [infrastructure({}, ownedBy(['Cluster', 'shop']))])).toHaveLength(1);
});

const network = a('network', { name: 'office' });
const address = a('floating-ip');
// prettier-ignore
test.each([
  [true, 'a network in its status', network, { status: { network: { id: 'it' } } }],
  [true, 'a network in its spec', network, { spec: { network: { id: 'it' } } }],
  [true, 'a network that it asks for by name', network, { spec: { network: { filter: { name: 'office' } } } }],
  [true, 'a subnet that it asks for by name', a('subnet', { name: 'office' }), { spec: { subnets: [{ filter: { name: 'office' } }] } }],
  [true, 'a router that it asks for in v1alpha7', a('router', { name: 'office' }), { spec: { router: { name: 'office' } } }],
  [false, 'the name, once it has found another network', network, { spec: { network: { name: 'office' } }, status: { network: { id: 'other' } } }],
  [false, "a server with its network's name", a('server', { name: 'office' }), { spec: { network: { name: 'office' } } }],
  [true, 'its bastion', a('server'), { status: { bastion: { id: 'it' } } }],
  [true, "its bastion's port", a('port'), { status: { bastion: { resources: { ports: [{ id: 'it' }] } } } }],
  [true, 'an address in its spec', address, { spec: { apiServerFloatingIP: '198.18.0.9' } }],
  [false, 'another address', address, { spec: { apiServerFloatingIP: '198.18.0.90' } }],
])('in use is %s for %s', (expected, _what, resource, body) => {
  const neighbours = new Neighbours(fleet([cluster()], [infrastructure(body)]), true);
  expect(neighbours.userOf(resource) !== undefined).toBe(expected);
  if (resource.kind === 'network') {
    expect(neighbours.refers(neighbours.all[0], resource.id, resource.name)).toBe(expected);
  }
});

test('a Cluster counts under its own UID, whoever owns it', () => {
  const managed = cluster(ownedBy(['Cluster', 'parent']));
  expect(fleet([managed])).toMatchObject([{ uid: 'shop', inventory: { name: 'shop' } }]);
});
