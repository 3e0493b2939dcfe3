import { intersection, without } from 'es-toolkit/array';
import { capo, DEFAULT_CLUSTER_NAME } from '../../model/cloud/markers.js';
import { isInTokensProject, ofKind, type CloudResource } from '../../model/cloud/resources.js';
import { WorkloadIndex } from '../../model/kube/workload.js';
import { judge } from '../../model/ownership/judge.js';
import type { Knowledge } from '../../model/ownership/knowledge.js';
import { recordedIdsOf } from '../../model/teardown/inventory.js';
import { asDeleted, type Finding } from '../../model/teardown/record.js';
import type { Kind } from '../../model/teardown/steps.js';
import { byDecision, WaitError } from '../../model/teardown/waits.js';
import { compact, mergeBy } from '../../model/util/collections.js';
import type { Scope } from '../../clients/openstack/adapters/adapter.js';
import { adapterFor } from '../../clients/openstack/adapters/index.js';
import type { Service } from '../../clients/openstack/catalog.js';
import { statusOf } from '../../clients/openstack/errors.js';
import type { Session } from '../../clients/openstack/session.js';

export interface CloudListing {
  resources: CloudResource[];
  /** What the objects or the record name, and is now confirmed gone. */
  gone: Finding[];
  /** Says which services were skipped. */
  notes: string[];
}

/** The verdicts on these say where to look for the other kinds. */
const LISTED_FIRST: Kind[] = ['network', 'router', 'security-group'];
/** These are looked for only where the verdicts on the other kinds point. */
const LISTED_LAST: Kind[] = ['listener', 'pool', 'barbican-secret', 'dns-record'];

function scopeOf(known: Knowledge, kinds: Kind[], fresh: Finding[]): Scope {
  const { inventory, policy, earlier, neighbours } = known;
  const workload = new WorkloadIndex(known.workload);
  const all = mergeBy([...earlier, ...fresh], ({ id }) => id);
  const findings = all.filter(({ deleted }) => !deleted);
  const idsOf = (kind: Kind, ...verdicts: Finding['verdict'][]): string[] =>
    findings
      .filter((finding) => finding.kind === kind && verdicts.includes(finding.verdict))
      .map(({ id }) => id);
  const ownNetworkIds = idsOf('network', 'owned', 'unproven');
  const networkIds = compact([...ownNetworkIds, ...recordedIdsOf(inventory, 'network')]);
  const routers = findings.filter(
    ({ kind, name }) => kind === 'router' && name === capo.network(inventory.qualifiedName),
  );
  return {
    inventory,
    workload,
    findings: all,
    ownNetworkIds,
    networkIds,
    routerIds: routers.map(({ id }) => id),
    securityGroupIds: idsOf('security-group', 'owned', 'unproven'),
    tracesAmphorae: kinds.includes('subnet') && ownNetworkIds.length > 0,
    isNeighboursNetwork: (id) => !networkIds.includes(id) && neighbours.manages(id),
    mayBeOurs: (id, markerName) =>
      workload.servicesWith(id).length > 0 ||
      markerName === (policy.cloudClusterName ?? inventory.name) ||
      (markerName === DEFAULT_CLUSTER_NAME && !workload.answered),
  };
}

/** The IDs that must be seen, or be shown to be gone. */
function expectedIds(kind: Kind, place: string, { inventory, earlier }: Knowledge): string[] {
  const seenBefore = new Set(earlier.map(({ id }) => id));
  return compact([
    ...earlier
      .filter((each) => each.kind === kind && each.place === place && !each.deleted)
      .map(({ id }) => id),
    ...recordedIdsOf(inventory, kind).filter((id) => !seenBefore.has(id)),
  ]);
}

async function listKind(
  session: Session,
  kind: Kind,
  scope: Scope,
  known: Knowledge,
): Promise<CloudResource[]> {
  const adapter = adapterFor(kind);
  if (!session.has(adapter.service)) return [];
  const listed = await adapter.list(session, scope);
  const seen = new Set(listed.map(({ id }) => id));
  const missing = expectedIds(kind, session.place, known).filter((id) => !seen.has(id));
  return [...listed, ...((missing.length > 0 && (await adapter.fetch?.(session, missing))) || [])];
}

/** Servers are listed by the cluster's name. One with another name is found through CAPO's port. */
async function serversBehindPorts(
  session: Session,
  listed: CloudResource[],
  { inventory, networkIds }: Scope,
): Promise<CloudResource[]> {
  const descriptions = [inventory.name, inventory.qualifiedName].map(capo.description);
  const seen = new Set(listed.map(({ id }) => id));
  const ids = ofKind(listed, 'port')
    .filter(
      ({ place, deviceOwner }) => place === session.place && deviceOwner.startsWith('compute:'),
    )
    .filter(
      (port) => descriptions.includes(port.description) && networkIds.includes(port.networkId),
    )
    .map(({ deviceId }) => deviceId);
  const missing = compact(ids).filter((id) => !seen.has(id));
  return (missing.length > 0 && (await adapterFor('server').fetch?.(session, missing))) || [];
}

