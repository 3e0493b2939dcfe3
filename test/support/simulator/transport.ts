// Sockets: listening, and sending a reply well or badly.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import type { Reply } from './service.js';

export type Listener = { server: http.Server; origin: string; close(): Promise<void> };

export async function listen(host: string, tls?: { key: string; cert: string }): Promise<Listener> {
  const server = tls ? https.createServer(tls) : http.createServer();
  // Closing an idle connection can race with its reuse. That would be a fault nobody asked for.
  server.keepAliveTimeout = 0;
  await once(server.listen({ host, port: 0, backlog: 4096 }), 'listening');
  return {
    server,
    origin: `${tls ? 'https' : 'http'}://${host}:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

function* padded(body: Buffer, padding: number) {
  const spaces = Buffer.alloc(2 ** 16, ' ');
  for (let left = padding; left > 0; left -= spaces.length) yield spaces.subarray(0, left);
  yield body;
}

/** Fixes the body as it is now, so that a reply that is held back does not show later changes. */
export const frozen = (reply: Reply): Reply =>
  typeof reply.body === 'object'
    ? { ...reply, body: JSON.parse(JSON.stringify(reply.body)) }
    : reply;

export function send(response: http.ServerResponse, reply: Reply): void {
  const { status, headers, delivery, padding } = reply;
  const body = Buffer.from(
    typeof reply.body === 'string' ? reply.body : (JSON.stringify(reply.body) ?? ''),
  );
  if (delivery === 'hang') return;
  if (delivery === 'reset' || (delivery === 'cut-off' && body.length === 0))
    return void response.destroy();

  response.writeHead(status, {
    ...(body.length > 0 && { 'Content-Type': 'application/json' }),
    ...(!padding && status !== 204 && { 'Content-Length': body.length }),
    ...headers,
  });
  if (padding) Readable.from(padded(body, padding)).pipe(response);
  else if (delivery === 'cut-off')
    response.write(body.subarray(0, body.length >> 1), () => response.destroy());
  else response.end(body);
}
