import type { Service } from '../support/cloud-api.js';
import { ContractCloud } from './contract-cloud.js';

const cloud = new ContractCloud();
const MISSING = '8d3f6f0e-0000-4000-8000-000000000000';
const message = expect.any(String);
const webob = { code: '404 Not Found', title: 'Not Found', message };

const SERVICES: { service: Service; path: string; missing: object; wrongPath: object }[] = [
  {
    service: 'network',
    path: '/ports',
    missing: { NeutronError: { type: 'PortNotFound', message, detail: '' } },
    wrongPath: { NeutronError: { type: 'HTTPNotFound' } },
  },
  {
    service: 'compute',
    path: '/servers',
    missing: { itemNotFound: { code: 404, message } },
    wrongPath: webob,
  },
  {
    service: 'volume',
    path: '/volumes',
    missing: { itemNotFound: { code: 404, message } },
    wrongPath: webob,
  },
  {
    service: 'load-balancer',
    path: '/loadbalancers',
    missing: { faultcode: 'Client', faultstring: message, debuginfo: null },
    wrongPath: { code: 404, title: 'Not Found' },
  },
  {
    service: 'orchestration',
    path: '/stacks',
    missing: { code: 404, title: 'Not Found', error: { type: 'EntityNotFound', message } },
    wrongPath: webob,
  },
];

describe.each(SERVICES)('$service', ({ service, path, missing, wrongPath }) => {
  test.concurrent('tells a missing resource from a wrong path by the body alone', async () => {
    expect(await cloud.demo.request(service, 'DELETE', `${path}/${MISSING}`)).toMatchObject({
      status: 404,
      body: missing,
      headers: { 'x-openstack-request-id': expect.stringMatching(/^req-[\da-f-]{36}$/) },
    });
    expect(await cloud.demo.request(service, 'GET', '/nonsense')).toMatchObject({
      status: 404,
      body: wrongPath,
    });
  });

  test.concurrent("refuses a bad token in Keystone's words", async () => {
    expect(
      await cloud.demo.request(service, 'GET', path, undefined, { 'X-Auth-Token': 'bad' }),
    ).toMatchObject({
      status: 401,
      body: { error: { code: 401, title: 'Unauthorized', message } },
      headers: { 'www-authenticate': expect.stringMatching(/^Keystone uri=/) },
    });
  });
});

test.concurrent.each([
  ['network', '/ports/', 404],
  ['compute', '/servers/', 404],
  ['load-balancer', '/loadbalancers/', 400],
  ['load-balancer', '/loadbalancers/undefined', 404],
] as const)('DELETE %s %s is %i', async (service, path, status) => {
  expect((await cloud.demo.request(service, 'DELETE', path)).status).toBe(status);
});

test.concurrent.each([
  ['identity', /\/v3$/, 300],
  ['compute', /\/v2\.1$/, 200],
  ['network', /(?<!v2\.0)$/, 200],
  ['load-balancer', /(?<!v2)$/, 200],
  ['volumev3', /\/v3\/[\da-f]{32}$/, 300],
  ['orchestration', /\/v1\/[\da-f]{32}$/, 300],
])('the catalog URL of %s ends in %s, and its root is %i', async (type, suffix, status) => {
  const { catalog } = await cloud.demo.get('identity', '/auth/catalog');
  const { url } = catalog
    .find((entry) => entry.type === type)
    .endpoints.find((one) => one.interface === 'public');
  expect(url).toMatch(suffix);
  const root = await cloud.demo.request('identity', 'GET', url.replace(suffix, '/'));
  expect(root).toMatchObject({ status, body: { versions: expect.anything() } });
});
