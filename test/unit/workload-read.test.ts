// When a workload cluster is asked again, and when it counts as dead.
import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import { readWorkload } from '../../clients/workload/read.js';
import { LIMITS } from '../../model/settings/limits.js';
import { generateCertificates } from '../support/simulator/certificates.js';

const { ca, cert, key } = generateCertificates();
const list = (...items: object[]) => JSON.stringify({ items });
const RETAINED = {
  metadata: { name: 'data', uid: 'uid' },
  spec: { cinder: { volumeID: 'volume' }, persistentVolumeReclaimPolicy: 'Retain' },
};

/** A loopback server, which gives `fault` to the first `times` requests for Services. */
async function ask(fault: RequestListener | 'refuses', { times = 1, withinMs = 60_000 } = {}) {
  let asked = 0;
  const server = createServer({ cert, key }, (request, response) => {
    const isFaulty = request.url!.includes('/services') && asked++ < times;
    if (isFaulty && fault !== 'refuses') fault(request, response);
    else response.end(request.url!.includes('persistentvolumes') ? list(RETAINED) : list());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = new URL(`https://127.0.0.1:${(server.address() as any).port}`);
  if (fault === 'refuses') await once(server.close(), 'close');
  const options = { serverIds: [], allowedEndpoints: ['127.0.0.1'], withinMs };
  const began = performance.now();
  const workload = await readWorkload({ server: url, tls: { ca } }, options);
  server.close().closeAllConnections();
  return { ...workload, asked, tookMs: performance.now() - began };
}

const status =
  (code: number): RequestListener =>
  (_, response) =>
    response.writeHead(code).end();

test.concurrent.each<[string, RequestListener]>([
  ['a 503', status(503)],
  ['a 429', status(429)],
  ['a broken connection', ({ socket }) => socket.destroy()],
  ['half a reply', ({ socket }, response) => response.write('{', () => socket.destroy())],
  ['a reply that never comes', () => {}],
])(
  '%s is not death',
  async (_, fault) => {
    expect(await ask(fault)).toMatchObject({ state: 'heard', asked: 2 });
  },
  60_000,
);

test('a refused login is not tried again', async () => {
  expect(await ask(status(401))).toMatchObject({ state: 'unheard', asked: 1 });
});

test('a refused connection is death at once', async () => {
  const { reason, tookMs } = await ask('refuses');

  expect(reason).toContain('ECONNREFUSED');
  expect(tookMs).toBeLessThan(LIMITS.workloadAttemptMs);
});

test('when the time is up, what it asked to keep still counts', async () => {
  expect(await ask(status(503), { times: Infinity, withinMs: 3000 })).toMatchObject({
    state: 'unheard',
    storage: [{ id: 'volume', retain: true }],
  });
}, 60_000);
