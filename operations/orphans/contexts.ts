import { uniq } from 'es-toolkit/array';
import { FleetReader, readFleet, type NeighboursQuery } from '../../clients/kubernetes/fleet.js';
import { Kube } from '../../clients/kubernetes/kube.js';
import { Records } from '../../records/store.js';
import { Neighbours, type Neighbour } from '../../model/ownership/neighbours.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { isForCluster } from '../../model/teardown/scope.js';
import { UserError } from '../../model/util/errors.js';
import type { Management } from '../management.js';

export interface KnownClusters {
  contexts: string[];
  existing: Neighbour[];
  /** Of whole clusters, oldest first in each context. */
  records: TeardownRecord[];
}

/** All the management clusters that may own something in a project. */
export class Contexts {
  readonly names: string[];
  private readonly kubes: Kube[];
  private readonly readers: FleetReader[];

  constructor(
    private readonly management: Management,
    moreNames: string[] = [],
  ) {
    const { options, kube } = management;
    const { currentContext } = kube.transport.config;
    this.names = uniq([...(options.context ?? []), currentContext, ...moreNames]);
    this.kubes = this.names.map((context) =>
      Kube.connect({ kubeconfig: options.kubeconfig, context }),
    );
    this.readers = this.kubes.map((each) => new FleetReader(each));
  }

  async neighboursOf(query: NeighboursQuery): Promise<Neighbours> {
    const each = await Promise.all(this.readers.map((reader) => reader.neighboursOf(query)));
    return new Neighbours(
      each.flatMap(({ all }) => all),
      each.every(({ complete }) => complete),
      each.flatMap(({ machines }) => machines),
    );
  }

  async knownClusters(): Promise<KnownClusters> {
    const { settings, warnIfDamaged } = this.management;
    const fleets = await Promise.all(this.kubes.map((kube) => readFleet(kube, settings)));
    if (!fleets.every(({ complete }) => complete)) {
      throw new UserError(
        'Only somebody who may list the Clusters of every namespace can tell what is an orphan.',
      );
    }
    const stored = await Promise.all(
      this.kubes.map(async (kube) => {
        const records = new Records(kube, settings.recordNamespace);
        // An unfinished record that is damaged may hide a living cluster. A finished one is only evidence.
        const finished = await records.list({ states: ['clean', 'leftovers'] }, warnIfDamaged);
        return [...finished, ...(await records.list({ resumable: true }))];
      }),
    );
    return {
      contexts: this.names,
      existing: fleets.flatMap(({ items }) => items),
      records: stored
        .flat()
        .map(({ record }) => record)
        .filter(isForCluster),
    };
  }
}
