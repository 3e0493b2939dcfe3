import { ourCommand } from '../util/text.js';
import type { TeardownRecord } from './record.js';
import { isFinal } from './workflow.js';

/** The target of a `cancel` that was made for many teardowns. `resume -A` undoes only those. */
export const FLEET = '(with others)';

/** Stopped, but not for good. */
export const isCancelled = ({ state, handsOff }: TeardownRecord): boolean =>
  state === 'stopped' && !handsOff;

/** Neither under way nor cancelled. */
export const isSettled = (record: TeardownRecord): boolean =>
  isFinal(record.state) && !isCancelled(record);

export const isCancelledWithFleet = (record: TeardownRecord): boolean =>
  isCancelled(record) &&
  record.decisions.findLast(({ action }) => action === 'cancel')?.target === FLEET;

/** Only `start` undoes a cancellation. */
export const wasStartedByHand = ({ decisions }: TeardownRecord): boolean =>
  decisions.some(({ action }) => action === 'start');

/** Who cancelled it, if the Cluster's annotation is all that tells of that. */
export const BY_ANNOTATION = 'an annotation on the Cluster';

/** Who cancelled it, if the Cluster was deleted before we guarded it. */
export const BY_SKIP_SETTING = 'the setting skipAlreadyDeleting';

/** It has never begun, and no person has said whether it should. */
export const waitsForStart = ({
  state,
  decisions,
}: Pick<TeardownRecord, 'state' | 'decisions'>): boolean =>
  state === 'stopped' &&
  decisions.findLast(({ action }) => action === 'cancel' || action === 'start')?.by ===
    BY_SKIP_SETTING;

export const askForStart = (cluster: string): string =>
  `The Cluster ${cluster} was deleted before it was guarded, and may still be in use. Its teardown waits. See what it would delete with ${ourCommand('plan', cluster)}, and begin it with ${ourCommand('start', cluster)}.`;

/**
 * A worker sends a delete only within this time from the start of its last read of the record. So
 * no delete is sent once a cancellation has been on record for longer.
 */
export const PERMIT_MS = 1000;
