import { MOVE_ANNOTATION, PAUSED_ANNOTATION, PREFIX } from './names.js';
import {
  isAnnotated,
  isDeleting,
  kubectlArgs,
  labelOf,
  membersOf,
  pathOf,
  type Cluster,
  type ClusterObjects,
  type KubeObject,
} from './objects.js';
import { shell, type Obstacle } from './obstacles.js';
import { isIgnored } from './policy.js';
import type { TeardownRecord } from './record.js';

export const VANISHED_WHILE_PAUSED =
  'The Cluster vanished while paused or ignored, as it does in a move.';

export type Intent =
  | { act: 'proceed' }
  | { act: 'pause'; obstacle: Obstacle }
  /** For good. */
  | { act: 'stop'; reason: string };

function pausedBy(object: KubeObject, how: string, [verb, ...undo]: [string, ...string[]]): Intent {
  return {
    act: 'pause',
    obstacle: {
      cause: 'paused',
      ends: 'never',
      kind: object.kind,
      id: pathOf(object),
      reason: `${labelOf(object)} has ${how}`,
      remedy: `Unless it is being moved, undo that: ${shell('kubectl', verb, ...kubectlArgs(object), ...undo)}`,
    },
  };
}

/** `start` overrides the `ignore` that it finds, and not one that is set afterwards. */
export function optsOut(cluster: Cluster, record: TeardownRecord | undefined): boolean {
  const overridden =
    record?.decisions.some(({ action }) => action === 'start') && record.ignoreOverridden !== false;
  return isIgnored(cluster.metadata.annotations) && !overridden;
}

/** Whether somebody deleted this, and still means it. `clusterctl move` looks like a deletion. */
export function intentOf(record: TeardownRecord, objects: ClusterObjects): Intent {
  const { cluster } = objects;
  const all = [...(cluster ? [cluster] : []), ...membersOf(objects)];

  const moved = all.find((object) => isAnnotated(object, MOVE_ANNOTATION));
  if (moved) return { act: 'stop', reason: `${labelOf(moved)} was deleted by clusterctl move.` };
  if (!cluster && record.clusterPaused) {
    return { act: 'stop', reason: VANISHED_WHILE_PAUSED };
  }
  if (record.scope === 'cluster' && cluster && !isDeleting(cluster)) {
    return { act: 'stop', reason: 'Nobody deleted the Cluster.' };
  }
  if (record.scope === 'machine') {
    if (!cluster || isDeleting(cluster))
      return { act: 'stop', reason: "The Cluster's own teardown takes over." };
    const living = [...objects.machines, ...objects.openStackMachines].find(
      (object) => !isDeleting(object),
    );
    if (living) return { act: 'stop', reason: `Nobody deleted ${labelOf(living)}.` };
  }

  if (cluster?.spec?.paused) {
    return pausedBy(cluster, 'spec.paused', [
      'patch',
      '--type=merge',
      '-p={"spec":{"paused":false}}',
    ]);
  }
  const paused = all.find((object) => isAnnotated(object, PAUSED_ANNOTATION));
  if (paused) {
    const how = `the annotation ${PAUSED_ANNOTATION}`;
    return pausedBy(paused, how, ['annotate', `${PAUSED_ANNOTATION}-`]);
  }
  if (cluster && optsOut(cluster, record)) {
    return pausedBy(cluster, `the annotation ${PREFIX}ignore`, ['annotate', `${PREFIX}ignore-`]);
  }
  return { act: 'proceed' };
}

export const isPaused = ({ cluster }: Pick<ClusterObjects, 'cluster'>): boolean =>
  Boolean(cluster?.spec?.paused) || isAnnotated(cluster, PAUSED_ANNOTATION);
