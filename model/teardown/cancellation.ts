import type { TeardownRecord } from './record.js';

/** The target of a `cancel` that was made for many teardowns. `resume -A` undoes only those. */
export const FLEET = '(with others)';

/** Stopped, but not for good. */
export const isCancelled = ({ state, handsOff }: TeardownRecord): boolean =>
  state === 'stopped' && !handsOff;

export const isCancelledWithFleet = (record: TeardownRecord): boolean =>
  isCancelled(record) &&
  record.decisions.findLast(({ action }) => action === 'cancel')?.target === FLEET;

/** Only `start` undoes a cancellation. */
export const wasStartedByHand = ({ decisions }: TeardownRecord): boolean =>
  decisions.some(({ action }) => action === 'start');

/** Who cancelled it, if the Cluster's annotation is all that tells of that. */
export const BY_ANNOTATION = 'an annotation on the Cluster';

/**
 * A worker sends a delete only within this time from the start of its last read of the record. So
 * no delete is sent once a cancellation has been on record for longer.
 */
export const PERMIT_MS = 1000;
