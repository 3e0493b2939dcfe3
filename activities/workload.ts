// Only the workload cluster knows which volumes and load balancers are its own, so it is asked before it dies.
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus, KubeError } from '../clients/kubernetes/errors.js';
import { secretPath } from '../clients/kubernetes/secrets.js';
import { kubeconfigSecretOf, removeWorkloadHook } from '../clients/kubernetes/workload-hook.js';
import { parseKubeconfig } from '../clients/workload/kubeconfig.js';
import { readWorkload } from '../clients/workload/read.js';
import { UserError } from '../model/errors.js';
import type { Secret } from '../model/objects.js';
import { recordedIdsOf } from '../model/subject.js';
import { mergeWorkload, unheard, type Workload } from '../model/workload.js';
import type { Pass } from './pass.js';

async function ask({ attempt, subject, objects }: Pass): Promise<Workload> {
  const { settings, signal, dependencies } = attempt;
  const { kube } = dependencies;
  if (settings.workload === 'off') return unheard('the setting workload is off');
  if (!objects.cluster && (await kube.get(KINDS.cluster, subject.namespace, subject.name)))
    return unheard("a new Cluster has its name, and the kubeconfig is that one's");

  const ref = kubeconfigSecretOf(subject);
  try {
    const secret = await kube.get<Secret>(KINDS.secret, ref.namespace, ref.name);
    if (!secret?.data?.value)
      return unheard(`there is no kubeconfig in the Secret ${secretPath(ref)}`);
    return await readWorkload(parseKubeconfig(Buffer.from(secret.data.value, 'base64')), {
      serverIds: recordedIdsOf(subject, 'server'),
      allowedEndpoints: settings.allowedEndpoints,
      signal,
    });
  } catch (error) {
    // Trouble in the management cluster passes, and must not cost the answer.
    if (!(error instanceof UserError) || (error instanceof KubeError && !hasStatus(error, 403)))
      throw error;
    return unheard(error.message);
  }
}

async function record(pass: Pass): Promise<void> {
  const answer = await ask(pass);
  await pass.ledger.update((draft) => {
    draft.workload = mergeWorkload(draft.workload, answer);
  });
}

/** Asks, unless there is an answer on record. */
export async function hearWorkload(pass: Pass): Promise<void> {
  if (pass.record.scope === 'cluster' && !pass.record.workload) await record(pass);
}

/** Hours may have passed at a hook, in which somebody set `Retain` to save a volume. */
export async function hearWorkloadAgain(pass: Pass): Promise<void> {
  const { workload } = pass.record;
  if (workload?.state === 'heard' && !workload.final) await record(pass);
}

/** The starter takes its hook off too, but it may be down. */
export const releaseWorkloadHook = ({ attempt, objects }: Pass): Promise<void> =>
  removeWorkloadHook(attempt.dependencies.kube, objects.machines);
