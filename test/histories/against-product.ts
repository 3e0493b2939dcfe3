import fc from 'fast-check';
import type { Kube } from '../support/kube.js';
import { Installation } from '../support/product.js';
import { unique, type Product } from '../support/scene.js';
import { startSimulator } from '../support/simulator/index.js';
import { Project } from '../support/world/index.js';
import { histories, play, type Script } from './commands.js';
import { History } from './history.js';
import { CloudMirror } from './mirror.js';
import { ProductDriver } from './product-driver.js';
import { NEEDS_PERSON, Tally } from './tally.js';
import { startWorkloadApi, type WorkloadApi } from './workload-api.js';
import { World } from './world.js';

/** A history has its installation and its workload API to itself, and mostly waits. */
const AT_ONCE = 3;
const latency = Object.fromEntries(
  [
    'serverCreate',
    'serverDelete',
    'loadBalancerCreate',
    'loadBalancerUpdate',
    'loadBalancerDelete',
    'volume',
    'stack',
  ].map((it) => [it, 0]),
);

async function playOne(script: Script, product: Product, workload: WorkloadApi) {
  const simulator = await startSimulator({ latency });
  try {
    const cloud = new CloudMirror(simulator, await Project.open(simulator.clouds.demo));
    const world = new World(unique('h'), cloud);
    const history = new History(world, new ProductDriver(world, cloud, product, workload));
    await play(script, history);
    await history.driver.sync();
    return history;
  } finally {
    await simulator.close();
  }
}

/** Plays the first histories of this seed. Returns the tally, and what went wrong in each. */
export async function playWithProduct(
  { kube, temporalAddress }: { kube: Kube; temporalAddress: string },
  numRuns: number,
  seed: number,
) {
  const scripts = [...fc.sample(histories, { numRuns, seed }).entries()];
  const tally = new Tally();
  const faults: string[] = [];

  async function lane() {
    const labels = { histories: unique('lane') };
    const settings = {
      selector: `histories=${labels.histories}`,
      grace: '0s',
      blockedAfter: '10m',
      serviceFloatingIps: 'delete',
      // A history deletes a Cluster without waiting for its guard.
      skipAlreadyDeleting: false,
    };
    const product = Object.assign(new Installation({ kube, temporalAddress, settings }), {
      labels,
    });
    const [workload] = await Promise.all([startWorkloadApi(), product.start()]);
    try {
      for (let next; (next = scripts.shift());) {
        const [index, script] = next;
        const found = await playOne(script, product, workload).then(
          // An API server dates its objects itself, so here they are years younger than the cloud's.
          // A cluster that has replaced all its servers then cannot show that it made an old resource.
          (history) => tally.add(history).filter((fault) => fault !== NEEDS_PERSON),
          (error) => [error.stack],
        );
        faults.push(...found.map((fault) => `History ${index}: ${fault}\n${String(script)}`));
        if (found.length > 0) console.error(faults.at(-1));
      }
    } finally {
      await Promise.all([product.stop(), workload.stop()]);
    }
  }

  await Promise.all(Array.from({ length: Math.min(AT_ONCE, Math.ceil(numRuns / 10)) }, lane));
  return { tally, faults };
}
