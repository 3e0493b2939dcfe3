// What the client makes of a cloud that answers badly, or pages in a way of its own.
import { adapterFor } from '../../../clients/openstack/adapters/index.js';
import { CloudError } from '../../../clients/openstack/errors.js';
import { connect } from '../../support/cloud-api.js';
import { fileWith, networkNames, open, read } from '../../support/log-in.js';
import {
  startSimulator,
  type Faults,
  type Interceptor,
  type Simulator,
} from '../../support/simulator/index.js';

let simulator: Simulator;
beforeEach(async () => (simulator = await startSimulator({ manila: true })));
afterEach(() => simulator.close());

const logIn = (settings = {}) => open(read(fileWith(simulator.clouds.demo)), settings);
const networkCalls = () => simulator.calls.filter(({ service }) => service === 'network');

test.each<[string, (faults: Faults) => Interceptor, RegExp]>([
  ['500', (faults) => faults.status(500), /answered 500/],
  ['404', (faults) => faults.notFound(), /answered 404/],
  ['a reset', (faults) => faults.reset(), /ECONNRESET/],
  ['a hang', (faults) => faults.hang(), /no answer in 1s/],
  ['HTML', (faults) => faults.html(), /not JSON/],
  ['other JSON', () => () => ({ status: 200, body: {} }), /not a list of networks/],
  ['half a body', (faults) => faults.cutOff(), /failed on GET/],
  ['too much', (faults) => faults.oversized(), /larger than the limit of 32 MiB/],
  ['endless links', (faults) => faults.endlessLinks(), /limit of 200 pages/],
  ['a foreign redirect', (faults) => faults.foreignRedirect(), /outside the catalog/],
])('a listing that meets %s is an error, and works afterwards', async (what, fault, message) => {
  const session = await logIn();
  const impatient = what === 'a hang' ? await logIn({ cloudTimeout: '1s' }) : session;
  const stop = simulator.intercept(fault(simulator.faults), { service: 'network' });

  const error = await networkNames(impatient).catch((thrown) => thrown);
  stop();

  expect(error).toBeInstanceOf(CloudError);
  expect(error.message).toMatch(message);
  expect(await networkNames(session)).toEqual(['public']);
  expect(simulator.foreignCalls).toEqual([]);
});

test.each(['DELETE', 'PUT'] as const)(
  "a proxy's 200 is not taken for a %s that worked",
  async (method) => {
    const session = (await logIn()).withPermit(() => true);
    simulator.intercept(simulator.faults.html(200), { service: 'network' });

    await expect(session.request('network', method, '/subnets/an-id')).rejects.toThrow(/not JSON/);
  },
);

test('a server is not taken for gone when the answer is about nothing', async () => {
  const session = await logIn();
  simulator.intercept(() => ({ status: 200, body: {} }), { service: 'compute' });

  await expect(adapterFor('server').fetch!(session, ['an-id'])).rejects.toThrow(/not that server/);
});

test('no call follows a 429 before its Retry-After is over', async () => {
  const session = await logIn();
  simulator.intercept(simulator.faults.status(429, { retryAfter: 1 }), { times: 1 });

  expect(await networkNames(session)).toEqual(['public']);

  const [refused, repeated] = networkCalls();
  // A timer may fire a moment early.
  expect(repeated.time - refused.time).toBeGreaterThan(990);
});

test('a Retry-After longer than cloudTimeout fails the call, and the cloud is left alone', async () => {
  const session = await logIn();
  simulator.intercept(simulator.faults.status(429, { retryAfter: 200 }), { times: 1 });

  await expect(networkNames(session)).rejects.toThrow(/asked us to wait/);
  await expect(networkNames(session)).rejects.toThrow(/asked us to wait/);
  expect(networkCalls()).toHaveLength(1);
});

test("Manila's pages are followed by offset", async () => {
  const api = await connect(simulator.clouds.demo);
  const names = ['a', 'b', 'c', 'd', 'e'];
  for (const name of names) await api.post('share', '/shares', { share: { name, size: 1 } });
  simulator.knobs.maxPageSize = 2;

  const shares = await (await logIn()).list<any>('share', '/shares/detail', 'shares');

  expect(shares.map(({ name }) => name).sort()).toEqual(names);
});

test.each([
  ["Neutron's policy shortens a full page", 999],
  ['the cloud ignores the paging', undefined],
])('a long listing with no link is complete when %s', async (_when, pageSize) => {
  const rows = Array.from({ length: 1500 }, (_, index) => ({ id: `${index}`, name: `${index}` }));
  const session = await logIn();
  simulator.intercept((_call, _proceed, { url }) => {
    const from = Number(url.searchParams.get('marker') ?? -1) + 1;
    return { status: 200, body: { networks: pageSize ? rows.slice(from, from + pageSize) : rows } };
  });

  expect(await networkNames(session)).toHaveLength(1500);
});
