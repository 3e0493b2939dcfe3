// All that reads a record of an earlier release. Two releases may have written parts of one record,
// so each part is recognised by itself. A second upgrade changes nothing.
import { omit, pickBy } from 'es-toolkit/object';
import type { MachineFacts } from '../model/kube/machines.js';
import { ADDED_BY_UPGRADE, isFinished, isPastStepOf, stepOf } from '../model/teardown/progress.js';
import type { Finding, StepStatus, TeardownRecord } from '../model/teardown/record.js';
import { stepsOf } from '../model/teardown/scope.js';
import { CLUSTER_STEPS, STEP_NAMES, STEPS, type StepName } from '../model/teardown/steps.js';

/** A record as its ConfigMap holds it. */
export interface StoredForm extends Omit<TeardownRecord, 'inventory'> {
  subject: TeardownRecord['inventory'];
  /** Release 0.1.0 recorded a place without checking that the cluster is there. */
  placesChecked?: true;
}

/** Release 0.1.0 proved these kinds by weaker rules, unless they were a machine's. */
const WEAKLY_PROVEN = ['volume', 'snapshot', 'floating-ip', 'load-balancer'];

function currentSteps(record: TeardownRecord): StepStatus[] {
  // Any other record can still be resumed.
  if (record.state === 'clean') return record.steps.filter(({ name }) => STEP_NAMES.includes(name));
  const hasPassed = (name: StepName): boolean =>
    CLUSTER_STEPS.some(
      (later) => STEPS[later].after.includes(name) && isFinished(stepOf(record, later)),
    );
  const added = (name: StepName): StepStatus =>
    hasPassed(name)
      ? { name, state: 'skipped', note: 'it was added after the teardown had passed this point' }
      : { name, state: 'pending', note: ADDED_BY_UPGRADE };
  return stepsOf(record).map((name) => stepOf(record, name) ?? added(name));
}

/** Release 0.1.0 recorded no `answers`. */
function upgradeFinding(finding: Finding, record: TeardownRecord): void {
  const { kind, claim, verdict, place, reason } = finding;
  // It did not say why it kept something in the cloud, so any reason may have been a request.
  if (verdict === 'kept' && place && isPastStepOf(finding, record)) finding.keptForGood ??= reason;
  if (claim?.proven && claim.machine === undefined && WEAKLY_PROVEN.includes(kind))
    claim.mustBeProvenAgain = true;
  // It noted a collision by leaving the name on a volume that it could not prove.
  if (kind === 'volume' && claim?.proven === false && claim.cloudName !== undefined)
    claim.nameCollision = true;
}

/** Release 0.1.0 named no provider. A second UID or a port can only come from CAPO's objects. */
function upgradeMachine(machine: MachineFacts): void {
  if (machine.role !== 'bastion' && (machine.uids.length > 1 || machine.portIds.length > 0))
    machine.provider ??= 'CAPO';
}

/** Changes the parts of `stored` in place. */
export function upgrade(stored: StoredForm): TeardownRecord {
  const record = { ...omit(stored, ['subject', 'placesChecked']), inventory: stored.subject };
  record.steps = currentSteps(record);
  for (const finding of record.resources) if (!finding.answers) upgradeFinding(finding, record);
  record.inventory.machines.forEach(upgradeMachine);
  const isShown = (place: string | undefined): boolean =>
    record.resources.some((finding) => finding.place === place && finding.claim?.proven);
  if (!stored.placesChecked) record.places = pickBy(record.places, isShown);
  return record;
}

export function storedFormOf({ inventory, ...record }: TeardownRecord): StoredForm {
  // During an upgrade, an old worker may still be the one that records the first place.
  const placesChecked = Object.keys(record.places).length > 0 || undefined;
  return { ...record, subject: inventory, placesChecked };
}
