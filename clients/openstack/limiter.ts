import { minBy } from 'es-toolkit/array';
import { clamp } from 'es-toolkit/math';

/** For one cloud: the limit on concurrent calls, and the pause that it asked for. */
export class CloudLimiter {
  /** By the monotonic clock. */
  notBefore = 0;
  private total = 0;
  /** By project, the calls that are under way and those that wait. */
  private readonly projects = new Map<string, { running: number; waiting: (() => void)[] }>();

  constructor(
    public concurrency: number,
    public timeoutMs: number,
  ) {}

  /** Waits for its turn, and then takes room for as many calls as there is, up to `most`. */
  async run<T>(projectId: string, calls: (room: number) => Promise<T>, most = 1): Promise<T> {
    const project = this.projects.get(projectId) ?? { running: 0, waiting: [] };
    this.projects.set(projectId, project);
    await new Promise<void>((start) => {
      project.waiting.push(start);
      this.startWaiting();
    });
    const room = clamp(this.concurrency - this.total + 1, 1, most);
    project.running += room - 1;
    this.total += room - 1;
    try {
      return await calls(room);
    } finally {
      project.running -= room;
      this.total -= room;
      if (project.running + project.waiting.length === 0) this.projects.delete(projectId);
      this.startWaiting();
    }
  }

  /** The project with the fewest calls goes first. Each may always have one, even if others hang. */
  private startWaiting(): void {
    for (;;) {
      const waiting = [...this.projects.values()].filter((each) => each.waiting.length > 0);
      const next = minBy(waiting, ({ running }) => running);
      if (!next || (this.total >= this.concurrency && next.running > 0)) return;
      next.running++;
      this.total++;
      next.waiting.shift()?.();
    }
  }
}
