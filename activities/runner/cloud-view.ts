import { uniq, uniqBy } from 'es-toolkit/array';
import { pick } from 'es-toolkit/object';
import { adapterFor } from '../../clients/openstack/adapters/index.js';
import { skippedServicesOf } from '../../clients/openstack/errors.js';
import { listResources } from '../cloud/list-resources.js';
import type { Session } from '../../clients/openstack/session.js';
import { describe, type CloudResource } from '../../model/cloud/resources.js';
import { describeHeatStack } from '../../model/kube/heat-stacks.js';
import { judge } from '../../model/ownership/judge.js';
import type { Knowledge } from '../../model/ownership/knowledge.js';
import type { Neighbours } from '../../model/ownership/neighbours.js';
import { mayBeInherited, type PastTeardowns } from '../../model/ownership/past-teardowns.js';
import { policyOf } from '../../model/settings/policy.js';
import { approvesMore, withoutSettledSince } from '../../model/teardown/findings.js';
import { annotationsOf } from '../../model/teardown/inventory.js';
import { addFindings, addNotes, stopForGood } from '../../model/teardown/progress.js';
import { isLeftover, isToDelete, overridesOf, type Finding } from '../../model/teardown/record.js';
import { isForOrphans } from '../../model/teardown/scope.js';
import type { Kind } from '../../model/teardown/steps.js';
import { BY_OTHER_CREDENTIALS, WaitError } from '../../model/teardown/waits.js';
import { refOf } from '../../model/teardown/workflow.js';
import { openLogins, substituteOf, type Login } from '../credentials/logins.js';
import type { Cloud, StepContext } from '../step-context.js';

/** Before one of these is deleted, we check that no other cluster's machine has it. */
const USED_BY_MACHINES: Kind[] = ['server', 'trunk', 'stack'];

/** A round that has not read Kubernetes was about to change something. It must start again. */
export class StaleContext extends Error {}

/** The cloud as one round of a step sees it. */
export class CloudView implements Cloud {
  private logins?: Promise<Login[]>;
  private pastTeardowns?: Promise<PastTeardowns>;
  private isStale = false;

  constructor(private readonly context: Omit<StepContext, 'cloud'>) {}

  get hasNothingToList(): boolean {
    const { record } = this.context.store;
    const { identities, recorded, machines } = record.inventory;
    const knowsIds = recorded.length > 0 || machines.some(({ serverIds }) => serverIds.length > 0);
    return identities.length === 0 && !knowsIds && !substituteOf(this.context, record);
  }

  /** Its round is over. From now on it can list, but it deletes nothing and approves no deletion. */
  markStale(): void {
    this.isStale = true;
  }

  async sessions(): Promise<Session[]> {
    const sessions = (await this.logIn()).map(({ session }) => session);
    return uniqBy(sessions, ({ place }) => place);
  }

  async delete(resource: CloudResource): Promise<void> {
    if (this.isStale) throw new StaleContext();
    const session = (await this.sessions()).find(({ place }) => place === resource.place);
    if (!session) throw new Error(`No session leads to ${resource.place}.`);
    await adapterFor(resource.kind).remove?.(session, resource);
  }

  async list(wanted: Kind[]): Promise<CloudResource[]> {
    if (this.hasNothingToList) return [];
    const { store, log } = this.context;
    const left = skippedServicesOf(store.record);
    const kinds = uniq(wanted).filter((kind) => !left.has(adapterFor(kind).service));
    const withMachines = kinds.some((kind) => USED_BY_MACHINES.includes(kind));
    const [logins, neighbours] = await Promise.all([
      this.logIn(),
      this.context.neighbours({ mayBeStale: true, withMachines }),
    ]);
    await this.stopIfRestored(neighbours);
    const sessions = await this.sessions();
    const home =
      logins.find(({ key }) => key === store.inventory.infrastructure?.identity) ?? logins[0];
    this.checkPlaces(sessions, kinds);

    const known = { ...this.knowledge(neighbours, home?.session.place), listedKinds: kinds };
    const { resources, gone, notes } = await listResources(sessions, kinds, known);
    const findings = await this.judge(resources, known, withMachines);
    await store.update((draft) => {
      if (this.isStale && approvesMore(findings, draft.resources)) throw new StaleContext();
      addFindings(draft, [
        ...gone,
        ...withoutSettledSince(findings, known.earlier, draft.resources),
      ]);
      addNotes(draft, ...notes);
      if (home && !draft.places[home.key]) draft.project = home.session.projectId;
      for (const { key, session } of logins) draft.places[key] = session.place;
    });
    for (const { kind, id, name } of gone) log.info({ kind, id, resource: name }, 'deleted');
    return resources;
  }

