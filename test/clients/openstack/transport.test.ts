// TLS and proxies, against the simulator and a proxy of the test's own.
import { connect, type Socket } from 'node:net';
import { rootCertificates } from 'node:tls';
import { generateCertificates } from '../../support/simulator/certificates.js';
import { startSimulator, type Simulator } from '../../support/simulator/index.js';
import { listen, type Listener } from '../../support/simulator/transport.js';
import { fileWith, networkNames, open, read } from '../../support/log-in.js';

const ENVIRONMENT = process.env;
let simulator: Simulator;
let proxy: Listener;
let tunnels: { target?: string; authorization?: string }[];
const sockets: Socket[] = [];

beforeAll(async () => {
  simulator = await startSimulator({ tls: true });
  proxy = await listen('127.0.0.1');
  proxy.server.on('connect', ({ url, headers }, client: Socket) => {
    tunnels.push({ target: url, authorization: headers['proxy-authorization'] });
    const cloud = connect(Number(new URL(simulator.origin).port), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      client.pipe(cloud).pipe(client);
    });
    for (const socket of [client, cloud]) sockets.push(socket.on('error', () => socket.destroy()));
  });
});
beforeEach(() => {
  tunnels = [];
  process.env = Object.fromEntries(
    Object.entries(ENVIRONMENT).filter(([name]) => !/proxy/i.test(name)),
  );
});
afterAll(async () => {
  process.env = ENVIRONMENT;
  for (const socket of sockets) socket.destroy();
  await Promise.all([proxy.close(), simulator.close()]);
});

/** The entry's `cacert` is the path of a file that holds the right authority. */
const reach = async (cacert?: string, fields = {}) =>
  networkNames(await open(read(fileWith({ ...simulator.clouds.demo, ...fields }), cacert)));

describe.each([
  ['directly', false],
  ['through HTTPS_PROXY', true],
])('%s', (_how, proxied) => {
  beforeEach(() => {
    if (proxied) process.env.HTTPS_PROXY = proxy.origin;
  });
  afterEach(() => expect(tunnels.length > 0).toBe(proxied));

  test("the Secret's cacert is trusted, also in a bundle with CRLF", async () => {
    expect(await reach(simulator.caCertificate)).toEqual(['public']);
    const bundle = `${rootCertificates[0]}\n${simulator.caCertificate}`;
    expect(await reach(bundle.replaceAll('\n', '\r\n'))).toEqual(['public']);
  });

  test('verify: false needs no cacert, and holds for that Secret alone', async () => {
    expect(await reach(undefined, { verify: false })).toEqual(['public']);
    await expect(reach(generateCertificates().ca)).rejects.toThrow(/certificate.*cacert/);
  });

  test('a path in the Secret is not opened, even if it leads to the right authority', async () => {
    await expect(reach()).rejects.toThrow(/certificate.*cacert/);
    await expect(reach(simulator.clouds.demo.cacert)).rejects.toThrow(/certificate.*cacert/);
  });
});

test("the proxy's own credentials go to the proxy", async () => {
  process.env.https_proxy = proxy.origin.replace('//', '//me:open-sesame@');
  await reach(simulator.caCertificate);
  expect(tunnels[0]).toEqual({
    target: new URL(simulator.origin).host,
    authorization: `Basic ${btoa('me:open-sesame')}`,
  });
});

test.each([
  ['127.0.0.1', false],
  ['.svc, 127.0.0.1', false],
  ['127.0.0.0/8', false],
  ['*', false],
  ['.svc,10.0.0.0/8', true],
])('with NO_PROXY=%s, proxied is %s', async (list, proxied) => {
  Object.assign(process.env, { HTTPS_PROXY: proxy.origin, NO_PROXY: list });
  expect(await reach(simulator.caCertificate)).toEqual(['public']);
  expect(tunnels.length > 0).toBe(proxied);
});
