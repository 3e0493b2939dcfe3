// A cluster that the real control plane, bootstrap and infrastructure providers make, with a living API.
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/eventually.js';
import { ref, type Kube, type KubeObject } from '../../support/kube.js';
import {
  Resource,
  standIn,
  writeSecret,
  type Project,
  type TestCluster,
} from '../../support/world/index.js';
import type { Management } from '../support/managers.js';
import { secretNameOf, type Blueprint } from '../support/manifests.js';
import { awaitReady, inKubernetes, kubectlOn, OBJECT_KINDS } from '../support/real-cluster.js';
import { WorkloadPrograms } from '../support/workload-programs.js';
import { selfSigned } from './certificate.js';
import { isControlPlane, kubelets } from './kubelets.js';
import { kubeadmManifests } from './manifests.js';

/** A name, so that the API server can tell these clients from the test's own, and show the authority. */
const API_HOST = 'localhost';

export class WholeCluster {
  readonly kube: Kube;
  readonly namespace: string;
  readonly name: string;
  readonly path: string;
  readonly workload: WorkloadPrograms;
  readonly cluster: KubeObject;
  readonly openStackCluster: KubeObject;
  readonly secret: KubeObject;
  uid = '';
  manifests: object[] = [];
  private readonly standIns: (() => Promise<unknown>)[] = [];

  constructor(
    private readonly management: Management,
    readonly project: Project,
    private readonly blueprint: Blueprint,
  ) {
    const { namespace, name } = blueprint;
    this.kube = management.kube;
    this.namespace = namespace;
    this.name = name;
    this.path = `${namespace}/${name}`;
    this.workload = new WorkloadPrograms(project);
    this.cluster = ref('Cluster', namespace, name);
    this.openStackCluster = ref('OpenStackCluster', namespace, name);
    this.secret = ref('Secret', namespace, secretNameOf(blueprint));
  }

  /**
   * Applies the manifests, and waits until Cluster API calls every Machine ready. `moveIn` starts
   * once the workers have joined, while the control plane is still growing.
   */
  async create<T>(moveIn: (cluster: WholeCluster) => Promise<T>) {
    const { kube, namespace, project, blueprint, workload } = this;
    const authority = await selfSigned(API_HOST);
    await workload.startApi([
      `--client-ca-file=${authority.certFile}`,
      `--tls-sni-cert-key=${authority.certFile},${authority.keyFile}:${API_HOST}`,
    ]);
    const endpoint = { host: API_HOST, port: Number(new URL(workload.kube.access.server).port) };
    this.manifests = kubeadmManifests(blueprint, project, { endpoint, authority });
    await kube.ensureNamespace(namespace);
    await writeSecret(kube, namespace, this.secret.metadata.name, project.entry);
    await kubectlOn(kube, ['create', '--validate=false'], this.manifests);
    this.uid = (await kube.get(this.cluster))!.metadata.uid;

    const stopKubelets = kubelets(kube, namespace, workload.kube);
    try {
      await workload.startCloudController();
      const [result] = await Promise.all([
        this.awaitWorkers().then(() => moveIn(this)),
        awaitReady(this, blueprint).then(() => this.awaitMachines()),
      ]);
      return result;
    } catch (error: any) {
      throw new Error(`${error.message}\n${this.management.logs()}`, { cause: error });
    } finally {
      await stopKubelets();
    }
  }

  objects(...moreKinds: string[]) {
    return inKubernetes(this, [...OBJECT_KINDS, 'KubeadmControlPlane', 'HeatStack', ...moreKinds]);
  }

  async infrastructure() {
    return (await this.kube.get(this.openStackCluster))!.status;
  }

  async servers(role: 'control-plane' | 'worker') {
    return (await this.kube.list('Machine', this.namespace))
      .filter((machine) => isControlPlane(machine) === (role === 'control-plane'))
      .map(({ metadata, spec }) => {
        const id = spec.providerID.split('/').at(-1);
        return new Resource(this.project.api, 'server', id, metadata.name);
      });
  }

  /** From now on, the workload cluster and its controllers stop with the last control plane server. */
  async dieWithControlPlane() {
    const alive = await this.servers('control-plane');
    this.keepRunning(
      standIn(async () => {
        if (alive.length === 0) return;
        const server = await alive[0].read();
        if (server && server['OS-EXT-STS:task_state'] !== 'deleting') return sleep(700);
        alive.shift();
        if (alive.length === 0) await this.workload.stop();
      }),
    );
  }

  /** Takes a stand-in's stop function, and calls it in `stop`. */
  keepRunning(stop: () => Promise<unknown>) {
    this.standIns.push(stop);
  }

  delete() {
    return this.kube.delete(this.cluster);
  }

  /** Leaves the cloud as it is, and keeps the managers from rebuilding what is then removed. */
  async stop() {
    await this.workload.stop();
    if (await this.kube.get(this.cluster)) {
      await this.kube.patch(this.cluster, { spec: { paused: true } });
    }
    await Promise.all(this.standIns.splice(0).map((stop) => stop()));
  }

  async awaitMachines() {
    let waiting: unknown[] = [];
    const ready = async () => {
      const machines = await this.kube.list('Machine', this.namespace);
      waiting = machines
        .map(({ status }) => status?.conditions?.find(({ type }: any) => type === 'Ready'))
        .filter((condition) => condition?.status !== 'True');
      return waiting.length === 0;
    };
    const explain = () => JSON.stringify(waiting);
    await eventually(`the Machines of ${this.path} to be ready`, ready, { everyMs: 1000, explain });
  }

  private awaitWorkers() {
    const { workload, blueprint } = this;
    return workload.wait('the workers to join', async () => {
      const { items } = await workload.kube.request('GET', '/api/v1/nodes');
      const joined = items.filter(
        ({ metadata, status }: any) => status.addresses && metadata.name.includes('-md-0-'),
      );
      return joined.length === blueprint.workers;
    });
  }
}

/** For the helpers that read only the names and references that both shapes have. */
export const asTestCluster = (cluster: WholeCluster) => cluster as unknown as TestCluster;
