// A deleted namespace must finish its deletion before it can be created again.
import { setTimeout as sleep } from 'node:timers/promises';
import { KINDS } from '../../clients/kubernetes/discovery.js';
import { ignoreStatus } from '../../clients/kubernetes/errors.js';
import type { Kube } from '../../clients/kubernetes/kube.js';
import { NUDGE_ANNOTATION } from '../../model/kube/names.js';
import { isDeleting, pathOf, type KubeObject } from '../../model/kube/objects.js';
import { UserError } from '../../model/util/errors.js';
import { inlineCommand, ourCommand } from '../../model/util/text.js';
import { timestamp } from '../../model/util/time.js';

const TIMEOUT_MS = 300_000;
const POLL_MS = 500;

/** Those that cannot come back. They need the Secrets and Roles that an undo removes for a while. */
export async function awaitOtherClusters(
  kube: Kube,
  namespace: string,
  returning: string[],
  say: (text: string) => void,
): Promise<void> {
  const findOther = async (): Promise<KubeObject | undefined> =>
    (await kube.list(KINDS.cluster, namespace)).find((it) => !returning.includes(it.metadata.name));
  const deadline = performance.now() + TIMEOUT_MS;
  let other = await findOther();
  if (other) say(`Waiting until ${pathOf(other)} is gone, since it holds the deleted namespace.`);
  for (; other; other = await findOther()) {
    if (performance.now() > deadline)
      throw new UserError(
        `The Cluster ${pathOf(other)} cannot come back, and holds the namespace. ${ourCommand('plan', pathOf(other))} shows why. When it is gone, run this again. The other clusters are paused and stay whole meanwhile.`,
      );
    await sleep(POLL_MS);
  }
}

export async function replaceNamespace(
  kube: Kube,
  { metadata: { name, labels, annotations } }: KubeObject,
  say: (text: string) => void,
): Promise<void> {
  const read = (): Promise<KubeObject | undefined> => kube.get(KINDS.namespace, undefined, name);
  const deadline = performance.now() + TIMEOUT_MS;
  let live = await read();
  if (live && isDeleting(live)) {
    say(`Waiting for Kubernetes to finish deleting the namespace ${name}. No server is touched.`);
    // Its controller has been refused many times, and would not try again soon.
    await kube.annotate(live, { [NUDGE_ANNOTATION]: timestamp() });
  }
  for (; live && isDeleting(live); live = await read()) {
    if (performance.now() > deadline)
      throw new UserError(
        `Something else holds the namespace ${name}. ${inlineCommand('kubectl', 'describe', 'namespace', name)} shows what. Remove it, and run this again. The servers are safe meanwhile.`,
      );
    await sleep(POLL_MS);
  }
  if (!live)
    await kube
      .create(KINDS.namespace, undefined, { metadata: { name, labels, annotations } })
      .catch(ignoreStatus(409));
}
