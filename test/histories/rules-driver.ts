// Tears clusters down with an earlier release's rules, to show that the oracle finds their faults.
// It stands in for the steps: it lists what each lists, and deletes what the rules call due.
import type { Driver } from './history.js';
import { list, PLACE } from './listing.js';
import { isHooked, objectsOf, workloadObjectsOf } from './objects.js';
import { reportOf, type Report } from './oracle.js';
import type { Cluster, Thing, World } from './world.js';

const SCHEMAS = {
  PersistentVolume: ['storage', 'persistentVolume'],
  VolumeSnapshotContent: ['storage', 'volumeSnapshotContent'],
  Service: ['services', 'service'],
  Ingress: ['services', 'ingress'],
} as Record<string, ['storage' | 'services', string]>;

const STEPS: [step: string, kinds: string[]][] = [
  ['workers', ['server', 'port']],
  ['control-plane', ['server', 'port']],
  ['load-balancers', ['floating-ip', 'load-balancer']],
  ['volumes', ['snapshot', 'volume']],
  ['heat-stacks', ['stack']],
  ['network', ['server', 'port', 'security-group', 'network']],
];
const ALL_KINDS = [...new Set(STEPS.flatMap(([, kinds]) => kinds))];
const NOW = '2025-01-01T00:00:00Z';

export class RulesDriver implements Driver {
  readonly records = new Map<string, any>();

  constructor(
    private readonly world: World,
    private readonly rules: any,
  ) {}

  async sync() {}

  async decide({ uid }: Cluster, action: string, target?: string) {
    this.rules.decide(this.records.get(uid), { action, target, by: 'an operator', at: NOW });
  }

  async run(cluster: Cluster, gone: (things: Thing[]) => void): Promise<Report> {
    const { rules } = this;
    const record = this.records.get(cluster.uid) ?? rules.newRecord(cluster, NOW);
    this.records.set(cluster.uid, record);
    const state = this.runSteps(cluster, record, gone);
    if (state === 'clean' || state === 'leftovers') rules.finish(record, state, NOW);
    return reportOf(record, state);
  }

  private runSteps(
    cluster: Cluster,
    record: any,
    gone: (things: Thing[]) => void,
  ): Report['state'] {
    const { rules } = this;
    const { objects, neighbours } = this.readManagementCluster(cluster, record);
    const intent = rules.intentOf(record, objects);
    if (intent.act === 'stop' || neighbours.copyOf?.(record.inventory)) {
      rules.stopForGood(record, 'It was not meant.', NOW);
      return 'stopped';
    }
    const paused = rules.wasPaused ? intent.act === 'pause' : rules.isPaused(objects);
    record.clusterPaused = paused || undefined;
    if (intent.act === 'pause') return 'open';

    const known = this.observe(cluster, record, objects, neighbours);
    const survey = (kinds: string[]) => this.survey(record, known, kinds);
    const isFinished = (name: string) => rules.isFinished(rules.stepOf(record, name));
    if (!isFinished('inventory')) {
      this.hear(cluster, record);
      survey(ALL_KINDS);
      rules.setStep(record, { name: 'inventory', state: 'done' });
    }

    let blocked = false;
    for (const [name, kinds] of STEPS.filter(([step]) => !isFinished(step))) {
      const role = { workers: 'worker', 'control-plane': 'control-plane' }[name];
      if (role && cluster.machines.some((it) => it.role === role && isHooked(cluster, it)))
        return 'open';
      if (role === 'control-plane' && !record.workload?.final) this.hear(cluster, record);
      const wanted = (finding: any) => !role || rules.stepFor(finding, record) === name;
      const listed = this.world.hasAny(kinds) ? survey([...new Set([...kinds, 'port'])]) : [];
      const stuck = kinds
        .map((kind) => this.sweep(record, listed, kind, wanted, gone))
        .includes(true);
      if (stuck && role) return 'blocked';
      blocked ||= stuck;
      if (!stuck) rules.setStep(record, { name, state: 'done' });
      if (name === 'network' && !stuck)
        rules.setStep(record, { name: 'security-groups', state: 'done' });
      rules.lockInKept?.(record);
    }
    survey(ALL_KINDS);
    // What `verify` still finds to be due sends the steps round again.
    if (!blocked && record.resources.some(rules.isToDelete) && record.rounds++ < 3) {
      rules.repeatSteps(record);
      return this.runSteps(cluster, record, gone);
    }
    return blocked || record.resources.some(rules.isToDelete)
      ? 'blocked'
      : rules.finalStateOf(record);
  }

  private readManagementCluster(cluster: Cluster, record: any) {
    const { rules, world } = this;
    const all = world.in('living', 'deleting').flatMap((each) => {
      const objects = objectsOf(each);
      if (each.state === 'deleting') objects[0].metadata.deletionTimestamp = NOW;
      return objects;
    });
    const ofKind = (objects: any[], kind: string) => objects.filter((it) => it.kind === kind);
    const near = all.filter(({ metadata }) => metadata.namespace === cluster.namespace);
    const named = near.filter((it) => rules.clusterNameOf(it) === cluster.name);
    const uids = rules.knownUids(record.inventory);
    const candidates = {
      ...rules.NO_MEMBERS,
      cluster: ofKind(named, 'Cluster')[0],
      infrastructure: ofKind(named, 'OpenStackCluster')[0],
      machines: ofKind(named, 'Machine'),
      openStackMachines: ofKind(named, 'OpenStackMachine'),
      heatStacks: ofKind(near, 'HeatStack'),
    };
    const objects = rules.selectMembers(cluster, candidates, uids);
    record.vanishedWhilePaused = rules.vanishedWhilePaused?.(record, objects);

    const fleet = rules
      .describeFleet(ofKind(all, 'Cluster'), ofKind(all, 'OpenStackCluster'), this.settings())
      .filter(({ uid }: any) => uid !== cluster.uid);
    const machines = all.filter(({ kind }) => kind.endsWith('Machine'));
    if (!rules.ownMachines)
      return { objects, neighbours: this.withTwinsMachines(fleet, cluster, machines) };
    const isOurs = rules.ownMachines(cluster, objects, uids);
    const others = machines.map(rules.toFleetMachine).filter((it) => !isOurs(it));
    return { objects, neighbours: new rules.Neighbours(fleet, true, others) };
  }

