// Tears a history's clusters down with the built product, a real Temporal and two real API servers.
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { isEndedOrBlocked } from '../../model/teardown/progress.js';
import { ref, type KubeObject } from '../support/kube.js';
import type { Product } from '../support/scene.js';
import { writeSecret } from '../support/world/index.js';
import type { Driver } from './history.js';
import type { CloudMirror } from './mirror.js';
import { BACKUP_HOOK, holdsOn, isHooked, objectsOf, workloadObjectsOf } from './objects.js';
import { reportOf, type Report } from './oracle.js';
import type { WorkloadApi } from './workload-api.js';
import type { Cluster, Thing, World } from './world.js';

/** A worker reads its settings file again once its last reading is a second old. */
const SETTINGS_LIFE_MS = 1100;

export class ProductDriver implements Driver {
  /** By the world's UID, the real object. It is never made twice: the product may have removed it. */
  private readonly created = new Map<string, KubeObject>();
  private readonly stripped = new Set<string>();
  private readonly namespaces = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly cloud: CloudMirror,
    private readonly product: Product,
    private readonly workload: WorkloadApi,
  ) {}

  async sync() {
    const clusters = this.world.in('living', 'deleting');
    const wanted = new Set(clusters.flatMap(objectsOf).map(({ metadata }) => metadata.uid));
    const unwanted = [...this.created].filter(
      ([uid]) => !wanted.has(uid) && !this.stripped.has(uid),
    );
    // A restore happens while we are stopped.
    const signal = (name: NodeJS.Signals) => this.product.daemons[0].process.kill(name);
    const replacing = unwanted.some(([, { kind }]) => kind === 'Cluster');
    if (replacing) signal('SIGSTOP');
    try {
      for (const [uid, object] of unwanted) await this.strip(uid, object);
      for (const cluster of clusters) await this.apply(cluster);
    } finally {
      if (replacing) signal('SIGCONT');
    }
  }

  async run(cluster: Cluster, gone: (things: Thing[]) => void): Promise<Report> {
    await Promise.all([
      this.setPolicy(),
      cluster.heard && this.workload.hold(workloadObjectsOf(cluster)),
    ]);
    await this.sync();
    const { hold, hooked, state: now } = cluster;
    if (now === 'deleting') await this.steer(cluster);

    const real = this.target(cluster);
    const isThere = (record: any) => {
      if (hold && now === 'deleting') return record.state === 'paused';
      const atHook = JSON.stringify([record.steps, record.blockers]).includes(BACKUP_HOOK);
      return (
        (hooked && now === 'deleting' && atHook) ||
        (record.state !== 'paused' && isEndedOrBlocked(record))
      );
    };
    const record = await this.product.recordWhere(real, 'at rest', isThere);
    gone([...this.world.things.values()].filter((thing) => !this.cloud.exists(thing)));
    return reportOf(
      record,
      ['running', 'paused'].includes(record.state) ? 'open' : (record.state as any),
    );
  }

  async decide(cluster: Cluster, action: 'delete' | 'cancel', id?: string) {
    await this.setPolicy();
    const { path, uid } = this.target(cluster);
    const words = action === 'cancel' ? ['cancel', path] : ['resolve', path, '--delete', id!];
    const { code, stderr } = await this.product.run(...words, '--uid', uid);
    if (code !== 0) throw new Error(`${words.join(' ')} ended with ${code}:\n${stderr}`);
  }

  private target({ namespace, name, uid }: Cluster): any {
    return { name, path: `${namespace}/${name}`, uid: this.created.get(uid)!.metadata.uid };
  }

  private async setPolicy() {
    const { settings, configFile } = this.product;
    if (settings.volumes === this.world.volumes) return;
    settings.volumes = this.world.volumes;
    writeFileSync(configFile, stringify(settings));
    await sleep(SETTINGS_LIFE_MS);
  }

  /** A living Cluster goes as in `clusterctl move`, paused. */
  private async strip(uid: string, object: KubeObject) {
    const { kube } = this.product;
    this.stripped.add(uid);
    const current = await kube.get(object);
    if (!current) return;
    if (current.kind === 'Cluster' && !current.metadata.deletionTimestamp)
      await kube.patch(object, { spec: { paused: true } });
    await kube.delete(object);
    await kube.removeFinalizers(object);
  }

  private async apply(cluster: Cluster) {
    const { kube, labels } = this.product;
    const { namespace, name } = cluster;
    if (!this.namespaces.has(namespace)) {
      this.namespaces.add(namespace);
      await kube.ensureNamespace(namespace);
      await writeSecret(kube, namespace, 'cloud', this.cloud.project.entry);
    }
    if (!this.created.has(cluster.uid)) {
      const secret = ref('Secret', namespace, `${name}-kubeconfig`);
      await kube.delete(secret);
      if (cluster.heard)
        await kube.create({ ...secret, stringData: { value: this.workload.kubeconfig } });
    }
    for (const { metadata, ...object } of objectsOf(cluster).filter(
      (it) => !this.created.has(it.metadata.uid),
    )) {
      const ownerReferences = metadata.ownerReferences?.map((owner: any) => ({
        ...owner,
        uid: this.created.get(owner.uid)!.metadata.uid,
      }));
      const real = {
        ...metadata,
        uid: undefined,
        creationTimestamp: undefined,
        ownerReferences,
        labels: { ...metadata.labels, ...labels },
      };
      this.created.set(metadata.uid, await kube.create({ ...object, metadata: real }));
    }
  }

  /** Sets the hooks and holds of a cluster that is being deleted, and deletes it. */
  private async steer(cluster: Cluster) {
    const { kube } = this.product;
    const root = this.created.get(cluster.uid)!;
    for (const machine of cluster.machines) {
      const path = `/apis/cluster.x-k8s.io/v1beta2/namespaces/${cluster.namespace}/machines/${machine.name}`;
      const annotations = { [BACKUP_HOOK]: isHooked(cluster, machine) ? '' : null };
      await kube.request('PATCH', path, { metadata: { annotations } }, [404]);
    }
    await kube.patch(root, holdsOn(cluster));
    await kube.delete(root);
  }
}
