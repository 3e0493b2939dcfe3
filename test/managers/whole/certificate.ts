import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child, scratchFolder } from '../../support/processes.js';

export type Certificate = Awaited<ReturnType<typeof selfSigned>>;

/** An authority, with the key that KubeadmControlPlane needs, that can also serve as `host`. */
export async function selfSigned(host: string) {
  const folder = scratchFolder('certificate');
  const [certFile, keyFile] = [join(folder, 'tls.crt'), join(folder, 'tls.key')];
  const { code, stderr } = await new Child('openssl', [
    ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '30'],
    ...['-subj', `/CN=${host}`, '-addext', `subjectAltName=DNS:${host}`],
    ...['-out', certFile, '-keyout', keyFile],
  ]).finished();
  if (code !== 0) throw new Error(`openssl ended with status ${code}:\n${stderr}`);
  const [cert, key] = [certFile, keyFile].map((file) => readFileSync(file, 'utf8'));
  return { cert, key, certFile, keyFile };
}