  /** The first release read the machines of a living Cluster with our name, and of no other. */
  private withTwinsMachines(fleet: any[], { name }: Cluster, machines: any[]) {
    for (const twin of fleet.filter(({ living, inventory }) => living && inventory.name === name)) {
      const its = machines.filter(
        ({ kind, metadata }) => kind === 'OpenStackMachine' && metadata.uid.startsWith(twin.uid),
      );
      twin.inventory = this.rules.observe(twin.inventory, {
        ...this.rules.NO_MEMBERS,
        openStackMachines: its,
      });
    }
    return new this.rules.Neighbours(fleet, true);
  }

  private settings() {
    this.rules.defaults ??= this.rules.settingsSchema.parse({ serviceFloatingIps: 'delete' });
    // The first release has no `reclaim`.
    const lacks = this.world.volumes === 'reclaim' && !this.rules.schemas;
    return { ...this.rules.defaults, volumes: lacks ? 'keep' : this.world.volumes };
  }

  private observe({ uid, namespace }: Cluster, record: any, objects: any, neighbours: any) {
    const { rules } = this;
    const holdsName = objects.cluster !== undefined;
    const inventory = rules.observe(record.inventory, objects);
    const siblings = neighbours.all
      .filter((it: any) => it.inventory.namespace === namespace)
      .map((it: any) => it.inventory.name);
    const context = { clusterUid: uid, inventory, holdsName, siblings, overrides: new Map() };
    const ours = rules
      .judgeHeatStacks(objects.heatStacks, context)
      .filter((it: any) => it.finding.claim.proven);
    record.inventory = rules.adoptHeatStacks(inventory, ours);

    const left = [...this.records.values()].flatMap((it) =>
      it === record ? [] : (rules.leftInPlaceBy?.(it) ?? []),
    );
    const pastTeardowns = new Map<string, unknown[]>();
    for (const [id, entry] of left)
      pastTeardowns.set(id, [...(pastTeardowns.get(id) ?? []), entry]);
    return {
      inventory: record.inventory,
      policy: rules.policyOf(this.settings(), {}),
      ...{ neighbours, holdsName, pastTeardowns, home: PLACE, otherHeatStacks: [] },
      vanishedWhilePaused: record.vanishedWhilePaused,
      overrides: rules.overridesOf(record),
    };
  }

  private hear(cluster: Cluster, record: any) {
    const { rules } = this;
    if (!rules.schemas) return;
    const answer = {
      state: 'heard',
      createdAt: cluster.bornAt,
      storage: [] as unknown[],
      services: [] as unknown[],
    };
    for (const object of cluster.heard ? workloadObjectsOf(cluster) : []) {
      const [field, schema] = SCHEMAS[object.kind];
      answer[field].push(rules.schemas[schema].parse(object));
    }
    record.workload = rules.mergeWorkload(
      record.workload,
      cluster.heard ? answer : rules.unheard('it is dead'),
    );
  }

  private survey(record: any, known: any, kinds: string[]) {
    const listed = list(this.world, kinds);
    const gone = record.resources
      .filter(
        ({ kind, id, deleted }: any) =>
          !deleted && kinds.includes(kind) && !this.world.things.has(id),
      )
      .map((finding: any) => ({ ...finding, deleted: true, left: undefined }));
    const findings = this.rules.judge(listed, {
      ...known,
      workload: record.workload,
      earlier: record.resources,
    });
    this.rules.addFindings(record, [...gone, ...findings]);
    return listed;
  }

  /** Returns whether something that is due has to wait. */
  private sweep(
    record: any,
    listed: any[],
    kind: string,
    wanted: (finding: any) => boolean,
    gone: (things: Thing[]) => void,
  ) {
    const { rules, world } = this;
    const findings = new Map<string, any>(record.resources.map((it: any) => [it.id, it]));
    const dependents = new rules.Dependents(listed, (id: string) => findings.get(id));
    const hasBalancer = (id: string) =>
      world.all('load-balancer').some(({ looks }) => looks.vipNetworkId === id);
    let stuck = false;
    for (const resource of listed.filter((it) => it.kind === kind)) {
      const finding = findings.get(resource.id);
      if (!finding || !rules.isToDelete(finding) || !wanted(finding)) continue;
      const holding = dependents.of(resource).filter(({ id }: any) => world.things.has(id));
      if (holding.some((pin: any) => pin.kind === 'snapshot')) finding.left = 'a snapshot holds it';
      else if (holding.length > 0 || hasBalancer(resource.id)) stuck = true;
      else
        gone([resource.id, ...(resource.holds ?? [])].flatMap((id) => world.things.get(id) ?? []));
    }
    return stuck;
  }
}
