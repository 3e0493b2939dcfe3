import { readCandidates, type ObjectSource } from '../clients/kubernetes/cluster-objects.js';
import type { ClusterObjects } from '../model/kube/objects.js';
import type { Target } from '../model/teardown/workflow.js';

/** No read serves for longer. */
const KEEP_MS = 5000;

interface Read {
  /** By the monotonic clock. */
  beganAt: number;
  objects: Promise<ClusterObjects>;
}

/** Reads a cluster's objects. That takes a dozen requests, so the steps of its teardown share each read. */
export class ObjectReader {
  /** By the Cluster's UID. */
  private readonly latest = new Map<string, Read>();

  constructor(readonly source: ObjectSource) {}

  /** The answer shows every change that was made before `since`, by the monotonic clock. */
  read(target: Target, since = -Infinity): Promise<ClusterObjects> {
    const beganAt = performance.now();
    const latest = this.latest.get(target.uid);
    if (latest && latest.beganAt > Math.max(since, beganAt - KEEP_MS)) return latest.objects;

    const read = { beganAt, objects: readCandidates(this.source, target) };
    const expire = (): void => {
      if (this.latest.get(target.uid) === read) this.forget(target.uid);
    };
    read.objects.then(() => setTimeout(expire, KEEP_MS).unref(), expire);
    this.latest.set(target.uid, read);
    return read.objects;
  }

  /** Call it when the objects have changed, or are expected to. */
  forget(clusterUid: string): void {
    this.latest.delete(clusterUid);
  }
}
