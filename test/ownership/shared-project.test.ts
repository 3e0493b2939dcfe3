// PROPERTY_RUNS and PROPERTY_SEED try more clouds, or others.
import fc from 'fast-check';
import { accessOf } from '../../clients/openstack/clouds-yaml.js';
import { listResources } from '../../activities/cloud/list-resources.js';
import { Sessions } from '../../clients/openstack/session.js';
import { CLOUD_KINDS, judge } from '../../model/ownership/judge.js';
import { describeFleet, Neighbours } from '../../model/ownership/neighbours.js';
import { policyOf } from '../../model/settings/policy.js';
import { settingsSchema } from '../../model/settings/settings.js';
import { annotationsOf, emptyInventory, observe } from '../../model/teardown/inventory.js';
import type { Finding } from '../../model/teardown/record.js';
import type { Kind } from '../../model/teardown/steps.js';
import { mergeBy } from '../../model/util/collections.js';
import { startSimulator, type Simulator } from '../support/simulator/index.js';
import { blueprints, type Blueprint } from './blueprints.js';
import { buildSharedCloud, type Built } from './shared-cloud.js';

const SETTINGS = settingsSchema.parse({ volumes: 'delete', serviceFloatingIps: 'delete' });
const NO_WAITING = { serverCreate: 0, loadBalancerCreate: 0, loadBalancerUpdate: 0, volume: 0 };
/** The inventory, a step that lists only its own kinds, and the verification. */
const LOOKS: Kind[][] = [
  CLOUD_KINDS,
  ['floating-ip', 'load-balancer', 'security-group', 'port'],
  CLOUD_KINDS,
];

/** What a teardown of `target` would have on record after each look. */
async function look(simulator: Simulator, target: Built, all: Built[]) {
  const access = accessOf(simulator.clouds, target.blueprint.project, 'the simulator');
  const session = await new Sessions().open(access, SETTINGS, new AbortController().signal);
  const others = all.filter((it) => it !== target && it.blueprint.state !== 'unseen');
  const fleet = describeFleet(
    others.map(({ objects }) => objects.cluster!),
    others.map(({ objects }) => objects.infrastructure!),
    SETTINGS,
  );
  const { namespace, name } = target.cluster;
  const inventory = observe(emptyInventory({ namespace, name }), target.objects);
  const records: Finding[][] = [];
  for (const kinds of LOOKS) {
    const earlier = records.at(-1) ?? [];
    const known = {
      inventory,
      policy: policyOf(SETTINGS, annotationsOf(inventory)),
      neighbours: new Neighbours(fleet, true),
      holdsName: true,
      home: session.place,
      otherHeatStacks: [],
      earlier,
      overrides: new Map(),
    };
    const { resources, gone } = await listResources([session], kinds, known);
    records.push(mergeBy([...earlier, ...gone, ...judge(resources, known)], ({ id }) => id));
  }
  return records;
}

function faultsIn(record: Finding[], { blueprint, own, traceless }: Built): string[] {
  const reported = new Set(record.filter(({ deleted }) => !deleted).map(({ id }) => id));
  const wronglyOwned = record
    .filter(({ id, verdict }) => verdict === 'owned' && !own.has(id))
    .map(({ kind, name, reason }) => `owns ${kind} ${name}, because ${reason}`);
  const unreported = [...own]
    .filter(([id]) => !reported.has(id) && !traceless.has(id))
    .map(([, what]) => `does not report its ${what}`);
  return [...wronglyOwned, ...unreported].map((fault) => `${blueprint.path} ${fault}`);
}

test("in a shared project nobody else's is owned, and nothing with a trace goes unreported", async () => {
  const ownedKinds = new Set<string>();
  async function holds(blueprint: Blueprint) {
    const simulator = await startSimulator({ latency: NO_WAITING });
    try {
      const all = await buildSharedCloud(simulator, blueprint);
      simulator.knobs.ignoreFilters = blueprint.ignoreFilters;
      simulator.knobs.maxPageSize = blueprint.maxPageSize;
      for (const target of all.filter((it) => it.blueprint.state === 'deleted')) {
        for (const record of await look(simulator, target, all)) {
          expect(faultsIn(record, target)).toEqual([]);
          for (const { kind, verdict } of record) if (verdict === 'owned') ownedKinds.add(kind);
        }
      }
    } finally {
      await simulator.close();
    }
  }

  await fc.assert(fc.asyncProperty(blueprints, holds), {
    numRuns: Number(process.env.PROPERTY_RUNS ?? 12),
    seed: Number(process.env.PROPERTY_SEED ?? 1),
    // Each step of shrinking would build a cloud.
    endOnFailure: true,
    includeErrorInReport: true,
  });
  // Owning nothing would be safe as well.
  expect(CLOUD_KINDS.filter((kind) => !ownedKinds.has(kind))).toEqual([
    'server-group',
    'key-pair',
    'listener',
    'pool',
    'backup',
    'share',
    'share-snapshot',
    'barbican-secret',
    'dns-record',
    'stack',
  ]);
});
