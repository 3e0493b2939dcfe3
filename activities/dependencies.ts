import type { ObjectSource } from '../clients/kubernetes/cluster-objects.js';
import type { FleetReader } from '../clients/kubernetes/fleet.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import type { PastTeardownReader } from '../clients/kubernetes/past-teardowns.js';
import type { CloudAccess } from '../clients/openstack/clouds-yaml.js';
import type { Sessions } from '../clients/openstack/session.js';
import type { Logger } from '../clients/telemetry/log.js';
import type { Settings } from '../model/settings/settings.js';

export interface Dependencies {
  kube: Kube;
  /** Where a step reads its cluster's objects. */
  objectSource: ObjectSource;
  fleet: Pick<FleetReader, 'neighboursOf'>;
  pastTeardowns: Pick<PastTeardownReader, 'besides'>;
  sessions: Sessions;
  log: Logger;
  /** Called for every round of a step, so that a changed setting reaches a blocked teardown. */
  currentSettings: () => Settings;
  /** The operator's own credentials, from `--os-cloud`. They never leave this process. */
  localAccess?: CloudAccess;
  /** The worker inside `start` serves only these teardowns. */
  onlyUids?: string[];
}

/** The dependencies, with the settings as they are now. */
export interface Environment extends Dependencies {
  settings: Settings;
  signal: AbortSignal;
}

export const environmentOf = (
  dependencies: Dependencies,
  signal: AbortSignal = new AbortController().signal,
): Environment => ({ ...dependencies, settings: dependencies.currentSettings(), signal });
