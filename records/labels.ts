// The labels of a record's ConfigMap. With them, a reader asks only for the records that concern it.
import { PREFIX } from '../model/kube/names.js';
import { leftInPlaceBy } from '../model/ownership/past-teardowns.js';
import { lastEndOf, periodsOf } from '../model/teardown/follow-ups.js';
import { remainsOf } from '../model/teardown/outcomes.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import type { ClusterRef } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';

export const RECORD_LABEL = `${PREFIX}record`;
export const NAMESPACE_LABEL = `${PREFIX}cluster-namespace`;
export const NAME_LABEL = `${PREFIX}cluster-name`;
export const STATE_LABEL = `${PREFIX}state`;
/** Every write of a record, by release 0.6.0 too, sets it to `nothing` or removes it. See resource-index.ts. */
export const LEFT_LABEL = `${PREFIX}left`;

// The records of earlier releases lack these three until a starter adds them.
export const STARTED_LABEL = `${PREFIX}started`;
export const ENDED_LABEL = `${PREFIX}ended`;
/** The ID of the project in which it kept or left something, or else `none` or `several`. */
const LEFT_IN_LABEL = `${PREFIX}left-in`;

export const NOT_CLEAN = `${RECORD_LABEL},${STATE_LABEL}!=clean`;

export const labelValue = (text: string): string =>
  text
    .replace(/[^\w.-]/g, '-')
    .slice(0, 63)
    .replace(/^[\W_]+|[\W_]+$/g, '');

/** Selectors can compare whole numbers. */
const inSeconds = (milliseconds: number): number => Math.max(0, Math.floor(milliseconds / 1000));

function leftIn(record: TeardownRecord): string {
  const projects = compact(remainsOf(record).map(({ place }) => place?.split('/')[0]));
  return projects.length > 1 ? 'several' : labelValue(projects[0] ?? 'none');
}

/** For a merge patch, in which `null` removes a label. */
export function labelsOf(record: TeardownRecord): Record<string, string | null> {
  const ended = lastEndOf(record);
  return {
    [RECORD_LABEL]: record.scope,
    [NAMESPACE_LABEL]: record.inventory.namespace,
    [NAME_LABEL]: labelValue(record.inventory.name),
    [STATE_LABEL]: record.state,
    [LEFT_LABEL]: record.state === 'clean' && leftInPlaceBy(record).length === 0 ? 'nothing' : null,
    [STARTED_LABEL]: String(inSeconds(Date.parse(record.startedAt))),
    [ENDED_LABEL]: ended ? String(inSeconds(Date.parse(ended))) : null,
    [LEFT_IN_LABEL]: ended ? leftIn(record) : null,
  };
}

export interface RecordFilter extends Partial<ClusterRef> {
  scope?: TeardownRecord['scope'];
  /** Those that may yet be acted on: a stopped one can be started again. */
  resumable?: boolean;
  states?: string[];
  /** Under way at or after this time, and before that one. */
  since?: number;
  until?: number;
  /** Those that may have kept or left something in this project. */
  leftIn?: string;
}

/** A selector cannot say "or", so the records without the newer labels need one of their own. */
export function selectorsFor(filter: RecordFilter): string[] {
  const { scope, namespace, name, resumable, states, since, until, leftIn } = filter;
  const common = compact([
    scope ? `${RECORD_LABEL}=${scope}` : RECORD_LABEL,
    resumable && `${STATE_LABEL} notin (clean,leftovers)`,
    states && `${STATE_LABEL} in (${states.join()})`,
    namespace !== undefined && `${NAMESPACE_LABEL}=${labelValue(namespace)}`,
    name !== undefined && `${NAME_LABEL}=${labelValue(name)}`,
  ]);
  const ofEnded = compact([
    since !== undefined && `${ENDED_LABEL}>${inSeconds(since - 1000)}`,
    until !== undefined && `${STARTED_LABEL}<${inSeconds(until + 1000)}`,
    leftIn && `${LEFT_IN_LABEL} in (${labelValue(leftIn)},several)`,
  ]);
  if (ofEnded.length === 0) return [common.join()];
  // In this order, a record that ends between the two listings is in both, and not in neither.
  return [[`!${ENDED_LABEL}`], [ENDED_LABEL, ...ofEnded]].map((it) => [...common, ...it].join());
}

/** Labels are cut short, rounded or missing, so the record itself has the last word. */
export function passes(record: TeardownRecord, { name, since, until }: RecordFilter): boolean {
  return (
    record.inventory.name === (name ?? record.inventory.name) &&
    periodsOf(record).some(
      ([start, end]) =>
        Date.parse(start) < (until ?? Infinity) &&
        (end === null || Date.parse(end) >= (since ?? -Infinity)),
    )
  );
}
