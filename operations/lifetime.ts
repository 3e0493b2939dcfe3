import { once } from 'node:events';

/** The exit status after Ctrl-C. */
export const INTERRUPTED = 130;

interface Part {
  stop(): unknown;
  /** Settles if it stops by itself. */
  ended?: Promise<void>;
}

/** The long-running parts of a command. They last until a signal comes or one of them ends, and stop in reverse order. */
export class Lifetime {
  private readonly parts: Part[] = [];
  private readonly ending = new AbortController();
  private failure?: { error: unknown };
  readonly signal: AbortSignal = this.ending.signal;

  static async of<T>(work: (lifetime: Lifetime) => Promise<T>): Promise<T> {
    const lifetime = new Lifetime();
    const end = (): void => {
      // A second Ctrl-C means now, which is as safe as any crash.
      if (lifetime.signal.aborted) process.exit(INTERRUPTED);
      lifetime.ending.abort();
    };
    const keepAlive = setInterval(() => undefined, 3_600_000);
    process.on('SIGINT', end).on('SIGTERM', end);
    try {
      const result = await work(lifetime);
      if (lifetime.failure) throw lifetime.failure.error;
      return result;
    } finally {
      for (const part of lifetime.parts.reverse()) await Promise.allSettled([part.stop()]);
      clearInterval(keepAlive);
      process.off('SIGINT', end).off('SIGTERM', end);
    }
  }

  own<P extends Part>(part: P): P {
    this.parts.push(part);
    void part.ended
      ?.catch((error: unknown) => (this.failure ??= { error }))
      .then(() => this.ending.abort());
    return part;
  }

  async over(): Promise<void> {
    if (!this.signal.aborted) await once(this.signal, 'abort');
  }
}
