// Tears a history's clusters down with the product's real rounds, gate and steps, on in-memory clients.
import * as schemas from '../../clients/workload/objects.js';
import { unheard } from '../../model/kube/workload.js';
import { MemoryWorker, pass } from '../in-memory/worker.js';
import type { Driver } from './history.js';
import type { Interruptions } from './interruptions.js';
import { list, vipPorts } from './listing.js';
import { BACKUP_HOOK, holdsOn, isHooked, objectsOf, workloadObjectsOf } from './objects.js';
import { reportOf, type Report } from './oracle.js';
import type { Cluster, Thing, World } from './world.js';

const AN_HOUR = 3_600_000;

function answerOf(cluster: Cluster) {
  const parsed = (kind: string, schema: any) =>
    workloadObjectsOf(cluster).flatMap((it) => (it.kind === kind ? schema.parse(it) : []));
  return {
    state: 'heard',
    createdAt: cluster.bornAt,
    storage: [
      ...parsed('PersistentVolume', schemas.persistentVolume),
      ...parsed('VolumeSnapshotContent', schemas.volumeSnapshotContent),
    ],
    services: [...parsed('Service', schemas.service), ...parsed('Ingress', schemas.ingress)],
  };
}

export class RoundsDriver implements Driver {
  readonly worker: MemoryWorker;
  interruptions?: Interruptions;
  /** By UID. None is made twice: the product may have removed it. */
  private readonly created = new Map<string, any>();
  private gone: (things: Thing[]) => void = () => {};

  constructor(private readonly world: World) {
    this.worker = new MemoryWorker({
      list: (kind) => [...list(world, [kind]), ...(kind === 'port' ? vipPorts(world) : [])],
      remove: ({ id, holds = [] }) =>
        this.gone([id, ...holds].flatMap((each) => world.things.get(each) ?? [])),
    });
    this.worker.workloadAt = (host) => {
      const cluster = world.clusters.find(({ uid }) => uid === host);
      return cluster?.heard ? answerOf(cluster) : unheard('it is dead');
    };
  }

  async sync() {
    const { world, worker, created } = this;
    const clusters = world.in('living', 'deleting');
    const wanted = new Map(clusters.flatMap(objectsOf).map((it) => [it.metadata.uid, it]));
    for (const [uid, object] of created)
      if (!wanted.has(uid) && worker.api.find(object)?.metadata.uid === uid)
        worker.api.remove(object);
    for (const [uid, object] of wanted) {
      if (created.has(uid)) continue;
      created.set(uid, worker.api.put(object));
      if (object.kind !== 'Cluster') continue;
      worker.addCredentials(object.metadata.namespace);
      worker.addKubeconfig(object.metadata, uid);
    }
  }

  async run(cluster: Cluster, gone: (things: Thing[]) => void): Promise<Report> {
    const { worker, world, interruptions } = this;
    this.gone = gone;
    pass(AN_HOUR);
    worker.settings = { ...worker.settings, serviceFloatingIps: 'delete', volumes: world.volumes };
    await this.sync();
    if (cluster.state === 'deleting') this.steer(cluster);

    const record = await (interruptions?.during(cluster) ?? worker.run(cluster));
    const isAtHook = JSON.stringify(worker.api.all('Machine')).includes(BACKUP_HOOK);
    if (record.state === 'paused' || (record.finishedAt === null && cluster.hooked && isAtHook))
      return reportOf(record, 'open');
    return reportOf(record, record.state === 'running' ? 'open' : (record.state as any));
  }

  decide(cluster: Cluster, action: 'delete' | 'cancel', id?: string) {
    return this.worker.decide(cluster, action, id);
  }

  /** Sets the hooks and holds of a cluster that is being deleted, and deletes it. */
  private steer(cluster: Cluster) {
    const { api } = this.worker;
    for (const machine of cluster.machines) {
      const annotations = { [BACKUP_HOOK]: isHooked(cluster, machine) ? '' : null };
      const { namespace } = cluster;
      api.patch(
        { kind: 'Machine', metadata: { namespace, name: machine.name } },
        { metadata: { annotations } },
      );
    }
    const root = this.created.get(cluster.uid);
    api.patch(root, holdsOn(cluster));
    api.delete(root);
  }
}
