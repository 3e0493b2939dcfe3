import { KINDS } from '../../clients/kubernetes/discovery.js';
import { listWidely } from '../../clients/kubernetes/listings.js';
import { JANITOR } from '../../model/kube/names.js';
import { finalizersOf, pathOf, type KubeObject } from '../../model/kube/objects.js';
import { count } from '../../model/util/text.js';
import { unlessHidden, type Management } from '../management.js';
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
  const { items } = await listWidely(kube, KINDS.infrastructure, settings.namespaces);
  const marked = items.filter((object) => finalizersOf(object).includes(JANITOR.finalizer)).length;

  const checks: Check[] = [];
  for (const { deployment, policy } of janitors) {
    if (deployment.spec?.replicas !== 0)
      checks.push(
        check(
          pathOf(deployment),
          'warning',
          'still runs, and deletes by name alone. Uninstall it.',
        ),
      );
    if ((policy === 'delete') !== (settings.volumes === 'delete')) {
      checks.push(
        check(
          pathOf(deployment),
          'warning',
          `its default volumes policy is ${policy}, and ours is ${settings.volumes}. Set volumes as you want it.`,
        ),
      );
    }
  }
  if (janitors.length === 0 && marked > 0 && settings.volumes === 'keep') {
    checks.push(
      check(
        'volumes',
        'warning',
        `its finalizer is on ${count(marked, 'cluster')}. By default it deleted volumes; we keep them unless volumes is delete.`,
      ),
    );
  }
  return checks.length > 0
    ? checks
    : [
        check(
          'janitor',
          'ok',
          deployments ? 'none runs' : 'not looked for, since we may not list Deployments',
        ),
      ];
}
