// What a person at a laptop has: a clouds.yaml and a terminal.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { spawnAtTerminal } from './bin.js';
import { kubeconfigOf, untilInForce } from './chart.js';
import type { CloudEntry } from './cloud-api.js';
import { scratchFolder } from './processes.js';
import type { Installation } from './product.js';
import type { Stage } from './scene.js';

/** Gives the commands of this installation a clouds.yaml for `--os-cloud`. */
export function giveClouds(product: Installation, clouds: Record<string, CloudEntry>) {
  const file = join(product.folder, 'clouds.yaml');
  writeFileSync(file, stringify({ clouds }));
  product.env.OS_CLIENT_CONFIG_FILE = file;
}

/** A command that takes a while shows this, and erases it again. */
const PROGRESS = /(?:[^\r\n]*\(\d+ s\)[^\r\n]*\r)+(?:.\[2K)?/g;

export const CTRL_C = '\x03';

/** Waits for this to be on the screen, does what must be done meanwhile, and types. */
type Turn = [shown: string, keys: string, meanwhile?: () => Promise<unknown>];

/** Returns the exit status, and all that the terminal showed. It has a width only with WIDTH in `env`. */
export async function atTerminal(
  product: Installation,
  args: string[],
  turns: Turn[] = [],
  env: NodeJS.ProcessEnv = {},
) {
  const child = spawnAtTerminal(
    [...args, '--config', product.configFile],
    { TERM: 'xterm', ...product.env, ...env },
    turns.map(([, keys]) => keys),
  );
  try {
    for (const [shown, , meanwhile] of turns) {
      await child.until(`"${shown}" is shown`, () => child.stdout.includes(shown));
      await meanwhile?.();
      child.typeNext();
    }
    const { code, stdout } = await child.finished();
    return { code, screen: stdout.replace(PROGRESS, '') };
  } finally {
    await child.stop();
  }
}

/** Runs a command that must end with this status. A failure shows all that it said. */
export async function exits(status: number, product: Installation, ...args: string[]) {
  const { code, stdout, stderr } = await product.run(...args);
  if (code !== status) {
    throw new Error(`${args.join(' ')} ended with ${code}, not ${status}:\n${stderr}\n${stdout}`);
  }
  return { stdout, stderr };
}

/** The same, with `-o json`. Returns the document. */
export async function documentFrom(status: number, product: Installation, ...args: string[]) {
  return JSON.parse((await exits(status, product, ...args, '-o', 'json')).stdout);
}

/** Gives the function that runs a command as a user who has only these rights, in this namespace. */
export async function tenantOf({ kube, namespace, product }: Stage, rules: object[]) {
  const rbac = `/apis/rbac.authorization.k8s.io/v1/namespaces/${namespace}`;
  const metadata = { name: 'tenant', namespace };
  const binding = {
    roleRef: { kind: 'Role', name: 'tenant' },
    subjects: [{ kind: 'ServiceAccount', ...metadata }],
  };
  await kube.request('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata });
  await untilInForce(kube, [
    await kube.request('POST', `${rbac}/roles`, { metadata, rules }),
    await kube.request('POST', `${rbac}/rolebindings`, { metadata, ...binding }),
  ]);
  const KUBECONFIG = await kubeconfigOf(kube, namespace, 'tenant', scratchFolder('tenant'));
  return (...args: string[]) => product.spawn(args, undefined, { KUBECONFIG }).finished();
}
