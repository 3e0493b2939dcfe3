import Sequencer from '@jest/test-sequencer';

/** Without earlier timings, Jest takes a short file for a quick one. These would then run last, and alone. */
const SLOW = /\/(histories|meddling|live|undo)\.test\.ts$/;

export default class extends Sequencer {
  async sort(tests) {
    const sorted = await super.sort(tests);
    return sorted.toSorted((a, b) => SLOW.test(b.path) - SLOW.test(a.path));
  }
}
