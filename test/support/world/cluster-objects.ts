// The Kubernetes half of a cluster: the objects as Cluster API and CAPO leave them once it is up.
import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';
import type { CloudEntry } from '../cloud-api.js';
import { ref, type Kube, type KubeObject } from '../kube.js';
import { addressesOf, capoShapes, CLOUD_NAME, providerId } from './capo-shapes.js';
import { STACK_TAG, type CloudMachine, type ClusterCloud } from './cluster-cloud.js';
import type { ClusterOptions } from './options.js';
import type { Project } from './project.js';
import type { Resource } from './resources.js';

const FINALIZERS = {
  Cluster: 'cluster.cluster.x-k8s.io',
  MachineDeployment: 'cluster.x-k8s.io/machinedeployment',
  MachineSet: 'cluster.x-k8s.io/machineset',
  Machine: 'machine.cluster.x-k8s.io',
  KubeadmControlPlane: 'kubeadm.controlplane.cluster.x-k8s.io',
  RKE2ControlPlane: 'rke2.controlplane.cluster.x-k8s.io',
  KThreesControlPlane: 'kthrees.controlplane.cluster.x-k8s.io',
  TalosControlPlane: 'talos.controlplane.cluster.x-k8s.io',
  K0sControlPlane: 'k0s.controlplane.cluster.x-k8s.io',
  K0smotronControlPlane: 'k0smotron.controlplane.cluster.x-k8s.io',
  KamajiControlPlane: 'ecr.kamaji.clastix.io/finalizer',
  ExampleControlPlane: 'example.com/control-plane',
  OpenStackCluster: 'openstackcluster.infrastructure.cluster.x-k8s.io',
  OpenStackMachine: 'openstackmachine.infrastructure.cluster.x-k8s.io',
  OpenStackServer: 'openstackserver.infrastructure.cluster.x-k8s.io',
  HeatStack: 'heatoperator.sylva/finalizer',
};
const HOOK = 'pre-terminate.delete.hook.machine.cluster.x-k8s.io';
const CONTROL_PLANE_HOOKS = {
  KubeadmControlPlane: { [`${HOOK}/kcp-cleanup`]: '' },
  K0sControlPlane: { [`${HOOK}/kcp-cleanup`]: '' },
  RKE2ControlPlane: { [`${HOOK}/rke2-cleanup`]: '' },
  KThreesControlPlane: { [HOOK]: 'k3s' },
};

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }: KubeObject, flags = {}) {
  return [{ apiVersion, kind, name, uid, ...flags }];
}

const controlledBy = (owner: KubeObject) =>
  ownedBy(owner, { controller: true, blockOwnerDeletion: true });

/** Creates a credentials Secret, or replaces what it holds. */
export async function writeSecret(kube: Kube, namespace: string, name: string, entry: CloudEntry) {
  const { cacert, ...rest } = entry;
  const stringData = {
    'clouds.yaml': stringify({ clouds: { [CLOUD_NAME]: rest } }),
    cacert: cacert && readFileSync(cacert, 'utf8'),
  };
  const labels = { 'clusterctl.cluster.x-k8s.io/move': 'true' };
  const secret = { kind: 'Secret', metadata: { namespace, name, labels }, stringData };
  return (await kube.get(secret)) ? kube.patch(secret, { stringData }) : kube.create(secret);
}

/** The HeatStack that stands for `stack`. Its name is the stack's, less the random ending. */
export function heatStackFor(stack: Resource, secret: KubeObject, metadata: object): KubeObject {
  const { namespace, name: identityRef } = secret.metadata;
  const namePrefix = stack.name.replace(/-\w+$/, '');
  return {
    kind: 'HeatStack',
    metadata: { namespace, name: namePrefix, finalizers: [FINALIZERS.HeatStack], ...metadata },
    spec: { identityRef, cloudName: CLOUD_NAME, heatStack: { namePrefix, tag: STACK_TAG } },
    status: { observedGeneration: 1, stack: { id: stack.id, name: stack.name } },
  };
}

