// A workload cluster with no control plane provider: the test does that part, and the kubelets'.
import { readFileSync } from 'node:fs';
import { ownedBy } from '../../support/world/index.js';
import type { RealCluster } from './real-cluster.js';
import { UNINITIALIZED, WorkloadPrograms } from './workload-programs.js';

export class WorkloadCluster extends WorkloadPrograms {
  constructor(readonly cluster: RealCluster) {
    super(cluster.project);
  }

  async start() {
    await this.startApi();
    await this.startCloudController();
    await this.startStorage();
    await this.registerNodes();
    await this.publishKubeconfig();
  }

  /** Does the kubelets' part. The cloud controller adds each Node's provider ID and addresses. */
  private async registerNodes() {
    const { controlPlane, workers } = this.cluster;
    for (const { name } of [controlPlane, ...workers]) {
      await this.kube.request('POST', '/api/v1/nodes', {
        metadata: { name },
        spec: { taints: [UNINITIALIZED] },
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
