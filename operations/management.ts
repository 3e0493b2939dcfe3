import { homedir } from 'node:os';
import { join } from 'node:path';
import { KINDS } from '../clients/kubernetes/discovery.js';
import { hasStatus } from '../clients/kubernetes/errors.js';
import { Kube } from '../clients/kubernetes/kube.js';
import { hasRunningStarter } from '../clients/kubernetes/lease.js';
import { labelValue } from '../records/labels.js';
import { DamagedRecord, Records, type StoredRecord } from '../records/store.js';
import { STATUS_ANNOTATION } from '../model/kube/names.js';
import { isDeleting, isOpenStack, pathOf, type Cluster } from '../model/kube/objects.js';
import { selects } from '../model/kube/selector.js';
import type { Settings } from '../model/settings/settings.js';
import type { Decision, TeardownRecord } from '../model/teardown/record.js';
import { isFinal, parseRef, refOf, type ClusterRef } from '../model/teardown/workflow.js';
import { compact } from '../model/util/collections.js';
import { messageOf, UsageError, UserError } from '../model/util/errors.js';
import { didYouMean } from '../model/util/suggestion.js';
import { ourCommand } from '../model/util/text.js';
import { timestamp } from '../model/util/time.js';
import { CANNOT_PROCEED } from '../starter/warnings.js';

/** For reads that a command can do without, if the user lacks the right. */
export function unlessHidden(error: unknown): undefined {
  if (!hasStatus(error, 403, 404)) throw error;
}

/** How an operation talks to a person. */
export interface Reporter {
  say: (text: string, emphasis?: 'yellow' | 'bold') => void;
  warn: (text: string) => void;
  /** A part of the work has failed, and the rest goes on. */
  fail: (text: string) => void;
  /** Throws unless the operator types the word, or has said yes in advance. */
  confirm: (what: string, word: string) => Promise<void>;
  /** Returns a function that shows what is new in each version of one record. */
  progress: () => (record: TeardownRecord) => void;
}

export interface ManagementOptions {
  kubeconfig?: string;
  /** The last one is the management cluster. Only the search for orphans looks at the others. */
  context?: string[];
  namespace?: string;
  /** If it is given, the setting `namespaces` narrows a selection of teardowns too. */
  namespaces?: unknown;
  selector?: string;
  /** Chooses among the Clusters that have had one name. */
  uid?: string;
  /** It goes on record with each decision. */
  reason?: string;
  stateDir?: string;
}

/** The management cluster, as a command sees it. */
export class Management {
  readonly kube: Kube;
  readonly records: Records;

  constructor(
    readonly options: ManagementOptions,
    public settings: Settings,
    readonly report: Reporter,
  ) {
    this.kube = Kube.connect({ kubeconfig: options.kubeconfig, context: options.context?.at(-1) });
    this.records = new Records(this.kube, settings.recordNamespace);
  }

  /** For a command on many clusters, which must go on without this one. */
  readonly warnIfDamaged = (error: unknown): undefined => {
    if (!(error instanceof DamagedRecord)) throw error;
    this.report.warn(error.message);
  };

  ref(argument = ''): ClusterRef {
    if (!/^([^/\s]+\/)?[^/\s]+$/.test(argument))
      throw new UsageError('Name the cluster as NAMESPACE/NAME, or as NAME with -n.');
    const { namespace, name } = parseRef(argument);
    const given = this.options.namespace;
    if (namespace && namespace !== (given ?? namespace)) {
      throw new UsageError(
        `${argument} is not in the namespace that -n gives. Leave one of them out.`,
      );
    }
    const [known = 'default'] = compact([namespace, given, this.kube.defaultNamespace]);
    return { namespace: known, name };
  }

  cluster({ namespace, name }: ClusterRef): Promise<Cluster | undefined> {
    return this.kube.get<Cluster>(KINDS.cluster, namespace, name);
  }

  /** The named Clusters. With no names, the OpenStack ones that -n, or else the settings' scope, leaves. */
  async clusters(names: string[] = []): Promise<Cluster[]> {
    if (names.length > 0) {
      const named = compact(await Promise.all(names.map((name) => this.cluster(this.ref(name)))));
      return named.filter(({ metadata: { uid } }) => uid === (this.options.uid ?? uid));
    }
    const { namespaces, selector } = this.settings;
    const configured = namespaces.length > 0 ? namespaces : [undefined];
    const where = this.options.namespace ? [this.options.namespace] : configured;
    const lists = await Promise.all(
      where.map((namespace) => this.kube.list<Cluster>(KINDS.cluster, namespace)),
    );
    return lists
      .flat()
      .filter((cluster) => isOpenStack(cluster) && selects(selector, cluster.metadata.labels));
  }

