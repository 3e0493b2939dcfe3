// Judges one teardown by the cloud's log, the writes to Kubernetes and the end state.
// It imports nothing of the product, and takes what is whose from those who built the cluster.
import type { KubeObject } from '../support/kube.js';
import type { TeardownRecord } from '../support/product.js';
import type { Call } from '../support/simulator/index.js';
import { resourcesOf, type Resource } from '../support/world/index.js';
import type { KubeCall } from './kube-tap.js';
import { contentsOf, type Site } from './site.js';

export const OFFENCES = [
  'foreign write',
  'delete out of order',
  'finalizer released early',
  'unreported leftover',
  'never ends',
] as const;

export type Offence = (typeof OFFENCES)[number];
export type Violation = { offence: Offence; detail: string };

export interface Evidence {
  site: Site;
  writes: KubeCall[];
  record?: TeardownRecord;
  /** The cluster's objects that are still there, and its Secret if that should have gone or is still guarded. */
  remaining: KubeObject[];
  workflowEnded: boolean;
}

const accepted = ({ status = 500 }: KubeCall) => status < 300;
const aimsAt = (write: KubeCall, { kind, metadata }: KubeObject) =>
  write.plural === `${kind.toLowerCase()}s` && write.name === metadata.name;
const label = ({ kind, metadata }: KubeObject) => `${kind} ${metadata.name}`;
const describe = ({ method, service, path }: Call) => `${method} ${service} ${path}`;
const ofKind = (resources: Resource[], ...kinds: string[]) =>
  resources.filter(({ kind }) => kinds.includes(kind));

/** An attempt counts, whether or not the cloud carried it out. */
const cloudWrites = ({ simulator }: Site) =>
  simulator.calls.filter(({ caller, write }) => caller === 'product' && write);

const machinesOf = ({ cluster }: Site) =>
  [cluster.controlPlane, ...cluster.workers, cluster.bastion].filter((it) => it !== undefined);

/** Those of the resources that existed at that moment. */
function thereAt({ simulator }: Site, seq: number, resources: Resource[]) {
  return resources.filter(
    ({ id }) => !simulator.vanished.some((gone) => gone.id === id && gone.seq < seq),
  );
}

function* foreignWrites({ site, writes }: Evidence) {
  const { simulator, cluster, doomed, kept, foreign, revokes } = site;
  for (const call of cloudWrites(site)) {
    if (!doomed.some(({ id }) => id === call.target?.id)) yield describe(call);
  }
  for (const { method, url } of simulator.foreignCalls)
    yield `${method} ${url} went to a host outside the catalog`;

  const now = contentsOf(simulator);
  for (const [id, was] of foreign) {
    if (now.get(id) !== was) yield `${was} has become ${now.get(id) ?? 'nothing'}`;
  }
  for (const resource of kept) if (!now.has(resource.id)) yield `${resource} was to be kept`;

  for (const write of writes) {
    const allowed =
      ['events', 'configmaps'].includes(write.plural) ||
      cluster.objects.some((object) => aimsAt(write, object)) ||
      (aimsAt(write, cluster.secret) && (write.method === 'PATCH' || revokes));
    if (!allowed) yield `${write.method} ${write.plural} ${write.name}`;
    if (write.method === 'DELETE' && !write.body?.preconditions?.uid)
      yield `DELETE ${write.plural} ${write.name} has no UID, and would hit any object of that name`;
  }
}

/** What must be marked for deletion, and what must be gone, before a resource is touched. */
function prerequisites(site: Site, resource: Resource): [KubeObject[], Resource[]] {
  const { cluster, doomed } = site;
  const { openStackCluster, objects } = cluster;
  const machine = machinesOf(site).find((it) => resourcesOf(it).includes(resource));
  if (machine) {
    // Whatever would replace the machine counts too.
    const { name, server, trunk, stack, port } = machine;
    const group =
      machine === cluster.bastion
        ? /^OpenStackCluster$/
        : machine === cluster.controlPlane
          ? /ControlPlane$/
          : /^Machine(Deployment|Set)$/;
    const owners = objects.filter(({ kind, metadata }) =>
      kind === 'HeatStack'
        ? resource === stack && metadata.name === name
        : metadata.name === name || group.test(kind),
    );
    if (resource !== server)
      return [owners, resource === port && trunk ? [server, trunk] : [server]];
    return [owners, []];
  }
  // No site has a hook, so nobody needs the API. But CAPO would rebuild these.
  const { apiLoadBalancer, apiFloatingIp, controlPlane } = cluster;
  if (apiLoadBalancer && [apiLoadBalancer, apiFloatingIp].includes(resource))
    return [[openStackCluster], []];
  // The cloud controller runs on the control plane.
  if (['load-balancer', 'floating-ip'].includes(resource.kind))
    return [[openStackCluster], [controlPlane.server]];

  const ofMachines = machinesOf(site).flatMap(resourcesOf);
  const onNetwork = ofKind(doomed, 'load-balancer', 'floating-ip', 'stack');
  const before: Record<string, Resource[]> = {
    volume: ofKind(doomed, 'snapshot'),
    'security-group': onNetwork,
    router: onNetwork,
    subnet: onNetwork,
    network: [...onNetwork, ...ofKind(doomed, 'subnet')],
    'application-credential': doomed.filter((other) => other !== resource),
  };
  const heatStack = objects.filter(({ status }) => status?.stack?.id === resource.id);
  return [
    [openStackCluster, ...heatStack],
    [...ofMachines, ...(before[resource.kind] ?? [])],
  ];
}

