// What becomes of a deletion with no capo-teardown.
import { eventually } from '../../support/eventually.js';
import { ref, type KubeObject } from '../../support/kube.js';
import type { WholeCluster } from './cluster.js';
import { holdingsOf, label, without, type Holding } from './holdings.js';

/** Several times the longest interval at which the managers poll. */
const STUCK_AFTER_MS = 90_000;

function describe({ kind, metadata, status }: KubeObject) {
  const deleting = status?.conditions?.find(({ type }: any) => type === 'Deleting');
  const state = metadata.deletionTimestamp ? (deleting?.reason ?? 'deleting') : 'not deleted';
  return `${kind} ${metadata.name}: ${state}; held by ${metadata.finalizers?.join(', ') ?? 'nothing'}`;
}

/** Waits until every object is gone or nothing moves any more, and says what is left. */
export async function watchStockAlone(cluster: WholeCluster, before: Holding[], since: number) {
  let [seen, movedAt] = ['', since];
  async function settled() {
    const objects = (await cluster.objects()).map(describe);
    const left = without(await holdingsOf(cluster.project.api), before).map(label);
    const now = JSON.stringify([objects.sort(), left.sort()]);
    if (now !== seen) [seen, movedAt] = [now, Date.now()];
    return (objects.length === 0 || Date.now() - movedAt > STUCK_AFTER_MS) && { objects, left };
  }
  const { objects, left } = await eventually('the deletion to end or stall', settled, {
    everyMs: 5000,
  });
  const namespace = await cluster.kube.get(ref('Namespace', undefined, cluster.namespace));
  const seconds = Math.round((movedAt - since) / 1000);
  const listed = (lines: string[]) => lines.map((line) => `  ${line}`);
  return [
    objects.length === 0
      ? `Finished after ${seconds} s.`
      : `HUNG: the last change came after ${seconds} s, and none in the next ${STUCK_AFTER_MS / 1000} s.`,
    `The namespace is ${namespace?.status.phase ?? 'gone'}.`,
    ...[`Left in Kubernetes (${objects.length}):`, ...listed(objects)],
    ...[`Left in the cloud (${left.length}):`, ...listed(left)],
  ].join('\n');
}
