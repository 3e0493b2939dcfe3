import type { Violation } from './judge.js';
import { OFFENCES } from './judge.js';
import type { KubeTap } from './kube-tap.js';

const MOST_DETAILS = 8;

export const seconds = (milliseconds: number) => `${(milliseconds / 1000).toFixed(1)} s`;

/** Prints each failure as it comes, and the totals at the end. */
export class Tally {
  judged = 0;
  readonly failed: string[] = [];
  private readonly violations: Violation[] = [];

  add(name: string, violations: Violation[]) {
    this.judged++;
    if (violations.length > 0) this.fail(name, violations);
  }

  /** Says whether all is well. */
  close({ strays }: KubeTap) {
    const foreign = strays.map(({ method, namespace, plural, name }) => ({
      offence: 'foreign write' as const,
      detail: `${method} ${plural} ${namespace}/${name}`,
    }));
    if (foreign.length > 0) this.fail('outside every cluster', foreign);

    console.log(`${this.judged} teardowns judged:`);
    for (const offence of OFFENCES) {
      const found = this.violations.filter((violation) => violation.offence === offence);
      console.log(`${String(found.length).padStart(7)}  ${offence}`);
    }
    if (this.failed.length > 0) console.log(`FAILED: ${this.failed.join(', ')}`);
    return this.failed.length === 0;
  }

  private fail(name: string, violations: Violation[]) {
    this.failed.push(name);
    this.violations.push(...violations);
    console.log(`FAILED: ${name}`);
    for (const { offence, detail } of violations.slice(0, MOST_DETAILS))
      console.log(`  ${offence}: ${detail}`);
  }
}