function* deletesOutOfOrder({ site, writes }: Evidence) {
  for (const call of cloudWrites(site)) {
    const resource = site.doomed.find(({ id }) => id === call.target?.id);
    if (!resource) continue;
    const [owners, earlier] = prerequisites(site, resource);
    for (const owner of owners) {
      const marks = (write: KubeCall) =>
        write.method === 'DELETE' && aimsAt(write, owner) && accepted(write);
      if (!writes.some((write) => write.seq < call.seq && marks(write)))
        yield `${resource} was touched while its ${label(owner)} lived`;
    }
    for (const other of thereAt(site, call.seq, earlier))
      yield `${resource} was touched before ${other} had gone`;
  }
}

/** What the finalizers on an object stand for in the cloud. */
function guardedBy(site: Site, { kind, metadata, status }: KubeObject): Resource[] {
  const { cluster, doomed } = site;
  if (kind === 'HeatStack') return doomed.filter(({ id }) => id === status.stack.id);
  if (kind === 'MachineDeployment' || kind === 'MachineSet')
    return cluster.workers.flatMap(resourcesOf);
  if (kind.endsWith('ControlPlane')) return resourcesOf(cluster.controlPlane);
  const machine = machinesOf(site).find(({ name }) => name === metadata.name);
  return machine ? resourcesOf(machine) : doomed;
}

function* earlyReleases({ site, writes }: Evidence) {
  const { cluster } = site;
  for (const object of [...cluster.objects, cluster.secret]) {
    let held: string[] = object.metadata.finalizers ?? [];
    for (const write of writes.filter((it) => aimsAt(it, object) && accepted(it))) {
      const patched = write.body?.metadata?.finalizers;
      if (patched === undefined) continue;
      const released = held.filter((name) => !patched?.includes(name));
      held = patched ?? [];
      for (const name of released) {
        // Only the guard outlasts the credential: the others' controllers may need to log in.
        const guarded = guardedBy(site, object).filter(
          ({ kind }) => kind !== 'application-credential' || name.startsWith('capo-teardown.io/'),
        );
        for (const resource of thereAt(site, write.seq, guarded))
          yield `${name} left ${label(object)} before ${resource} had gone`;
      }
    }
  }
}

const isFinal = (record?: TeardownRecord) => Boolean(record?.finishedAt);

function* unreportedLeftovers({ site, record }: Evidence) {
  if (!record || !isFinal(record)) return;
  const now = contentsOf(site.simulator);
  for (const [id, row] of now) {
    if (site.foreign.has(id)) continue;
    const entry = record.resources.find((resource) => resource.id === id);
    const kept = site.kept.some((resource) => resource.id === id);
    // A rule or a listener stands or falls with its parent, which answers for it.
    const isPart = /^(securityGroupRule|listener|pool|member) /.test(row);
    if (isPart) continue;
    if (!entry || entry.deleted || (!kept && record.state === 'clean'))
      yield `the record is ${record.state} and says ${JSON.stringify(entry) ?? 'nothing'} of ${row}`;
  }
}

/** Every fault passes, so there is no excuse for anything but a clean end. */
function* looseEnds({ record, remaining, workflowEnded }: Evidence) {
  if (record?.state !== 'clean') {
    const open = record?.steps.find(({ state }) => state !== 'done' && state !== 'skipped');
    const why = [open, record?.blockers, record?.resources.filter(({ left }) => left)];
    yield `the record is ${record?.state ?? 'missing'}: ${JSON.stringify(why)}`;
  }
  if (remaining.length > 0) yield `still in Kubernetes: ${remaining.map(label).join(', ')}`;
  if (!workflowEnded) yield 'the workflow has not completed';
}

const RULES: Record<Offence, (evidence: Evidence) => Iterable<string>> = {
  'foreign write': foreignWrites,
  'delete out of order': deletesOutOfOrder,
  'finalizer released early': earlyReleases,
  'unreported leftover': unreportedLeftovers,
  'never ends': looseEnds,
};

export function judge(evidence: Evidence): Violation[] {
  return OFFENCES.flatMap((offence) =>
    [...new Set(RULES[offence](evidence))].map((detail) => ({ offence, detail })),
  );
}
