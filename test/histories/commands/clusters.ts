// Clusters are born, moved, deleted and restored, and people meddle with their machines.
import { addMachine, boot, byCapo, qualifiedName, syncPools } from '../controllers.js';
import type { History } from '../history.js';
import type { Cluster, Machine, World } from '../world.js';
import type { Command, Dice } from './command.js';

const MOST_CLUSTERS = 3;

async function bear({ world }: History, dice: Dice, heard: boolean) {
  const namespace = `${world.prefix}-${dice.pick(['a', 'a', 'b'])}`;
  const name = `${world.prefix}-${dice.pick(['shop', 'shop', 'shop-eu'])}`;
  const qualified = qualifiedName({ namespace, name });
  const taken = world
    .in('living', 'deleting', 'away')
    .some((it) => qualifiedName(it) === qualified);
  if (taken || world.in('living', 'deleting').length >= MOST_CLUSTERS) return false;

  const bornAt = world.now();
  const cluster = {
    ...{
      namespace,
      name,
      heard,
      bornAt,
      objectsMadeAt: bornAt,
      uid: world.uuid(),
      state: 'living',
    },
    ...{ machines: [], claims: [], services: [] },
    cloudName: dice.pick([name, name, 'kubernetes', 'kubernetes', 'sylva-user']),
  } as unknown as Cluster;
  // CAPO adopts what an earlier cluster of this name left, and will delete it as its own.
  const ensure = async (kind: string, itsName: string, description = '') => {
    const found = world.all(kind).find(({ looks }) => looks.name === itsName);
    if (!found) return world.make(cluster, { kind, name: itsName, description });
    return Object.assign(found, { maker: cluster, wish: undefined });
  };
  cluster.network = dice.oneIn(3)
    ? (world.sharedNetwork ??= await world.make('a person', { kind: 'network', name: 'office' }))
    : await ensure('network', `k8s-clusterapi-cluster-${qualified}`);
  if (!dice.oneIn(4))
    cluster.group = await ensure(
      'security-group',
      `k8s-cluster-${qualified}-secgroup-worker`,
      'Cluster API managed group',
    );
  for (const role of ['control-plane', 'worker'] as const) await addMachine(world, cluster, role);

  const spare = world.all('floating-ip').filter(({ looks }) => looks.reportedAs && !looks.portId);
  const portId = cluster.machines[0].port.id;
  if (spare.length > 0 && !heard) {
    cluster.apiAddress = dice.pick(spare);
    cluster.apiAddress.users.add(cluster);
    await world.change(cluster.apiAddress, { portId });
  } else if (dice.oneIn(2)) {
    cluster.apiAddress = await world.make(cluster, {
      kind: 'floating-ip',
      name: '',
      description: byCapo(qualified),
      portId,
    });
  }
  world.clusters.push(cluster);
}

async function dropMachine(world: World, cluster: Cluster, machine: Machine) {
  cluster.machines = cluster.machines.filter((it) => it !== machine);
  await world.remove(machine.server);
  await world.remove(machine.port);
}

const reapply = (world: World, cluster: Cluster) =>
  Object.assign(cluster, { uid: world.uuid(), objectsMadeAt: world.now() });

/** A command for one of the clusters in these states. */
export const onCluster =
  (
    states: Cluster['state'][],
    act: (history: History, cluster: Cluster, dice: Dice) => Promise<unknown>,
  ): Command['act'] =>
  async (history, dice) => {
    const cluster = dice.pick(history.world.in(...states));
    return cluster ? act(history, cluster, dice) : false;
  };

const workerOf = ({ machines }: Cluster) =>
  machines.find((it) => it.role === 'worker' && !it.remote);

/** Once its new objects are out of sight, nothing shows that the server has changed hands. */
const hasHandedOverServer = ({ machines }: Cluster) =>
  machines.some(({ server }) => server.story === 'handed over');

export function handOverWorker(world: World, from: Cluster, dice: Dice) {
  const [worker, to] = [workerOf(from), dice.pick(world.in('living').filter((it) => it !== from))];
  if (!worker || !to || !world.has(worker.server) || worker.server.wish || worker.port.wish)
    return false;
  for (const thing of [worker.server, worker.port])
    Object.assign(thing, { maker: to, story: 'handed over' });
  from.machines = from.machines.filter((it) => it !== worker);
  to.machines.push(worker);
  return true;
}

