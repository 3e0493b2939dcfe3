// The calls that the product makes to its in-memory clients, and the clock that they take time from.

export interface Call {
  to: 'kubernetes' | 'cloud' | 'workload';
  method: string;
  kind: string;
}

export interface Write {
  /** Such as `delete server/ID` or `release Machine/NAME FINALIZER`. */
  verb: string;
  isDestructive: boolean;
  /** The Kubernetes object or the cloud resource. */
  object: any;
  at: number;
}

let now = 0;

/** The product's monotonic clock moves only when a test says so. */
export function useTestClock() {
  // Jest gives every test file the same `performance`, so that object itself must not change.
  Object.defineProperty(globalThis, 'performance', { value: { now: () => now } });
}

export const pass = (milliseconds: number) => void (now += milliseconds);

export class Calls {
  readonly writes: Write[] = [];
  count = 0;
  /** Runs before each call. All other calls wait for it. */
  onCall?: (call: Call) => unknown;
  private turn: Promise<unknown> = Promise.resolve();

  async before(call: Call) {
    this.count++;
    if (!this.onCall) return;
    // Only the last in line knows that nothing more can happen before it is answered.
    this.turn = this.turn.then(() => this.onCall?.(call));
    for (let awaited; awaited !== this.turn;) await (awaited = this.turn);
  }

  made(verb: string, write: Pick<Write, 'isDestructive' | 'object'>) {
    this.writes.push({ verb, ...write, at: now });
  }

  /** Does this once, just before the first call that passes the test. */
  once(test: (call: Call) => boolean, act: () => unknown) {
    this.onCall = (call) => {
      if (!test(call)) return undefined;
      this.onCall = () => undefined;
      return act();
    };
  }

  get destructive() {
    return this.writes.filter(({ isDestructive }) => isDestructive);
  }
}