  /** Where an embedded Temporal server keeps its history. */
  databasePath(name: string): string {
    const [stateHome = join(homedir(), '.local', 'state')] = compact([process.env.XDG_STATE_HOME]);
    return join(this.options.stateDir ?? join(stateHome, 'capo-teardown'), `${name}.db`);
  }

  hasRunningStarter(record: TeardownRecord): Promise<boolean | undefined> {
    return hasRunningStarter(this.kube, this.records.namespace, record);
  }

  listRecords(filter?: Parameters<Records['list']>[0]): Promise<StoredRecord[]> {
    return this.records.list(filter, (error) => this.report.warn(messageOf(error)));
  }

  /**
   * The records that a name stands for now: its Cluster's, or those of that Cluster's stuck machines.
   * Once the Cluster is gone, the newest.
   */
  async recordsOf(argument: string | undefined, { cached = false } = {}): Promise<StoredRecord[]> {
    const ref = this.ref(argument);
    const { uid } = this.options;
    // Orphans may have lost their namespace.
    const isNamed = ({ record }: StoredRecord): boolean =>
      refOf(record.inventory) === refOf(ref) || record.cluster === argument;
    if (uid) return compact([await this.records.get(uid)]).filter(isNamed);

    const cluster = await this.cluster(ref).catch(unlessHidden);
    // A search by label makes the API server read every record.
    const direct = cluster && (await this.records.get(cluster.metadata.uid));
    if (direct) return [direct];
    if (cluster) {
      const open = await this.records.list({ ...ref, scope: 'machine', resumable: true, cached });
      return open.filter(
        ({ record }) =>
          record.machine?.clusterUid === cluster.metadata.uid && !isFinal(record.state),
      );
    }
    const own = await this.records.newest({ ...ref, scope: 'cluster', cached });
    const cleanUps = await this.records.list({ name: ref.name, scope: 'orphans', cached });
    const cleanUp = cleanUps.findLast(isNamed);
    // A clean-up hides the cluster's own record only while it is under way.
    return compact([cleanUp && !isFinal(cleanUp.record.state) ? cleanUp : (own ?? cleanUp)]);
  }

  async requireRecordsOf(
    argument: string | undefined,
    options?: { cached: boolean },
  ): Promise<[StoredRecord, ...StoredRecord[]]> {
    const [first, ...others] = await this.recordsOf(argument, options);
    if (!first) throw await this.noRecord(this.ref(argument));
    return [first, ...others];
  }

  async decision(action: Decision['action'], about: Partial<Decision> = {}): Promise<Decision> {
    const { reason } = this.options;
    return { action, ...about, by: await this.kube.whoAmI(), at: timestamp(), reason };
  }

  /** A sentence that offers a Cluster or a record with a name like this one. */
  async suggestion(ref: ClusterRef): Promise<string> {
    const { kube, records } = this;
    const sameName = { query: { fieldSelector: `metadata.name=${labelValue(ref.name)}` } };
    const searches = [
      kube.listMetadata(KINDS.cluster, ref.namespace).then((all) => all.map(pathOf)),
      kube.list(KINDS.cluster, undefined, undefined, sameName).then((all) => all.map(pathOf)),
      records.someClusters({ namespace: ref.namespace }),
      records.someClusters({ name: ref.name }),
    ];
    const found = await Promise.all(searches.map((search) => search.catch(unlessHidden)));
    const names = compact(found.flat()).filter((name) => name !== refOf(ref));
    const elsewhere = names.find((name) => parseRef(name).name === ref.name);
    return elsewhere ? ` Did you mean ${elsewhere}?` : didYouMean(refOf(ref), names);
  }

  private async noRecord(ref: ClusterRef): Promise<UserError> {
    const name = refOf(ref);
    const cluster = await this.cluster(ref).catch(unlessHidden);
    const elsewhere = `If records are kept elsewhere than in ${this.records.namespace}, give --record-namespace.`;
    if (this.options.uid)
      return new UserError(
        `${name} has no record with the UID ${this.options.uid}. See ${ourCommand('list')}.`,
      );
    if (!cluster)
      return new UserError(
        `There is no Cluster ${name} and no record of one.${(await this.suggestion(ref)) || ` ${elsewhere}`}`,
      );
    const status = cluster.metadata.annotations?.[STATUS_ANNOTATION];
    if (status?.startsWith(CANNOT_PROCEED))
      return new UserError(`${name} has no record. ${status}`);
    if (isDeleting(cluster))
      return new UserError(
        `No teardown of ${name} has begun. Begin one with ${ourCommand('start', name)}. ${elsewhere}`,
      );
    const earlier = (await this.records.newest(ref).catch(this.warnIfDamaged))?.record.uid;
    const hint = earlier
      ? `For an earlier teardown under that name, add --uid ${earlier}.`
      : `To see what a teardown would do: ${ourCommand('plan', name)}.`;
    return new UserError(`The Cluster ${name} is not being deleted. ${hint}`);
  }
}