  /** If anything could be deleted now, the other clusters and the other records are read again first. */
  private async judge(
    resources: CloudResource[],
    known: Knowledge,
    withMachines: boolean,
  ): Promise<Finding[]> {
    const { context } = this;
    const findings = judge(resources, known);
    const ready = new Set(
      resources.filter((each) => !adapterFor(each.kind).condition?.(each)).map(({ id }) => id),
    );
    const open = findings.filter((finding) => isToDelete(finding) || isLeftover(finding));
    const deletable = open.some((finding) => isToDelete(finding) && ready.has(finding.id));
    const inherited = open.some((finding) => mayBeInherited(finding, known.inventory));
    // Its operator deletes a stack when we delete its HeatStack, whatever state the stack is in.
    const goesWithObject = open.some((finding) => isToDelete(finding) && finding.kind === 'stack');
    if (!deletable && !goesWithObject && !inherited) return findings;

    if (inherited) this.pastTeardowns ??= context.pastTeardowns.besides(context.store.record.uid);
    const [neighbours, pastTeardowns] = await Promise.all([
      (deletable || goesWithObject) && !this.isStale
        ? context.neighbours({ fresh: deletable, withMachines })
        : known.neighbours,
      this.pastTeardowns,
    ]);
    await this.stopIfRestored(neighbours);
    return judge(resources, { ...known, neighbours, pastTeardowns });
  }

  /** Its objects were restored from a backup, so the cluster lives on under a new UID. */
  private async stopIfRestored(neighbours: Neighbours): Promise<void> {
    const { store } = this.context;
    const copy = neighbours.copyOf(store.inventory);
    if (!copy) return;
    const id = refOf(copy.inventory);
    const reason = `The living Cluster ${id} has this cluster's control plane, as it does after a restore.`;
    await store.update((draft) => stopForGood(draft, reason));
    const about = { kind: 'Cluster', id, reason, remedies: [] };
    throw new WaitError({ ...about, cause: 'in-use', ends: 'never' });
  }

  private logIn(): Promise<Login[]> {
    return (this.logins ??= openLogins(this.context, this.context.store.record));
  }

  private knowledge(neighbours: Neighbours, home: string | undefined): Knowledge {
    const { store, objects, settings } = this.context;
    const { record, inventory } = store;
    const ours = new Set(inventory.heatStacks.map(({ uid }) => uid));
    const orphaned = isForOrphans(record);
    return {
      ...pick(record, ['inventory', 'workload', 'vanishedWhilePaused', 'reviewed']),
      policy: policyOf(settings, annotationsOf(inventory)),
      neighbours,
      holdsName: objects.cluster !== undefined || orphaned,
      orphaned,
      home,
      otherHeatStacks: objects.heatStacks
        .filter(({ metadata }) => !ours.has(metadata.uid))
        .map(describeHeatStack),
      earlier: record.resources,
      overrides: overridesOf(record),
    };
  }

  /** A resource would look deleted if we listed only other projects. */
  private checkPlaces(sessions: Session[], kinds: string[]): void {
    const unseen = this.context.store.record.resources
      .filter((finding) => isToDelete(finding) && kinds.includes(finding.kind))
      .find((finding) => !sessions.some(({ place }) => place === finding.place));
    if (!unseen) return;
    throw new WaitError({
      cause: 'wrong-project',
      ends: 'never',
      kind: unseen.kind,
      id: unseen.id,
      reason: `${describe(unseen)} is in project and region ${unseen.place ?? ''}, but the cluster's credentials no longer lead there`,
      remedies: [{ text: 'Restore the identityRef.' }, BY_OTHER_CREDENTIALS],
    });
  }
}
