// The Temporal server that `run` and `start` bring up when none is configured.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { ensureProgram, TEMPORAL_CLI } from '../clients/programs/index.js';
import { connectClient, type TemporalAccess } from '../clients/temporal/connection.js';
import { CLUSTER_ATTRIBUTE, STATE_ATTRIBUTE } from '../model/teardown/workflow.js';
import { UserError } from '../model/util/errors.js';
import { lockDatabase } from './database-lock.js';

const HOST = '127.0.0.1';
const USUAL_PORT = 7233;
const USUAL_UI_PORT = 8233;
const START_TIMEOUT_MS = 120_000;
const HISTORY_RETENTION_SECONDS = 30 * 86_400;

/** Kills the server when its standard input closes, which even our own SIGKILL brings about. */
const DIE_WITH_PARENT = 'exec 3<&0; (read -r _ <&3; kill -9 $$) 2>/dev/null & exec "$@"';

export interface EmbeddedTemporal {
  access: TemporalAccess;
  ui: string;
  /** Rejects when the server ends. */
  ended: Promise<never>;
  stop(): Promise<void>;
}

export const serverArguments = (database: string, port: number, uiPort: number): string[] => [
  ...['server', 'start-dev', `--ip=${HOST}`, `--port=${port}`, `--ui-port=${uiPort}`],
  `--db-filename=${database}`,
  '--sqlite-pragma=journal_mode=WAL',
  '--sqlite-pragma=synchronous=NORMAL',
  // Without this no timer fires in under a second.
  '--dynamic-config-value=history.timerProcessorMaxTimeShift="10ms"',
  '--log-level=error',
];

const SEARCH_ATTRIBUTES = [CLUSTER_ATTRIBUTE, STATE_ATTRIBUTE].map(
  (name) => `--search-attribute=${name}=Keyword`,
);

/** The server's own default is one day. */
async function keepHistories(access: TemporalAccess): Promise<void> {
  const { connection, workflowService } = await connectClient(access);
  const config = { workflowExecutionRetentionTtl: { seconds: HISTORY_RETENTION_SECONDS as never } };
  await workflowService
    .updateNamespace({ namespace: access.namespace, config })
    .finally(() => connection.close());
}

async function launch(
  program: string,
  database: string,
  usualPorts: boolean,
): Promise<EmbeddedTemporal> {
  const port = await getPort({ host: HOST, port: usualPorts ? USUAL_PORT : 0 });
  const uiPort = await getPort({ host: HOST, port: usualPorts ? USUAL_UI_PORT : 0 });
  const command = [program, ...serverArguments(database, port, uiPort), ...SEARCH_ATTRIBUTES];
  // Detached, so that Ctrl-C reaches only us and the worker can drain first.
  const server = spawn('sh', ['-c', DIE_WITH_PARENT, 'sh', ...command], { detached: true });
  const exited = once(server, 'exit');
  let lastLine = '';
  server.stderr.on(
    'data',
    (chunk: Buffer) => (lastLine = chunk.toString().trim().split('\n').at(-1) ?? ''),
  );
  const ended = exited.then(() => {
    throw new UserError(
      `The embedded Temporal server stopped (${lastLine || 'it was killed'}). Start again. If ${database} is damaged, delete it: the records hold all that matters.`,
    );
  });
  const stop = async (): Promise<void> => {
    server.stdin.end();
    await exited;
  };

  const access = { namespace: 'default', options: { address: `${HOST}:${port}` } };
  const timedOut = sleep(START_TIMEOUT_MS, undefined, { ref: false }).then(() => {
    throw new UserError('The embedded Temporal server did not start in time. Start again.');
  });
  try {
    // It prints its addresses once it serves.
    await Promise.race([once(server.stdout.resume(), 'data'), ended, timedOut]);
    await keepHistories(access);
  } catch (error) {
    await stop();
    throw error;
  }
  return { access, ui: `http://${HOST}:${uiPort}`, ended, stop };
}

export async function startEmbeddedTemporal(
  database: string,
  say: (message: string) => void,
): Promise<EmbeddedTemporal> {
  const unlock = await lockDatabase(database);
  try {
    const program = await ensureProgram(TEMPORAL_CLI, { say });
    // Another process may take a usual port between our look at it and the server's start.
    const server = await launch(program, database, true).catch(() =>
      launch(program, database, false),
    );
    return { ...server, stop: () => server.stop().finally(unlock) };
  } catch (error) {
    unlock();
    throw error;
  }
}
