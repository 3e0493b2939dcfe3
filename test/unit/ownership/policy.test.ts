import fc from 'fast-check';
import { NO_MEMBERS } from '../../../model/kube/objects.js';
import { inScope, isIgnored, policyAnnotations, policyOf } from '../../../model/settings/policy.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { annotationsOf, emptyInventory, observe } from '../../../model/teardown/inventory.js';
import { annotated, object } from './objects.js';

const DEFAULTS = settingsSchema.parse({});
const DELETES = settingsSchema.parse({
  volumes: 'delete',
  credentials: 'delete',
  cloudClusterName: 'all',
});
const KEEPS = {
  includeShares: false,
  dnsRecords: 'keep',
  volumes: 'keep',
  serviceFloatingIps: 'keep',
  credentials: 'keep',
};
const VOLUMES = 'capo-teardown.io/volumes';
const JANITORS = 'janitor.capi.stackhpc.com/volumes-policy';
const NAME = 'capo-teardown.io/cloud-cluster-name';
const cluster = (metadata = {}, kind = 'OpenStackCluster') =>
  object('Cluster', 'web', metadata, { spec: { infrastructureRef: { kind } } });
const policyFor = (annotations: object, settings = DELETES) =>
  policyOf(settings, policyAnnotations(cluster({ annotations })));

test('with no annotation, the settings hold', () => {
  expect(policyFor({}, DEFAULTS)).toEqual({
    ...KEEPS,
    serviceFloatingIps: 'reclaim',
    warnings: [],
  });
  expect(policyFor({})).toMatchObject({
    volumes: 'delete',
    credentials: 'delete',
    cloudClusterName: 'all',
  });
});

test.each([
  ['volumes', VOLUMES],
  ['serviceFloatingIps', 'capo-teardown.io/service-floating-ips'],
  ['dnsRecords', 'capo-teardown.io/dns-records'],
  ['credentials', 'capo-teardown.io/credentials'],
])('%s is set by %s', (setting, key) => {
  const keeps = { ...DEFAULTS, ...KEEPS } as typeof DEFAULTS;
  for (const value of ['delete', 'Delete', ' DELETE\n']) {
    expect(policyFor({ [key]: value }, keeps)).toEqual({
      ...KEEPS,
      [setting]: 'delete',
      warnings: [],
    });
  }
  expect(policyFor({ [key]: 'Keep' })).toMatchObject({ [setting]: 'keep', warnings: [] });
  for (const value of ['', 'true', 'retain', 'delete.', '"delete"', 'do not delete']) {
    expect(policyFor({ [key]: value })).toMatchObject({
      [setting]: 'keep',
      warnings: [expect.stringContaining(key)],
    });
  }
});

test.each([
  'capo-teardown.io/volume',
  'capo-teardown.io/Volumes',
  'capo-teardown/volumes',
  'capoteardown.io/volumes',
])('the misspelt %s keeps all that a policy can keep, and names the right key', (key) => {
  expect(policyFor({ [key]: 'delete' })).toMatchObject({
    ...KEEPS,
    warnings: [expect.stringContaining(`Did you mean ${VOLUMES}?`)],
  });
});

test("our own bookkeeping and other people's annotations are neither policy nor recorded", () => {
  const annotations = {
    'capo-teardown.io/status': 'running',
    'capo-teardown.io/nudged-at': 'now',
    'example.com/volumes': 'keep',
  };
  expect(policyAnnotations(cluster({ annotations }))).toEqual({});
});

test.each([
  ['delete', 'delete'],
  ['keep', 'keep'],
  ['Delete', 'keep'],
  ['', 'keep'],
])("the janitor's %j means %s, whatever the settings", (value, expected) => {
  const annotations = { [JANITORS]: value, 'janitor.capi.stackhpc.com/credential-policy': value };
  for (const settings of [DEFAULTS, DELETES]) {
    expect(policyFor(annotations, settings)).toMatchObject({
      volumes: expected,
      credentials: expected,
    });
  }
});

test("our annotation beats the janitor's, even when it cannot be understood", () => {
  expect(policyFor({ [VOLUMES]: 'delete', [JANITORS]: 'keep' }).volumes).toBe('delete');
  expect(policyFor({ [VOLUMES]: 'kep', [JANITORS]: 'delete' }).volumes).toBe('keep');
});

test("the Cluster's annotation beats the OpenStackCluster's", () => {
  const inventory = observe(emptyInventory({ namespace: 'team', name: 'web' }), {
    ...NO_MEMBERS,
    cluster: cluster(annotated(VOLUMES, 'keep')),
    infrastructure: object('OpenStackCluster', 'web', {
      annotations: { [VOLUMES]: 'delete', [NAME]: 'own' },
    }),
  });
  expect(policyOf(DELETES, annotationsOf(inventory))).toMatchObject({
    volumes: 'keep',
    cloudClusterName: 'own',
  });
});

test('a cloud cluster name is trimmed, and an empty one changes nothing', () => {
  expect(policyFor({ [NAME]: ' Own_1\n' })).toMatchObject({
    cloudClusterName: 'Own_1',
    warnings: [],
  });
  expect(policyFor({ [NAME]: ' ' })).toMatchObject({
    cloudClusterName: 'all',
    warnings: [expect.stringContaining(NAME)],
  });
});

test('no annotation turns keep into delete without that very word', () => {
  const key = fc.oneof(
    fc.constantFrom(VOLUMES, JANITORS),
    fc.string().map((name) => `capo-teardown.io/${name}`),
  );
  const value = fc.string().filter((text) => text.trim().toLowerCase() !== 'delete');
  const keeps = { ...DEFAULTS, ...KEEPS } as typeof DEFAULTS;
  fc.assert(
    fc.property(fc.dictionary(key, value), (annotations) => {
      expect(policyFor(annotations, keeps)).toMatchObject(KEEPS);
    }),
    { seed: 1, numRuns: 50 },
  );
});

test.each([
  ['true', true],
  ['', true],
  ['flase', true],
  ['false', false],
  [' No ', false],
])('ignore: %j opts out: %s', (value, expected) => {
  const it = cluster(annotated('capo-teardown.io/ignore', value));
  expect([false, true].map((byDefault) => isIgnored(it.metadata.annotations, byDefault))).toEqual([
    expected,
    expected,
  ]);
});

test.each([
  [false, {}],
  [true, { allNamespaces: true }],
  [false, { allNamespaces: true, ignore: true }],
  [true, { namespaces: 'other,team' }],
  [false, { namespaces: 'team-2' }],
  [true, { selector: 'env=dev' }],
  [true, { selector: 'env in (dev, test), !frozen, tier!=web' }],
  [false, { selector: 'env notin (dev)' }],
  [false, { selector: 'env==dev,tier' }],
])('in scope is %s with the settings %j', (expected, written) => {
  const settings = settingsSchema.parse(written);
  expect(inScope(cluster({ labels: { env: 'dev' } }), settings)).toBe(expected);
  expect(inScope(cluster({ labels: { env: 'dev' } }, 'DockerCluster'), settings)).toBe(false);
});
