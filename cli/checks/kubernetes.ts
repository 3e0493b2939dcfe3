import { CONTROL_PLANE_KINDS, KINDS, type GroupKind } from '../../clients/kubernetes/discovery.js';
import { compact, indexBy } from '../../model/util/collections.js';
import { messageOf } from '../../model/util/errors.js';
import { count } from '../../model/util/text.js';
import type { Management } from '../../operations/management.js';
import { checksOf, type Check } from './check.js';

const SUPPORTED: [GroupKind, string[]][] = [
  [KINDS.cluster, ['v1beta1', 'v1beta2']],
  [KINDS.infrastructure, ['v1alpha7', 'v1beta1', 'v1beta2']],
  [KINDS.heatStack, []],
];

export async function checkApis({ kube }: Management): Promise<Check[]> {
  const check = checksOf('kubernetes');
  const checks = SUPPORTED.map(async ([kind, versions]) => {
    const stored = (await kube.discovery.find(kind))?.apiVersion.split('/')[1];
    if (!stored) return check(kind.kind, 'ok', 'not installed');
    if (versions.length === 0 || versions.includes(stored))
      return check(kind.kind, 'ok', `stored as ${stored}`);
    const message = `stored as ${stored}, and only ${versions.join(', ')} are known. Upgrade capo-teardown.`;
    return check(kind.kind, 'warning', message);
  });
  return Promise.all(checks);
}

const FETCHED = [
  KINDS.infrastructure,
  KINDS.openStackMachine,
  KINDS.server,
  ...CONTROL_PLANE_KINDS,
];
const ONLY_LISTED = [
  KINDS.machine,
  KINDS.machineSet,
  KINDS.machineDeployment,
  KINDS.machinePool,
  KINDS.claim,
  KINDS.heatStack,
];
const REMOVAL = ['list', 'patch', 'delete'];

type Need = [kind: GroupKind, verbs: string[], namespace: string | undefined];

/** Whether the current user could carry a teardown out. Run it in the pod to check the ServiceAccount. */
export async function checkRights({ kube, settings, options }: Management): Promise<Check[]> {
  const named = options.namespace ? [options.namespace] : settings.namespaces;
  const deletesSecrets = settings.credentials === 'delete';
  const needs: Need[] = (named.length > 0 ? named : [undefined]).flatMap((namespace) => [
    [KINDS.cluster, ['get', 'list', 'patch'], namespace],
    [
      KINDS.secret,
      compact(['get', 'list', 'watch', 'patch', deletesSecrets && 'delete']),
      namespace,
    ],
    [KINDS.event, ['create'], namespace],
    ...FETCHED.map((kind): Need => [kind, ['get', ...REMOVAL], namespace]),
    ...ONLY_LISTED.map((kind): Need => [kind, REMOVAL, namespace]),
  ]);
  needs.push([KINDS.configMap, ['get', 'list', 'create', 'patch'], settings.recordNamespace]);
  needs.push([KINDS.secret, ['get', 'list'], settings.recordNamespace]);
  needs.push([KINDS.lease, ['get', 'create', 'patch'], settings.recordNamespace]);

  const check = checksOf('rights');
  const user = await kube.whoAmI();
  const lacks = needs.map(async ([kind, verbs, namespace]) => {
    const served = await kube.discovery.find(kind);
    if (!served) return undefined;
    const denied = compact(
      await Promise.all(
        verbs.map(async (verb) => !(await kube.may(verb, served, namespace)) && verb),
      ),
    );
    const what = `in ${namespace ?? 'all namespaces'}, ${user} may not ${denied.join(', ')}`;
    return denied.length > 0 && { what, plural: served.plural };
  });
  const failed = [...indexBy(compact(await Promise.all(lacks)), ({ what }) => [what])].map(
    ([what, kinds]) =>
      check('RBAC', 'failed', `${what}: ${kinds.map(({ plural }) => plural).join(', ')}`),
  );
  return failed.length > 0
    ? failed
    : [check('RBAC', 'ok', `${user} may do all that a teardown needs`)];
}

export async function checkRecords({ records }: Management): Promise<Check[]> {
  const check = checksOf('records');
  const damaged: Check[] = [];
  const open = await records.list({ resumable: true }, (error) =>
    damaged.push(check(records.namespace, 'failed', messageOf(error))),
  );
  const fine = `${count(open.length, 'unfinished record')}, none damaged`;
  return damaged.length > 0 ? damaged : [check(records.namespace, 'ok', fine)];
}
