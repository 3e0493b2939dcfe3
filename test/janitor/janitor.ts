// The real cluster-api-janitor-openstack, unchanged, with the rights that its own chart gives it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { helm, kubeconfigOf, untilInForce } from '../support/chart.js';
import type { Kube } from '../support/kube.js';
import { Child, cleanEnvironment, freePort, scratchFolder } from '../support/processes.js';
import { programPath } from '../support/programs.js';
import { unique } from '../support/scene.js';
import { generateCertificates } from '../support/simulator/certificates.js';
import { base64, kubeconfigFor } from '../support/workload.js';
import type { TestCluster } from '../support/world/index.js';

export const FINALIZER = 'janitor.capi.stackhpc.com';
export const CREDENTIAL_POLICY = `${FINALIZER}/credential-policy`;

const { JANITOR_DIR = '', JANITOR_PYTHON = 'python3' } = process.env;
if (!JANITOR_DIR)
  throw new Error('NOT RUN: test/janitor needs JANITOR_DIR. See test/lab/README.md.');

/** One Helm release. No kubelet runs its Deployment, so this does. */
export class Janitor {
  /** Of its namespace, too. */
  readonly name = unique('janitor');
  private readonly folder = scratchFolder('janitor');
  private readonly kubeconfig = join(this.folder, 'kubeconfig');
  private operator!: Child;
  private proxy?: Child;

  /** It watches only these namespaces, since other tests share the API server. */
  constructor(
    private readonly kube: Kube,
    private readonly namespaces: string[],
  ) {}

  get log() {
    return this.operator.stderr;
  }

  async install() {
    await this.helm('install', this.name, join(JANITOR_DIR, 'chart'), '--create-namespace');
    const manifest = parseAllDocuments(await this.helm('get', 'manifest', this.name));
    const objects = manifest.map((it) => it.toJS()).filter(Boolean);
    await untilInForce(this.kube, objects);
    await this.startProxy(objects.find(({ kind }) => kind === 'ServiceAccount').metadata.name);
    this.startOperator();
    await this.untilItLogs('Initial authentication has finished');
  }

  kill() {
    return this.operator.stop();
  }

  async uninstall() {
    await Promise.all([this.operator?.stop(), this.proxy?.stop()]);
    await this.helm('uninstall', this.name, '--ignore-not-found');
  }

  untilItHolds({ openStackCluster }: TestCluster) {
    return this.operator.until("the janitor's finalizer is set", async () =>
      (await this.kube.get(openStackCluster))?.metadata.finalizers?.includes(FINALIZER),
    );
  }

  untilItLogs(text: string) {
    return this.operator.until(`the janitor logs "${text}"`, () => this.log.includes(text));
  }

  private helm(...args: string[]) {
    return helm([
      ...args,
      `--namespace=${this.name}`,
      `--kubeconfig=${this.kube.access.kubeconfig}`,
    ]);
  }

  private startOperator() {
    const env = cleanEnvironment({
      PYTHONPATH: JANITOR_DIR,
      PYTHONDONTWRITEBYTECODE: '1',
      KUBECONFIG: this.kubeconfig,
    });
    const scope = this.namespaces.map((it) => `--namespace=${it}`);
    const args = ['-m', 'kopf', 'run', '--module=capi_janitor.openstack.operator', ...scope];
    this.operator = new Child(JANITOR_PYTHON, args, { env });
  }

  /** Outside a pod, easykube sends no token and insists on a client certificate. So kubectl logs in for it. */
  private async startProxy(account: string) {
    const [port, kubeconfig] = await Promise.all([
      freePort(),
      kubeconfigOf(this.kube, this.name, account, this.folder),
    ]);
    const args = ['proxy', `--kubeconfig=${kubeconfig}`, '--address=127.0.0.1', `--port=${port}`];
    const proxy = (this.proxy = new Child(await programPath('kubectl'), args));
    await proxy.until('it serves', () => proxy.stdout.includes('Starting to serve'));
    const { cert, key } = generateCertificates();
    const unused = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
    writeFileSync(this.kubeconfig, kubeconfigFor({ server: `http://127.0.0.1:${port}` }, unused));
  }
}
