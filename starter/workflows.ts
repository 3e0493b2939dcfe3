import type { Client, WorkflowHandle } from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import { ignoreNotFound } from '../clients/temporal/monitor.js';
import { targetOfRecord } from '../model/teardown/progress.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import {
  CLUSTER_ATTRIBUTE,
  CLUSTER_WORKFLOW,
  MACHINE_WORKFLOW,
  refOf,
  STATE_ATTRIBUTE,
  WAKE_SIGNAL,
  workflowIdOf,
  type TeardownInput,
  type TeardownResult,
} from '../model/teardown/workflow.js';
import { messageOf } from '../model/util/errors.js';
import { commandLine, markdownCode } from '../model/util/text.js';

type Teardown = (input: TeardownInput) => Promise<TeardownResult>;

export interface StartOptions {
  /** The task queue of the management cluster's workers. The default is `capo-teardown`. */
  taskQueue?: string;
}

/** Clients whose namespace turned out to lack our search attributes. */
const withoutAttributes = new WeakSet<Client>();

async function start(
  client: Client,
  taskQueue: string,
  input: TeardownInput,
  machine?: string,
): Promise<WorkflowHandle<Teardown>> {
  const { uid } = input;
  const cluster = refOf(input);
  const status = commandLine('capo-teardown', 'status', cluster, ...(uid ? ['--uid', uid] : []));
  const attributes = Object.entries({
    [CLUSTER_ATTRIBUTE]: cluster,
    [STATE_ATTRIBUTE]: 'running',
  }).map(([name, value]) => ({ key: defineSearchAttributeKey(name, 'KEYWORD'), value }));
  const searchable = !withoutAttributes.has(client);
  try {
    return await client.workflow.start<Teardown>(machine ? MACHINE_WORKFLOW : CLUSTER_WORKFLOW, {
      taskQueue,
      args: [input],
      workflowId: uid ? workflowIdOf({ ...input, uid }) : `teardown/${cluster}`,
      workflowIdConflictPolicy: 'USE_EXISTING',
      staticSummary: machine
        ? `Free the machine ${markdownCode(machine)}`
        : `Tear down ${markdownCode(cluster)}`,
      staticDetails: `For every resource, its verdict and the evidence: ${markdownCode(status)}`,
      typedSearchAttributes: searchable ? attributes : [],
    });
  } catch (error) {
    if (!searchable || !/search attribute/i.test(messageOf((error as Error).cause ?? error)))
      throw error;
    withoutAttributes.add(client);
    return start(client, taskQueue, input, machine);
  }
}

/**
 * Starts the teardown of a Cluster that has been deleted, or joins the one that is under way.
 * The workflow fails with `Refused` if the Cluster is alive.
 */
export function startTeardown(
  client: Client,
  { namespace, name, uid }: TeardownInput,
  { taskQueue = 'capo-teardown' }: StartOptions = {},
): Promise<WorkflowHandle<Teardown>> {
  return start(client, taskQueue, { namespace, name, uid });
}

/** The workflows behind records. */
export class Workflows {
  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {}

  async ensure(record: TeardownRecord): Promise<void> {
    const begin = (): ReturnType<typeof start> =>
      start(this.client, this.taskQueue, targetOfRecord(record), record.machine?.name);
    const run = await begin();
    // `start` has a task queue of its own. A run on the other side's queue would find no worker.
    if (!record.heldByStartUntil || (await run.describe()).taskQueue === this.taskQueue) return;
    await run.terminate(`It continues on the task queue ${this.taskQueue}.`).catch(ignoreNotFound);
    await begin();
  }

  /** Gives the workflow of a final record a moment to end, so that its history is whole. */
  async settled(record: TeardownRecord): Promise<void> {
    await this.client
      .withDeadline(Date.now() + 5000, () => this.handleOf(record).result())
      .catch(() => undefined);
  }

  async wake(record: TeardownRecord): Promise<void> {
    await this.handleOf(record).signal(WAKE_SIGNAL).catch(ignoreNotFound);
  }

  private handleOf(record: TeardownRecord): WorkflowHandle {
    return this.client.workflow.getHandle(workflowIdOf(targetOfRecord(record)));
  }
}
