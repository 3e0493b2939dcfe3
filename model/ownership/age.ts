// What is older than the cluster was not made by it.
import { capo } from '../cloud/markers.js';
import type { CloudResource } from '../cloud/resources.js';
import { compact } from '../util/collections.js';
import type { Knowledge } from './knowledge.js';

/** In milliseconds. */
export interface Birth {
  /** The earliest sign of the cluster. */
  earliest: number;
  /**
   * Since when it has surely existed. This is later when its network is older than all its servers
   * and its Cluster: it may have been moved, or may have adopted the network of an earlier cluster.
   */
  certain: number;
  /** CAPO made nothing that lasts, so a cluster that was moved may be older than all its signs. */
  mayBeEarlier?: true;
}

const oldest = (times: (string | undefined)[]): number =>
  compact(times).reduce((first, time) => Math.min(first, Date.parse(time)), Infinity);

export function birthOf(
  { inventory, workload, earlier }: Knowledge,
  listed: CloudResource[],
): Birth | undefined {
  const { name, qualifiedName, recorded, machines } = inventory;
  const capoNames = [
    capo.network(qualifiedName),
    capo.loadBalancer(qualifiedName),
    ...capo.securityGroups(qualifiedName),
  ];
  const inStatus = new Set(recorded.filter(({ slot }) => slot).map(({ id }) => id));
  // A machine that was handed over from an older cluster keeps that cluster's name.
  const ofMachines = new Set(
    machines
      .filter((machine) => machine.provider !== 'other' && machine.name.startsWith(`${name}-`))
      .flatMap(({ serverIds, portIds }) => [...serverIds, ...portIds]),
  );
  const oldestThat = (counts: (it: { id: string; name: string }) => boolean): number =>
    oldest([...earlier.filter(counts), ...listed.filter(counts)].map(({ createdAt }) => createdAt));
  const infrastructure = oldestThat((it) => inStatus.has(it.id) && capoNames.includes(it.name));
  const servers = oldestThat(({ id }) => ofMachines.has(id));
  const running = Math.min(servers, oldest([inventory.createdAt, workload?.createdAt]));

  // The cloud's own clock comes first: the others count only where CAPO made nothing that lasts.
  if (infrastructure === Infinity)
    return running === Infinity
      ? undefined
      : { earliest: running, certain: running, mayBeEarlier: true };
  return {
    earliest: Math.min(infrastructure, servers),
    certain: running === Infinity ? infrastructure : Math.max(infrastructure, running),
  };
}

export function olderThan(resource: { createdAt?: string }, time: number | undefined): boolean {
  return time !== undefined && Date.parse(resource.createdAt ?? '') < time;
}

/** Whether a part was made together with its resource. Without both times, it was not. */
export const cameWith = (
  part: { createdAt?: string },
  resource: { createdAt?: string },
  withinMs: number,
): boolean => Date.parse(part.createdAt ?? '') - Date.parse(resource.createdAt ?? '') <= withinMs;
