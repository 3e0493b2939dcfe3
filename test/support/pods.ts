// No kubelet runs in the test bed, so this does its part: it starts the bin as a pod template says.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { kubeconfigOf } from './chart.js';
import { ref, type Kube } from './kube.js';
import { freePort, scratchFolder } from './processes.js';
import { spawnBin } from './bin.js';

async function secretData(kube: Kube, namespace: string, name: string) {
  const { data } = (await kube.get(ref('Secret', namespace, name)))!;
  return Object.fromEntries(Object.entries<string>(data).map(([key, value]) => [key, atob(value)]));
}

async function filesOf(kube: Kube, namespace: string, volume: any) {
  const { configMap, secret, persistentVolumeClaim: claim } = volume;
  if (configMap) return (await kube.get(ref('ConfigMap', namespace, configMap.name)))!.data;
  if (secret) return secretData(kube, namespace, secret.secretName);
  if (claim) {
    const claims = `/api/v1/namespaces/${namespace}/persistentvolumeclaims`;
    await kube.request('GET', `${claims}/${claim.claimName}`);
  }
  return {};
}

export interface PodOptions {
  /** That of an earlier pod, whose volumes this one gets. */
  root?: string;
  /** Another build's, for another image. */
  bin?: string;
}

/**
 * Two things differ from a real pod: its files lie under `root`, and it serves on a free loopback port.
 * Its arguments, variables, volumes and ServiceAccount are the template's.
 */
export async function startPod(
  kube: Kube,
  namespace: string,
  { spec }: any,
  { root = scratchFolder('pod'), bin }: PodOptions = {},
) {
  const [container] = spec.containers;
  for (const { name, mountPath } of container.volumeMounts) {
    mkdirSync(join(root, mountPath), { recursive: true });
    const volume = spec.volumes.find((it: any) => it.name === name);
    for (const [file, content] of Object.entries<string>(await filesOf(kube, namespace, volume)))
      writeFileSync(join(root, mountPath, file), content);
  }

  const address = `127.0.0.1:${await freePort()}`;
  const env: NodeJS.ProcessEnv = {
    KUBECONFIG: await kubeconfigOf(kube, namespace, spec.serviceAccountName, root),
    CAPO_TEARDOWN_HTTP_ADDRESS: address,
    // Where the tests keep their programs; the image has `temporal` on its PATH.
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME || join(process.env.HOME!, '.cache'),
  };
  for (const { name, value = '', valueFrom } of container.env) {
    const from = valueFrom?.secretKeyRef;
    if (from) env[name] = (await secretData(kube, namespace, from.name))[from.key];
    else env[name] = value.startsWith('/') ? join(root, value) : value;
  }

  const child = spawnBin(container.args, env, undefined, bin);
  const url = `http://${address}`;
  const passes = ({ httpGet }: any) =>
    fetch(url + httpGet.path).then(
      ({ ok }) => ok,
      () => false,
    );
  return Object.assign(child, {
    root,
    url,
    /** Waits until each of its probes has passed. */
    async probed() {
      for (const probe of ['startupProbe', 'readinessProbe', 'livenessProbe'])
        await child.until(`its ${probe} passes`, () => passes(container[probe]));
    },
  });
}

/** Runs a Job's pod once, and writes the outcome to its status as the Job controller would. */
export async function runJob(kube: Kube, { metadata, spec }: any) {
  const { namespace, name } = metadata;
  const result = await (await startPod(kube, namespace, spec.template)).finished();
  const now = new Date().toISOString();
  const types =
    result.code === 0 ? ['SuccessCriteriaMet', 'Complete'] : ['FailureTarget', 'Failed'];
  const status = {
    startTime: now,
    ...(result.code === 0 ? { succeeded: 1, completionTime: now } : { failed: 1 }),
    conditions: types.map((type) => ({ type, status: 'True' })),
  };
  await kube.request('PATCH', `/apis/batch/v1/namespaces/${namespace}/jobs/${name}/status`, {
    status,
  });
  return result;
}
