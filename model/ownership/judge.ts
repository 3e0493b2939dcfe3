import type { Claim, Finding, Verdict } from '../record.js';
import {
  isInTokensProject,
  ofKind,
  type CloudResource,
  type Kind,
  type OfKind,
} from '../resources.js';
import { refOf } from '../runs.js';
import { Facts, hintedByMarker, recordsContest, type Knowledge, type Rule } from './facts.js';
import { floatingIp, loadBalancer } from './load-balancing.js';
import { port, server, trunk } from './machines.js';
import { network, route, router, routerInterface, subnet } from './networking.js';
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
  stack,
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
};

export const CLOUD_KINDS = Object.keys(RULES) as Kind[];

function verdictOn(resource: CloudResource, claim: Claim, facts: Facts): [Verdict, string] {
  const rule = RULES[resource.kind] as Rule<CloudResource>;
  const { rulings, reviewed } = facts.known;

  const kept = rule.keep?.(resource, facts, claim);
  if (kept) return ['kept', kept];
  const user = facts.neighbours.userOf(resource);
  if (user) return ['kept', `the living cluster ${refOf(user.subject)} refers to it`];

  if (!isInTokensProject(resource)) return ['foreign', 'it is in another project'];
  const veto = rule.veto?.(resource, facts);
  if (veto) return ['foreign', veto];

  const retained = rule.retain?.(resource, facts, claim);
  if (retained) return ['kept', retained];
  if (reviewed && !reviewed.includes(resource.id)) return ['kept', 'the plan does not list it'];

  if (claim.proven) return ['owned', claim.evidence];
  const ruling = rulings.get(resource.id);
  if (ruling?.action === 'delete') return ['owned', `${claim.evidence}; approved by ${ruling.by}`];
  return ['unproven', claim.evidence];
}

/** Proof outlives the links that it rested on. What speaks against it is always checked afresh. */
function claimOn(resource: CloudResource, facts: Facts): Claim | undefined {
  const found = facts.findings.get(resource.id);
  // A router interface is listed as a port as well, under the same ID.
  const earlier = found?.kind === resource.kind ? found.claim : undefined;
  const current = (RULES[resource.kind] as Rule<CloudResource>).claim(resource, facts);
  if (earlier?.byNameAlone && facts.isContested(facts.cloudName))
    return current ?? hintedByMarker(facts.cloudName);
  return earlier?.proven ? earlier : (current ?? earlier);
}

function leftBecause(id: string, verdict: Verdict, facts: Facts): string | undefined {
  if (verdict === 'kept' || verdict === 'foreign') return undefined;
  const ruling = facts.known.rulings.get(id);
  if (ruling?.action === 'leave') return `${ruling.by} chose to leave it`;
  return ruling ? undefined : facts.findings.get(id)?.left;
}

function judgeEach(resources: CloudResource[], facts: Facts): Finding[] {
  const findings: Finding[] = [];
  for (const resource of resources) {
    const claim = claimOn(resource, facts);
    if (!claim) continue;
    const { kind, id, name, place } = resource;
    const [verdict, reason] = verdictOn(resource, claim, facts);
    // Every neighbour's resources look a little like ours; they would drown the report.
    const notable = claim.proven || facts.findings.has(id) || recordsContest({ kind, claim });
    if (verdict === 'foreign' && !notable) continue;

    const left = leftBecause(id, verdict, facts);
    const sizeGiB = 'sizeGiB' in resource ? resource.sizeGiB : undefined;
    const finding = {
      kind,
      id,
      name,
      verdict,
      reason,
      deleted: false,
      left,
      sizeGiB,
      place,
      claim,
    };
    facts.add(finding);
    findings.push(finding);
  }
  return findings;
}

/** A verdict for each listed resource that anything ties to the cluster. The rest is foreign. */
export function judge(listed: CloudResource[], known: Knowledge): Finding[] {
  const facts = new Facts(known, listed);
  const ordered = CLOUD_KINDS.flatMap((kind) => ofKind(listed, kind));
  // Some evidence points back: a group ties a server, and one volume gives away another's marker.
  judgeEach(ordered, facts);
  return judgeEach(ordered, facts);
}
