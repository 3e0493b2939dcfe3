import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { collectDefaultMetrics, register } from 'prom-client';
import { messageOf, UserError } from '../../model/util/errors.js';

/** Serves /metrics, /healthz and /readyz at `HOST:PORT`, or on every interface at `:PORT`. */
export async function serveEndpoints(
  address: string,
  whyNotReady: () => string | undefined,
): Promise<Server> {
  collectDefaultMetrics();
  async function answer(path: string | undefined): Promise<[number, string]> {
    if (path === '/metrics') return [200, await register.metrics()];
    const reason = path === '/readyz' && whyNotReady();
    if (reason) return [503, `${reason}\n`];
    return path === '/healthz' || path === '/readyz' ? [200, 'ok\n'] : [404, 'not found\n'];
  }
  const server = createServer((request, response) => {
    answer(request.url?.split('?')[0]).then(
      ([status, body]) =>
        response.writeHead(status, { 'Content-Type': register.contentType }).end(body),
      () => response.writeHead(500).end(),
    );
  });

  const [, host = '', port] = /^\[?(.*?)]?:(\d+)$/.exec(address) ?? [];
  try {
    await once(server.listen(Number(port), host || undefined), 'listening');
  } catch (error) {
    throw new UserError(
      `Cannot listen on ${address} (${messageOf(error)}). Choose another httpAddress.`,
    );
  }
  return server;
}