export const CLUSTER_COMMANDS: Record<string, Command> = {
  born: { weight: 4, act: (history, dice) => bear(history, dice, dice.oneIn(2)) },
  bornHealthy: { weight: 4, act: (history, dice) => bear(history, dice, true) },

  rollMachines: {
    act: onCluster(['living'], async ({ world }, cluster) => {
      for (const old of cluster.machines.filter(({ remote }) => !remote)) {
        await addMachine(world, cluster, old.role);
        if (cluster.apiAddress?.looks.portId === old.port.id)
          await world.change(cluster.apiAddress, { portId: cluster.machines.at(-1)!.port.id });
        await dropMachine(world, cluster, old);
      }
      await syncPools(world, cluster);
    }),
  },

  movedHere: { act: onCluster(['living'], async ({ world }, cluster) => reapply(world, cluster)) },
  movedAway: {
    act: onCluster(['living'], async ({ world }, cluster) => {
      if (hasHandedOverServer(cluster)) return false;
      world.entangled ||= cluster.network === world.sharedNetwork;
      cluster.state = 'away';
    }),
  },

  addStack: {
    act: onCluster(['living'], async ({ world }, cluster) => {
      if (cluster.stack) return false;
      const address = await world.make(
        cluster,
        { kind: 'floating-ip', name: '', portId: '' },
        "a stack's",
      );
      const name = `${cluster.name}-${world.suffix()}`;
      cluster.stack = await world.make(cluster, {
        kind: 'stack',
        name,
        tags: ['sylva'],
        holds: [address.id],
      });
      address.looks.reportedAs = cluster.stack.id;
    }),
  },

  changePolicy: {
    weight: 2,
    act: async ({ world }, dice) =>
      (world.volumes = dice.pick(['keep', 'reclaim', 'delete', 'delete'])),
  },

  deleteCluster: {
    weight: 3,
    act: onCluster(['living'], (history, cluster, dice) =>
      history.delete(cluster, dice.pick(['all', 'control-plane'])),
    ),
  },
  finishTeardown: {
    weight: 2,
    act: onCluster(['deleting'], (history, cluster) => history.finish(cluster)),
  },

  approveLeftover: {
    weight: 2,
    entangles: true,
    async act(history, dice) {
      const { world, leftovers, driver } = history;
      const [cluster, ids = []] = dice.pick([...leftovers]) ?? [];
      // The operator has looked, and approves only what may really go.
      const harmless = (id: string) => {
        const thing = world.things.get(id);
        return thing?.maker === cluster && !thing.wish && thing.users.size === 0;
      };
      const id = ids.find(harmless);
      if (!cluster || !id) return false;
      leftovers.delete(cluster);
      await driver.decide(cluster, 'delete', id);
      const report = await history.advance(cluster, { approved: id });
      if (report.state === 'blocked') await driver.decide(cluster, 'cancel');
    },
  },

  holdAndForceAway: {
    entangles: true,
    act: onCluster(['deleting'], async (history, cluster, dice) => {
      const { world } = history;
      if (hasHandedOverServer(cluster)) return false;
      cluster.hold = dice.pick(['ignore', 'pause']);
      await history.advance(cluster);
      const worker = workerOf(cluster);
      const all = !worker || dice.oneIn(2);
      const saved = all
        ? [...world.things.values()].filter(({ maker }) => maker === cluster)
        : [worker.server, worker.port];
      for (const thing of saved) thing.wish = 'its objects were forced away during a hold';
      if (all) cluster.state = 'gone';
      else cluster.machines = cluster.machines.filter((it) => it !== worker);
      await history.advance(cluster);
    }),
  },

  restoreFromBackup: {
    entangles: true,
    act: onCluster(['deleting'], async (history, cluster) => {
      const deleted = { ...cluster, state: 'gone' as const };
      Object.assign(reapply(history.world, cluster), {
        state: 'living',
        hooked: undefined,
        hold: undefined,
      });
      const report = await history.advance(cluster, { as: deleted });
      if (report.state === 'blocked') await history.driver.decide(deleted, 'cancel');
      await syncPools(history.world, cluster);
    }),
  },

  handOverWorker: {
    entangles: true,
    act: onCluster(['living', 'deleting'], async ({ world }, from, dice) =>
      handOverWorker(world, from, dice),
    ),
  },

  joinTerraformServer: {
    entangles: true,
    act: onCluster(['living'], async ({ world }, cluster) => {
      const name = `terraform-${world.suffix()}`;
      const made = await boot(world, 'a person', name, { networkId: cluster.network.id });
      made.server.story = "another provider's";
      cluster.machines.push({ name, role: 'worker', remote: true, ...made });
      await syncPools(world, cluster);
    }),
  },

  loseWorkersObjects: {
    entangles: true,
    act: onCluster(['living'], async ({ world }, cluster) => {
      const name = `${cluster.name}-worker-${world.suffix()}`;
      const { server, port } = await boot(world, cluster, name, {
        networkId: cluster.network.id,
        description: byCapo(cluster.name),
      });
      server.story = 'orphaned';
      port.looks.reportedAs = server.id;
    }),
  },

  /** The cloud controller is down, so its pools keep the node, whose address a stranger then gets. */
  replaceNodeByStranger: {
    entangles: true,
    act: onCluster(['living'], async ({ world }, cluster) => {
      const worker = workerOf(cluster);
      if (!worker) return false;
      await dropMachine(world, cluster, worker);
      await boot(world, 'a person', `database-${world.suffix()}`, {
        networkId: worker.port.looks.networkId,
      });
      for (const { balancer } of cluster.services) balancer.story ??= 'a stale member';
    }),
  },
};
