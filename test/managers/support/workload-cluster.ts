// The inside of a cluster whose nodes never boot: an API server on loopback, with the real cloud
// controller and Cinder CSI driver from MANAGERS_DIR.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startControlPlane } from '../../support/control-plane.js';
import { eventually } from '../../support/eventually.js';
import type { Kube } from '../../support/kube.js';
import { Child, scratchFolder } from '../../support/processes.js';
import { programPath } from '../../support/programs.js';
import { ownedBy } from '../../support/world/index.js';
import { inManagersDir } from './managers.js';
import type { RealCluster } from './real-cluster.js';

/** What both programs call their cluster unless they are told otherwise, so it identifies nobody. */
const CLOUD_NAME = 'kubernetes';
const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';

function writeCloudConfig(folder: string, { project }: RealCluster) {
  const [cloudsFile, file] = [join(folder, 'clouds.yaml'), join(folder, 'cloud.conf')];
  writeFileSync(cloudsFile, JSON.stringify({ clouds: { openstack: project.entry } }));
  const lines = [
    ...['[Global]', 'use-clouds=true', `clouds-file=${cloudsFile}`, 'cloud=openstack'],
    ...['[LoadBalancer]', `floating-network-id=${project.ids.externalNetwork}`],
    // The default order ends at the metadata service of whatever cloud runs these tests.
    ...['[Metadata]', 'search-order=configDrive'],
  ];
  writeFileSync(file, lines.join('\n') + '\n');
  return file;
}

export class WorkloadCluster {
  kube!: Kube;
  private readonly controllers: Child[] = [];
  private stopApi?: () => Promise<unknown>;

  constructor(readonly cluster: RealCluster) {}

  async start() {
    const { kube, controllerManager, stop } = await startControlPlane({ crds: false });
    this.kube = kube;
    this.stopApi = stop;
    // It runs none of the controllers that claims need.
    await controllerManager.kill();
    await this.startControllers();
    await this.registerNodes();
    await this.publishKubeconfig();
  }

  async stop() {
    await Promise.all([...this.controllers.map((child) => child.stop()), this.stopApi?.()]);
  }

  /** A wait that fails with the controllers' logs, and at once if one of them exits. */
  wait<T>(what: string, check: () => Promise<T>) {
    const whileAlive = () => {
      const ended = this.controllers.find((child) => !child.running);
      if (ended) throw new Error(`A controller ended before ${what}:\n${ended.tail()}`);
      return check();
    };
    const explain = () => this.controllers.map((child) => child.tail(15)).join('\n');
    return eventually(what, whileAlive, { everyMs: 500, explain });
  }

  private async startControllers() {
    const folder = scratchFolder('workload');
    const socket = join(folder, 'csi.sock');
    const kubeconfig = `--kubeconfig=${this.kube.access.kubeconfig}`;
    const cloudConfig = `--cloud-config=${writeCloudConfig(folder, this.cluster)}`;
    const alone = ['--leader-elect=false', '--secure-port=0'];
    const run = (program: string, ...args: string[]) =>
      this.controllers.push(new Child(program, args, { env: {} }));

    run(
      await programPath('kube-controller-manager'),
      ...[kubeconfig, ...alone],
      '--controllers=persistentvolume-binder',
    );
    run(
      inManagersDir('openstack-cloud-controller-manager'),
      ...[kubeconfig, cloudConfig, ...alone],
      '--webhook-secure-port=0',
      '--cloud-provider=openstack',
      `--cluster-name=${CLOUD_NAME}`,
      '--controllers=cloud-node,service',
      '--concurrent-service-syncs=2',
    );
    run(
      inManagersDir('cinder-csi-plugin'),
      cloudConfig,
      `--endpoint=unix://${socket}`,
      `--cluster=${CLOUD_NAME}`,
      // The node service mounts disks and asks the metadata service, and topology comes from it.
      '--provide-node-service=false',
      '--with-topology=false',
    );
    await this.wait('the CSI driver to listen', async () => existsSync(socket));
    run(
      inManagersDir('csi-provisioner'),
      kubeconfig,
      `--csi-address=${socket}`,
      // As in the driver's own manifests.
      '--extra-create-metadata',
      '--timeout=3m',
    );
  }

  /** Does the kubelets' part. The cloud controller adds each Node's provider ID and addresses. */
  private async registerNodes() {
    const { controlPlane, workers } = this.cluster;
    for (const { name } of [controlPlane, ...workers]) {
      await this.kube.request('POST', '/api/v1/nodes', {
        metadata: { name },
        spec: { taints: [{ key: UNINITIALIZED, value: 'true', effect: 'NoSchedule' }] },
        status: { conditions: [{ type: 'Ready', status: 'True' }] },
      });
    }
    await this.wait('the Nodes to be initialized', async () => {
      const { items } = await this.kube.request('GET', '/api/v1/nodes');
      return items.every(({ spec, status }: any) => spec.providerID && status.addresses?.length);
    });
  }

  /** Does the control plane provider's part. */
  private async publishKubeconfig() {
    const { kube, namespace, name, cluster } = this.cluster;
    const { server, token, caFile } = this.kube.access;
    const ca = readFileSync(caFile, 'base64');
    const value = JSON.stringify({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster: { server, 'certificate-authority-data': ca } }],
      users: [{ name: 'admin', user: { token } }],
      contexts: [{ name, context: { cluster: name, user: 'admin' } }],
      'current-context': name,
    });
    await kube.create({
      kind: 'Secret',
      type: 'cluster.x-k8s.io/secret',
      metadata: {
        namespace,
        name: `${name}-kubeconfig`,
        labels: { 'cluster.x-k8s.io/cluster-name': name },
        ownerReferences: ownedBy(cluster),
      },
      stringData: { value },
    });
  }
}
