// What keeps Cluster API and CAPO from deleting a cluster before its teardown lets them.
import { X509Certificate } from 'node:crypto';
import { attempt } from 'es-toolkit/util';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { controlPlaneOf } from '../clients/kubernetes/hold.js';
import type { Kube } from '../clients/kubernetes/kube.js';
import { readSecret } from '../clients/kubernetes/secrets.js';
import {
  addWorkloadHook,
  kubeconfigSecretOf,
  machinesToHook,
  removeWorkloadHook,
} from '../clients/kubernetes/workload-hook.js';
import { isHeld } from '../model/kube/guard.js';
import { CREATED_ANNOTATION } from '../model/kube/names.js';
import {
  isDeleting,
  namespaceOf,
  type Cluster,
  type ClusterObjects,
  type KubeObject,
  type Secret,
} from '../model/kube/objects.js';
import type { Settings } from '../model/settings/settings.js';
import { intentOf } from '../model/teardown/intent.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { createdAt } from '../model/teardown/undo-window.js';
import { isFinal } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { holdLabelOf, type Marks } from './guards.js';

/** Cluster API dates its certificates back by this much. */
const BACKDATED_MS = 5 * 60_000;

/** A cluster that comes from a management cluster without us brings no annotation, but it brings its CA. */
async function issuedAt(kube: Kube, cluster: Cluster): Promise<number> {
  const name = `${cluster.metadata.name}-ca`;
  const secret = await kube.get<Secret>(KINDS.secret, namespaceOf(cluster), name);
  const pem = Buffer.from(secret?.data?.['tls.crt'] ?? '', 'base64');
  const [, certificate] = attempt(() => new X509Certificate(pem));
  return certificate ? Date.parse(certificate.validFrom) + BACKDATED_MS : Infinity;
}

/** What a living Cluster gets with its guard; undefined if it has that. */
export async function missingMarks(kube: Kube, cluster: Cluster): Promise<Marks | undefined> {
  if (isHeld(cluster)) return undefined;
  const created = new Date(Math.min(createdAt(cluster), await issuedAt(kube, cluster)));
  return {
    labels: holdLabelOf(cluster),
    annotations: { [CREATED_ANNOTATION]: created.toISOString() },
  };
}

/** Labels the control plane and the OpenStackCluster for the hold, and returns them. */
export async function holdOwners(
  kube: Kube,
  cluster: Cluster,
  { infrastructure }: ClusterObjects,
): Promise<KubeObject[]> {
  const owners = compact([await controlPlaneOf(kube, cluster), infrastructure]);
  for (const owner of owners.filter((it) => !isHeld(it) && !isDeleting(it)))
    await kube.patch(owner, { metadata: { labels: holdLabelOf(cluster) } });
  return owners;
}

/**
 * For where no admission policy holds them: our hook keeps all Machines during the undo window, and
 * else the control plane until the workload cluster has been asked.
 */
export async function hookMachines(
  { kube, settings }: { kube: Kube; settings: Settings },
  record: TeardownRecord,
  objects: ClusterObjects,
): Promise<void> {
  const { machines } = objects;
  if (record.undoWindow?.notGuaranteed) return addWorkloadHook(kube, machines);
  const waitsForAnswer = settings.workload === 'read' && !record.workload && !isFinal(record.state);
  if (!waitsForAnswer || intentOf(record, objects).act !== 'proceed')
    return removeWorkloadHook(kube, machines);
  const unheld = machinesToHook(machines);
  const kubeconfig = kubeconfigSecretOf(record.inventory);
  if (unheld.length > 0 && (await readSecret(kube, kubeconfig, settings.recordNamespace)))
    await addWorkloadHook(kube, unheld);
}
