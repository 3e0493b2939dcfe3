// The real Cluster API and CAPO managers, from MANAGERS_DIR, with a control plane of their own.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { startControlPlane } from '../../support/control-plane.js';
import { crdsFor, CURRENT_APIS } from '../../support/crds.js';
import { freePort, scratchFolder, Server } from '../../support/processes.js';
import { generateCertificates } from '../../support/simulator/certificates.js';
import { AuditLog } from './audit-log.js';

/** Each provider's contract label, which tells Cluster API which version of its kinds to read. */
const CONTRACT_LABELS = {
  capi: {},
  capo: { 'cluster.x-k8s.io/v1beta1': 'v1beta1' },
  kcp: { 'cluster.x-k8s.io/v1beta2': 'v1beta2' },
  'kubeadm-bootstrap': { 'cluster.x-k8s.io/v1beta2': 'v1beta2' },
};

type Provider = keyof typeof CONTRACT_LABELS;

export function inManagersDir(...path: string[]) {
  const folder = process.env.MANAGERS_DIR;
  if (!folder) throw new Error('Set MANAGERS_DIR. test/lab/README.md says what it must hold.');
  const found = join(folder, ...path);
  if (!existsSync(found)) throw new Error(`${found} is missing. See test/lab/README.md.`);
  return found;
}

export function manifestsOf(folder: string): any[] {
  return readdirSync(inManagersDir(folder))
    .filter((file) => file.endsWith('.yaml'))
    .flatMap((file) => parseAllDocuments(readFileSync(inManagersDir(folder, file), 'utf8')))
    .map((document) => document.toJS());
}

/** A provider's CRDs and webhooks, pointed at a loopback port, and the way to serve that port. */
async function prepare(provider: Provider, clusterClass: boolean) {
  const folder = scratchFolder(provider);
  const { ca, cert, key } = generateCertificates();
  writeFileSync(join(folder, 'tls.crt'), cert);
  writeFileSync(join(folder, 'tls.key'), key);
  const [webhookPort, healthPort] = [await freePort(), await freePort()];
  const clientConfig = (path: string) => ({
    url: `https://127.0.0.1:${webhookPort}${path}`,
    caBundle: Buffer.from(ca).toString('base64'),
  });
  const conversion = {
    strategy: 'Webhook',
    webhook: { conversionReviewVersions: ['v1'], clientConfig: clientConfig('/convert') },
  };

  const manifests = manifestsOf(provider);
  const crds = manifests
    .filter((it) => it?.kind === 'CustomResourceDefinition')
    .map((crd) => ({
      ...crd,
      metadata: { name: crd.metadata.name, labels: CONTRACT_LABELS[provider] },
      spec: { ...crd.spec, conversion: crd.spec.versions.length > 1 ? conversion : undefined },
    }));
  const webhooks = manifests
    .filter((it) => it?.kind.endsWith('WebhookConfiguration'))
    .map((configuration) => ({
      ...configuration,
      metadata: { name: provider },
      webhooks: configuration.webhooks.map((webhook: any) => ({
        ...webhook,
        clientConfig: clientConfig(webhook.clientConfig.service.path),
      })),
    }));
  const manager = (kubeconfig: string) =>
    new Server(
      inManagersDir(`${provider}-manager`),
      [
        `--kubeconfig=${kubeconfig}`,
        `--webhook-port=${webhookPort}`,
        `--webhook-cert-dir=${folder}`,
        `--health-addr=127.0.0.1:${healthPort}`,
        '--diagnostics-address=0',
        ...(clusterClass && provider !== 'capo' ? ['--feature-gates=ClusterTopology=true'] : []),
      ],
      async () => (await fetch(`http://127.0.0.1:${healthPort}/readyz`)).ok,
    );
  return { crds, webhooks, manager };
}

export type Management = Awaited<ReturnType<typeof startManagement>>;

/** A management cluster: the managers at their default timings, with every webhook on. */
export async function startManagement({
  kubeadm = false,
  heatStacks = false,
  clusterClass = false,
} = {}) {
  const names: Provider[] = ['capi', 'capo'];
  if (kubeadm) names.push('kcp', 'kubeadm-bootstrap');
  const providers = await Promise.all(names.map((name) => prepare(name, clusterClass)));
  const apis = { ...CURRENT_APIS, heatStacks };
  const heatStackCrds = crdsFor(apis).filter(({ spec }) => spec.names.kind === 'HeatStack');
  const audit = new AuditLog();
  const { kube, apiServer, stop } = await startControlPlane({
    apis,
    crds: [...providers.flatMap(({ crds }) => crds), ...heatStackCrds],
    apiServerArgs: audit.apiServerArgs,
  });
  for (const configuration of providers.flatMap(({ webhooks }) => webhooks)) {
    const path = `/apis/${configuration.apiVersion}/${configuration.kind.toLowerCase()}s`;
    await kube.request('POST', path, configuration);
  }
  const managers = providers.map(({ manager }) => manager(kube.access.kubeconfig));
  await Promise.all(managers.map((manager) => manager.start()));
  const [capi, capo] = managers;

  return {
    kube,
    audit,
    /** Each has `kill()`, `start()` and `restart()`. */
    capi,
    capo,
    apiServer,
    /** The end of each manager's log, for a failure's message. */
    logs: (lines = 10) => managers.map(({ child }) => child?.tail(lines)).join('\n'),
    stop: () => Promise.all([...managers.map((manager) => manager.kill()), stop()]),
  };
}
