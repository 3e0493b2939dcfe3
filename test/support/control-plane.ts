import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crdsFor, CURRENT_APIS, type Apis } from './crds.js';
import { eventually } from './eventually.js';
import { Kube, writeKubeconfig, type KubeAccess } from './kube.js';
import { freePort, scratchFolder, Server } from './processes.js';
import { programPath } from './programs.js';

export interface ControlPlaneOptions {
  apis?: Apis;
  /** False for a Kubernetes that has never seen Cluster API; a list to install just those. */
  crds?: boolean | object[];
  apiServerArgs?: string[];
}

export type ControlPlane = Awaited<ReturnType<typeof startControlPlane>>;

/** A real etcd, kube-apiserver and kube-controller-manager, on free loopback ports. */
export async function startControlPlane(options: ControlPlaneOptions = {}) {
  const { apis = CURRENT_APIS, crds = true, apiServerArgs = [] } = options;
  const folder = scratchFolder('kubernetes');
  const port = await freePort();
  const kube = new Kube({
    server: `https://127.0.0.1:${port}`,
    token: randomUUID(),
    caFile: join(folder, 'apiserver.crt'),
    kubeconfig: join(folder, 'kubeconfig'),
    apis,
  });
  writeCredentials(folder, kube.access);

  const etcdUrl = `http://127.0.0.1:${await freePort()}`;
  const peerUrl = `http://127.0.0.1:${await freePort()}`;
  const etcd = new Server(
    await programPath('etcd'),
    [
      `--data-dir=${join(folder, 'etcd')}`,
      `--listen-client-urls=${etcdUrl}`,
      `--advertise-client-urls=${etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      // Tests kill processes, and never the machine.
      '--unsafe-no-fsync',
    ],
    async () => (await fetch(`${etcdUrl}/health`)).ok,
  );
  const apiServer = new Server(
    await programPath('kube-apiserver'),
    [
      `--etcd-servers=${etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--secure-port=${port}`,
      `--cert-dir=${folder}`,
      `--token-auth-file=${join(folder, 'tokens.csv')}`,
      '--authorization-mode=RBAC',
      '--service-cluster-ip-range=10.0.0.0/24',
      `--service-account-issuer=${kube.access.server}`,
      `--service-account-key-file=${join(folder, 'accounts.key')}`,
      `--service-account-signing-key-file=${join(folder, 'accounts.key')}`,
      '--shutdown-watch-termination-grace-period=1s',
      ...apiServerArgs,
    ],
    () => kube.request('GET', '/readyz'),
  );
  const controllerManager = new Server(
    await programPath('kube-controller-manager'),
    [
      `--kubeconfig=${kube.access.kubeconfig}`,
      '--controllers=garbagecollector,namespace,clusterrole-aggregation',
      '--leader-elect=false',
      '--secure-port=0',
      '--kube-api-qps=200',
      '--kube-api-burst=400',
    ],
    // The `view` role has no rules until this program has gathered them.
    async () => {
      const view = await kube.request(
        'GET',
        '/apis/rbac.authorization.k8s.io/v1/clusterroles/view',
      );
      return view.rules?.length;
    },
  );

  await etcd.start();
  await apiServer.start();
  if (crds) await installCrds(kube, crds === true ? crdsFor(apis) : crds);
  // Started before the CRDs, its garbage collector would take half a minute to notice them.
  await controllerManager.start();

  return {
    kube,
    /** Each has `kill()`, `start()` and `restart()`, which keep the ports and the data. */
    etcd,
    etcdUrl,
    apiServer,
    controllerManager,
    stop: () => Promise.all([controllerManager, apiServer, etcd].map((server) => server.kill())),
  };
}

export async function installCrds(kube: Kube, crds: any[]) {
  const established = ({ type, status }: any) => type === 'Established' && status === 'True';
  await Promise.all(
    crds.map(async (crd) => {
      await kube.create({ ...crd, status: undefined });
      await eventually(`${crd.metadata.name} to be established`, async () =>
        (await kube.get(crd))?.status.conditions?.some(established),
      );
    }),
  );
}

function writeCredentials(folder: string, access: KubeAccess) {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  writeFileSync(join(folder, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
  writeFileSync(join(folder, 'tokens.csv'), `${access.token},admin,1,"system:masters"\n`);
  writeKubeconfig(access);
}
