// A teardown of team/web in memory. Steps run on it round by round, with the real ownership rules.
import { RecordStore } from '../../../activities/record-store.js';
import { STEP_FUNCTIONS } from '../../../activities/steps/index.js';
import { NO_MEMBERS } from '../../../model/kube/objects.js';
import { judge } from '../../../model/ownership/judge.js';
import { Neighbours } from '../../../model/ownership/neighbours.js';
import { policyOf } from '../../../model/settings/policy.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { observe } from '../../../model/teardown/inventory.js';
import { decide, newRecord } from '../../../model/teardown/progress.js';
import { asDeleted, overridesOf } from '../../../model/teardown/record.js';
import { HOME } from '../ownership/situation.js';
import { cluster, infrastructure } from './objects.js';

const MAX_ROUNDS = 10;

/** Only notes the calls. No object changes, unless the test changes it. */
function recordingKube(calls) {
  const note = async (...words) => void calls.push(words.join(' '));
  const label = ({ kind, metadata }) => `${kind}/${metadata.name}`;
  return {
    get: ({ kind }, namespace, name) => note('get', kind, `${namespace}/${name}`),
    delete: (object) => note('delete', label(object)),
    annotate: (object) => note('nudge', label(object)),
    removeFinalizers: (object, ...names) => note('release', label(object), ...names),
    patch: (object, { metadata }) =>
      note('unhook', label(object), ...Object.keys(metadata.annotations)),
  };
}

class MemoryCloud {
  hasNothingToList = false;
  missingServices = [];
  /** By ID, the error that a delete gives. By kind, the error that a listing gives. */
  errors = {};
  /** The IDs that stay after their delete was accepted. */
  lingering = [];
  deleted = [];

  constructor(
    private readonly teardown,
    public resources,
  ) {}

  async sessions() {
    return [{ has: (service) => !this.missingServices.includes(service) }];
  }

  async list(kinds) {
    const failing = kinds.find((kind) => this.errors[kind]);
    if (failing) throw this.errors[failing];
    const { store, settings, neighbours } = this.teardown;
    const listed = this.resources.filter(({ kind }) => kinds.includes(kind));
    const gone = store.record.resources.filter(
      ({ kind, id }) => kinds.includes(kind) && !listed.some((each) => each.id === id),
    );
    const findings = judge(listed, {
      inventory: store.inventory,
      policy: policyOf(settings, {}),
      neighbours,
      holdsName: true,
      home: HOME,
      otherHeatStacks: [],
      earlier: store.record.resources,
      overrides: overridesOf(store.record),
    });
    await store.report(...gone.map(asDeleted), ...findings);
    return listed;
  }

  async delete({ kind, id }) {
    if (this.errors[id]) throw this.errors[id];
    this.deleted.push(id);
    this.teardown.calls.push(`delete ${kind}/${id}`);
    if (!this.lingering.includes(id)) this.remove(id);
  }

  remove(id) {
    const detach = (resource) =>
      resource.deviceId === id ? { ...resource, deviceId: '', deviceOwner: '' } : resource;
    this.resources = this.resources.filter((each) => each.id !== id).map(detach);
  }
}

export class Teardown {
  /** What the steps asked of Kubernetes and what they deleted in the cloud, in order. */
  calls = [];
  store = new RecordStore(newRecord({ namespace: 'team', name: 'web', uid: 'web' }));
  cloud;
  objects;
  settings;
  neighbours;

  /** With no grace period, a finalizer that a step does not release is one that it must not. */
  constructor({ objects = {}, resources = [], settings = {}, neighbours = [] } = {}) {
    this.objects = { ...NO_MEMBERS, cluster: cluster(), infrastructure: infrastructure() };
    this.settings = settingsSchema.parse({ grace: '0', ...settings });
    this.neighbours = new Neighbours(neighbours, true);
    this.cloud = new MemoryCloud(this, resources);
    this.change(objects);
  }

  get record() {
    return this.store.record;
  }

  get context() {
    const { objects, store, cloud, settings } = this;
    return {
      ...{ objects, store, cloud, settings },
      kube: recordingKube(this.calls),
      log: { info() {} },
      heatStacks: [],
      cleared: new Set(),
      neighbours: async () => this.neighbours,
    };
  }

  /** The calls with this verb, each once. */
  callsTo(verb) {
    return [...new Set(this.calls.filter((call) => call.startsWith(`${verb} `)))];
  }

  change(objects) {
    Object.assign(this.objects, objects);
    this.record.inventory = observe(this.record.inventory, this.objects);
  }

  decide(action, target) {
    decide(this.record, { action, target, by: 'an operator', at: '' });
  }

  round(step) {
    return STEP_FUNCTIONS[step](this.context);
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
