import { uniq } from 'es-toolkit/array';
import { pick } from 'es-toolkit/object';
import type { Dependencies } from '../../activities/dependencies.js';
import { planTeardown } from '../plan.js';
import { inProject, localAccess } from '../../clients/openstack/local-clouds.js';
import { scanOtherProjects, scanProject } from '../../clients/openstack/project-scan.js';
import type { Session } from '../../clients/openstack/session.js';
import type { CloudResource } from '../../model/cloud/resources.js';
import { mergeMachines } from '../../model/kube/machines.js';
import type { Neighbour } from '../../model/ownership/neighbours.js';
import {
  qualifiedNameOn,
  SignsOfLife,
  vanishedClusters,
  type Subject,
} from '../../model/ownership/orphans.js';
import { LOCAL_CLOUD } from '../../model/teardown/blockers.js';
import { isCancelled } from '../../model/teardown/cancellation.js';
import { emptyInventory } from '../../model/teardown/inventory.js';
import { newRecord } from '../../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../../model/teardown/record.js';
import { isFinal, refOf, type ClusterRef } from '../../model/teardown/workflow.js';
import { compact, indexBy } from '../../model/util/collections.js';
import { UserError } from '../../model/util/errors.js';
import { timestamp } from '../../model/util/time.js';
import type { Management } from '../management.js';
import type { Contexts, KnownClusters, RecordInContext } from './contexts.js';
import { readRemains, toEndedTeardown, type EndedTeardown } from './remains.js';

export interface SearchOptions {
  /** Each search gets its own, so that it remembers nothing of an earlier one. */
  newDependencies: () => Dependencies;
  osCloud: string;
  /** Another project than the one in clouds.yaml. */
  project?: string;
  /** A cluster with anything newer may be under construction. */
  madeBefore: number;
  /** The records of other clusters are not read. */
  only?: Partial<ClusterRef>;
}

export interface Evidence {
  dead: string[];
  alive: string[];
}

export interface OrphanPlan {
  plan: TeardownRecord;
  evidence: Evidence;
  /** Why nothing of it may be deleted. */
  alive?: string;
}

/** The plan for a cluster that may be alive keeps everything. */
export function asAlive(plan: TeardownRecord, why: string): TeardownRecord {
  const resources = plan.resources.map((finding) => ({
    ...finding,
    verdict: 'kept' as const,
    reason: 'its cluster may be alive',
    left: undefined,
  }));
  const note = `Nothing is deleted, since ${why}. If another management cluster owns it, add that one's --context.`;
  return { ...plan, resources, blockers: [], notes: [note] };
}

/** One project, compared with all the management clusters that may own something in it. */
export class OrphanSearch {
  /** By ID, what is in the project now. */
  readonly scanned: Map<string, CloudResource>;
  private readonly signsOfLife: SignsOfLife;
  /** By the ID of each resource that it left. */
  private readonly leftBy: Map<string, EndedTeardown>;
  /** By qualified name, the last teardown that made something which is in this project. */
  private readonly ended: Map<string, EndedTeardown>;
  private readonly existing: Map<string, Neighbour[]>;
  private readonly unfinished: Map<string, RecordInContext[]>;

  private constructor(
    readonly dependencies: Dependencies,
    readonly contexts: Contexts,
    readonly session: Session,
    /** Makes the operator's own cloud the credentials of a record. */
    readonly credentials: Decision,
    /** The finished teardowns whose remains are still there. */
    readonly teardowns: EndedTeardown[],
    private readonly known: KnownClusters,
    { scanned, madeBefore }: { scanned: CloudResource[]; madeBefore: number },
  ) {
    this.scanned = new Map(scanned.map((resource) => [resource.id, resource]));
    this.signsOfLife = new SignsOfLife(scanned, known.existing, madeBefore);
    this.leftBy = new Map(teardowns.flatMap((it) => it.resources.map(({ id }) => [id, it])));
    this.existing = indexBy(known.existing, ({ inventory }) => [inventory.qualifiedName]);
    this.unfinished = indexBy(known.unfinished, ({ record }) => [record.inventory.qualifiedName]);
    const cancelled = known.unfinished
      .filter(({ record }) => isCancelled(record))
      .map((each) => toEndedTeardown(each, each.record.resources));
    // A record that names none of these IDs is about another cluster, which only had the same name.
    const relevant = [...teardowns, ...cancelled].filter(({ resources }) =>
      resources.some(({ id, claim }) => claim?.proven && this.scanned.has(id)),
    );
    this.ended = new Map(relevant.map((it) => [it.inventory.qualifiedName, it]));
  }

