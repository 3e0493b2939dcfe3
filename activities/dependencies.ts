import type { ObjectSource } from '../clients/kubernetes/cluster-objects.js';
import type { FleetReader } from '../clients/kubernetes/fleet.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import type { PastTeardownReader } from '../clients/kubernetes/past-teardowns.js';
import type { CloudAccess } from '../clients/openstack/clouds-yaml.js';
import type { Sessions } from '../clients/openstack/session.js';
import type { Logger } from '../clients/telemetry/log.js';
import type { Settings } from '../model/settings.js';

export interface Dependencies {
  kube: Kube;
  /** Where a pass reads its cluster's objects. */
  objects: ObjectSource;
  fleet: Pick<FleetReader, 'neighboursOf'>;
  pastTeardowns: Pick<PastTeardownReader, 'besides'>;
  sessions: Sessions;
  log: Logger;
  /** Asked again for every pass, so that a new rule reaches a blocked run. */
  settings: () => Settings;
  /** The operator's own credentials, from `--os-cloud`. They never leave this process. */
  localAccess?: CloudAccess;
  /** A worker that `start` brings serves the runs that it was brought for, and no other. */
  onlyUids?: string[];
}
