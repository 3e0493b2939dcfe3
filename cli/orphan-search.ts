import type { Dependencies } from '../activities/dependencies.js';
import { planTeardown } from '../activities/plan/plan.js';
import { FleetReader, readFleet } from '../clients/kubernetes/fleet.js';
import { Kube } from '../clients/kubernetes/kube.js';
import { Records } from '../clients/kubernetes/records.js';
import { localAccess } from '../clients/openstack/local-clouds.js';
import { scanProject } from '../clients/openstack/project-scan.js';
import type { CloudResource } from '../model/cloud/resources.js';
import { Neighbours, type Neighbour } from '../model/ownership/neighbours.js';
import { SignsOfLife, vanishedClusters } from '../model/ownership/orphans.js';
import { LOCAL_CLOUD } from '../model/teardown/blockers.js';
import { newRecord } from '../model/teardown/progress.js';
import type { Decision, TeardownRecord } from '../model/teardown/record.js';
import { isForCluster } from '../model/teardown/scope.js';
import { isFinal, refOf, type ClusterRef } from '../model/teardown/workflow.js';
import { unique } from '../model/util/collections.js';
import { UserError } from '../model/util/errors.js';
import { timestamp } from '../model/util/time.js';
import { dependenciesOf } from './dependencies.js';
import type { Management } from './management.js';

export interface SearchOptions {
  osCloud: string;
  /** A cluster with anything newer may be under construction. */
  madeBefore: number;
  moreContexts?: string[];
}

/** One project, compared with all the management clusters that may own something in it. */
export class OrphanSearch {
  private constructor(
    readonly dependencies: Dependencies,
    readonly project: string,
    readonly contexts: string[],
    /** Makes the operator's own cloud the credentials of a record. */
    readonly credentials: Decision,
    private readonly scanned: CloudResource[],
    private readonly existing: Neighbour[],
    private readonly signsOfLife: SignsOfLife,
    /** The qualified names of the clusters that have a teardown under way, or were moved away. */
    private readonly onRecord: Map<string, TeardownRecord>,
  ) {}

  static async begin(
    management: Management,
    { osCloud, madeBefore, moreContexts = [] }: SearchOptions,
  ): Promise<OrphanSearch> {
    const { flags, settings } = management;
    const contexts = unique([
      ...(flags.context ?? []),
      management.kube.transport.config.currentContext,
      ...moreContexts,
    ]);
    const kubes = contexts.map((context) =>
      Kube.connect({ kubeconfig: flags.kubeconfig, context }),
    );
    const readers = kubes.map((kube) => new FleetReader(kube));
    const dependencies: Dependencies = {
      ...dependenciesOf(management, { osCloud }),
      fleet: {
        async neighboursOf(...args) {
          const each = await Promise.all(readers.map((reader) => reader.neighboursOf(...args)));
          return new Neighbours(
            each.flatMap(({ all }) => all),
            each.every(({ complete }) => complete),
            each.flatMap(({ machines }) => machines),
          );
        },
      },
    };

    // The cloud comes first, so that a cluster that is made meanwhile is not taken for an orphan.
    const session = await dependencies.sessions.open(
      localAccess(osCloud),
      settings,
      new AbortController().signal,
    );
    const scan = await scanProject(session);
    const fleets = await Promise.all(kubes.map((kube) => readFleet(kube, settings)));
    if (!fleets.every(({ complete }) => complete)) {
      throw new UserError(
        'Only somebody who may list the Clusters of every namespace can tell what is an orphan.',
      );
    }
    const stored = await Promise.all(
      kubes.map((kube) => new Records(kube, settings.recordNamespace).list({ resumable: true })),
    );
    const onRecord = stored
      .flat()
      .map(({ record }) => record)
      .filter((record) => isForCluster(record) && (!isFinal(record.state) || record.handsOff));

    const credentials = await management.decision('credentials', {
      target: LOCAL_CLOUD + osCloud,
      confirmProject: session.projectId,
    });
    const existing = fleets.flatMap(({ items }) => items);
    return new OrphanSearch(
      dependencies,
      session.projectId,
      contexts,
      credentials,
      scan,
      existing,
      new SignsOfLife(scan, existing, madeBefore),
      new Map(onRecord.map((record) => [record.inventory.qualifiedName, record])),
    );
  }

  clusters(): ClusterRef[] {
    return vanishedClusters(this.scanned, this.existing);
  }

  /** With `alive`, the plan keeps everything. */
  async plan(record: TeardownRecord): Promise<{ plan: TeardownRecord; alive?: string }> {
    const planned = await planTeardown(this.dependencies, {
      ...record,
      decisions: [...record.decisions, this.credentials],
    });
    const plan = { ...planned, decisions: record.decisions };
    // What could not be listed might show that the cluster is alive.
    const unseen = plan.blockers.find(({ step }) => step === 'inventory' || step === 'verify');
    if (unseen) throw new UserError(`Cannot tell whether ${plan.cluster} lives: ${unseen.reason}`);
    const alive = this.claimOn(record) ?? this.signsOfLife.of(plan);
    if (!alive) return { plan };
    const resources = plan.resources.map((finding) => ({
      ...finding,
      verdict: 'kept' as const,
      reason: 'its cluster may be alive',
      left: undefined,
    }));
    const note = `Nothing is deleted, since ${alive}. If another management cluster owns it, add that one's --context.`;
    return { plan: { ...plan, resources, blockers: [], notes: [note] }, alive };
  }

  private claimOn({
    inventory: { qualifiedName, name, namespace },
  }: TeardownRecord): string | undefined {
    const other = this.existing.find(
      ({ inventory, cloudClusterName }) =>
        inventory.qualifiedName === qualifiedName ||
        (!namespace && [inventory.name, cloudClusterName].includes(name)),
    );
    if (other) return `the Cluster ${refOf(other.inventory)} exists`;
    const record = this.onRecord.get(qualifiedName);
    return (
      record &&
      (record.handsOff
        ? `${record.cluster} was moved away`
        : `a teardown of ${record.cluster} is under way`)
    );
  }
}

export const orphanRecord = (ref: ClusterRef, uid: string): TeardownRecord =>
  newRecord({ ...ref, uid }, timestamp(), 'orphans');
