import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { serverArguments } from '../../worker/embedded.js';
import { freePort, scratchFolder, Server } from './processes.js';
import { programPath } from './programs.js';

export type TemporalServer = Awaited<ReturnType<typeof startTemporal>>;

/** A real Temporal dev server with its UI, on free loopback ports. */
export async function startTemporal({ extraArgs = [] as string[] } = {}) {
  const program = await programPath('temporal');
  const folder = scratchFolder('temporal');
  const [port, uiPort] = [await freePort(), await freePort()];
  const ui = `http://127.0.0.1:${uiPort}`;
  const server = new Server(
    program,
    [...serverArguments(join(folder, 'temporal.db'), port, uiPort), ...extraArgs],
    async () => (await fetch(`${ui}/api/v1/namespaces/default`)).ok,
  );
  await server.start();

  return {
    address: `127.0.0.1:${port}`,
    ui,
    /** `kill()`, `start()` and `restart()` keep the ports and the database. */
    server,
    /** Restarts it on the same ports with an empty database. */
    async wipe() {
      await server.kill();
      for (const file of readdirSync(folder)) rmSync(join(folder, file));
      await server.start();
    },
    stop: () => server.kill(),
  };
}
