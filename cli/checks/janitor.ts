import { KINDS } from '../../clients/kubernetes/discovery.js';
import { mapWidely } from '../../clients/kubernetes/listings.js';
import { JANITOR } from '../../model/kube/names.js';
import { finalizersOf, pathOf, type KubeObject } from '../../model/kube/objects.js';
import { compact } from '../../model/util/collections.js';
import { count } from '../../model/util/text.js';
import { unlessHidden, type Management } from '../../operations/management.js';
import { checksOf, type Check } from './check.js';

type Deployment = KubeObject<{
  replicas?: number;
  template?: {
    spec?: { containers?: { image?: string; env?: { name: string; value?: string }[] }[] };
  };
}>;

export async function checkJanitor({ kube, settings }: Management): Promise<Check[]> {
  const check = checksOf('janitor');
  const deployments = await kube
    .list<Deployment>({ group: 'apps', kind: 'Deployment' })
    .catch(unlessHidden);
  const janitors = (deployments ?? []).flatMap((deployment) =>
    (deployment.spec?.template?.spec?.containers ?? [])
      .filter(({ image = '' }) => image.includes('janitor-openstack'))
      .map(({ env = [] }) => ({
        deployment,
        policy: env.find(({ name }) => name === JANITOR.defaultVolumesPolicy)?.value ?? 'delete',
      })),
  );
  const { items } = await mapWidely(kube, KINDS.infrastructure, settings.namespaces, finalizersOf);
  const marked = items.filter((finalizers) => finalizers.includes(JANITOR.finalizer)).length;

  const warnings = janitors.flatMap(({ deployment, policy }) =>
    compact([
      deployment.spec?.replicas !== 0 && 'still runs, and deletes by name alone. Uninstall it.',
      (policy === 'delete') !== (settings.volumes === 'delete') &&
        `its default volumes policy is ${policy}, and ours is ${settings.volumes}. Set volumes as you want it.`,
    ]).map((message) => check(pathOf(deployment), 'warning', message)),
  );
  if (warnings.length > 0) return warnings;
  if (janitors.length === 0 && marked > 0 && settings.volumes === 'keep') {
    const message = `its finalizer is on ${count(marked, 'cluster')}. By default it deleted volumes; we keep them unless volumes is delete.`;
    return [check('volumes', 'warning', message)];
  }
  const message = deployments ? 'none runs' : 'not looked for, since we may not list Deployments';
  return [check('janitor', 'ok', message)];
}
