// A cluster that the real managers make, in the shape that the test bed's helpers take.
import { eventually } from '../../support/eventually.js';
import { ref, type Kube, type KubeObject } from '../../support/kube.js';
import type { CloudMachine } from '../../support/world/cluster-cloud.js';
import {
  Resource,
  writeSecret,
  type Project,
  type TestCluster,
} from '../../support/world/index.js';
import { KINDS, type ResourceKind } from '../../support/world/resources.js';
import { manifestsOf, secretNameOf, type Blueprint } from './manifests.js';

export const OBJECT_KINDS = [
  ...['Cluster', 'OpenStackCluster', 'MachineDeployment', 'MachineSet'],
  ...['Machine', 'OpenStackMachine', 'OpenStackServer'],
];
const CAPO_MAKES: ResourceKind[] = [
  'floating-ip',
  'load-balancer',
  'server',
  'volume',
  'trunk',
  'port',
  'security-group',
  'router',
  'subnet',
  'network',
];
/** Making a cluster is heavy work for the lab, and a large one takes minutes. */
const CREATION = { timeoutMs: 12 * 60_000, everyMs: 2000 };

export type RealCluster = TestCluster & { manifests: object[] };
export type Place = Pick<TestCluster, 'kube' | 'project' | 'namespace' | 'name'>;
type InCloud = Pick<Place, 'project' | 'name'>;

export const bearsName = (item: any, name: string) =>
  `${item.name} ${item.description}`.includes(name);

/**
 * All that bears the cluster's name in the cloud now, in an order in which it can be deleted.
 * CAPO puts that name on whatever it makes, so this also finds what no status ever recorded.
 */
export async function inCloud({ project: { api }, name }: InCloud, kinds = CAPO_MAKES) {
  const lists = kinds.map(async (kind) => {
    const [service, path, key] = KINDS[kind];
    const items = await api.list(service, path, `${key}s`);
    return items
      .filter((item) => bearsName(item, name))
      .map((item) => new Resource(api, kind, item.id, item.name ?? item.floating_ip_address, item));
  });
  return (await Promise.all(lists)).flat();
}

/** Deletes all of that, behind everybody's back. */
export async function emptyCloud(cluster: InCloud, kinds = CAPO_MAKES) {
  const found = await inCloud(cluster, kinds);
  for (const kind of kinds) {
    await Promise.all(found.filter((it) => it.kind === kind).map((it) => it.remove()));
  }
}

/** Each cluster has a namespace to itself. */
export async function inKubernetes({ kube, namespace }: Place, kinds = OBJECT_KINDS) {
  return (await Promise.all(kinds.map((kind) => kube.list(kind, namespace)))).flat();
}

/** Makes the object's controller look again now. */
export async function touch(kube: Kube, object: KubeObject) {
  await kube.patch(object, { metadata: { annotations: { touched: new Date().toISOString() } } });
}

export async function kubectlOn(kube: Kube, args: string[], items: object[]) {
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  const { code, stderr } = await kube.kubectl([...args, '-f', '-'], list);
  if (code !== 0)
    throw new Error(`kubectl ${args.join(' ')} ended with status ${code}:\n${stderr}`);
}

export async function awaitReady(place: Place, blueprint: Blueprint) {
  const { controlPlanes = 1, workers = 0, bastion } = blueprint;
  const kinds = ['OpenStackCluster', 'Machine', 'OpenStackMachine', 'OpenStackServer'];
  const expected = 1 + 3 * (controlPlanes + workers) + (bastion ? 1 : 0);
  const isReady = ({ kind, spec, status }: KubeObject) =>
    kind === 'Machine'
      ? spec.providerID
      : status?.ready && (!spec.bastion || status.bastion?.floatingIP);
  let waiting: KubeObject[] = [];

  async function ready() {
    const objects = await inKubernetes(place, kinds);
    waiting = objects.filter((it) => !isReady(it));
    // CAPO looks at a server that is being built only every ten seconds.
    const building = waiting.filter(({ status }) => status?.instanceState === 'BUILD');
    const active = building.length > 0 ? await activeServers(place) : [];
    const built = building.filter(({ status }) => active.includes(status.instanceID));
    await Promise.all(built.map((server) => touch(place.kube, server)));
    return objects.length === expected && waiting.length === 0;
  }
  const explain = () => JSON.stringify(waiting.map(({ kind, status }) => ({ kind, status })));
  await eventually(`${place.name} to come up`, ready, { ...CREATION, explain });
}

async function activeServers({ project, name }: Place): Promise<string[]> {
  const servers = await project.api.list(
    'compute',
    `/servers?name=${name}&status=ACTIVE`,
    'servers',
  );
  return servers.map(({ id }) => id);
}

function cloudShape(owned: Resource[], { name, borrowedNetwork }: Blueprint, workers: string[]) {
  const named = (kind: ResourceKind, part: string) =>
    owned.filter((it) => it.kind === kind && it.name.includes(part));
  const machine = (machineName: string): CloudMachine => ({
    name: machineName,
    options: {},
    server: named('server', machineName)[0],
    port: named('port', machineName)[0],
    trunk: named('trunk', machineName)[0],
    volumes: named('volume', machineName),
  });
  const [apiLoadBalancer] = named('load-balancer', name);
  const [controlPlane, bastion] = [machine(`${name}-control-plane-0`), machine(`${name}-bastion`)];
  const floatingIpOn = (portId?: string) =>
    owned.find(({ kind, body }) => kind === 'floating-ip' && body.port_id === portId);
  return {
    network: named('network', name)[0],
    subnet: named('subnet', name)[0],
    router: named('router', name).at(0),
    ...borrowedNetwork,
    groups: Object.fromEntries(
      named('security-group', name).map((group) => [group.name.split('-').at(-1), group]),
    ),
    controlPlane,
    workers: workers.map(machine),
    bastion: bastion.server && bastion,
    apiLoadBalancer,
    apiFloatingIp: floatingIpOn(apiLoadBalancer?.body.vip_port_id ?? controlPlane.port.id),
    bastionFloatingIp: bastion.port && floatingIpOn(bastion.port.id),
    stack: undefined,
    owned,
  };
}

/** Applies the manifests, and waits until the managers have made all that they ask for. */
export async function createCluster(
  kube: Kube,
  project: Project,
  blueprint: Blueprint,
): Promise<RealCluster> {
  const { namespace, name, credentials = project.entry } = blueprint;
  const place = { kube, project, namespace, name };
  const manifests = manifestsOf(blueprint, project);
  await kube.ensureNamespace(namespace);
  const secret = await writeSecret(kube, namespace, secretNameOf(blueprint), credentials);
  await kubectlOn(kube, ['create', '--validate=false'], manifests);
  await awaitReady(place, blueprint);

  const [objects, owned] = await Promise.all([inKubernetes(place), inCloud(place)]);
  const object = (kind: string, objectName = name) =>
    objects.find((it) => it.kind === kind && it.metadata.name === objectName) ??
    ref(kind, namespace, objectName);
  const workers = objects
    .filter(({ kind, metadata }) => kind === 'Machine' && metadata.name.includes('-md-0-'))
    .map(({ metadata }) => metadata.name);
  const cluster = object('Cluster');
  return {
    ...place,
    ...cloudShape(owned, blueprint, workers),
    path: `${namespace}/${name}`,
    uid: cluster.metadata.uid,
    cluster,
    openStackCluster: object('OpenStackCluster'),
    secret,
    objects,
    object,
    manifests,
    delete: () => kube.delete(cluster),
  };
}
