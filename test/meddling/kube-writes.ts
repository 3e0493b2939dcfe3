// The writes to Kubernetes objects that refer to a cloud resource, in either cluster.
import { createdByCapo } from '../support/world/cluster-cloud.js';
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import { beside, happens, harmless, only, takes, uses, type Write } from './meddling.js';
import type { Teardown } from './teardown.js';

const MACHINE_KINDS = ['Machine', 'OpenStackMachine', 'OpenStackServer'];

/** The workload cluster's object for this resource. */
const objectFor = (it: Resource, c: Cluster) => only(c.isReachable() && c.workload.get(it.id));

const annotate = (key: string, value: (it: Resource) => string) =>
  uses((it, c) => {
    const { kind, metadata } = objectFor(it, c);
    const prefix =
      kind === 'Service' ? 'loadbalancer.openstack.org' : 'octavia.ingress.kubernetes.io';
    metadata.annotations[`${prefix}/${key}`] = value(it);
  });

const retain = uses((it, c) => {
  const { kind, spec } = objectFor(it, c);
  spec[kind === 'PersistentVolume' ? 'persistentVolumeReclaimPolicy' : 'deletionPolicy'] = 'Retain';
});

const keepAddress = annotate('keep-floatingip', () => 'true');

const andDie = ({ act }: Write) =>
  uses((it, c, teardown) => {
    act(it, c, teardown);
    c.isDead = true;
  });

const STORAGE = {
  'set Retain': retain,
  'set Retain just before the workload cluster dies': andDie(retain),
  'set Retain, and delete its object': takes((it, c, teardown) =>
    c.workload.delete(only(!teardown.hasBegun && objectFor(it, c)) && it.id),
  ),
};

/** Until a hook lets it go, nothing of a machine has been deleted. */
function removeObjects(c: Cluster, teardown: Teardown, objects = c.objects) {
  only(teardown.isAtHook);
  c.site.api.patch(c.cluster, { spec: { paused: true } });
  for (const object of objects) c.site.api.remove(object);
  c.site.api.patch(c.cluster, { spec: { paused: false } });
}

const objectsOf = ({ name }: Resource, c: Cluster) =>
  c.objects.filter(({ kind, metadata }) => MACHINE_KINDS.includes(kind) && metadata.name === name);

async function bootAsCapo(c: Cluster, name: string) {
  const options = { description: createdByCapo(c.name), groups: [] };
  const port = await c.project.port(`${name}-0`, c, options);
  return { port, server: await c.project.server(name, port) };
}

function addServerObject(c: Cluster, { port, server }: any, metadata: object = {}) {
  const [model] = objectsOf(c.roles.worker!, c).filter(({ kind }) => kind === 'OpenStackServer');
  const { namespace, labels, finalizers } = model.metadata;
  c.site.api.put({
    ...model,
    metadata: { namespace, labels, finalizers, name: server.name, ...metadata },
    status: { instanceID: server.id, resources: { ports: [{ id: port.id }] } },
  });
}

export const KUBE_WRITES: Record<string, Record<string, Write>> = {
  'floating-ip': {
    'set keep-floatingip': keepAddress,
    'set keep-floatingip just before the workload cluster dies': andDie(keepAddress),
    'ask for it by its address': uses((it, c) => {
      const { kind, metadata, spec } = objectFor(it, c);
      if (kind === 'Service') spec.loadBalancerIP = it.address;
      else metadata.annotations['octavia.ingress.kubernetes.io/floatingip'] = it.address;
    }),
    'name it in the spec': uses((it, c, teardown) => {
      only(!teardown.hasBegun && it === c.apiFloatingIp);
      c.site.api.patch(c.openStackCluster, { spec: { apiServerFloatingIP: it.address } });
    }),
  },
  volume: STORAGE,
  snapshot: STORAGE,
  share: STORAGE,
  'share-snapshot': STORAGE,

  stack: {
    'suspend its HeatStack': uses((_, c, teardown) => {
      const object = c.objects.find(({ kind }) => kind === 'HeatStack');
      c.site.api.patch(only(!teardown.hasBegun && object), { spec: { suspend: true } });
    }),
  },

  network: {
    'manage it externally': uses((_, c, teardown) => {
      const annotations = { 'cluster.x-k8s.io/managed-by': 'terraform' };
      c.site.api.patch(only(!teardown.hasBegun && c.openStackCluster), {
        metadata: { annotations },
      });
    }),
  },

  server: {
    "pause, and remove its machine's objects": uses((it, c, teardown) =>
      removeObjects(c, teardown, objectsOf(it, c)),
    ),
    "pause, and remove all the cluster's objects": uses((_, c, teardown) =>
      removeObjects(c, teardown),
    ),
    "cancel, pause, remove all the cluster's objects, and resume": uses(async (_, c, teardown) => {
      await only(teardown.isAtHook && teardown).decide('cancel');
      removeObjects(c, teardown);
      await teardown.decide('start');
    }),
    "give another OpenStackServer the cluster's label": beside(async (_, c) =>
      addServerObject(c, await bootAsCapo(c, 'database')),
    ),
    'lose the objects of a worker with another name': happens(
      (_, c, teardown) => only(!teardown.hasBegun) && bootAsCapo(c, 'gpu-0'),
    ),
    'replace it in a rolling update': harmless(async (it, c, teardown) => {
      const [{ port: old, volumes, trunk }] = c.workers;
      only(!teardown.hasBegun && it === c.roles.worker && !trunk && volumes.length === 0);
      const objects = objectsOf(it, c);
      only(objects.every((object) => c.site.api.find(object)) && !c.wanted.has(old.id));
      const name = `${it.name}-new`;
      const { port, server } = await bootAsCapo(c, name);
      for (const object of objects) {
        const renamed = JSON.stringify(object)
          .replaceAll(it.name, name)
          .replaceAll(it.id, server.id)
          .replaceAll(old.id, port.id)
          .replaceAll(`"${old.address}"`, `"${port.address}"`);
        c.site.api.remove(object);
        c.site.api.put(JSON.parse(renamed));
      }
      // The cloud controller and the ingress controller follow the nodes.
      await port.update({ security_groups: (await old.read()).security_groups });
      for (const member of c.site.db.member.all())
        if (member.address === old.address) Object.assign(member, { name, address: port.address });
      await it.act({ unlock: null });
      await it.remove();
      await old.remove();
    }),
  },
};
