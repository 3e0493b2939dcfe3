// Only the workload cluster knows which volumes and load balancers are its own, so it is asked before it dies.
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus, KubeError } from '../clients/kubernetes/errors.js';
import { readSecret, secretPath } from '../clients/kubernetes/secrets.js';
import { kubeconfigSecretOf } from '../clients/kubernetes/workload-hook.js';
import { parseKubeconfig } from '../clients/workload/kubeconfig.js';
import { isControlPlane } from '../model/kube/machines.js';
import { isDeleting } from '../model/kube/objects.js';
import { mergeWorkload, unheard, type Workload } from '../model/kube/workload.js';
import { LIMITS } from '../model/settings/limits.js';
import { recordedIdsOf } from '../model/teardown/inventory.js';
import type { TeardownRecord } from '../model/teardown/record.js';
import { isForCluster } from '../model/teardown/scope.js';
import { compact } from '../model/util/collections.js';
import { UserError } from '../model/util/errors.js';
import { ageOf, timestamp } from '../model/util/time.js';
import type { StepContext } from './context.js';

const RENEW_ANSWER_AFTER_MS = 60_000;
const MAX_ANSWER_AGE_MS = 5 * 60_000;

const ageOfAnswer = ({ workload, startedAt }: TeardownRecord): number =>
  ageOf(workload?.answeredAt ?? startedAt);

/** We have its answer, and its last API server is being removed. Waiting would only hold up the teardown. */
function isDying({ draft, objects }: StepContext): boolean {
  const names = draft.inventory.machines.filter(isControlPlane).map(({ name }) => name);
  const apiServers =
    names.length > 0
      ? objects.openStackMachines.filter(({ metadata }) => names.includes(metadata.name))
      : compact([objects.controlPlane]);
  return draft.record.workload !== undefined && apiServers.every(isDeleting);
}

async function ask(context: StepContext): Promise<Workload> {
  const { kube, readWorkload, settings, signal, draft, objects } = context;
  const { inventory } = draft;
  if (settings.workload === 'off') return unheard('the setting workload is off');
  if (!objects.cluster && (await kube.get(KINDS.cluster, inventory.namespace, inventory.name)))
    return unheard("a new Cluster has its name, and the kubeconfig is that one's");

  const ref = kubeconfigSecretOf(inventory);
  try {
    const secret = await readSecret(kube, ref, settings.recordNamespace);
    if (!secret?.data?.value)
      return unheard(`there is no kubeconfig in the Secret ${secretPath(ref)}`);
    return await readWorkload(parseKubeconfig(Buffer.from(secret.data.value, 'base64')), {
      serverIds: recordedIdsOf(inventory, 'server'),
      allowedEndpoints: settings.allowedEndpoints,
      signal,
      withinMs: isDying(context) ? LIMITS.workloadAttemptMs : undefined,
    });
  } catch (error) {
    // If the management cluster fails, the step tries again. That must not count as `unheard`.
    if (!(error instanceof UserError) || (error instanceof KubeError && !hasStatus(error, 403)))
      throw error;
    return unheard(error.message);
  }
}

/** We have sent the delete of the API load balancer, or of its address. */
function isLosingBalancer({ draft }: StepContext): boolean {
  const { resources, deletesSent = {} } = draft.record;
  const balancerIds = recordedIdsOf(draft.inventory, 'load-balancer');
  const links = balancerIds.flatMap((id) => draft.finding(id)?.claim?.links ?? []);
  return resources.some(
    ({ id, attachedTo = '' }) =>
      deletesSent[id] !== undefined && (balancerIds.includes(id) || links.includes(attachedTo)),
  );
}

async function askAndRecord(context: StepContext): Promise<void> {
  const answer = await context.replies.once('workload', async (): Promise<Workload> => {
    const given = await ask(context);
    return given.state === 'heard' ? { ...given, answeredAt: timestamp() } : given;
  });
  const { record: before } = context.draft;
  const fellSilent = before.workload?.state === 'heard' && answer.state === 'unheard';
  const isGone = fellSilent && (isDying(context) || isLosingBalancer(context));
  const outdated = fellSilent && !(isGone && ageOfAnswer(before) < MAX_ANSWER_AGE_MS);
  const staysSilent = before.workload?.state === 'unheard' && answer.state === 'unheard';
  context.draft.update((record) => {
    record.workload = {
      ...mergeWorkload(record.workload, answer, isGone || staysSilent),
      ...(outdated && { outdated, reason: answer.reason }),
    };
  });
}

/** Returns true if this was the first time. */
export async function askWorkloadOnce(context: StepContext): Promise<boolean> {
  const { record } = context.draft;
  const isFirst = isForCluster(record) && !record.workload;
  if (isFirst) await askAndRecord(context);
  return isFirst;
}

/** Hours may have passed at a hook, in which somebody set `Retain` to save a volume. */
export async function askWorkloadAgain(context: StepContext): Promise<void> {
  const { record } = context.draft;
  const { workload } = record;
  // Asking a silent cluster costs a timeout, so that is done only if there was time to repair it.
  const isDue = workload?.state === 'heard' || ageOfAnswer(record) > RENEW_ANSWER_AFTER_MS;
  if (workload && !workload.final && isDue) await askAndRecord(context);
}

/** For when Cluster API is about to go on, since it may remove the control plane before we ask again. */
export async function renewWorkloadAnswer(context: StepContext): Promise<[]> {
  const { record } = context.draft;
  if (!record.workload?.outdated && ageOfAnswer(record) > RENEW_ANSWER_AFTER_MS)
    await askWorkloadAgain(context);
  return [];
}
