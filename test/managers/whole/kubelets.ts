// Stands in for kubeadm and the kubelets: what they would write in the workload cluster, had the
// servers booted.
import type { Kube, KubeObject } from '../../support/kube.js';
import { standIn } from '../../support/world/index.js';
import { UNINITIALIZED } from '../support/workload-programs.js';
import { VERSION } from './manifests.js';

const SYSTEM = '/api/v1/namespaces/kube-system';
const ROLE = 'node-role.kubernetes.io/control-plane';
const STATIC_PODS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const READY = [{ type: 'Ready', status: 'True' }];
const AT_EASE = ['Memory', 'Disk', 'PID'].map((it) => ({ type: `${it}Pressure`, status: 'False' }));

export const isControlPlane = ({ metadata }: KubeObject) =>
  'cluster.x-k8s.io/control-plane' in metadata.labels;

async function startControlPlane(workload: Kube, node: string) {
  const create = (plural: string, object: object) =>
    workload.request('POST', `${SYSTEM}/${plural}`, object, [409]);
  await create('serviceaccounts', { metadata: { name: 'default' } });
  for (const component of STATIC_PODS) {
    const name = `${component}-${node}`;
    // With no nodeName, the API server cannot be made to dial a node's address.
    await create('pods', {
      metadata: { name, labels: { component, tier: 'control-plane' } },
      spec: { containers: [{ name: component, image: component }] },
    });
    const status = { phase: 'Running', conditions: READY };
    await workload.request('PATCH', `${SYSTEM}/pods/${name}/status`, { status });
  }
  // KubeadmControlPlane takes this as the sign that `kubeadm init` has ended.
  const ClusterConfiguration = `apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: ${VERSION}\n`;
  await create('configmaps', {
    metadata: { name: 'kubeadm-config' },
    data: { ClusterConfiguration },
  });
}

async function join(workload: Kube, machine: KubeObject) {
  const { name } = machine.metadata;
  const node = {
    metadata: { name, labels: {} },
    spec: { providerID: machine.spec.providerID, taints: [UNINITIALIZED] as object[] },
    status: { conditions: [...READY, ...AT_EASE], nodeInfo: { kubeletVersion: VERSION } },
  };
  if (isControlPlane(machine)) {
    await startControlPlane(workload, name);
    node.metadata.labels = {
      [ROLE]: '',
      'node.kubernetes.io/exclude-from-external-load-balancers': '',
    };
    node.spec.taints.push({ key: ROLE, effect: 'NoSchedule' });
  }
  await workload.request('POST', '/api/v1/nodes', node, [409]);
}

/** Joins each Machine in the namespace once it has a server. The function that it returns stops it. */
export function kubelets(management: Kube, namespace: string, workload: Kube) {
  const joined = new Set<string>();
  return standIn(async () => {
    for (const machine of await management.list('Machine', namespace)) {
      if (!machine.spec.providerID || joined.has(machine.metadata.uid)) continue;
      await join(workload, machine);
      joined.add(machine.metadata.uid);
    }
  });
}
