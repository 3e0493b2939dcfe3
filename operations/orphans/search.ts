import { pick } from 'es-toolkit/object';
import type { Dependencies } from '../../activities/dependencies.js';
import { planTeardown } from '../plan.js';
import { inProject, localAccess } from '../../clients/openstack/local-clouds.js';
import { scanOtherProjects, scanProject } from '../../clients/openstack/project-scan.js';
import type { Session } from '../../clients/openstack/session.js';
import type { CloudResource } from '../../model/cloud/resources.js';
import { mergeMachines } from '../../model/kube/machines.js';
import { qualifiedNameOn, SignsOfLife, vanishedClusters } from '../../model/ownership/orphans.js';
import { LOCAL_CLOUD } from '../../model/teardown/blockers.js';
import { isCancelled } from '../../model/teardown/cancellation.js';
import { newRecord } from '../../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { isFinal, refOf, type ClusterRef } from '../../model/teardown/workflow.js';
import { compact, indexBy } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';
import { timestamp } from '../../model/util/time.js';
import type { Management } from '../management.js';
import type { Contexts, KnownClusters } from './contexts.js';

export interface SearchOptions {
  /** Each search gets its own, so that it remembers nothing of an earlier one. */
  newDependencies: () => Dependencies;
  osCloud: string;
  /** Another project than the one in clouds.yaml. */
  project?: string;
  /** A cluster with anything newer may be under construction. */
  madeBefore: number;
}

export interface Evidence {
  dead: string[];
  alive: string[];
}

export interface OrphanPlan {
  plan: TeardownRecord;
  evidence: Evidence;
  /** Why nothing of it may be deleted. The plan then keeps everything. */
  alive?: string;
}

/** One project, compared with all the management clusters that may own something in it. */
export class OrphanSearch {
  private readonly signsOfLife: SignsOfLife;
  /** By qualified name, the last finished teardown that left something in this project. */
  private readonly ended: Map<string, TeardownRecord>;

  private constructor(
    readonly dependencies: Dependencies,
    readonly session: Session,
    /** Makes the operator's own cloud the credentials of a record. */
    readonly credentials: Decision,
    private readonly scanned: CloudResource[],
    private readonly known: KnownClusters,
    madeBefore: number,
  ) {
    this.signsOfLife = new SignsOfLife(scanned, known.existing, madeBefore);
    // A record that names none of these IDs is about another cluster, which only had the same name.
    const ids = new Set(scanned.map(({ id }) => id));
    const relevant = known.records.filter(
      ({ state, handsOff, resources }) =>
        isFinal(state) && !handsOff && resources.some((it) => it.claim?.proven && ids.has(it.id)),
    );
    this.ended = new Map(relevant.map((record) => [record.inventory.qualifiedName, record]));
  }

  static async begin(
    management: Management,
    contexts: Contexts,
    { newDependencies, osCloud, project, madeBefore }: SearchOptions,
  ): Promise<OrphanSearch> {
    const access = inProject(localAccess(osCloud), project);
    const dependencies = { ...newDependencies(), localAccess: access, fleet: contexts };
    const { signal } = new AbortController();
    const session = await dependencies.sessions.open(access, management.settings, signal);
    // The cloud comes first, so that a cluster that is made meanwhile is not taken for an orphan.
    const scanned = await scanProject(session);
    const known = await contexts.knownClusters();
    const credentials = await management.decision('credentials', {
      target: LOCAL_CLOUD + osCloud,
      confirmProject: session.projectId,
    });
    return new OrphanSearch(dependencies, session, credentials, scanned, known, madeBefore);
  }

  clusters(): ClusterRef[] {
    const onRecord = [...this.ended.values()].map(({ inventory }) => inventory);
    return vanishedClusters(this.scanned, this.known.existing, onRecord);
  }

