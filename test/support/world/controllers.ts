// Small stand-ins for the controllers that run beside the product.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../kube.js';
import type { TestCluster } from './index.js';

/** Repeats `reconcile`. The function that it returns stops it, and throws what it threw. */
export function standIn(reconcile: () => Promise<unknown>) {
  let running = true;
  const loop = (async () => {
    while (running) {
      await reconcile();
      await sleep(300);
    }
  })();
  loop.catch(() => {});
  return () => {
    running = false;
    return loop;
  };
}

/** For each deleted HeatStack, deletes its stack and then lets it go with `letGo`. */
export function heatOperator(
  { kube, namespace, project }: TestCluster,
  letGo: (object: KubeObject) => Promise<unknown> = (object) => kube.removeFinalizers(object),
) {
  return standIn(async () => {
    for (const object of await kube.list('HeatStack', namespace)) {
      if (!object.metadata.deletionTimestamp) continue;
      await project.made.find(({ id }) => id === object.status?.stack.id)?.remove();
      await letGo(object);
    }
  });
}
