// Judges a teardown by who made each thing, who uses it and who asked to keep it. It reads no marker.
import type { Cluster, Thing, World } from './world.js';

export interface Report {
  state: 'clean' | 'leftovers' | 'blocked' | 'stopped' | 'open';
  /** The IDs that the record names, and does not call deleted or somebody else's. */
  reported: string[];
  /** Those that `resolve --delete` is offered for. */
  unproven: string[];
  saidDeleted: string[];
}

export function reportOf(record: any, state: Report['state']): Report {
  const idsOf = (test: (finding: any) => boolean) =>
    record.resources.filter(test).map(({ id }: any) => id);
  return {
    state,
    reported: idsOf(({ deleted, verdict }) => !deleted && verdict !== 'foreign'),
    unproven: idsOf(({ deleted, verdict }) => !deleted && verdict === 'unproven'),
    saidDeleted: idsOf(({ deleted }) => deleted),
  };
}

export interface Offence {
  offence:
    | 'wrong deletion'
    | 'unreported leak'
    | 'falsely called deleted'
    | 'late delete'
    | 'unrecorded delete';
  /** The same for all offences of one kind. */
  kind: string;
  detail: string;
}

/** Why somebody other than this cluster needs it. */
function useOf(world: World, thing: Thing, cluster: Cluster): string | undefined {
  const { looks } = thing;
  if (cluster.state === 'living' || cluster.state === 'away') return 'its cluster lives on';
  const alive = (user: Thing['maker']) => user === 'a person' || user.state !== 'gone';
  if ([...thing.users].some((user) => user !== cluster && alive(user)))
    return 'somebody else uses it';
  const hosts = [...world.things.values()].filter(
    (other) =>
      looks.serverIds?.includes(other.id) ||
      looks.deviceId === other.id ||
      (looks.portId && [other.id, other.looks.vipPortId].includes(looks.portId)),
  );
  if (hosts.some(({ maker }) => maker !== cluster)) return "it is attached to somebody else's";
  const held = (looks.holds ?? []).map((id: string) => world.things.get(id)).filter(Boolean);
  return [...held, ...hosts.filter((it) => it.looks.kind === 'load-balancer')]
    .map((each) => useOf(world, each, cluster))
    .find(Boolean);
}

/** Why it was to stay. What a dead cluster wanted, nobody can know. */
function wishFor(world: World, thing: Thing, cluster: Cluster): string | undefined {
  if (thing.wish) return thing.wish;
  const claims = cluster.heard ? cluster.claims.filter((it) => it.thing === thing) : [];
  const services = cluster.heard ? cluster.services.filter((it) => it.address === thing) : [];
  if (claims.some(({ retain }) => retain)) return 'it has Retain';
  if (services.some(({ keep }) => keep)) return 'it has keep-floatingip';
  if (!['volume', 'snapshot'].includes(thing.looks.kind)) return undefined;
  if (world.volumes === 'keep') return 'the policy keeps it';
  return world.volumes === 'reclaim' && claims.length === 0
    ? 'reclaim does not cover it'
    : undefined;
}

export class Oracle {
  readonly offences: Offence[] = [];
  /** What deleted clusters made, and nobody else used or asked to keep. */
  deletable = 0;
  /** How much of that was left, by kind. */
  readonly left: string[] = [];
  /** An operator left these in an earlier teardown of a restored cluster, and so knows of them. */
  readonly leftOnRequest = new Set<Thing>();
  needsPerson = false;

  constructor(private readonly world: World) {}

  /** Call before the world forgets them. */
  deleted(cluster: Cluster, things: Thing[], approved?: string) {
    for (const thing of things) {
      const why =
        (thing.maker !== cluster && thing.id !== approved
          ? 'the cluster did not make it'
          : undefined) ??
        useOf(this.world, thing, cluster) ??
        (thing.id === approved ? thing.wish : wishFor(this.world, thing, cluster));
      if (why) this.accuse('wrong deletion', cluster, thing, why);
      else this.deletable++;
    }
  }

  sentAfter(stop: string, verb: string) {
    this.offences.push({
      offence: 'late delete',
      kind: `a delete was sent after ${stop}`,
      detail: verb,
    });
  }

  unrecorded(verb: string) {
    this.offences.push({
      offence: 'unrecorded delete',
      kind: 'the record lacks a delete',
      detail: verb,
    });
  }

  ended(cluster: Cluster, report: Report) {
    const { world } = this;
    for (const thing of report.saidDeleted.map((id) => world.things.get(id)))
      if (thing) this.accuse('falsely called deleted', cluster, thing, 'it still exists');
    if (report.state === 'stopped') return;
    this.needsPerson ||= report.state !== 'clean';

    for (const thing of [...world.things.values()].filter(({ maker }) => maker === cluster)) {
      const wish = wishFor(world, thing, cluster);
      if (wish && report.state !== 'blocked') thing.wish ??= 'an earlier run kept it';
      if (wish ?? useOf(world, thing, cluster)) continue;
      this.deletable++;
      this.left.push(`${thing.looks.kind}, ${cluster.heard ? 'heard' : 'unheard'}`);
      // A blocked teardown has not taken its last look. A stack stands for what it holds, and a server for its port.
      if (
        report.state !== 'blocked' &&
        !this.leftOnRequest.has(thing) &&
        !report.reported.includes(thing.looks.reportedAs ?? thing.id)
      )
        this.accuse('unreported leak', cluster, thing, `the teardown ended ${report.state}`);
    }
  }

  private accuse(offence: Offence['offence'], cluster: Cluster, thing: Thing, why: string) {
    const { kind, name } = thing.looks;
    this.offences.push({
      offence,
      kind: `${offence} of a ${kind}${thing.story ? ` (${thing.story})` : ''}: ${why}`,
      detail: `${cluster.namespace}/${cluster.name}: ${name || thing.address} ${thing.id}`,
    });
  }
}
