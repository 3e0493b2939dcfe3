// A second real kube-apiserver, as a workload cluster's.
import { X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { startControlPlane, type ControlPlane } from './control-plane.js';
import { scratchFolder } from './processes.js';
import { unique, type Stage } from './scene.js';
import { generateCertificates } from './simulator/certificates.js';
import { base64, joinWorkload, SNAPSHOTS, Workload } from './workload.js';
import type { Resource, TestCluster } from './world/index.js';

export const SNAPSHOT_CONTENT_CRD = {
  kind: 'CustomResourceDefinition',
  metadata: {
    name: `volumesnapshotcontents.${SNAPSHOTS}`,
    annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in for tests' },
  },
  spec: {
    group: SNAPSHOTS,
    scope: 'Cluster',
    names: { kind: 'VolumeSnapshotContent', plural: 'volumesnapshotcontents' },
    versions: [
      {
        name: 'v1',
        served: true,
        storage: true,
        subresources: { status: {} },
        schema: {
          openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
        },
      },
    ],
  },
};

interface Joining {
  /** By default, those of the cluster's machines. */
  servers?: Resource[];
  /** A client certificate is what kubeadm gives. Only a token tells one scenario's requests apart. */
  login?: 'certificate' | 'token';
}

/**
 * Call once, at the top of a test file. Returns the function that makes the file's one server a
 * cluster's own. Lists span a whole server, so scenarios take turns, and each begins with it empty.
 */
export function useWorkloadCluster({ snapshots = false } = {}) {
  const folder = scratchFolder('workload');
  const file = (name: string) => join(folder, name);
  const client = generateCertificates();
  let plane: ControlPlane;
  let turn: Promise<unknown> = Promise.resolve();

  beforeAll(async () => {
    const rules = [{ level: 'Metadata', userGroups: ['system:serviceaccounts:default'] }];
    const policy = { apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules };
    writeFileSync(file('audit.yaml'), stringify(policy));
    writeFileSync(file('clients.crt'), client.ca);
    plane = await startControlPlane({
      crds: snapshots && [SNAPSHOT_CONTENT_CRD],
      apiServerArgs: [
        `--client-ca-file=${file('clients.crt')}`,
        `--audit-policy-file=${file('audit.yaml')}`,
        `--audit-log-path=${file('audit.log')}`,
        // No controller runs that would take its finalizer off a PersistentVolume.
        '--disable-admission-plugins=StorageObjectInUseProtection',
      ],
    });
  });
  afterAll(() => plane.stop());

  async function logIn(workload: Workload, name: string, login: Joining['login']) {
    const account = await workload.create('ServiceAccount', { metadata: { name } });
    await workload.create('ClusterRoleBinding', {
      metadata: { name },
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [
        { kind: 'ServiceAccount', namespace: 'default', name },
        { kind: 'User', name: new X509Certificate(client.cert).subject.replace('CN=', '') },
      ],
    });
    if (login === 'token') {
      const { status } = await plane.kube.request('POST', `${account.path}/token`, { spec: {} });
      return { token: status.token as string };
    }
    return {
      'client-certificate-data': base64(client.cert),
      'client-key-data': base64(client.key),
    };
  }

  return async (stage: Pick<Stage, 'atEnd'>, cluster: TestCluster, options: Joining = {}) => {
    const { login = 'certificate' } = options;
    const workload = new Workload(plane.kube);
    const earlier = turn;
    turn = new Promise<void>((done) => stage.atEnd(() => workload.clear().finally(done)));
    await earlier;

    const account = unique('admin');
    const user = await logIn(workload, account, login);
    await joinWorkload(workload, cluster, user, options.servers);

    /** What has reached the server with this scenario's token, as `VERB PATH`. */
    const requests = () =>
      readFileSync(file('audit.log'), 'utf8')
        .split('\n')
        .slice(0, -1)
        .map((line) => JSON.parse(line))
        .filter((it) => it.stage === 'RequestReceived' && it.user.username.endsWith(`:${account}`))
        .map((it) => `${it.verb} ${it.requestURI.split('?')[0]}`);
    return Object.assign(workload, { requests, secrets: Object.values(user) as string[] });
  };
}
