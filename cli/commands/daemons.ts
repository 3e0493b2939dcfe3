import { letYoungGenerationGrow } from '../../clients/heap.js';
import { Cache } from '../../clients/kubernetes/cache.js';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { FleetReader } from '../../clients/kubernetes/fleet.js';
import { serveEndpoints } from '../../clients/telemetry/endpoints.js';
import { configuredTemporal, connectClient } from '../../clients/temporal/connection.js';
import { TemporalMonitor } from '../../clients/temporal/monitor.js';
import { VERSION } from '../../clients/version.js';
import { hasScope } from '../../model/settings/settings.js';
import { UsageError } from '../../model/util/errors.js';
import { Lifetime } from '../../operations/lifetime.js';
import { startObserver } from '../../operations/observe.js';
import { startStarter } from '../../starter/starter.js';
import { startEmbeddedTemporal } from '../../worker/embedded.js';
import { startWhenUp } from '../../worker/when-up.js';
import type { RunningWorker } from '../../worker/worker.js';
import { dependenciesOf } from '../dependencies.js';
import { EXIT } from '../exit-codes.js';
import type { Flags } from '../flags.js';
import { Connection } from '../connection.js';

type Role = 'run' | 'starter' | 'worker';
type DaemonFlags = Flags & { exitWhenIdle?: number };

async function serve(role: Role, flags: DaemonFlags, lifetime: Lifetime): Promise<number> {
  letYoungGenerationGrow(role !== 'starter');
  const management = new Connection({ ...flags, namespaces: flags.namespaces ?? flags.namespace });
  const { kube, settings } = management;
  const dependencies = dependenciesOf(management, { logLevel: 'info' });
  const { log } = dependencies;
  const cache = lifetime.own(new Cache(kube, log, settings.namespaces));
  dependencies.fleet = new FleetReader(kube, cache);
  if (role !== 'worker' && !hasScope(settings)) {
    throw new UsageError(
      'Say which clusters to guard, with --namespaces, --selector or --all-namespaces.',
    );
  }
  let temporal = configuredTemporal();
  if (role !== 'run' && !temporal && !settings.observe) {
    throw new UsageError(
      `A ${role} alone needs a Temporal server. Set TEMPORAL_ADDRESS, or use \`capo-teardown run\`, which brings its own.`,
    );
  }
  await kube.discovery.find(KINDS.cluster);

  let ready = false;
  let monitor: TemporalMonitor | undefined;
  const whyNotReady = (): string | undefined =>
    !ready || monitor?.hasProbed === false ? 'not ready' : monitor?.outage;
  if (settings.httpAddress) await serveEndpoints(settings.httpAddress, whyNotReady);

  let temporalUi: string | undefined;
  if (settings.observe) {
    if (role !== 'worker') lifetime.own(await startObserver(dependencies, cache));
  } else {
    if (!temporal) {
      const database = management.databasePath('temporal');
      ({ access: temporal, ui: temporalUi } = lifetime.own(
        await startEmbeddedTemporal(database, (message) => log.info(message)),
      ));
      log.info(
        { temporal: temporal.options.address, temporalUi, database },
        'no TEMPORAL_* setting, so an embedded Temporal server was started',
      );
    }
    const access = temporal;
    const startWorker = async (): Promise<RunningWorker> => {
      // The worker's libraries are large, and a starter needs none of them.
      const worker = await import('../../worker/worker.js');
      return worker.startWorker(dependencies, access, flags.exitWhenIdle);
    };
    // A worker alone can do nothing without Temporal, so it says what is wrong and exits.
    if (role === 'worker') await (await connectClient(access)).connection.close();
    monitor = lifetime.own(new TemporalMonitor(access, temporalUi ? 'embedded' : 'external', log));
    if (role === 'worker') {
      // Until the cache is full, the worker lists.
      cache.start().catch(() => undefined);
      lifetime.own(await startWorker());
    } else {
      if (role === 'run') lifetime.own(startWhenUp(monitor, startWorker));
      lifetime.own(await startStarter(dependencies, cache, monitor));
    }
  }

  ready = true;
  const { taskQueue, recordNamespace, observe } = settings;
  const where = { temporal: temporal?.options.address, temporalUi, taskQueue, recordNamespace };
  log.info({ version: VERSION, role, ...where, observe }, 'ready');
  await lifetime.over();
  ready = false;
  log.info('stopping');
  return EXIT.success;
}

export const daemon =
  (role: Role) =>
  (flags: DaemonFlags): Promise<number> =>
    Lifetime.of((lifetime) => serve(role, flags, lifetime));
