// What other teardowns found and did not delete.
import type { Inventory } from '../teardown/inventory.js';
import type { Finding, TeardownRecord } from '../teardown/record.js';

export interface LeftInPlace {
  /** The cluster of that teardown. */
  cluster: string;
  /** Its verdict was `kept`. Otherwise it is a leftover, or that teardown never got to it. */
  kept: boolean;
  /** That cluster made it, or somebody asked to keep this very resource. Otherwise it was only listed. */
  certain: boolean;
}

/** By resource ID. */
export type PastTeardowns = ReadonlyMap<string, LeftInPlace[]>;

/** What outlives a cluster unnoticed, and can pass as a later cluster's. */
const INHERITED_KINDS = [
  'volume',
  'snapshot',
  'share',
  'share-snapshot',
  'barbican-secret',
  'floating-ip',
  'load-balancer',
  'security-group',
  'stack',
  'port',
];

/** What the cluster's own objects record is its own, whatever an earlier teardown made of it. */
export const mayBeInherited = (
  { kind, id, claim }: Pick<Finding, 'kind' | 'id' | 'claim'>,
  { recorded }: Inventory,
): boolean =>
  INHERITED_KINDS.includes(kind) &&
  !(kind === 'port' && claim?.machine) &&
  !recorded.some((each) => each.id === id);

export function leftInPlaceBy(record: TeardownRecord): [id: string, LeftInPlace][] {
  // A stopped teardown's cluster may live on under a new UID, and is then entitled to what it made.
  const madeByIt = ({ claim }: Finding): boolean =>
    claim?.proven === true && record.state !== 'stopped';
  return record.resources
    .filter(({ kind, deleted }) => INHERITED_KINDS.includes(kind) && !deleted)
    .filter(({ verdict }) => verdict !== 'foreign')
    .map((finding) => [
      finding.id,
      {
        cluster: record.cluster,
        kept: finding.verdict === 'kept',
        certain: madeByIt(finding) || finding.keptByOwner === true,
      },
    ]);
}