  static async begin(
    management: Management,
    contexts: Contexts,
    { newDependencies, osCloud, project, madeBefore, only }: SearchOptions,
  ): Promise<OrphanSearch> {
    const access = inProject(localAccess(osCloud), project);
    const dependencies = { ...newDependencies(), localAccess: access, fleet: contexts };
    const { signal } = new AbortController();
    const session = await dependencies.sessions.open(access, management.settings, signal);
    // The cloud comes first, so that a cluster that is made meanwhile is not taken for an orphan.
    const scanned = await scanProject(session);
    const known = await contexts.knownClusters();
    const records = contexts.finishedTeardowns({ ...only, leftIn: session.projectId });
    const teardowns = await readRemains(session, scanned, records, management.report);
    const credentials = await management.decision('credentials', {
      target: LOCAL_CLOUD + osCloud,
      confirmProject: session.projectId,
    });
    return new OrphanSearch(dependencies, contexts, session, credentials, teardowns, known, {
      scanned,
      madeBefore,
    });
  }

  requireProject(project: string): void {
    const { projectId } = this.session;
    if (projectId !== project)
      throw new UserError(
        `The plan is for the project ${project}, but these credentials are for ${projectId}. Choose others with --os-cloud.`,
      );
  }

  teardownThatLeft(id: string): EndedTeardown | undefined {
    return this.leftBy.get(id);
  }

  /** The clusters of what no finished teardown accounts for, and those that were cancelled or declared dead. */
  clustersToPlan(dead: string[]): ClusterRef[] {
    const onRecord = [...this.ended.values()]
      .filter(({ state, cluster }) => state === 'stopped' || dead.includes(cluster))
      .map(({ inventory }) => inventory);
    const others = [...this.scanned.values()].filter(({ id }) => !this.leftBy.has(id));
    return vanishedClusters(others, this.known.existing, onRecord).map(
      (ref) => this.ended.get(emptyInventory(ref).qualifiedName)?.inventory ?? ref,
    );
  }

  /** By project, the clusters that these credentials can see elsewhere, and that no context has. */
  async clustersInOtherProjects(): Promise<Map<string, string[]>> {
    const byProject = indexBy(await scanOtherProjects(this.session), (it) => [it.projectId]);
    const found = [...byProject].map(([project, its]): [string, string[]] => [
      project,
      compact(its.map(qualifiedNameOn)).filter((name) => !this.existing.has(name)),
    ]);
    return new Map(found.filter(([, names]) => names.length > 0));
  }

