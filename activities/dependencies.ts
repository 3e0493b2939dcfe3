import type { FleetReader } from '../clients/kubernetes/fleet.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import type { CloudAccess } from '../clients/openstack/clouds-yaml.js';
import type { Sessions } from '../clients/openstack/session.js';
import type { Logger } from '../clients/telemetry/log.js';
import type { readWorkload } from '../clients/workload/read.js';
import type { Settings } from '../model/settings/settings.js';
import type { PastTeardownReader } from '../records/past-teardowns.js';
import type { ObjectReader } from './object-reader.js';

/** The clients and settings of one process. */
export interface Dependencies {
  kube: Kube;
  objectReader: ObjectReader;
  fleet: Pick<FleetReader, 'neighboursOf'>;
  pastTeardowns: Pick<PastTeardownReader, 'besides'>;
  sessions: Pick<Sessions, 'open'>;
  readWorkload: typeof readWorkload;
  log: Logger;
  /** Called for every round of a step, so that a changed setting reaches a blocked teardown. */
  currentSettings: () => Settings;
  /** Ends the calls to the cloud that are under way. */
  signal?: AbortSignal;
  /** The operator's own credentials, from `--os-cloud`. They never leave this process. */
  localAccess?: CloudAccess;
  /** The worker inside `start` serves only these teardowns. */
  onlyUids?: string[];
}
