// One real kube-apiserver, which stands for whichever workload cluster is about to be asked.
import { readFileSync } from 'node:fs';
import { startControlPlane } from '../support/control-plane.js';

const PATHS = {
  PersistentVolume: '/api/v1/persistentvolumes',
  VolumeSnapshotContent: '/apis/snapshot.storage.k8s.io/v1/volumesnapshotcontents',
  Service: '/api/v1/namespaces/default/services',
  Ingress: '/apis/networking.k8s.io/v1/namespaces/default/ingresses',
};

const SNAPSHOT_CRD = {
  kind: 'CustomResourceDefinition',
  metadata: {
    name: 'volumesnapshotcontents.snapshot.storage.k8s.io',
    annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' },
  },
  spec: {
    group: 'snapshot.storage.k8s.io',
    scope: 'Cluster',
    names: { kind: 'VolumeSnapshotContent', plural: 'volumesnapshotcontents' },
    versions: [
      {
        ...{ name: 'v1', served: true, storage: true, subresources: { status: {} } },
        schema: {
          openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
        },
      },
    ],
  },
};

export type WorkloadApi = Awaited<ReturnType<typeof startWorkloadApi>>;

export async function startWorkloadApi() {
  const { kube, controllerManager, stop } = await startControlPlane({
    crds: [SNAPSHOT_CRD],
    apiServerArgs: ['--disable-admission-plugins=StorageObjectInUseProtection'],
  });
  await controllerManager.kill();
  const { server, token, caFile } = kube.access;
  const cluster = { server, 'certificate-authority-data': readFileSync(caFile, 'base64') };
  let held: string[] = [];

  return {
    stop,
    kubeconfig: JSON.stringify({
      clusters: [{ name: 'it', cluster }],
      users: [{ name: 'it', user: { token } }],
      contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
    }),
    /** From now on it has these objects, and no others. */
    async hold(objects: any[]) {
      await Promise.all(held.map((path) => kube.request('DELETE', path)));
      const create = async ({ status, ...object }: any) => {
        const collection: string = PATHS[object.kind];
        const apiVersion = /^\/apis?\/(.*?v1)\//.exec(collection)![1];
        await kube.request('POST', collection, {
          apiVersion,
          ...object,
          metadata: { ...object.metadata, uid: undefined },
        });
        const path = `${collection}/${object.metadata.name}`;
        if (status) await kube.request('PATCH', `${path}/status`, { status });
        return path;
      };
      held = await Promise.all(objects.map(create));
    },
  };
}