export async function buildClusterObjects(
  kube: Kube,
  project: Project,
  cloud: ClusterCloud,
  options: ClusterOptions,
) {
  const { namespace, name, controlPlaneKind, secretName = `${name}-cloud-config` } = options;
  const { capi, capo } = kube.access.apis;
  const shapes = capoShapes(capo, project, cloud, options, secretName);
  const clusterLabel = { 'cluster.x-k8s.io/cluster-name': name };
  const infrastructureUp =
    capi === 'v1beta1'
      ? { infrastructureReady: true }
      : { initialization: { infrastructureProvisioned: true } };

  /** Owners come before what they own. The Secret is not among them: a teardown keeps it. */
  const objects: KubeObject[] = [];
  async function add(object: KubeObject) {
    const created = await kube.create(object);
    objects.push(created);
    return created;
  }

  function create(kind: keyof typeof FINALIZERS, objectName: string, metadata: any, body: object) {
    const finalizers = [FINALIZERS[kind], ...(metadata.finalizers ?? [])];
    const labels = { ...(kind !== 'Cluster' && clusterLabel), ...metadata.labels };
    const full = { ...metadata, namespace, name: objectName, labels, finalizers };
    return add({ kind, metadata: full, ...body });
  }

  function reference(kind: string, target: string, apiVersion = kube.apiVersion(kind)) {
    return capi === 'v1beta1'
      ? { apiVersion, kind, name: target, namespace }
      : { apiGroup: apiVersion.split('/')[0], kind, name: target };
  }

  const templateRef = (target: string) =>
    reference('OpenStackMachineTemplate', target, kube.apiVersion('OpenStackMachine'));
  const machineSpec = (infrastructureRef: object) => ({
    clusterName: name,
    bootstrap: { dataSecretName: `${name}-bootstrap` },
    infrastructureRef,
  });

  async function createServer(machine: CloudMachine, owner: KubeObject) {
    if (capo === 'v1alpha7') return;
    const metadata = { ownerReferences: ownedBy(owner) };
    await create('OpenStackServer', machine.name, metadata, shapes.server(machine));
  }

  async function createMachine(machine: CloudMachine, { annotations, ...metadata }: any) {
    const { finalizers, unadopted, boot } = machine.options;
    const spec = machineSpec(reference('OpenStackMachine', machine.name));
    const owner =
      !unadopted &&
      (await create(
        'Machine',
        machine.name,
        { ...metadata, annotations: { ...annotations, ...machine.options.annotations } },
        {
          spec: { ...spec, providerID: providerId(machine) },
          status: boot
            ? { phase: 'Provisioning' }
            : { phase: 'Provisioned', addresses: addressesOf(machine), ...infrastructureUp },
        },
      ));
    const infrastructure = await create(
      'OpenStackMachine',
      machine.name,
      { labels: metadata.labels, finalizers, ownerReferences: owner ? controlledBy(owner) : [] },
      shapes.machine(machine),
    );
    await createServer(machine, infrastructure);
    if (machine.stack) {
      const ownerReferences = ownedBy(infrastructure, { blockOwnerDeletion: true });
      await add(heatStackFor(machine.stack, secret, { ownerReferences }));
    }
  }

  async function createControlPlane() {
    const labels = { 'cluster.x-k8s.io/control-plane': '' };
    const ownerReferences = ownedBy(cluster);
    if (!controlPlaneKind) return createMachine(cloud.controlPlane, { labels, ownerReferences });

    const template = { infrastructureRef: templateRef(`${name}-control-plane`) };
    const machineTemplate = capi === 'v1beta1' ? template : { spec: template };
    const spec = { replicas: 1, version: 'v1.34.3', machineTemplate };
    const owner = await create(
      controlPlaneKind,
      `${name}-control-plane`,
      { ownerReferences },
      { spec },
    );
    // A hosted control plane has no machines, so the cluster's one server is then a worker.
    if (/Kamaji|K0smotron/.test(controlPlaneKind))
      return createMachine(cloud.controlPlane, { ownerReferences });
    const annotations = CONTROL_PLANE_HOOKS[controlPlaneKind];
    await createMachine(cloud.controlPlane, {
      labels,
      annotations,
      ownerReferences: controlledBy(owner),
    });
  }

  async function createWorkers() {
    const [deploymentName, setName] = [`${name}-md-0`, `${name}-md-0-9t8rd`];
    const spec = {
      clusterName: name,
      replicas: cloud.workers.length,
      selector: { matchLabels: clusterLabel },
      template: {
        metadata: { labels: clusterLabel },
        spec: machineSpec(templateRef(deploymentName)),
      },
    };
    const labels = { 'cluster.x-k8s.io/deployment-name': deploymentName };
    const deployment = await create(
      'MachineDeployment',
      deploymentName,
      { ownerReferences: ownedBy(cluster) },
      { spec },
    );
    const set = await create(
      'MachineSet',
      setName,
      { labels, ownerReferences: controlledBy(deployment) },
      { spec },
    );
    const metadata = {
      labels: { ...labels, 'cluster.x-k8s.io/set-name': setName },
      ownerReferences: controlledBy(set),
    };
    await Promise.all(cloud.workers.map((worker) => createMachine(worker, metadata)));
  }

  await kube.ensureNamespace(namespace);
  const secret = await writeSecret(
    kube,
    namespace,
    secretName,
    options.credentials ?? project.entry,
  );
  const cluster = await create(
    'Cluster',
    name,
    { labels: options.labels, annotations: options.annotations },
    {
      spec: {
        controlPlaneEndpoint: shapes.cluster.spec.controlPlaneEndpoint,
        infrastructureRef: reference('OpenStackCluster', name),
        controlPlaneRef: controlPlaneKind && reference(controlPlaneKind, `${name}-control-plane`),
      },
      status: { phase: 'Provisioned', ...infrastructureUp },
    },
  );
  const openStackCluster = await create(
    'OpenStackCluster',
    name,
    { ownerReferences: ownedBy(cluster), finalizers: options.finalizers },
    shapes.cluster,
  );
  await Promise.all([
    createControlPlane(),
    cloud.workers.length > 0 && createWorkers(),
    cloud.bastion && createServer(cloud.bastion, openStackCluster),
    cloud.stack && add(heatStackFor(cloud.stack, secret, { labels: clusterLabel })),
  ]);

  /** One of its objects, by kind and name. */
  const object = (kind: string, objectName = name) =>
    objects.find((it) => it.kind === kind && it.metadata.name === objectName) ??
    ref(kind, namespace, objectName);
  return { cluster, openStackCluster, secret, objects, object };
}
