import { fileURLToPath } from 'node:url';
import {
  DefaultLogger,
  NativeConnection,
  Runtime,
  Worker,
  type WorkerTuner,
} from '@temporalio/worker';
import { once } from 'es-toolkit/function';
import type { Dependencies } from '../activities/dependencies.js';
import { createActivities } from '../activities/index.js';
import type { Logger } from '../clients/telemetry/log.js';
import { unreachable, workerOptions, type TemporalAccess } from '../clients/temporal/connection.js';
import { messageOf } from '../model/util/errors.js';

const BUNDLE = fileURLToPath(new URL('../workflow-bundle.js', import.meta.url));

/**
 * Activities mostly wait for a cloud, so many run at once and a slow cloud takes no other's turn.
 * Once the processor or the memory is short, more of them would only slow each other down.
 */
const TUNER: WorkerTuner = {
  tunerOptions: { targetCpuUsage: 0.8, targetMemoryUsage: 0.7 },
  activityTaskSlotOptions: { minimumSlots: 50, maximumSlots: 500, rampThrottle: '50ms' },
  workflowTaskSlotOptions: { minimumSlots: 20, maximumSlots: 40 },
};

export interface RunningWorker {
  /** Settles when the worker has stopped: by `stop`, for being idle, or by a failure. */
  ended: Promise<void>;
  stop(): Promise<void>;
}

/** A process has one runtime, and `start --from` runs a worker for each project in turn. */
const installRuntime = once((log: Logger): void => {
  const logger = new DefaultLogger('WARN', ({ message, meta = {} }) => {
    const { error, activityType, workflowId } = meta as Record<string, unknown>;
    log.warn(
      { workflow: workflowId, activity: activityType, error: error && messageOf(error) },
      `temporal: ${message}`,
    );
  });
  const logging = { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } as const;
  Runtime.install({ logger, telemetryOptions: { logging }, shutdownSignals: [] });
});

export async function startWorker(
  dependencies: Dependencies,
  temporal: TemporalAccess,
  exitWhenIdleMs?: number,
): Promise<RunningWorker> {
  installRuntime(dependencies.log);
  const connection = await NativeConnection.connect(workerOptions(temporal)).catch(
    (error: unknown) => {
      throw unreachable(temporal, error);
    },
  );

  let busyAt = performance.now();
  const worker = await Worker.create({
    connection,
    namespace: temporal.namespace,
    taskQueue: dependencies.currentSettings().taskQueue,
    workflowBundle: { codePath: BUNDLE },
    activities: createActivities(dependencies),
    interceptors: {
      activity: [
        () => ({
          inbound: {
            execute: (input, next) => next(input).finally(() => (busyAt = performance.now())),
          },
        }),
      ],
    },
    tuner: TUNER,
    maxCachedWorkflows: 300,
    // By default heartbeats are held back for 80% of their timeout, which a busy worker overruns.
    maxHeartbeatThrottleInterval: '3s',
    // Any step can be interrupted safely, so there is no need to wait long.
    shutdownGraceTime: '2s',
    shutdownForceTime: '20s',
    // How long a dead worker's workflows wait before another takes them.
    stickyQueueScheduleToStartTimeout: '3s',
  });

  const shutDown = (): void => {
    if (worker.getState() === 'RUNNING') worker.shutdown();
  };
  // Starting up is not idling: on a busy node the worker would leave before its first poll.
  busyAt = performance.now();
  const idleCheck = setInterval(() => {
    const { numInFlightActivities, numInFlightWorkflowActivations } = worker.getStatus();
    if (numInFlightActivities + numInFlightWorkflowActivations > 0) busyAt = performance.now();
    else if (performance.now() - busyAt > (exitWhenIdleMs ?? Infinity)) shutDown();
  }, 250);

  const ended = worker
    .run()
    .finally(() => clearInterval(idleCheck))
    .then(() => connection.close());
  return {
    ended,
    async stop() {
      shutDown();
      await ended;
    },
  };
}
