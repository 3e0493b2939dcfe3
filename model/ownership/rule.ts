// The three questions that every resource is asked, and the answers that a rule can give.
import type { CloudResource } from '../cloud/resources.js';
import type { Claim, Finding } from '../teardown/record.js';
import { olderThan } from './age.js';
import type { Facts } from './facts.js';

/** Each text is a sentence for the operator. */
export interface Rule<R> {
  /** 1. Did this cluster make it? The evidence for it. A proof is stored, since deleting other resources erases links. */
  claim(resource: R, facts: Facts): Claim | undefined;
  /** The evidence against it. It is checked every time, and wins over a stored proof. */
  objection?(resource: R, facts: Facts, claim: Claim): Objection | undefined;
  /** 2. Does anybody else use it now? */
  usedBy?(resource: R, facts: Facts, claim: Claim): Use | undefined;
  /** 3. Did anybody ask to keep it? */
  keptBy?(resource: R, facts: Facts, claim: Claim): KeepRequest | undefined;
  /** Why questions 2 and 3 cannot be answered with no, although the cluster made it. Then it is `unproven`. */
  doubt?(resource: R, facts: Facts, claim: Claim): string | undefined;
  /** Why we leave it for a person to delete, although it is the cluster's. */
  left?(resource: R): string;
  /** What else the record keeps of it. */
  details?(
    resource: R,
    earlier: Finding | undefined,
    facts: Facts,
    claim: Claim,
  ): Pick<
    Finding,
    'attachedTo' | 'holds' | 'locked' | 'namedBy' | 'deleteOnTermination' | 'secretIds'
  >;
}

type Ties = Omit<Claim, 'evidence' | 'proven'>;

export const proven = (evidence: string, ties?: Ties): Claim => ({
  evidence,
  proven: true,
  ...ties,
});

export const hinted = (evidence: string, ties?: Ties): Claim => ({
  evidence,
  proven: false,
  ...ties,
});

export type Objection = Pick<Claim, 'evidence' | 'borrowed' | 'nameCollision' | 'alwaysReported'>;

/** The cluster may have made it, but so may somebody else. */
export const doubted = (evidence: string): Objection => ({ evidence });

/** Somebody else made it. */
export const madeByOthers = (evidence: string): Objection => ({ evidence, borrowed: true });

export interface Use {
  reason: string;
  /** Somebody has taken it for themselves, so it stays even if they pause in using it. */
  takenOver?: boolean;
  /** Its user is the cluster's own, and could not be deleted. */
  byLeftover?: boolean;
}

export const used = (reason: string): Use => ({ reason });
export const takenOver = (reason: string): Use => ({ reason, takenOver: true });

export interface KeepRequest {
  reason: string;
  /** Its owner asked for this very resource, so `resolve --delete` does not lift it. */
  final?: boolean;
}

/** Nobody can override this one. */
export const byOwner = (reason: string): KeepRequest => ({ reason, final: true });
/** `resolve --delete` can override this one. */
export const byPolicy = (reason: string): KeepRequest => ({ reason });

export function olderThanCluster(resource: CloudResource, { birth }: Facts): Objection | undefined {
  if (olderThan(resource, birth?.earliest)) return madeByOthers('it is older than the cluster');
  return olderThan(resource, birth?.certain)
    ? doubted(
        'it is older than the Cluster and all its servers, so an earlier cluster of this name may have made it',
      )
    : undefined;
}
