// Tenants write this kubeconfig, so only an address and inline credentials are taken from it.
import type { AgentOptions } from 'node:https';
import { z } from 'zod';
import { LIMITS } from '../../model/settings/limits.js';
import { UserError } from '../../model/util/errors.js';
import { parseBoolean } from '../../model/util/text.js';
import { parseYaml } from '../yaml.js';

export interface WorkloadAccess {
  server: URL;
  token?: string;
  tls: Pick<AgentOptions, 'ca' | 'cert' | 'key' | 'servername' | 'rejectUnauthorized'>;
}

/** These would run a program, read a file of ours, or send the request somewhere else. */
const REFUSED = [
  'exec',
  'auth-provider',
  'proxy-url',
  'certificate-authority',
  'client-certificate',
  'client-key',
  'tokenFile',
];

const text = z
  .string()
  .nullish()
  .transform((value) => value ?? undefined);
const base64 = text.transform((value) => (value ? Buffer.from(value, 'base64') : undefined));

const schema = z.object({
  'current-context': text,
  contexts: z.array(
    z.object({ name: z.string(), context: z.object({ cluster: z.string(), user: z.string() }) }),
  ),
  clusters: z.array(
    z.object({
      name: z.string(),
      cluster: z.looseObject({
        server: z.url({ protocol: /^https$/ }),
        'certificate-authority-data': base64,
        'tls-server-name': text,
        'insecure-skip-tls-verify': text,
      }),
    }),
  ),
  users: z.array(
    z.object({
      name: z.string(),
      user: z.looseObject({
        token: text,
        'client-certificate-data': base64,
        'client-key-data': base64,
      }),
    }),
  ),
});

/** No message quotes the file, since it holds credentials. */
export function parseKubeconfig(bytes: Buffer): WorkloadAccess {
  if (bytes.length > LIMITS.kubeconfigBytes)
    throw new UserError(`its kubeconfig is larger than ${LIMITS.kubeconfigBytes / 1024} KiB`);
  const { data: config, error } = schema.safeParse(parseYaml(bytes, 'its kubeconfig'));
  if (error) {
    const field = error.issues[0]?.path.at(-1)?.toString() ?? 'content';
    const fault = field === 'server' ? 'no https:// server' : `no usable ${field}`;
    throw new UserError(`its kubeconfig has ${fault}`);
  }

  const current = config['current-context'];
  const context = config.contexts.find(({ name }) => !current || name === current)?.context;
  const cluster = config.clusters.find(({ name }) => name === context?.cluster)?.cluster;
  const user = config.users.find(({ name }) => name === context?.user)?.user;
  if (!cluster || !user)
    throw new UserError("its kubeconfig lacks the current context's cluster or user");
  const refused = REFUSED.find((key) => cluster[key] ?? user[key]);
  if (refused) {
    throw new UserError(
      `its kubeconfig has ${refused}, and only an inline token or certificate is used`,
    );
  }

  const { origin, pathname } = new URL(cluster.server);
  return {
    server: new URL(origin + pathname),
    token: user.token?.trim(),
    tls: {
      ca: cluster['certificate-authority-data'],
      cert: user['client-certificate-data'],
      key: user['client-key-data'],
      servername: cluster['tls-server-name'],
      rejectUnauthorized: parseBoolean(cluster['insecure-skip-tls-verify'] ?? '') !== true,
    },
  };
}
