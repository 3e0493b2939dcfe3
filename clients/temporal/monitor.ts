import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection, WorkflowNotFoundError } from '@temporalio/client';
import { batched } from '../../model/util/batch.js';
import { messageOf } from '../../model/util/errors.js';
import { timestamp } from '../../model/util/time.js';
import type { Logger } from '../telemetry/log.js';
import { unreachable, type TemporalAccess } from './connection.js';

const PROBE_EVERY_MS = 5000;
const DEADLINE_MS = 10_000;

export function ignoreNotFound(error: unknown): void {
  if (!(error instanceof WorkflowNotFoundError)) throw error;
}

/** A client for a daemon, which must outlive an outage of Temporal. It emits `change` at each begin and end of one. */
export class TemporalMonitor extends EventEmitter {
  readonly client: Client;
  /** What is wrong, for a person. Undefined while Temporal works. */
  outage?: string;
  hasProbed = false;
  private readonly check = batched<undefined>(() => this.probe());
  private stopped = false;

  constructor(
    readonly access: TemporalAccess,
    readonly server: 'embedded' | 'external',
    private readonly log: Logger,
  ) {
    super();
    // Our callers try again themselves. gRPC would wait up to two minutes before it reconnects.
    const channelArgs = { 'grpc.max_reconnect_backoff_ms': PROBE_EVERY_MS };
    const connection = Connection.lazy({ ...access.options, interceptors: [], channelArgs });
    this.client = new Client({ connection, namespace: access.namespace });
    void this.keepProbing();
  }

  /** Makes the calls with a deadline. False if an outage stands in the way; that is logged already. */
  async attempt(calls: () => Promise<unknown>): Promise<boolean> {
    if (this.outage) return false;
    try {
      await this.client.withDeadline(Date.now() + DEADLINE_MS, calls);
      return true;
    } catch (error) {
      if (await this.isUp()) throw error;
      return false;
    }
  }

  async isUp(): Promise<boolean> {
    await this.check(undefined);
    return this.outage === undefined;
  }

  stop(): void {
    this.stopped = true;
  }

  private async keepProbing(): Promise<void> {
    while (!this.stopped) {
      await this.check(undefined);
      await sleep(PROBE_EVERY_MS, undefined, { ref: false });
    }
  }

  private async probe(): Promise<void> {
    const outage = await this.client.withDeadline(Date.now() + DEADLINE_MS, () => this.diagnose());
    this.hasProbed = true;
    if (this.stopped || Boolean(outage) === Boolean(this.outage)) return;
    this.outage = outage;
    if (outage) this.log.error({ error: outage }, 'Temporal is down');
    else this.log.info('Temporal is back');
    this.emit('change');
  }

  private async diagnose(): Promise<string | undefined> {
    const { workflow, workflowService } = this.client;
    try {
      // On a full disk the embedded server still answers every read.
      if (this.server === 'embedded') {
        const updateInfo = { data: { probedAt: timestamp() } };
        await workflowService.updateNamespace({ namespace: this.access.namespace, updateInfo });
      }
      // "Not found" comes from the database, so the call has passed every service that we need.
      await workflow.getHandle('capo-teardown-probe').describe().catch(ignoreNotFound);
      return undefined;
    } catch (error) {
      if (this.server === 'external') return unreachable(this.access, error).message;
      return `The embedded Temporal server cannot write (${messageOf(error)}). Check the disk of its state folder.`;
    }
  }
}
