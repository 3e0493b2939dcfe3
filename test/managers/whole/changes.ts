// What happens to a cluster in its ordinary life. None of it may make a teardown need a person.
import { nova } from '../../meddling/common-writes.js';
import type { CloudApi } from '../../support/cloud-api.js';
import { eventually } from '../../support/eventually.js';
import { ref } from '../../support/kube.js';
import type { Resource } from '../../support/world/index.js';
import { kubectlOn } from '../support/real-cluster.js';
import type { WholeCluster } from './cluster.js';
import { asResource, type Holding } from './holdings.js';
import { kubelets } from './kubelets.js';
import type { Shop } from './shop.js';

const TAG = 'cost-centre=4711';
const METADATA = { 'cost-centre': '4711' };

/** Cluster API resizes a server by replacing it: a rolling update to a template with another flavor. */
async function rollToLargerServers(cluster: WholeCluster) {
  const { kube, namespace, name, workload, manifests } = cluster;
  const old = (await kube.list('Machine', namespace)).map(({ metadata }) => metadata.uid);
  const template: any = manifests.find(({ kind }: any) => kind === 'OpenStackMachineTemplate');
  const larger = structuredClone(template);
  larger.metadata.name = `${name}-larger`;
  Object.assign(larger.spec.template.spec, { flavor: 'm1.small', rootVolume: { sizeGiB: 1 } });
  await kubectlOn(kube, ['create'], [larger]);

  cluster.keepRunning(kubelets(kube, namespace, workload.kube));
  const machines = { spec: { infrastructureRef: { name: larger.metadata.name } } };
  const rollout = { strategy: { rollingUpdate: { maxSurge: '100%' } } };
  await kube.patch(ref('MachineDeployment', namespace, `${name}-md-0`), {
    spec: { template: machines, rollout },
  });
  await kube.patch(ref('KubeadmControlPlane', namespace, `${name}-control-plane`), {
    spec: { machineTemplate: machines },
  });

  async function replaced() {
    const now = await kube.list('Machine', namespace);
    return now.length === old.length && now.every(({ metadata }) => !old.includes(metadata.uid));
  }
  await eventually('every Machine to be replaced', replaced, {
    everyMs: 2000,
    timeoutMs: 15 * 60_000,
    explain: async () => JSON.stringify(await cluster.objects()),
  });
  await cluster.awaitMachines();
}

/** No resizer runs, so the test asks Cinder, as the driver would. */
async function extend(volume: Resource) {
  await volume.act({ 'os-extend': { new_size: 2 } });
  await eventually(`${volume} to grow`, async () => (await volume.read()).size === 2);
  await volume.reaches('available');
}

/** A load balancer takes one change at a time, and answers 409 to the others. */
function tagInOctavia(api: CloudApi, collection: string, { id, body }: Holding) {
  return eventually(
    `the ${collection} ${id} to take a tag`,
    async () => {
      const fields = { [collection]: { tags: [...body.tags, TAG] } };
      const reply = await api.request('load-balancer', 'PUT', `/${collection}s/${id}`, fields);
      if (reply.status >= 300 && reply.status !== 409) throw new Error(JSON.stringify(reply));
      return reply.status < 300;
    },
    { everyMs: 1000 },
  );
}

/** As a billing tool does. Designate has neither tags nor metadata. */
async function tag(cluster: WholeCluster, it: Holding) {
  const { api } = cluster.project;
  if (['load-balancer', 'listener', 'pool', 'health-monitor'].includes(it.kind))
    return tagInOctavia(api, it.kind.replace('-', ''), it);
  const { service, path } = asResource(api, it);
  const tagPath = `${path}/tags/${encodeURIComponent(TAG)}`;
  // An amphora's port is Octavia's.
  if (service === 'network' && it.body.project_id === api.projectId)
    await api.put(service, tagPath);
  if (service === 'key-manager') await api.put(service, `${path}/metadata`, { metadata: METADATA });
  if (service === 'volume' || service === 'compute')
    await api.post(service, `${path}/metadata`, { metadata: METADATA });
  if (service === 'compute') await nova(cluster, 'PUT', `${path}/tags`, { tags: [TAG] });
}

export async function makeEverydayChanges(
  cluster: WholeCluster,
  shop: Shop,
  made: () => Promise<Holding[]>,
) {
  const { project, workload } = cluster;
  const { orders, sessions, scratch } = shop.volumes;

  await shop.tenant.changePorts('cache', [6379, 9121]);
  await Promise.all([shop.tenant.removeService('api'), shop.addOvnService('queue')]);
  await shop.published('queue', 'web');

  await rollToLargerServers(cluster);
  // Nova has detached these from the old workers, and their pods move to the new ones.
  await Promise.all([orders, sessions].map((volume) => volume.reaches('available')));
  await Promise.all([sessions, scratch].map(extend));
  const [first, second] = await cluster.servers('worker');
  await Promise.all([project.attach(orders, first), project.attach(sessions, second)]);

  for (const it of await made()) await tag(cluster, it);
  await workload.wait('the load balancers to settle', async () => {
    const all = await project.api.list('load-balancer', '/loadbalancers', 'loadbalancers');
    return all.every((it) => it.provisioning_status === 'ACTIVE');
  });
}
