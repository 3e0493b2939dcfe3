// What the tables of writes are made of. Each row says what its author meant by it.
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import type { Teardown } from './teardown.js';

/** `it` is one of the cluster's resources. */
export type Act = (it: Resource, cluster: Cluster, teardown: Teardown) => unknown;

export interface Write {
  act: Act;
  /** Its author wants `it` to stay. */
  wantsIt?: true;
  /** What it creates is a person's, and so must stay. Otherwise it is the cluster's. */
  byPerson?: true;
  /** The teardown must still end `clean`, with everything gone. */
  harmless?: true;
  /** But not in this case, where it takes away the only evidence. */
  unless?: (it: Resource, cluster: Cluster) => boolean;
  /** Nothing that can be read may be left to say whose `it` was, so it need not be reported. */
  disguises?: true;
  /** It changes nothing that CAPO reads, so CAPO deletes what it would have deleted before. */
  unseenByCapo?: true;
}

/** Part of a cluster's ordinary life. */
export const harmless = (act: Act): Write => ({ act, harmless: true });
/** Somebody has a use for it, and for all that the write creates. */
export const uses = (act: Act): Write => ({ act, wantsIt: true, byPerson: true });
/** The same, and the write erases what ties it to the cluster. */
export const takes = (act: Act): Write => ({ ...uses(act), disguises: true });
/** Somebody makes something of their own, which does not need `it` to stay. */
export const beside = (act: Act): Write => ({ act, byPerson: true });
/** It is neither harmless, nor a wish of anybody's. */
export const happens = (act: Act): Write => ({ act });
/** The same, and it erases what ties `it`, or what it needs, to the cluster. */
export const erases = (act: Act): Write => ({ act, disguises: true });

/** Thrown by a write that makes no sense for this resource, or at this moment. */
export class NotApplicable extends Error {}

export function only<T>(condition: T): NonNullable<T> {
  if (!condition) throw new NotApplicable();
  return condition;
}
