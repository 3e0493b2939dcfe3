// A teardown's own first look at a cluster, with nothing written anywhere.
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus } from '../clients/kubernetes/errors.js';
import { secretPath } from '../clients/kubernetes/secrets.js';
import { compact, uniqueBy } from '../model/collections.js';
import { finalizerHolds, hookHolds, isReleasable } from '../model/finalizers.js';
import { intentOf } from '../model/intent.js';
import { membersOf, type Secret } from '../model/objects.js';
import { toProblem, type Obstacle } from '../model/obstacles.js';
import { DELETION_ORDER, stepFor, stepOfRole } from '../model/order.js';
import { Pins } from '../model/pins.js';
import { addNotes } from '../model/progress.js';
import { decided, isDue, isLeftover, type Blocker, type TeardownRecord } from '../model/record.js';
import { ofKind, type CloudResource } from '../model/resources.js';
import type { StepName } from '../model/steps.js';
import type { Dependencies } from './dependencies.js';
import { heldBy } from './holds.js';
import { MemoryLedger } from './ledger.js';
import { namesakeWarnings } from './namesakes.js';
import { locked, unproven } from './obstacles.js';
import { obstacleFrom } from './outcome.js';
import { Pass } from './pass.js';
import { ownSecrets, reasonToKeep } from './steps/credentials.js';
import { surveyAll } from './steps/inventory.js';
import { sharedNetwork } from './steps/machine-groups.js';
import { disposalOf } from './sweep.js';
import { hearWorkload } from './workload.js';

type Foreseen = [StepName, Obstacle];

async function foreseeCloud(pass: Pass, listed: CloudResource[]): Promise<Foreseen[]> {
  const pins = new Pins(listed, (id) => pass.finding(id));
  const foreseen: Foreseen[] = [];
  for (const resource of DELETION_ORDER.flatMap((kind) => ofKind(listed, kind))) {
    const finding = pass.finding(resource.id);
    if (finding?.kind !== resource.kind) continue;
    const step = stepFor(finding, pass.subject);
    if (isLeftover(finding) && !finding.left && finding.claim?.machine)
      foreseen.push([step, unproven(finding, "may be the machine's")]);
    if (!isDue(finding)) continue;
    if (resource.kind === 'server' && resource.locked) foreseen.push([step, locked(resource, '')]);
    const disposal = await disposalOf(pass, resource, pins.on(resource));
    if (disposal.to === 'leave') await pass.report({ ...finding, left: disposal.because });
    if (disposal.to === 'wait')
      foreseen.push(...disposal.obstacles.map((each): Foreseen => [step, each]));
  }
  return foreseen;
}

function foreseeHolds(pass: Pass): Foreseen[] {
  const { objects, record, attempt } = pass;
  const heatStacks = pass.heatStacks
    .filter(({ finding }) => isDue(finding))
    .map(({ object }) => object);
  const approved = decided(record, 'release');
  const stepOf: Record<string, StepName> = {
    Cluster: 'release',
    OpenStackCluster: 'credentials',
    HeatStack: 'heat-stacks',
  };
  const holds = [...compact([objects.cluster]), ...membersOf(objects), ...heatStacks]
    .flatMap((object) => [...hookHolds(object), ...finalizerHolds(object)])
    .filter(
      (hold) => !isReleasable(hold, attempt.settings.releaseFinalizers) && !approved.has(hold.name),
    );
  return uniqueBy(holds, ({ object, name }) => `${object.kind}/${name}`).map((hold) => {
    const { uid } = hold.object.metadata;
    const role = pass.subject.machines.find(({ uids }) => uids.includes(uid))?.role;
    const step = stepOf[hold.object.kind] ?? stepOfRole(role ?? 'worker');
    const obstacle = heldBy(hold, 'never');
    const reason = `${obstacle.reason}, unless its controller drops that`;
    // A run's remedy begins by saying that what the finalizer guards is gone, which it is not yet.
    const remedy = obstacle.remedy.replace(/^[^`]*/, 'Mend its controller, or release it: ');
    return [step, { ...obstacle, reason, remedy }];
  });
}

async function foreseeCredentials(pass: Pass): Promise<void> {
  for (const { ref, identities } of ownSecrets(pass)) {
    const secret = await pass.attempt.dependencies.kube.get<Secret>(
      KINDS.secret,
      ref.namespace,
      ref.name,
    );
    if (!secret) continue;
    const kept = await reasonToKeep(pass, secret, identities);
    const reason =
      kept ?? 'the policy credentials is delete; its application credential is revoked';
    await pass.report({
      kind: 'Secret',
      id: secretPath(ref),
      name: ref.name,
      verdict: kept ? 'kept' : 'owned',
      reason,
      deleted: false,
    });
  }
}

async function foresee(pass: Pass): Promise<Foreseen[]> {
  const { log } = pass.attempt.dependencies;
  const { infrastructure } = pass.objects;
  // A plan is for living clusters too, so it asks what would hold once this one is deleted.
  const intent = intentOf({ ...pass.record, scope: 'orphans' }, pass.objects);
  const foreseen: Foreseen[] = intent.act === 'pause' ? [['inventory', intent.obstacle]] : [];
  if (intent.act === 'stop')
    await pass.ledger.update((draft) => void (draft.handsOff = intent.reason));

  await pass.observe();
  try {
    await hearWorkload(pass);
    const { listed, failure } = await surveyAll(pass);
    if (failure) foreseen.push(['verify', { ...obstacleFrom(failure, log), ends: 'never' }]);
    foreseen.push(...(await foreseeCloud(pass, listed)));
    const warnings = pass.cloud.isUnknown
      ? ["None of the cluster's objects names its credentials, so no cloud was searched."]
      : await namesakeWarnings(pass);
    await pass.ledger.update((draft) => addNotes(draft, ...warnings));
    await foreseeCredentials(pass);
  } catch (error) {
    foreseen.push(['inventory', { ...obstacleFrom(error, log), ends: 'never' }]);
  }
  const shared = infrastructure ? await sharedNetwork(pass, infrastructure) : [];
  return [...foreseen, ...shared.map((each): Foreseen => ['bastion', each]), ...foreseeHolds(pass)];
}

/** What the teardown of `start` would delete, keep and be blocked by. `start` itself is not changed. */
export async function planTeardown(
  dependencies: Dependencies,
  start: TeardownRecord,
  listedSince = Date.now(),
): Promise<TeardownRecord> {
  const record = structuredClone(start);
  const pastTeardowns: Dependencies['pastTeardowns'] = {
    besides: (uid) =>
      dependencies.pastTeardowns.besides(uid).catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
        addNotes(
          record,
          'You may not read the records, so the teardown may keep more than this plan shows.',
        );
        return new Map();
      }),
  };
  const attempt = {
    dependencies: { ...dependencies, pastTeardowns },
    settings: dependencies.settings(),
    signal: new AbortController().signal,
    startedAt: listedSince,
    cleared: new Set<string>(),
    removed: [],
  };

  const foreseen = await foresee(
    await Pass.begin(attempt, new MemoryLedger(record), 'everything', listedSince),
  );
  const order = record.steps.map(({ name }) => name);
  const blockers = foreseen
    .filter(([, { ends }]) => ends === 'never')
    .sort(([a], [b]) => order.indexOf(a) - order.indexOf(b))
    .map(([step, obstacle]): Blocker => ({ step, ...toProblem(obstacle, record.cluster) }));
  return {
    ...record,
    state: 'planned',
    blockers: uniqueBy(
      blockers.reverse(),
      ({ cause, id, remedy }) => cause + id + remedy,
    ).reverse(),
  };
}
