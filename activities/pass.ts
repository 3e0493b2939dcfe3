import { readClusterObjects, type Extent } from '../clients/kubernetes/cluster-objects.js';
import { compact } from '../model/collections.js';
import type { Neighbours } from '../model/fleet.js';
import { narrowToMachine } from '../model/machines.js';
import { ownMachines } from '../model/membership.js';
import { isDeleting, NO_MEMBERS, type ClusterObjects, type KubeObject } from '../model/objects.js';
import { judgeHeatStacks, type JudgedHeatStack } from '../model/ownership/heat-stack-objects.js';
import { vanishedWhilePaused, wasPaused, withoutSavedMachines } from '../model/paused-objects.js';
import { policyOf, type Policy } from '../model/policy.js';
import {
  addFindings,
  addNotes,
  settleKept,
  targetOfRecord,
  updateSubject,
} from '../model/progress.js';
import { rulingsOf, type Finding, type TeardownRecord } from '../model/record.js';
import type { Target } from '../model/runs.js';
import {
  adoptHeatStacks,
  annotationsOf,
  knownUids,
  observe,
  type Subject,
} from '../model/subject.js';
import type { CloudContext } from './cloud-access.js';
import { CloudView } from './cloud-view.js';
import type { Ledger } from './ledger.js';

/** What the passes of one activity share. */
export interface Attempt extends CloudContext {
  startedAt: number;
  /** What a fresh listing has already shown to be clear, so that polling need not ask again. */
  cleared: Set<string>;
  /** What was confirmed gone meanwhile. */
  removed: Finding[];
}

/** How old a listing of the other clusters may be while we only wait. A delete gets a fresh one. */
const FLEET_AGE_MS = 5000;

function clusterOf(record: TeardownRecord): Target {
  return { ...targetOfRecord(record), uid: record.machine?.clusterUid ?? record.uid };
}

/** One look at a cluster, on which one round of a step's work rests. */
export class Pass {
  /** Whether it changed anything, so that the next look is worth taking at once. */
  acted = false;
  /** Whether it marked or released an object. That is progress, however long the step has taken. */
  movedObjects = false;
  /** What the step has to say once it is over. */
  note?: string;
  skipped = false;
  heatStacks: JudgedHeatStack[] = [];
  readonly cloud: CloudView = new CloudView(this);
  /** By controller, the things that it could finish now. */
  readonly expected = new Map<string, string[]>();
  private index?: { of: Finding[]; byId: Map<string, Finding> };

  private constructor(
    readonly attempt: Attempt,
    readonly ledger: Ledger,
    readonly objects: ClusterObjects,
    private readonly extent: Extent,
    readonly startedAt: number,
  ) {}

  static async begin(
    attempt: Attempt,
    ledger: Ledger,
    needed: Extent,
    startedAt = Date.now(),
  ): Promise<Pass> {
    const { record } = ledger;
    const extent = wasPaused(record) ? 'everything' : needed;
    const passOver = (objects: ClusterObjects): Pass =>
      new Pass(attempt, ledger, objects, extent, startedAt);
    if (record.scope === 'orphans') return passOver(NO_MEMBERS);
    const uids = knownUids(record.subject);
    const objects = await readClusterObjects(
      attempt.dependencies.objects,
      clusterOf(record),
      uids,
      extent,
    );
    if (record.machine) return passOver(narrowToMachine(objects, uids));

    const vanished = vanishedWhilePaused(record, objects);
    if (vanished) await ledger.update((draft) => void (draft.vanishedWhilePaused = vanished));
    return passOver(withoutSavedMachines(ledger.record, objects));
  }

  get record(): TeardownRecord {
    return this.ledger.record;
  }

  get subject(): Subject {
    return this.record.subject;
  }

  get policy(): Policy {
    return policyOf(this.attempt.settings, annotationsOf(this.subject));
  }

  finding(id: string): Finding | undefined {
    const { resources } = this.record;
    if (this.index?.of !== resources) {
      this.index = {
        of: resources,
        byId: new Map(resources.map((finding) => [finding.id, finding])),
      };
    }
    return this.index.byId.get(id);
  }

  report(...findings: Finding[]): Promise<void> {
    return this.ledger.update((draft) => addFindings(draft, findings));
  }

  /** Writes down what the objects say, before anything makes them vanish. */
  async observe(): Promise<void> {
    const subject = observe(this.subject, this.objects);
    this.heatStacks = await this.judgeHeatStacks(subject);
    const ours = this.heatStacks.filter(({ finding }) => finding.claim?.proven);
    const present = new Set(this.objects.heatStacks.map(({ metadata }) => metadata.uid));
    const gone = this.record.resources
      .filter(
        ({ kind, id, deleted }) =>
          this.extent === 'everything' && kind === 'HeatStack' && !deleted && !present.has(id),
      )
      .map((finding) => ({ ...finding, deleted: true, deletedAt: new Date().toISOString() }));
    await this.ledger.update((draft) => {
      settleKept(draft);
      updateSubject(draft, adoptHeatStacks(observe(draft.subject, this.objects), ours));
      addFindings(draft, [...gone, ...this.heatStacks.map(({ finding }) => finding)]);
      addNotes(draft, ...policyOf(this.attempt.settings, annotationsOf(draft.subject)).warnings);
    });
    this.attempt.removed.push(...gone);
  }

  /** The other clusters. With `fresh`, as listed after this pass began. */
  neighbours({ fresh = false, withMachines = false } = {}): Promise<Neighbours> {
    const { dependencies, settings, startedAt } = this.attempt;
    const target = clusterOf(this.record);
    return dependencies.fleet.neighboursOf({
      target,
      settings,
      notBefore: fresh ? this.startedAt : Math.max(startedAt, this.startedAt - FLEET_AGE_MS),
      withMachines,
      isOurs: ownMachines(target, this.objects, knownUids(this.subject)),
    });
  }

  /** Gives objects a deletionTimestamp. CAPO rebuilds whatever a living object lacks. */
  async mark(objects: (KubeObject | undefined)[]): Promise<void> {
    const living = compact(objects).filter((object) => !isDeleting(object));
    await Promise.all(living.map((object) => this.attempt.dependencies.kube.delete(object)));
    this.acted ||= living.length > 0;
    this.movedObjects ||= living.length > 0;
  }

  /** Notes that a controller could finish something now, and says whether its grace has run out. */
  waitedOut(controller: string, thing: string): boolean {
    const things = this.expected.get(controller) ?? [];
    things.push(thing);
    this.expected.set(controller, things);
    return this.record.grace[controller]?.lapsed ?? this.attempt.settings.grace === 0;
  }

  /** Our Cluster still exists, so its name cannot be in use again. */
  get holdsName(): boolean {
    return this.objects.cluster !== undefined || this.record.scope === 'orphans';
  }

  private async judgeHeatStacks(subject: Subject): Promise<JudgedHeatStack[]> {
    if (this.objects.heatStacks.length === 0) return [];
    const siblings = (await this.neighbours()).all
      .filter((other) => other.subject.namespace === subject.namespace)
      .map((other) => other.subject.name);
    const context = {
      clusterUid: this.record.uid,
      subject,
      siblings,
      holdsName: this.holdsName,
      rulings: rulingsOf(this.record),
    };
    const judged = judgeHeatStacks(this.objects.heatStacks, context);
    return this.record.machine ? judged.filter(({ machine }) => machine) : judged;
  }
}
