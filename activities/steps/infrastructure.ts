import type { Service } from '../../clients/openstack/catalog.js';
import { ofKind, type CloudResource } from '../../model/cloud/resources.js';
import { balancerIdOf, isMonitorPort, mayBeMemberPort } from '../../model/cloud/service-ports.js';
import { policyOf } from '../../model/settings/policy.js';
import { annotationsOf } from '../../model/teardown/inventory.js';
import { decided, isToDelete, lacksOnlyWord, type Finding } from '../../model/teardown/record.js';
import { kindsRemovedBy, type Kind } from '../../model/teardown/steps.js';
import { compact } from '../../model/util/collections.js';
import { hasNothingToList, listAndJudge, sessionsOf } from '../cloud/listing.js';
import {
  MAX_RECREATIONS,
  recreatedWait,
  recreationsOf,
  deleteHeatStacks,
} from '../deletion/heat-stacks.js';
import { deleteResources } from '../deletion/resources.js';
import { doneUnless, skipped, type Step, type StepContext, type StepResult } from '../context.js';

/** A Service's address stays if a DNS record points at it, so those are read before one is released. */
async function needsDns(context: StepContext, listed: CloudResource[]): Promise<boolean> {
  const findings = compact(
    ofKind(listed, 'floating-ip').map(({ id }) => context.draft.finding(id)),
  );
  if (
    !findings.some((it) => it.claim?.madeFor && (isToDelete(it) || lacksOnlyWord(it) || it.namedBy))
  )
    return false;
  const { settings, draft } = context;
  // Without Designate, only this listing shows that a name which a Service asks for is beyond our reach.
  return (
    policyOf(settings, annotationsOf(draft.inventory)).dnsRecords === 'delete' ||
    (await sessionsOf(context)).some((session) => session.has('dns'))
  );
}

/** Lists `kinds` again together with `evidence`, if there is any, and returns only the first. */
async function withEvidence(
  context: StepContext,
  kinds: Kind[],
  listed: CloudResource[],
  evidence: Kind[] = [],
): Promise<CloudResource[]> {
  const more = compact<Kind>([...evidence, (await needsDns(context, listed)) && 'dns-record']);
  if (more.length === 0) return listed;
  const all = await listAndJudge(context, [...kinds, ...more]);
  return all.filter(({ kind }) => kinds.includes(kind));
}

/** Deletes what the cloud controller or a CSI driver made, and marked with the cluster's name. */
async function removeMarked(
  context: StepContext,
  kinds: Kind[],
  service: Service,
): Promise<StepResult> {
  const { draft } = context;
  const listed = await listAndJudge(context, kinds);
  // If that name is the only proof, list the ports too. They show if another cluster uses the name.
  const findings = compact(listed.map(({ id }) => draft.finding(id)));
  const byName = findings.some((finding) => finding.claim?.byNameAlone && isToDelete(finding));
  const candidates = await withEvidence(context, kinds, listed, byName ? ['port'] : []);

  const waits = await deleteResources(context, candidates);
  const mayExist =
    hasNothingToList(context) || (await sessionsOf(context)).some((it) => it.has(service));
  return mayExist || waits.length > 0
    ? doneUnless(waits)
    : skipped(`the catalog has no ${service} service`);
}

export const removeLoadBalancers: Step = (context) =>
  removeMarked(context, kindsRemovedBy('load-balancers'), 'load-balancer');

export const removeVolumes: Step = (context) => {
  const { settings, draft } = context;
  const isOfManila = (kind: string): boolean => kind.startsWith('share');
  // If no share may be deleted, Manila is not called, and so cannot hold the volumes back.
  const withShares =
    settings.includeShares ||
    draft.record.resources.some((it) => isOfManila(it.kind) && isToDelete(it));
  const kinds = kindsRemovedBy('volumes').filter((kind) => withShares || !isOfManila(kind));
  return removeMarked(context, kinds, 'volume');
};

export const removeTlsAndDns: Step = async (context) => {
  const kinds = kindsRemovedBy('tls-and-dns');
  // The floating IPs show whether somebody has been given one of our addresses since.
  const listed = await listAndJudge(context, [...kinds, 'floating-ip']);
  const candidates = listed.filter(({ kind }) => kinds.includes(kind));
  return doneUnless(await deleteResources(context, candidates));
};

export const removeHeatStacks: Step = async (context) => {
  const { inventory } = context.draft;
  const recreated = context.heatStacks
    .filter(({ finding }) => isToDelete(finding))
    .filter(({ object }) => recreationsOf(inventory, object) >= MAX_RECREATIONS)
    .map(({ object }) => recreatedWait(object));
  // Every machine is gone by now, so this also removes a machine's HeatStack that appeared late.
  const waits = [...recreated, ...(await deleteHeatStacks(context))];
  return inventory.heatStacks.length > 0 ? doneUnless(waits) : skipped('the cluster has none');
};

/** Also deletes a port, server or load balancer that appeared after its own step and is now in the way. */
async function removeWithDependents(context: StepContext, kinds: Kind[]): Promise<StepResult> {
  const { draft } = context;
  const listed = await listAndJudge(context, [...kinds, 'port']);
  const approved = decided(draft.record, 'delete');
  const mayGo = (each: Finding): boolean =>
    isToDelete(each) || approved.has(each.id) || (each.kind === 'port' && !!each.claim?.proven);
  const hasAny = (kind: Kind): boolean =>
    draft.record.resources.some((each) => each.kind === kind && !each.deleted && mayGo(each));
  const hasBalancer = ofKind(listed, 'port').some(
    (port) => balancerIdOf(port) !== undefined || mayBeMemberPort(port),
  );
  const dependentKinds: Kind[] = [
    ...(hasAny('port') || hasAny('server') ? (['server', 'trunk'] as const) : []),
    ...(hasBalancer || hasAny('floating-ip') ? kindsRemovedBy('load-balancers') : []),
  ];
  const allKinds: Kind[] = [...kinds, 'port', ...dependentKinds];
  const all =
    dependentKinds.length > 0
      ? await withEvidence(context, allKinds, await listAndJudge(context, allKinds))
      : listed;
  // A health monitor port goes with the network, and holds no security group.
  const candidates = all.filter(
    (resource) => kinds.includes('network') || !isMonitorPort(resource),
  );
  return doneUnless(await deleteResources(context, candidates));
}

export const removeSecurityGroups: Step = (context) =>
  removeWithDependents(context, kindsRemovedBy('security-groups'));

export const removeNetwork: Step = (context) =>
  removeWithDependents(context, kindsRemovedBy('network'));
