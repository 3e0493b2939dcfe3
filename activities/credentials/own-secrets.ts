// Which Secrets are the cluster's own, and whether they stay.
import { secretPath, type SecretRef } from '../../clients/kubernetes/secrets.js';
import { otherFinalizersOn } from '../../model/kube/finalizers.js';
import type { Identity } from '../../model/kube/identity.js';
import { JANITOR } from '../../model/kube/names.js';
import { pathOf, type Secret } from '../../model/kube/objects.js';
import { OPENED_AGAIN } from '../../model/ownership/judge.js';
import { policyOf } from '../../model/settings/policy.js';
import { annotationsOf, identitiesInUse } from '../../model/teardown/inventory.js';
import {
  decided,
  isLeftover,
  overridesOf,
  type Finding,
  type TeardownRecord,
  type Verdict,
} from '../../model/teardown/record.js';
import { isForCluster } from '../../model/teardown/scope.js';
import { parseRef } from '../../model/teardown/workflow.js';
import { indexBy } from '../../model/util/collections.js';
import type { StepContext } from '../context.js';

export const CREDENTIAL = 'application-credential';
export const WHY_REVOKED = 'the policy is credentials=delete, and no other cluster uses it';

export interface OwnSecret {
  ref: SecretRef;
  identities: Identity[];
}

/** A ClusterIdentity's Secret and one that an operator gave are never the cluster's own. */
export function ownSecrets(record: TeardownRecord): OwnSecret[] {
  const substitutes = decided(record, 'credentials');
  const own = identitiesInUse(record.inventory).filter(
    (identity) => identity.type === 'Secret' && !substitutes.has(secretPath(identity)),
  );
  const byPath = indexBy(own, (identity) => [secretPath(identity)]);
  return [...byPath].map(([path, identities]) => ({ ref: parseRef(path), identities }));
}

export function secretFinding(ref: SecretRef, verdict: Verdict, reason: string): Finding {
  return { kind: 'Secret', id: secretPath(ref), name: ref.name, verdict, reason, deleted: false };
}

/** Why the Secret and its credential stay, even if nobody else uses them. */
export function reasonToKeep(context: StepContext, secret: Secret): string | undefined {
  const { record } = context.draft;
  const annotations = {
    ...annotationsOf(record.inventory),
    [JANITOR.credentialPolicy]: secret.metadata.annotations?.[JANITOR.credentialPolicy],
  };
  if (policyOf(context.settings, annotations).credentials === 'keep')
    return 'the policy is credentials=keep';
  const isNamed =
    record.reviewed?.includes(pathOf(secret)) &&
    context.draft.finding(pathOf(secret))?.uid === secret.metadata.uid;
  if (record.reviewed && isForCluster(record) && !isNamed) return OPENED_AGAIN;
  const override = overridesOf(record).get(pathOf(secret));
  if (override?.action === 'leave') return `${override.by} chose to leave it`;
  if (record.resources.some((it) => isLeftover(it) && ![CREDENTIAL, 'Secret'].includes(it.kind)))
    return 'it is needed to remove the leftovers';
  const [finalizer] = otherFinalizersOn(secret);
  return finalizer && `the finalizer ${finalizer.name} shows that something else uses it`;
}
