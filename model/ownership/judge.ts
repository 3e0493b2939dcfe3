import type { Answers, Claim, Finding, Verdict } from '../record.js';
import {
  isInTokensProject,
  ofKind,
  type CloudResource,
  type Kind,
  type OfKind,
} from '../resources.js';
import { Facts, type Knowledge } from './facts.js';
import { floatingIp } from './floating-ips.js';
import { loadBalancer } from './load-balancers.js';
import { port, server, trunk } from './machines.js';
import { network, route, router, routerInterface, subnet } from './networking.js';
import { keptBy, madeBy, usedBy } from './questions.js';
import type { Rule, Use, Wish } from './rule.js';
import { securityGroup } from './security-groups.js';
import { stack } from './stacks.js';
import { backup, share, snapshot, volume } from './storage.js';

/** In the order of judging: a rule may lean on the verdicts of the kinds above it. */
const RULES: { [K in Kind]: Rule<OfKind<K>> } = {
  network,
  subnet,
  router,
  'router-interface': routerInterface,
  server,
  'load-balancer': loadBalancer,
  'security-group': securityGroup,
  port,
  trunk,
  route,
  'floating-ip': floatingIp,
  volume,
  snapshot,
  backup,
  share,
  stack,
};

export const CLOUD_KINDS = Object.keys(RULES) as Kind[];

interface Case {
  claim: Claim;
  use?: Use;
  wish?: Wish;
}

function verdictOn(
  resource: CloudResource,
  { claim, use, wish }: Case,
  { rulings, reviewed, orphaned, pastTeardowns }: Knowledge,
): [Verdict, string] {
  if (use && !claim.proven && !claim.alwaysReported) return ['foreign', use.reason];
  if (wish?.final) return ['kept', wish.reason];
  if (claim.borrowed) return ['kept', claim.evidence];
  if (!isInTokensProject(resource)) return ['foreign', 'it is in another project'];
  if (use) return ['kept', use.reason];

  const ruling = rulings.get(resource.id);
  const approver = ruling?.action === 'delete' ? ruling.by : undefined;
  if (wish && !approver) return ['kept', wish.reason];
  if (reviewed && !reviewed.includes(resource.id)) return ['kept', 'the plan does not list it'];
  if (approver && (wish || !claim.proven))
    return ['owned', `${claim.evidence}; approved by ${approver}`];

  // A plan of orphans offers only what is owned or unproven, so here a past keep asks for approval.
  const past = orphaned && pastTeardowns?.get(resource.id)?.find(({ kept }) => kept);
  if (past && !approver) return ['unproven', `the teardown of ${past.cluster} kept it`];
  return [claim.proven ? 'owned' : 'unproven', claim.evidence];
}

function answersTo({ claim, use, wish }: Case): Answers {
  const answer = claim.proven ? 'yes' : claim.borrowed ? 'no' : 'unknown';
  return { made: { answer, evidence: claim.evidence }, usedBy: use?.reason, keptBy: wish?.reason };
}

function leftBecause(resource: CloudResource, verdict: Verdict, facts: Facts): string | undefined {
  // An admin sees a machine's server in any project, but we delete only in the token's own.
  if (verdict === 'foreign' && !isInTokensProject(resource) && facts.machineWith(resource.id))
    return `it is in the project ${resource.projectId}, which these credentials are not for`;
  if (verdict === 'kept' || verdict === 'foreign') return undefined;
  const ruling = facts.known.rulings.get(resource.id);
  if (ruling?.action === 'leave') return `${ruling.by} chose to leave it`;
  return ruling ? undefined : facts.earlier(resource)?.left;
}

function findingOn(resource: CloudResource, facts: Facts): Finding | undefined {
  const rule = RULES[resource.kind] as Rule<CloudResource>;
  const claim = madeBy(rule, resource, facts);
  if (!claim) return undefined;
  const use = usedBy(rule, resource, facts, claim);
  const wish = keptBy(rule, resource, facts, claim);
  const [verdict, reason] = verdictOn(resource, { claim, use, wish }, facts.known);

  const earlier = facts.earlier(resource);
  const kept = verdict === 'kept';
  const { kind, id, name, place, createdAt } = resource;
  return {
    kind,
    id,
    name,
    verdict,
    reason,
    deleted: false,
    left: leftBecause(resource, verdict, facts),
    place,
    createdAt,
    claim,
    answers: answersTo({ claim, use, wish }),
    keptForGood: earlier?.keptForGood ?? (kept && use?.takenOver ? use.reason : undefined),
    keptByOwner: wish?.final,
    ...rule.details?.(resource, earlier),
    ...('sizeGiB' in resource && { sizeGiB: resource.sizeGiB }),
  };
}

function judgeEach(resources: CloudResource[], facts: Facts): Finding[] {
  return resources.flatMap((resource) => {
    const finding = findingOn(resource, facts);
    if (!finding) return [];
    facts.add(finding);
    // Every neighbour's resources look a little like ours; they would drown the report.
    const notable = finding.verdict !== 'foreign' || finding.claim?.proven;
    return notable || facts.earlier(resource) ? [finding] : [];
  });
}

/** A verdict for each listed resource that anything ties to the cluster. The rest is foreign. */
export function judge(listed: CloudResource[], known: Knowledge): Finding[] {
  const facts = new Facts(known, listed);
  const ordered = CLOUD_KINDS.flatMap((kind) => ofKind(listed, kind));
  // Some evidence points back: a group ties a server, and a snapshot needs its volume.
  judgeEach(ordered, facts);
  facts.reconsider();
  return judgeEach(ordered, facts);
}
