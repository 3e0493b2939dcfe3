// The first draft of a record, from what the cache knows before anything vanishes.
import {
  readCandidates,
  readClusterObjects,
  type ObjectSource,
} from '../clients/kubernetes/cluster-objects.js';
import { isPaused } from '../model/intent.js';
import { groupMachines, narrowToMachine, objectsOf } from '../model/machines.js';
import { targetOf } from '../model/membership.js';
import { isDeleting, type Cluster, type ClusterObjects } from '../model/objects.js';
import { judgeHeatStacks } from '../model/ownership/heat-stack-objects.js';
import { newRecord } from '../model/progress.js';
import type { TeardownRecord } from '../model/record.js';
import type { ClusterRef } from '../model/runs.js';
import { adoptHeatStacks, emptySubject, observe, type Subject } from '../model/subject.js';
import type { Cache } from './cache.js';

export const objectsIn = (source: ObjectSource, cluster: Cluster): Promise<ClusterObjects> =>
  readClusterObjects(source, targetOf(cluster), new Set());

export function currentObjects(cache: Cache, ref: ClusterRef): Promise<ClusterObjects> {
  const cluster = cache.cluster(ref);
  return cluster
    ? objectsIn(cache.objects, cluster)
    : readCandidates(cache.objects, ref, 'cluster');
}

export function subjectOf(cache: Cache, cluster: Cluster, objects: ClusterObjects): Subject {
  const target = targetOf(cluster);
  const subject = observe(emptySubject(target), objects);
  if (objects.heatStacks.length === 0) return subject;

  const siblings = cache
    .clusters(target.namespace)
    .filter(({ metadata }) => metadata.uid !== target.uid)
    .map(({ metadata }) => metadata.name);
  const judged = judgeHeatStacks(objects.heatStacks, {
    clusterUid: target.uid,
    subject,
    siblings,
    holdsName: true,
    rulings: new Map(),
  });
  return adoptHeatStacks(
    subject,
    judged.filter(({ finding }) => finding.claim?.proven),
  );
}

export async function clusterRecord(cache: Cache, cluster: Cluster): Promise<TeardownRecord> {
  const objects = await objectsIn(cache.withDeparted(cluster), cluster);
  return {
    ...newRecord(targetOf(cluster), new Date().toISOString()),
    subject: subjectOf(cache, cluster, objects),
    clusterPaused: isPaused({ cluster }) || undefined,
  };
}

export interface DeletingMachine {
  uid: string;
  /** Since when its Machine and its OpenStackMachine have both been deleting. */
  since: number;
  record: () => Promise<TeardownRecord>;
}

export function deletingMachines(cluster: Cluster, objects: ClusterObjects): DeletingMachine[] {
  return [...groupMachines(objects)].flatMap(([name, group]) => {
    const { machine, openStackMachine } = group;
    if (!machine || !openStackMachine || ![machine, openStackMachine].every(isDeleting)) return [];
    const { uid } = machine.metadata;
    const since = Math.max(
      ...[machine, openStackMachine].map(({ metadata }) =>
        Date.parse(metadata.deletionTimestamp ?? ''),
      ),
    );
    const record = (): Promise<TeardownRecord> => {
      const blank = newRecord({ ...targetOf(cluster), uid }, new Date().toISOString(), 'machine');
      const its = narrowToMachine(
        objects,
        new Set(objectsOf(group).map(({ metadata }) => metadata.uid)),
      );
      const subject = observe(blank.subject, its);
      return Promise.resolve({
        ...blank,
        subject,
        machine: { name, clusterUid: cluster.metadata.uid },
      });
    };
    return [{ uid, since, record }];
  });
}
