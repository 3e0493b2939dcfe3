// What a person at a laptop has: a clouds.yaml and a terminal.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { CloudEntry } from './cloud-api.js';
import { Child } from './processes.js';
import { BIN, type Installation } from './product.js';

/** Gives the commands of this installation a clouds.yaml for `--os-cloud`. */
export function giveClouds(product: Installation, clouds: Record<string, CloudEntry>) {
  const file = join(product.folder, 'clouds.yaml');
  writeFileSync(file, stringify({ clouds }));
  product.env.OS_CLIENT_CONFIG_FILE = file;
}

/** Runs a command on a pseudo-terminal. On SIGUSR1 it types the next of the given strings. */
const TERMINAL = `
import fcntl, json, os, pty, signal, struct, sys, termios
keys = json.loads(sys.argv[1])
pid, terminal = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack('4H', 50, int(os.environ.pop('WIDTH', 0)), 0, 0))
    os.execv(sys.argv[2], sys.argv[2:])
signal.signal(signal.SIGUSR1, lambda *_: os.write(terminal, keys.pop(0).encode()))
try:
    while output := os.read(terminal, 4096):
        os.write(1, output)
except OSError:
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
`;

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
  const command = [process.execPath, BIN, ...args, '--config', product.configFile];
  const keys = JSON.stringify(turns.map(([, typed]) => typed));
  const { PATH, HOME } = process.env;
  const child = new Child('python3', ['-c', TERMINAL, keys, ...command], {
    env: { PATH, HOME, TERM: 'xterm', ...product.env, ...env },
  });
  try {
    for (const [shown, , meanwhile] of turns) {
      await child.until(`"${shown}" is shown`, () => child.stdout.includes(shown));
      await meanwhile?.();
      child.process.kill('SIGUSR1');
    }
    const { code, stdout } = await child.finished();
    return { code, screen: stdout };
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