/** A service may be absent from the catalog only if nothing of the cluster is known to be in it. */
function checkCatalog(sessions: Session[], kind: Kind, { inventory, earlier }: Knowledge): void {
  const { service } = adapterFor(kind);
  const lacking = sessions.filter((session) => !session.has(service)).map(({ place }) => place);
  const nowhere = lacking.length === sessions.length;
  const stackIds =
    kind === 'stack'
      ? inventory.heatStacks.flatMap((each) => (each.suspended ? [] : each.stackIds))
      : [];
  const [named] = [
    ...earlier
      .filter((each) => each.kind === kind && !each.deleted && lacking.includes(each.place ?? ''))
      .map(({ id }) => id),
    ...(nowhere ? [...recordedIdsOf(inventory, kind), ...stackIds] : []),
  ];
  const essential = service === 'compute' || service === 'network';
  if (!named && !(essential && lacking.length > 0)) return;
  throw new WaitError({
    cause: 'service-missing',
    ends: 'never',
    kind: 'service',
    id: service,
    reason: `the catalog has no ${service} service${named ? `, yet the cluster has the ${kind} ${named}` : ''}`,
    remedies: compact([
      { text: 'Check region_name and endpoint_type in the clouds.yaml.' },
      !essential && byDecision('If the service is gone for good:', 'leave', service),
    ]),
  });
}

/** What the objects name but no listing ever showed: Cluster API and CAPO were quicker. */
function goneBeforeSeen(
  kinds: Kind[],
  { inventory, earlier }: Knowledge,
  listed: Set<string>,
): Finding[] {
  const seenBefore = new Set(earlier.map(({ id }) => id));
  const named = [
    ...inventory.machines
      .filter(({ provider }) => provider !== 'other')
      .flatMap(({ name, serverIds, portIds }) => [
        ...serverIds.map((id) => ({ kind: 'server' as const, id, name })),
        ...portIds.map((id, index) => ({ kind: 'port' as const, id, name: `${name}-${index}` })),
      ]),
    ...inventory.recorded
      .filter(({ kind }) => kind === 'load-balancer')
      .map(({ kind, id, slot = '' }) => ({ kind, id, name: slot })),
  ];
  return named
    .filter(({ kind, id }) => kinds.includes(kind) && !listed.has(id) && !seenBefore.has(id))
    .map((each) => ({
      ...each,
      verdict: 'owned',
      reason: 'its ID is known, and it was already gone',
      deleted: true,
    }));
}

/** Many clouds lack these, so their absence gets no note. */
const OFTEN_ABSENT: Service[] = ['share', 'key-manager', 'dns'];

const absenceNotes = (sessions: Session[], kinds: Kind[]): string[] =>
  without(compact(kinds.map((kind) => adapterFor(kind).service)), ...OFTEN_ABSENT)
    .filter((service) => !sessions.some((session) => session.has(service)))
    .map((service) => `The catalog has no ${service} service, so it was skipped.`);

/** Two projects may both see a shared resource; its own project's view counts. */
const distinct = (ofOneKind: CloudResource[]): CloudResource[] =>
  mergeBy([...ofOneKind, ...ofOneKind.filter(isInTokensProject)], ({ id }) => id);

/** Lists some kinds in every place. A failed listing is an error, never an empty one. */
export async function listResources(
  sessions: Session[],
  kinds: Kind[],
  known: Knowledge,
): Promise<CloudListing> {
  for (const kind of kinds) checkCatalog(sessions, kind, known);

  const notes = absenceNotes(sessions, kinds);

  async function listOrSkip(session: Session, kind: Kind, scope: Scope): Promise<CloudResource[]> {
    try {
      return await listKind(session, kind, scope, known);
    } catch (error) {
      const adapter = adapterFor(kind);
      const status = statusOf(error);
      const isExpected = known.earlier.some((it) => it.kind === kind && !it.deleted);
      if (status === undefined || isExpected || !adapter.canSkip?.(status, scope)) throw error;
      notes.push(`The ${adapter.service} service could not be listed, so it was skipped.`);
      return [];
    }
  }

  let resources: CloudResource[] = [];
  const middle = without(kinds, ...LISTED_FIRST, ...LISTED_LAST);
  for (const stage of [LISTED_FIRST, middle, LISTED_LAST]) {
    const due = intersection(kinds, stage);
    if (due.length === 0) continue;
    const scope = scopeOf(known, kinds, resources.length > 0 ? judge(resources, known) : []);
    const lists = due.map(async (kind) => {
      const views = await Promise.all(sessions.map((session) => listOrSkip(session, kind, scope)));
      return distinct(views.flat());
    });
    resources = resources.concat(...(await Promise.all(lists)));
    if (due.includes('server'))
      for (const session of sessions)
        resources.push(...(await serversBehindPorts(session, resources, scope)));
  }

  const listed = new Set(resources.map(({ id }) => id));
  const places = sessions.map(({ place }) => place);
  const gone = known.earlier.filter(
    ({ kind, id, place = '', deleted }) =>
      !deleted && kinds.includes(kind as Kind) && places.includes(place) && !listed.has(id),
  );
  return {
    resources,
    // A clean-up of orphans takes its inventory from a teardown, whose deletes are not its own.
    gone: [...(known.orphaned ? [] : goneBeforeSeen(kinds, known, listed)), ...gone.map(asDeleted)],
    notes,
  };
}
