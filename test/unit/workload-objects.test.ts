import { isAllowed } from '../../clients/openstack/catalog.js';
import { parseKubeconfig } from '../../clients/workload/kubeconfig.js';
import { persistentVolume, service } from '../../clients/workload/objects.js';

const CLAIM = '0a1b2c3d-0000-4000-8000-123456789abc';
const read = (spec: object, annotations: object = { 'pv.kubernetes.io/provisioned-by': 'x' }) =>
  persistentVolume.parse({
    metadata: { name: `pvc-${CLAIM}`, uid: 'u', annotations },
    spec: {
      csi: { driver: 'cinder.csi.openstack.org', volumeHandle: 'id' },
      claimRef: { uid: CLAIM },
      persistentVolumeReclaimPolicy: 'Delete',
      ...spec,
    },
  });

test('a PersistentVolume is provisioned only while it has the claim that it was made for', () => {
  expect(read({})).toMatchObject({ id: 'id', provisioned: true, retain: false });
  expect(read({ claimRef: { uid: 'restored' } })?.provisioned).toBe(false);
  expect(read({}, {})?.provisioned).toBe(false);
});

test("any policy but Delete retains, in an in-tree volume too, and other drivers' are left out", () => {
  const inTree = { csi: undefined, cinder: { volumeID: 'ID' } };
  expect(read({ ...inTree, persistentVolumeReclaimPolicy: 'Recycle' })).toMatchObject({
    id: 'id',
    retain: true,
  });
  expect(
    read({ csi: { driver: 'nfs.manila.csi.openstack.org', volumeHandle: 'id' } }),
  ).toBeDefined();
  expect(read({ csi: { driver: 'rbd.csi.ceph.com', volumeHandle: 'id' } })).toBeUndefined();
});

test.each([
  ['true', true],
  ['True ', true],
  ['yes', true],
  ['false', false],
  [undefined, false],
])('keep-floatingip: %j keeps the address: %s', (value, keepAddress) => {
  const annotations = value ? { 'loadbalancer.openstack.org/keep-floatingip': value } : {};
  const object = {
    metadata: { name: 'web', uid: 'u', annotations },
    spec: { type: 'LoadBalancer' },
  };
  expect(service.parse(object)).toMatchObject({ keepAddress });
});

test("external-dns's names are spelled as Designate spells them", () => {
  const annotations = {
    'external-dns.alpha.kubernetes.io/hostname': 'Shop.example.com, *.example.com.,',
  };
  const object = {
    metadata: { name: 'web', uid: 'u', annotations },
    spec: { type: 'LoadBalancer' },
  };
  expect(service.parse(object)?.hostnames).toEqual(['shop.example.com.', '*.example.com.']);
});

test('only the node ports outside the default range are noted', () => {
  const ports = [{ nodePort: 30080 }, { nodePort: 20080 }, {}];
  const spec = { type: 'LoadBalancer', ports, healthCheckNodePort: 20081 };
  const object = { metadata: { name: 'web', uid: 'u' }, spec };
  expect(service.parse(object)?.nodePorts).toEqual([20081, 20080]);
});

const KUBECONFIG = `current-context: b
contexts:
  - { name: a, context: { cluster: a, user: a } }
  - { name: b, context: { cluster: b, user: a } }
clusters:
  - { name: a, cluster: { server: "https://a.example.com" } }
  - { name: b, cluster: { server: "https://me:secret@b.example.com/k8s?x=1" } }
users:
  - { name: a, user: { token: 0123, exec: null } }
`;

test.each([
  ['as it is', Buffer.from(KUBECONFIG)],
  ['saved on Windows', Buffer.from(`\ufeff${KUBECONFIG.replaceAll('\n', '\r\n')}`, 'utf16le')],
])('a kubeconfig %s gives the address and token of its current context', (_how, bytes) => {
  const { server, token, tls } = parseKubeconfig(bytes);
  expect([server.href, token, tls.rejectUnauthorized]).toEqual([
    'https://b.example.com/k8s',
    '0123',
    true,
  ]);
});

test.each([
  [true, 'https://198.51.100.7:6443'],
  [true, 'https://[2001:db8::1]:6443'],
  [false, 'https://198.51.101.7:6443'],
  [false, 'https://198.51.100.7.example.com'],
])('a range in allowedEndpoints is %s for %s', (allowed, url) => {
  expect(isAllowed(new URL(url), ['198.51.100.0/24', '2001:db8::/32'])).toBe(allowed);
});
