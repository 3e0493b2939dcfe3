// The dev server speaks no TLS, so this stands before it, as a gateway does at many sites.
import { once } from 'node:events';
import { connect, createSecureServer, type Http2Session } from 'node:http2';
import { randomUUID } from 'node:crypto';
import { freePort } from './processes.js';
import { generateCertificates } from './simulator/certificates.js';

const UNAUTHENTICATED = '16';

/** Passes calls on to a real Temporal server, but only with both a client certificate and an API key. */
export async function startTemporalGateway(upstreamAddress: string) {
  const [own, client] = [generateCertificates(), generateCertificates()];
  const apiKey = randomUUID();
  const sessions: Http2Session[] = [];
  const server = createSecureServer({ ...own, ca: client.ca, requestCert: true });
  const ignore = () => {};

  server.on('session', (session) => {
    const upstream = connect(`http://${upstreamAddress}`).on('error', ignore);
    sessions.push(session, upstream);
    session.on('close', () => upstream.destroy());
    session.on('stream', (stream, headers) => {
      stream.on('error', ignore);
      if (headers.authorization !== `Bearer ${apiKey}`) {
        const refusal = { 'content-type': 'application/grpc', 'grpc-status': UNAUTHENTICATED };
        return stream.respond(refusal, { endStream: true });
      }
      const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', ignore);
      let trailers = {};
      call.on('trailers', (received) => (trailers = received));
      call.on('response', (response) => {
        if (stream.closed || stream.destroyed) return;
        // A failure comes as headers alone.
        if (response['grpc-status']) return stream.respond(response, { endStream: true });
        stream.respond(response, { waitForTrailers: true });
        call.pipe(stream);
      });
      stream.on('wantTrailers', () => stream.sendTrailers(trailers));
      stream.on('close', () => call.destroy());
      stream.pipe(call);
    });
  });

  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${port}`,
    ca: own.ca,
    client,
    apiKey,
    close() {
      server.close();
      for (const session of sessions) session.destroy();
    },
  };
}
