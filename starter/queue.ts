import pLimit from 'p-limit';
import { hasStatus } from '../clients/kubernetes/errors.js';
import type { Logger } from '../clients/telemetry/log.js';
import { messageOf } from '../model/util/errors.js';

const CONCURRENCY = 16;
const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 15_000;
/** A thousand machines change at once, and one reconcile covers many of them. */
const REST_MS = 100;

/** Brings one key to its wanted state. It may return the milliseconds until it should run again. */
type Reconcile = (key: string) => Promise<number | undefined>;

/** A controller's work queue: a key runs once at a time, and again if it changed meanwhile or failed. */
export class WorkQueue {
  private readonly limit = pLimit(CONCURRENCY);
  private readonly urgentLimit = pLimit(CONCURRENCY);
  private readonly states = new Map<string, 'queued' | 'running' | 'stale'>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly failures = new Map<string, number>();
  private stopped = false;

  constructor(
    /** What a key is, for the log. */
    private readonly noun: string,
    private readonly log: Logger,
    private readonly reconcile: Reconcile,
    /** Such a key does not wait behind the others. */
    private readonly isUrgent: (key: string) => boolean = () => false,
  ) {}

  add(key: string): void {
    clearTimeout(this.timers.get(key));
    this.timers.delete(key);
    const state = this.states.get(key);
    if (state === 'running') this.states.set(key, 'stale');
    const isUrgent = this.isUrgent(key);
    if (state && !(state === 'queued' && isUrgent)) return;
    this.states.set(key, 'queued');
    void (isUrgent ? this.urgentLimit : this.limit)(() => this.run(key));
  }

  stop(): void {
    this.stopped = true;
  }

  private async run(key: string): Promise<void> {
    if (this.stopped || this.states.get(key) !== 'queued') return;
    this.states.set(key, 'running');
    let againInMs: number | undefined;
    try {
      againInMs = await this.reconcile(key);
      this.failures.delete(key);
    } catch (error) {
      const failures = this.failures.get(key) ?? 0;
      this.failures.set(key, failures + 1);
      againInMs = Math.min(FIRST_RETRY_MS * 2 ** failures, MAX_RETRY_MS);
      // A conflict only means that our cache was behind.
      if (!hasStatus(error, 409))
        this.log.warn({ [this.noun]: key, error: messageOf(error) }, 'will try again');
    }
    setTimeout(() => this.finish(key, againInMs), REST_MS).unref();
  }

  private finish(key: string, againInMs: number | undefined): void {
    const stale = this.states.get(key) === 'stale';
    this.states.delete(key);
    if (stale) this.add(key);
    else if (againInMs !== undefined) {
      const timer = setTimeout(() => this.add(key), Math.min(againInMs, 2 ** 31 - 1));
      this.timers.set(key, timer.unref());
    }
  }
}
