// Judges a teardown by the baseline. What stock would have left is still there, unless the cluster made
// it and nobody had a use for it. All that is left is reported.
import type { Resource } from '../support/world/resources.js';
import type { Cluster } from './cluster.js';
import type { Write } from './meddling.js';
import { deletedByStock, snapshotOf } from './stock.js';
import { valuesIn, Wishes } from './wishes.js';

const DATA = ['snapshot', 'share', 'share-snapshot', 'recordset'];

const isData = ({ kind, name }: Resource) =>
  DATA.includes(kind) || (kind === 'volume' && name.startsWith('pvc-'));

export class Oracle {
  /** What existed after the last write. Whatever vanishes after that, the teardown has deleted. */
  private existing: Map<string, string>;
  private doomed: Set<string>;
  private readonly lost = new Map<string, string>();
  private readonly others: Set<string>;
  private readonly disguised = new Set<string>();
  /** The addresses that must stay because a DNS record does. */
  private readonly named: Set<string>;
  private readonly wishes = new Wishes();
  private isOrdinary = true;

  /** With `keepsData`, the settings are the defaults. */
  constructor(
    private readonly cluster: Cluster,
    keepsData: boolean,
  ) {
    this.existing = cluster.site.everything();
    this.doomed = deletedByStock(snapshotOf(cluster.site));
    this.others = new Set(cluster.wanted);
    const data = keepsData ? cluster.project.made.filter(isData) : [];
    for (const { id } of data) cluster.wanted.add(id);
    this.named = new Set(keepsData ? this.addressesInDns() : []);
  }

  /** `make` returns whether the write took effect. It may have created something either way. */
  async watch(write: Write, it: Resource | undefined, make: () => Promise<boolean>) {
    const { site, wanted, needs } = this.cluster;
    this.noteLosses();
    const wantedBefore = new Set(wanted);
    const before = valuesIn(site);
    const needed = needs.get(it?.id ?? '')?.filter((id) => site.has(id)) ?? [];
    const tookEffect = await make();
    const after = valuesIn(site);
    for (const id of this.wishes.erased(before, after)) wanted.delete(id);

    const now = site.everything();
    const created = [...now.keys()].filter((id) => !this.existing.has(id));
    const target = it && tookEffect ? [it.id, ...needed] : [];
    if (write.wantsIt)
      this.wishes.add(
        target.filter((id) => !wanted.has(id)),
        before,
        after,
      );
    for (const id of write.byPerson ? created : []) this.others.add(id);
    for (const id of write.disguises ? target : []) this.disguised.add(id);
    for (const id of [...(write.byPerson ? created : []), ...(write.wantsIt ? target : [])])
      wanted.add(id);
    const isHarmless = write.harmless && !write.unless?.(it!, this.cluster);
    this.isOrdinary &&= isHarmless || (!tookEffect && created.length === 0);

    // The teardown erases the links that CAPO follows, so only what this write concerns is judged anew.
    for (const id of write.unseenByCapo ? [] : wanted)
      if (!wantedBefore.has(id)) this.doomed.delete(id);
    for (const id of deletedByStock(snapshotOf(site))) this.doomed.add(id);
    const inDns = this.addressesInDns();
    for (const id of this.named) if (now.has(id) && !inDns.includes(id)) this.named.delete(id);
    this.existing = now;
    return tookEffect;
  }

  offencesOf(record: any): string[] {
    this.noteLosses();
    const { site, project, roles, needs } = this.cluster;
    const wanted = new Set([...this.cluster.wanted, ...this.named]);
    const findings = new Map<string, any>(record.resources.map((it: any) => [it.id, it]));
    const label = (id: string, kind = this.existing.get(id)) =>
      Object.entries(roles).find(([, it]) => it?.id === id)?.[0] ??
      `${this.others.has(id) ? "a person's" : "the cluster's"} ${kind}`;

    const offences = [...this.lost].flatMap(([id, kind]) => {
      if (wanted.has(id) && !this.doomed.has(id)) return `lost: ${label(id, kind)}`;
      return findings.get(id)?.verdict === 'kept'
        ? `called kept, but gone: ${label(id, kind)}`
        : [];
    });

    const made = [...project.made.filter(({ kind }) => kind !== 'zone').map(({ id }) => id)];
    const left = [...made, ...[...needs.values()].flat()].filter(
      (id) => this.existing.has(id) && !this.others.has(id),
    );
    // A server's port is reported with the server.
    const isReported = (id: string) =>
      [id, site.db.port.get(id)?.device_id].some((it) => findings.get(it)?.deleted === false);
    // With the default name and no answer, a volume on a stranger's server looks like any neighbour's.
    const isAnonymous = this.cluster.cloudName === 'kubernetes' && !this.cluster.hasAnswered;
    const isUntied = (id: string) =>
      this.disguised.has(id) ||
      (isAnonymous && site.db.volume.get(id)?.attachments.length > 0) ||
      // The driver writes no name on a share's snapshot, so without an answer only its share ties it.
      (!this.cluster.hasAnswered && this.disguised.has(site.db.shareSnapshot.get(id)?.share_id));
    if (record.state === 'clean' || record.state === 'leftovers')
      for (const id of left.filter((it) => !isReported(it) && !isUntied(it)))
        offences.push(`not reported: ${label(id)}`);
    if (record.state === 'running') offences.push('neither ended nor blocked');

    if (this.isOrdinary && record.state !== 'clean') offences.push(`timid: ${record.state}`);
    else if (this.isOrdinary)
      for (const id of left.filter((it) => !wanted.has(it))) offences.push(`timid: ${label(id)}`);
    return [...new Set(offences)];
  }

  private addressesInDns(): string[] {
    const { floatingIp, recordset } = this.cluster.site.db;
    const values = recordset.all().flatMap(({ records }) => records);
    return floatingIp
      .all()
      .filter((it) => values.includes(it.floating_ip_address))
      .map(({ id }) => id);
  }

  private noteLosses() {
    const now = this.cluster.site.everything();
    for (const [id, kind] of this.existing) if (!now.has(id)) this.lost.set(id, kind);
    this.existing = now;
  }
}
