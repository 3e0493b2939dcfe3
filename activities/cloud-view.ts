import { adapterFor } from '../clients/openstack/adapters/index.js';
import { OPTIONAL_SERVICES } from '../clients/openstack/errors.js';
import type { Session } from '../clients/openstack/session.js';
import { survey } from '../clients/openstack/survey.js';
import { compact, uniqueBy } from '../model/collections.js';
import { Obstructed } from '../model/errors.js';
import type { Neighbours } from '../model/fleet.js';
import { describeHeatStack } from '../model/heat-stacks.js';
import { resolveWith } from '../model/obstacles.js';
import type { Knowledge } from '../model/ownership/facts.js';
import { judge } from '../model/ownership/judge.js';
import { mayBeInherited } from '../model/past-teardowns.js';
import { addFindings, addNotes, handsOff } from '../model/progress.js';
import { isDue, isLeftover, rulingsOf, type Finding } from '../model/record.js';
import type { CloudResource, Kind } from '../model/resources.js';
import { refOf } from '../model/runs.js';
import { openLogins, type Login } from './logins.js';
import type { Pass } from './pass.js';
import { substituteOf } from './substitutes.js';

/** A listing with one of these comes before a delete that another cluster's machine could be hurt by. */
const USED_BY_MACHINES: Kind[] = ['server', 'trunk', 'stack'];

/** The cloud as one pass sees it. */
export class CloudView {
  private logins?: Promise<Login[]>;

  constructor(private readonly pass: Pass) {}

  /** A Cluster whose OpenStackCluster never existed has nothing in any cloud that we could name. */
  get isUnknown(): boolean {
    const { subject, record, attempt } = this.pass;
    const { identities, recorded, machines } = subject;
    const knowsIds = recorded.length > 0 || machines.some(({ serverIds }) => serverIds.length > 0);
    return identities.length === 0 && !knowsIds && !substituteOf(record, attempt.dependencies);
  }

  async sessions(): Promise<Session[]> {
    const sessions = (await this.logIn()).map(({ session }) => session);
    return uniqueBy(sessions, ({ place }) => place);
  }

  /** Whether an operator chose to finish without the service of this kind. */
  leavesService(kind: Kind): boolean {
    const { service } = adapterFor(kind);
    const ruling = rulingsOf(this.pass.record).get(service);
    return OPTIONAL_SERVICES.includes(service) && ruling?.action === 'leave';
  }

  /** Lists these kinds afresh and judges them. The verdicts are in the record before this returns. */
  async survey(wanted: Kind[]): Promise<CloudResource[]> {
    if (this.isUnknown) return [];
    const { pass } = this;
    const kinds = compact(wanted).filter((kind) => !this.leavesService(kind));
    const withMachines = kinds.some((kind) => USED_BY_MACHINES.includes(kind));
    const [logins, neighbours] = await Promise.all([
      this.logIn(),
      pass.neighbours({ withMachines }),
    ]);
    await this.stopIfRestored(neighbours);
    const sessions = await this.sessions();
    const home =
      logins.find(({ key }) => key === pass.subject.infrastructure?.identity) ?? logins[0];
    this.checkPlaces(sessions, kinds);

    const known = this.knowledge(neighbours, home?.session.place);
    const { resources, gone, absent } = await survey(sessions, kinds, known);
    const findings = await this.judge(resources, known, withMachines);
    // Most clouds have no Manila, which is not worth a word.
    const notes = absent
      .filter((service) => service !== 'share')
      .map((service) => `The catalog has no ${service} service, so it was skipped.`);
    await pass.ledger.update((draft) => {
      addFindings(draft, [...gone, ...findings]);
      addNotes(draft, ...notes);
      for (const { key, session } of logins) draft.places[key] = session.place;
      draft.project = (draft.placesChecked ? draft.project : home?.session.projectId) ?? null;
      draft.placesChecked = true;
    });
    for (const { kind, id, name } of gone)
      pass.attempt.dependencies.log.info({ kind, id, resource: name }, 'deleted');
    pass.attempt.removed.push(...gone);
    return resources;
  }

  /** If anything could be deleted now, the other clusters and the other records are read afresh first. */
  private async judge(
    resources: CloudResource[],
    known: Knowledge,
    withMachines: boolean,
  ): Promise<Finding[]> {
    const { pass } = this;
    const findings = judge(resources, known);
    const ready = new Set(
      resources.filter((each) => !adapterFor(each.kind).condition?.(each)).map(({ id }) => id),
    );
    const open = findings.filter((finding) => isDue(finding) || isLeftover(finding));
    const deletable = open.some((finding) => isDue(finding) && ready.has(finding.id));
    const inherited = open.some((finding) => mayBeInherited(finding, known.subject));
    if (!deletable && !inherited) return findings;

    const [neighbours, pastTeardowns] = await Promise.all([
      deletable ? pass.neighbours({ fresh: true, withMachines }) : known.neighbours,
      inherited ? pass.attempt.dependencies.pastTeardowns.besides(pass.record.uid) : undefined,
    ]);
    await this.stopIfRestored(neighbours);
    return judge(resources, { ...known, neighbours, pastTeardowns });
  }

  /** Its objects were restored from a backup, so the cluster lives on under a new UID. */
  private async stopIfRestored(neighbours: Neighbours): Promise<void> {
    const copy = neighbours.copyOf(this.pass.subject);
    if (!copy) return;
    const id = refOf(copy.subject);
    const reason = `The living Cluster ${id} has this cluster's control plane, as it does after a restore.`;
    await this.pass.ledger.update((draft) => handsOff(draft, reason, new Date().toISOString()));
    throw new Obstructed({
      cause: 'in-use',
      ends: 'never',
      kind: 'Cluster',
      id,
      reason,
      remedy: '',
    });
  }

  private logIn(): Promise<Login[]> {
    return (this.logins ??= openLogins(this.pass.attempt, this.pass.record));
  }

  private knowledge(neighbours: Neighbours, home: string | undefined): Knowledge {
    const { subject, policy, holdsName, record, objects } = this.pass;
    const ours = new Set(subject.heatStacks.map(({ uid }) => uid));
    return {
      subject,
      policy,
      neighbours,
      workload: record.workload,
      holdsName,
      orphaned: record.scope === 'orphans',
      home,
      otherHeatStacks: objects.heatStacks
        .filter(({ metadata }) => !ours.has(metadata.uid))
        .map(describeHeatStack),
      vanishedWhilePaused: record.vanishedWhilePaused,
      earlier: record.resources,
      rulings: rulingsOf(record),
      reviewed: record.reviewed,
    };
  }

  private checkPlaces(sessions: Session[], kinds: string[]): void {
    const unseen = this.pass.record.resources.find(
      (finding) =>
        isDue(finding) &&
        kinds.includes(finding.kind) &&
        !sessions.some(({ place }) => place === finding.place),
    );
    if (!unseen) return;
    throw new Obstructed({
      cause: 'wrong-project',
      ends: 'never',
      kind: unseen.kind,
      id: unseen.id,
      reason: `it is in project and region ${unseen.place ?? ''}, where no credentials of the cluster lead any more`,
      remedy: `Restore the identityRef, or give credentials for that project: ${resolveWith('--credentials', 'NAMESPACE/SECRET')}`,
    });
  }
}
