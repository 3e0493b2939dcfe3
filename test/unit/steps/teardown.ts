// A teardown of team/web in memory. One step at a time runs on it, through the real gate.
import { waitsOf } from '../../../activities/context.js';
import { readContext } from '../../../activities/read-context.js';
import { Replies } from '../../../activities/replies.js';
import { STEP_FUNCTIONS } from '../../../activities/steps/index.js';
import { CLUSTER_NAME_LABEL, GUARD } from '../../../model/kube/names.js';
import { membersOf, NO_MEMBERS } from '../../../model/kube/objects.js';
import { Neighbours } from '../../../model/ownership/neighbours.js';
import { observe } from '../../../model/teardown/inventory.js';
import { decide, newRecord, setStep } from '../../../model/teardown/progress.js';
import { Draft } from '../../../records/draft.js';
import { MemoryWorker } from '../../in-memory/worker.js';
import { HOME } from '../ownership/situation.js';
import { cluster, infrastructure } from './objects.js';

const MAX_ROUNDS = 10;
const GUARDED = { finalizers: [GUARD] };
export const TARGET = { namespace: 'team', name: 'web', uid: 'web' };

class MemoryProject {
  missingServices = [];
  /** By ID, the error that a delete gives. By kind, the error that a listing gives. */
  errors = {};
  /** The IDs that stay after their delete was accepted. */
  lingering = [];
  deleted = [];

  constructor(public resources) {}

  list(kind) {
    if (this.errors[kind]) throw this.errors[kind];
    return this.resources.filter((each) => each.kind === kind);
  }

  remove({ id }) {
    if (this.errors[id]) throw this.errors[id];
    this.deleted.push(id);
    if (!this.lingering.includes(id)) this.forget(id);
  }

  forget(id) {
    const detach = (resource) =>
      resource.deviceId === id ? { ...resource, deviceId: '', deviceOwner: '' } : resource;
    this.resources = this.resources.filter((each) => each.id !== id).map(detach);
  }
}

export class Teardown {
  /** What the steps asked of Kubernetes and what they deleted in the cloud, in order. */
  calls = [];
  record = { ...newRecord(TARGET), places: { 'Secret/team/cloud/openstack/': HOME } };
  objects = { ...NO_MEMBERS, cluster: cluster(GUARDED), infrastructure: infrastructure(GUARDED) };
  cloud;
  worker;

  /** With no grace period, a finalizer that a step does not release is one that it must not. */
  constructor({ objects = {}, resources = [], settings = {}, neighbours = undefined } = {}) {
    this.cloud = new MemoryProject(resources);
    this.worker = new MemoryWorker(this.cloud, settings);
    this.worker.addCredentials('team');
    if (neighbours)
      this.worker.dependencies.fleet = {
        neighboursOf: async () => new Neighbours(neighbours, true),
      };
    this.change(objects);
  }

  finding(id) {
    return this.record.resources.find((each) => each.id === id);
  }

  /** The calls with this verb, each once. */
  callsTo(verb) {
    return [...new Set(this.calls.filter((call) => call.startsWith(`${verb} `)))];
  }

  /** Gives the cluster these objects, and undoes what the steps did to the others. */
  change(objects) {
    const { api } = this.worker;
    const all = () => [this.objects.cluster, ...membersOf(this.objects)].filter(Boolean);
    for (const object of all()) api.remove(object);
    Object.assign(this.objects, objects);
    const { cluster, controlPlane } = this.objects;
    const infrastructureRef = { kind: 'OpenStackCluster', name: 'web' };
    const controlPlaneRef = controlPlane && {
      apiGroup: 'controlplane.cluster.x-k8s.io',
      kind: controlPlane.kind,
      name: controlPlane.metadata.name,
    };
    for (const object of all()) {
      const labels = { [CLUSTER_NAME_LABEL]: 'web', ...object.metadata.labels };
      const spec =
        object === cluster ? { ...object.spec, infrastructureRef, controlPlaneRef } : object.spec;
      api.put({ ...object, spec, metadata: { ...object.metadata, labels } });
    }
    this.record.inventory = observe(this.record.inventory, this.objects);
  }

  decide(action, target) {
    decide(this.record, { action, target, by: 'an operator', at: new Date().toISOString() });
  }

  async store() {
    const { records } = this.worker;
    const stored = await records.open(this.record);
    return records.update(stored, (record) => Object.assign(record, this.record));
  }

  /** All of its steps, as a worker runs them. */
  async run() {
    await this.store();
    return (this.record = await this.worker.run(TARGET));
  }

  async round(step) {
    const { dependencies, records, calls } = this.worker;
    // So the machines go in order, unless a test says otherwise.
    if (step !== 'hooks') setStep(this.record, { name: 'hooks', state: 'done' });
    const { record, object } = await this.store();
    const draft = new Draft(record, object);
    const basis = { ...dependencies, draft, replies: new Replies(), cleared: new Set() };
    dependencies.objectReader.forget(TARGET.uid);
    const result = await this.worker
      .newGate()
      .run(STEP_FUNCTIONS[step], await readContext(basis), false);
    await draft.save(records);
    this.record = draft.record;
    const nudged = waitsOf(result).flatMap(({ nudge }) =>
      nudge ? `nudge ${nudge.kind}/${nudge.metadata.name}` : [],
    );
    this.calls.push(...calls.writes.splice(0).map(({ verb }) => verb), ...new Set(nudged));
    return result;
  }

  /** Repeats the step until a round changes nothing in the cloud, and gives that round's result. */
  async settle(step) {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const before = this.cloud.resources;
      const result = await this.round(step);
      if (this.cloud.resources === before) return result;
    }
    throw new Error(`The step ${step} does not settle.`);
  }
}

/** For `toMatchObject`: the step waits for exactly these. */
export const waitingFor = (...waits) => ({ state: 'waiting', waits });

/** The decisions that a result offers, as `action target`. */
export const decisionsIn = ({ waits }) =>
  waits
    .flatMap(({ remedies }) => remedies)
    .flatMap(({ decision }) =>
      decision ? [`${decision.action} ${decision.target ?? ''}`.trim()] : [],
    );
