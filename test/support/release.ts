// A Helm release on the test bed's API server.
import { parseAllDocuments } from 'yaml';
import { CHART, helm, spawnHelm, untilInForce, type Values } from './chart.js';
import { runJob, startPod, type PodOptions } from './pods.js';
import { programPath } from './programs.js';
import type { Product } from './scene.js';

/** Puts the chart behind an installation of the test bed, which then only reads records and runs commands. */
export class Release {
  readonly namespace: string;
  private readonly flags: string[];

  constructor(private readonly product: Product) {
    this.namespace = product.settings.recordNamespace;
    const { kubeconfig } = product.kube.access;
    this.flags = [`--namespace=${this.namespace}`, `--kubeconfig=${kubeconfig}`];
  }

  helm(args: string[], values?: Values) {
    return helm([...args, ...this.flags], values);
  }

  /** Installs or upgrades it. Returns what Helm says. */
  async apply(values: Values, chart = CHART) {
    const { taskQueue, grace, blockedAfter } = this.product.settings;
    const settings = { taskQueue, grace, blockedAfter, ...values.settings };
    const command = ['upgrade', '--install', 'capo-teardown', chart, '--create-namespace'];
    const said = await this.helm(command, { ...values, settings });
    const manifest = parseAllDocuments(await this.helm(['get', 'manifest', 'capo-teardown']));
    await untilInForce(this.product.kube, manifest.map((it) => it.toJS()).filter(Boolean));
    return said;
  }

  async list(kind: 'deployments' | 'jobs'): Promise<any[]> {
    const group = kind === 'jobs' ? 'batch' : 'apps';
    const path = `/apis/${group}/v1/namespaces/${this.namespace}/${kind}`;
    return (await this.product.kube.request('GET', path)).items;
  }

  /** Starts one pod of this Deployment, and waits for its probes. */
  async start(name: string, options?: PodOptions) {
    await programPath('temporal');
    const { spec } = (await this.list('deployments')).find((it) => it.metadata.name === name);
    const pod = await startPod(this.product.kube, this.namespace, spec.template, options);
    this.product.daemons.push(pod);
    await pod.probed();
    return pod;
  }

  stopPods() {
    return Promise.all(this.product.daemons.map((pod) => pod.stop()));
  }

  /**
   * `helm uninstall`, with its hooks run. The pods are left running, as they are for a while in a real
   * cluster. Returns helm's status, and what each hook said.
   */
  async uninstall() {
    const { kube } = this.product;
    const seen = new Set((await this.list('jobs')).map(({ metadata }) => metadata.uid));
    const child = await spawnHelm(['uninstall', 'capo-teardown', ...this.flags]);
    const hooks: string[] = [];
    await this.product.wait('helm uninstall to end', this.namespace, async () => {
      for (const job of await this.list('jobs')) {
        if (seen.has(job.metadata.uid)) continue;
        seen.add(job.metadata.uid);
        const { stdout, stderr } = await runJob(kube, job);
        hooks.push(stdout + stderr);
      }
      return !child.running;
    });
    return { ...(await child.finished()), hooks };
  }
}