  /** By project, the clusters that these credentials can see elsewhere, and that no context has. */
  async clustersInOtherProjects(): Promise<Map<string, string[]>> {
    const existing = new Set(this.known.existing.map(({ inventory }) => inventory.qualifiedName));
    const byProject = indexBy(await scanOtherProjects(this.session), (it) => [it.projectId]);
    const found = [...byProject].map(([project, its]): [string, string[]] => [
      project,
      compact(its.map(qualifiedNameOn)).filter((name) => !existing.has(name)),
    ]);
    return new Map(found.filter(([, names]) => names.length > 0));
  }

  /** A first record, with what an earlier teardown knew. Only a dead cluster has machines to delete. */
  newRecord(ref: ClusterRef, uid: string, declaredDead: boolean): TeardownRecord {
    const record = newRecord({ ...ref, uid }, timestamp(), 'orphans');
    const earlier = this.ended.get(record.inventory.qualifiedName);
    if (earlier) {
      // Its Secrets and HeatStacks may be another cluster's by now.
      record.inventory = { ...earlier.inventory, identities: [], heatStacks: [] };
      Object.assign(record, pick(earlier, ['workload', 'vanishedWhilePaused']));
    }
    const { inventory } = record;
    if (declaredDead)
      inventory.machines = mergeMachines([
        ...inventory.machines,
        ...this.signsOfLife.machinesOf(inventory),
      ]);
    return record;
  }

  async plan(record: TeardownRecord, declaredDead: boolean): Promise<OrphanPlan> {
    const planned = await planTeardown(this.dependencies, {
      ...record,
      decisions: [...record.decisions, this.credentials],
    });
    const plan = {
      ...planned,
      project: this.session.projectId,
      decisions: record.decisions,
      resources: planned.resources.filter(({ deleted }) => !deleted),
    };
    // What could not be listed might show that the cluster is alive.
    const unseen = plan.blockers.find(({ step }) => step === 'inventory' || step === 'verify');
    if (unseen) throw new UserError(`Cannot tell whether ${plan.cluster} lives: ${unseen.reason}`);

    const claim = this.claimOn(record);
    const signs = compact([claim, this.cancellationOf(record), ...this.signsOfLife.of(plan)]);
    const evidence = { dead: claim ? [] : this.signsOfDeath(record), alive: signs };
    const alive = declaredDead ? (claim ?? this.signsOfLife.recentResource(plan)) : signs[0];
    if (!alive) return { plan, evidence };
    const resources = plan.resources.map((finding) => ({
      ...finding,
      verdict: 'kept' as const,
      reason: 'its cluster may be alive',
      left: undefined,
    }));
    const note = `Nothing is deleted, since ${alive}. If another management cluster owns it, add that one's --context.`;
    return { plan: { ...plan, resources, blockers: [], notes: [note] }, evidence, alive };
  }

  private signsOfDeath({ inventory }: TeardownRecord): string[] {
    const earlier = this.ended.get(inventory.qualifiedName);
    return compact([
      `there is no such Cluster in the context ${this.known.contexts.join(' or ')}`,
      earlier &&
        !isCancelled(earlier) &&
        `its Cluster was deleted, and its teardown ended ${earlier.state} at ${earlier.finishedAt ?? ''}`,
    ]);
  }

  /** That is how a cluster is saved, and it may live on under another management cluster. */
  private cancellationOf({ inventory }: TeardownRecord): string | undefined {
    const cancelled = this.known.records.find(
      (it) => it.inventory.qualifiedName === inventory.qualifiedName && isCancelled(it),
    );
    return cancelled && `somebody cancelled the teardown of ${cancelled.cluster}`;
  }

  private claimOn({ inventory }: TeardownRecord): string | undefined {
    const { qualifiedName, name, namespace } = inventory;
    const other = this.known.existing.find(
      (it) =>
        it.inventory.qualifiedName === qualifiedName ||
        (!namespace && [it.inventory.name, it.cloudClusterName].includes(name)),
    );
    if (other) return `the Cluster ${refOf(other.inventory)} exists`;
    const record = this.known.records.find(
      (it) => it.inventory.qualifiedName === qualifiedName && (!isFinal(it.state) || it.handsOff),
    );
    if (!record) return undefined;
    return record.handsOff
      ? `${record.cluster} was moved away`
      : `a teardown of ${record.cluster} is under way`;
  }
}
