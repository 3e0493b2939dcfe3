// Takes a deletion back. It changes Kubernetes objects only, with the caller's rights.
import { omit, pick } from 'es-toolkit/object';
import pLimit from 'p-limit';
import { contentOfNamespace } from '../../clients/kubernetes/dependents.js';
import { PAUSED_BY_CANCEL_ANNOTATION, PAUSED_BY_UNDO_ANNOTATION } from '../../model/kube/names.js';
import type { Cluster } from '../../model/kube/objects.js';
import { newClusterRecord, stopForGood } from '../../model/teardown/progress.js';
import { decided, type Decision } from '../../model/teardown/record.js';
import { refOf, type ClusterRef } from '../../model/teardown/workflow.js';
import { compact } from '../../model/util/collections.js';
import { messageOf, UserError } from '../../model/util/errors.js';
import { Backups, Journals, type Journal } from '../../records/saved-objects.js';
import { addCancellation, pauseCluster, permitsExpired } from '../cancel.js';
import type { Management } from '../management.js';
import { inParallel } from '../selection.js';
import { collect } from './collect.js';
import { TooLate } from './losses.js';
import { awaitOtherClusters } from './namespace.js';
import { Restoration } from './restore.js';
import { checkRights } from './rights.js';
import { select, type Selection } from './select.js';
import { Surroundings } from './surroundings.js';

const NAMESPACES_AT_ONCE = 8;
const IDENTITY = ['namespace', 'name', 'uid'] as const;

export interface UndoRequest {
  /** Before anything is changed. */
  showPlan: (journals: Journal[]) => void;
  showResult: (journal: Journal) => void;
}

/** The first of a journal's objects. */
export const clusterIn = ({ objects }: Journal): Cluster => objects[0] as Cluster;

class Undo {
  private readonly journals: Journals;
  private readonly backups: Backups;

  constructor(
    private readonly management: Management,
    private readonly request: UndoRequest,
  ) {
    this.journals = new Journals(management.kube, management.records.namespace);
    this.backups = new Backups(management.kube, management.records.namespace);
  }

  async run(names: string[]): Promise<boolean> {
    const { report } = this.management;
    const { selections, nearlyDone } = await select(this.management, names, this.journals);
    for (const cluster of nearlyDone) {
      await this.unpause(cluster);
      report.say(`${refOf(cluster)} is back.`, 'bold');
    }
    const plans = await this.forEach(selections, async (selection) => {
      const journals = await this.collect(selection);
      await checkRights(this.management, [...selection.begun, ...journals]);
      // A cluster that cannot come back is left to its teardown.
      const clusters = journals.map(clusterIn);
      return { ...selection, clusters, journals: [...selection.begun, ...journals] };
    });
    const planned = plans.flatMap(({ journals }) => journals);
    const [first] = planned;
    if (!first) return nearlyDone.length > 0;
    this.request.showPlan(planned);
    if (planned.length === 1) await report.confirm("the cluster's name", first.name);
    else await report.confirm('the number of clusters', String(planned.length));

    // No window may end while other clusters are restored, so all are stopped first.
    const stopped = await this.forEach(plans, async (plan) => {
      await inParallel.map(plan.clusters, (cluster) => this.stop(cluster));
      return plan;
    });
    if (stopped.some(({ clusters }) => clusters.length > 0)) await permitsExpired();
    await this.forEach(stopped, (plan) => this.restore(plan));
    return true;
  }

  /** One namespace's trouble keeps no other from coming back. */
  private async forEach<T extends Selection, R>(
    selections: T[],
    work: (selection: T) => Promise<R>,
  ): Promise<R[]> {
    const results = await pLimit(NAMESPACES_AT_ONCE).map(selections, (selection) =>
      work(selection).catch((error: unknown) => {
        if (!(error instanceof UserError)) throw error;
        this.management.report.fail(`In the namespace ${selection.namespace}: ${messageOf(error)}`);
        return undefined;
      }),
    );
    return compact(results);
  }

  private async collect({ namespace, deletedNamespace, clusters }: Selection): Promise<Journal[]> {
    if (clusters.length === 0) return [];
    const { management } = this;
    const surroundings = new Surroundings(
      await contentOfNamespace(management.kube, namespace),
      deletedNamespace,
    );
    const journals = await inParallel.map(clusters, (cluster) =>
      collect(management, cluster, surroundings).catch((error: unknown) => {
        if (!(error instanceof TooLate)) throw error;
        management.report.fail(error.message);
        return undefined;
      }),
    );
    return compact(journals);
  }

  /** As `cancel --pause` does. Until there is a journal, `resume` lets the deletion go on. */
  private async stop(cluster: Cluster): Promise<void> {
    const { records, settings } = this.management;
    const decision = await this.management.decision('cancel');
    const record = newClusterRecord(cluster, settings);
    addCancellation(record, decision);
    const stored = (await records.get(record.uid)) ?? (await records.open(record));
    await records.update(stored, (draft) => addCancellation(draft, decision));
    await pauseCluster(this.management.kube, cluster);
  }

  private async restore(selection: Selection): Promise<void> {
    const { kube, report } = this.management;
    // Only now does nothing move any more.
    const collected = await this.collect(selection);
    const returning = [...selection.begun, ...collected].map(({ name }) => name);
    if (selection.deletedNamespace && returning.length > 0)
      await awaitOtherClusters(kube, selection.namespace, returning, report.say);
    for (const journal of collected)
      await this.journals.add(pick(journal, IDENTITY), omit(journal, IDENTITY));
    // Another `undo` may have been quicker, and then its journal counts.
    const stored = await inParallel.map(collected, ({ uid }) => this.journals.get(uid));

    const journals = [...selection.begun, ...compact(stored)];
    const decision = await this.management.decision('undo');
    await inParallel.map(journals, (it) => this.endTeardown(it, decision));
    await new Restoration(kube, journals, report.say).run();
    await inParallel.map(journals, async (journal) => {
      // In this order, no journal is ever left beside a cluster that lives on.
      await this.backups.remove(journal.uid);
      await this.journals.remove(journal.uid);
      if (!journal.staysPaused) await this.unpause(journal);
      this.request.showResult(journal);
    });
  }

  private async endTeardown(journal: Journal, decision: Decision): Promise<void> {
    const { kube, records } = this.management;
    const cluster = await this.management.cluster(journal);
    // From here on, `resume` must not unpause it.
    const metadata = { annotations: { [PAUSED_BY_CANCEL_ANNOTATION]: null } };
    if (cluster?.metadata.uid === journal.uid)
      await kube.patch(cluster, { metadata, spec: { paused: true } });

    const stored = await records.get(journal.uid);
    if (stored && decided(stored.record, 'undo').size === 0)
      await records.update(stored, (draft) => {
        draft.decisions.push(decision);
        stopForGood(draft, `${decision.by} undid the deletion.`);
      });
  }

  private async unpause(ref: ClusterRef): Promise<void> {
    const cluster = await this.management.cluster(ref);
    if (!cluster) throw new UserError(`Somebody has removed the restored Cluster ${refOf(ref)}.`);
    const metadata = { annotations: { [PAUSED_BY_UNDO_ANNOTATION]: null } };
    await this.management.kube.patch(cluster, { metadata, spec: { paused: null } });
  }
}

/** With no names, it is about the clusters that wait in their undo windows. False if there was none. */
export const undo = (
  management: Management,
  names: string[],
  request: UndoRequest,
): Promise<boolean> => new Undo(management, request).run(names);