  /** A first record to delete `ids`, with what an earlier teardown knew. Only a dead cluster has machines to delete. */
  async newRecord(
    ref: ClusterRef,
    uid: string,
    declaredDead: boolean,
    ids: string[] = [],
  ): Promise<TeardownRecord> {
    const record = newRecord({ ...ref, uid }, timestamp(), 'orphans');
    const teardowns = compact(ids.map((id) => this.leftBy.get(id)));
    const own = teardowns.find(({ cluster }) => cluster === record.cluster);
    const earlier = own ?? this.ended.get(record.inventory.qualifiedName);
    record.decisions = compact([earlier, ...teardowns])
      .flatMap(({ leaves }) => leaves)
      .filter(({ target = '' }) => this.scanned.has(target) || this.leftBy.has(target));
    const stored = earlier && (await this.contexts.recordsIn(earlier.context).get(earlier.uid));
    if (stored) {
      // Its Secrets and HeatStacks may be another cluster's by now.
      record.inventory = { ...stored.record.inventory, identities: [], heatStacks: [] };
      Object.assign(record, pick(stored.record, ['workload', 'vanishedWhilePaused']));
      // The cluster lived on, and somebody may have asked to keep something since.
      if (record.workload && stored.record.state === 'stopped') record.workload.outdated = true;
      if (own ?? declaredDead) record.partOf = pick(earlier, ['context', 'uid']);
    }
    // They carry the evidence, which the cloud no longer shows. A stack is found only through its HeatStack.
    record.resources = (own?.resources ?? [])
      .filter(({ kind }) => kind !== 'stack')
      .map((finding) => ({ ...finding, left: undefined, deleteFailed: undefined }));
    const { inventory } = record;
    if (declaredDead)
      inventory.machines = mergeMachines([
        ...inventory.machines,
        ...this.signsOfLife.machinesOf(inventory),
      ]);
    return record;
  }

  /** The record says what the resources are, so this needs no plan. */
  evidenceOn(teardown: EndedTeardown): Evidence {
    return this.evidence(teardown, this.signsOfLife.afterTeardown(teardown), teardown);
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

    const reviewed = new Set(record.reviewed);
    const due = plan.resources.filter(({ id }) => reviewed.has(id));
    const [own, ...others] = uniq(due.map(({ id }) => this.leftBy.get(id)));
    const isOnRecord = own?.cluster === plan.cluster && others.length === 0;
    const evidence = isOnRecord
      ? this.evidenceOn(own)
      : this.evidence(plan, this.signsOfLife.of(plan));
    const alive = declaredDead
      ? (this.claimOn(plan, own) ?? this.signsOfLife.recentResource(plan))
      : evidence.alive[0];
    return { plan, evidence, alive };
  }

  private evidence(subject: Subject, inCloud: string[], own?: EndedTeardown): Evidence {
    const claim = this.claimOn(subject, own);
    // That is how a cluster is saved, and it may live on under another management cluster.
    const cancelled = this.unfinishedSince(subject, own).find(isCancelled);
    const cancellation = cancelled && `somebody cancelled the teardown of ${cancelled.cluster}`;
    const alive = compact([claim, cancellation, ...inCloud]);
    if (claim) return { dead: [], alive };

    const earlier = own ?? this.ended.get(subject.inventory.qualifiedName);
    const dead = compact([
      `there is no such Cluster in the context ${this.known.contexts.join(' or ')}`,
      earlier &&
        earlier.state !== 'stopped' &&
        `its Cluster was deleted, and its teardown ended ${earlier.state} at ${earlier.finishedAt ?? ''}`,
    ]);
    return { dead, alive };
  }

  /** A deletion that was undone or cancelled before `own` says nothing against it. */
  private unfinishedSince({ inventory }: Subject, own?: EndedTeardown): TeardownRecord[] {
    return (this.unfinished.get(inventory.qualifiedName) ?? [])
      .map(({ record }) => record)
      .filter(({ state, startedAt }) => !isFinal(state) || startedAt > (own?.startedAt ?? ''));
  }

  private claimOn(subject: Subject, own?: EndedTeardown): string | undefined {
    const { qualifiedName, name, namespace } = subject.inventory;
    const hasName = (it: Neighbour): boolean =>
      [it.inventory.name, it.cloudClusterName].includes(name);
    const other =
      this.existing.get(qualifiedName)?.[0] ??
      (namespace ? undefined : this.known.existing.find(hasName));
    if (other) return `the Cluster ${refOf(other.inventory)} exists`;
    const record = this.unfinishedSince(subject, own).find((it) => !isCancelled(it));
    if (!record) return undefined;
    return record.handsOff
      ? `${record.cluster} was moved away`
      : `a teardown of ${record.cluster} is under way`;
  }
}
