// Services and Ingresses are made, kept, shared and taken over.
import { addService, balancerName, syncPools } from '../controllers.js';
import type { Cluster, Service, World } from '../world.js';
import { onCluster } from './clusters.js';
import type { Command, Dice } from './command.js';

/** Every cluster has the same few names. */
function unusedService({ services }: Cluster, dice: Dice) {
  const name = ['web', 'api', 'mail'].find((it) => !services.some((each) => each.name === it));
  const kind = dice.pick<Service['kind']>(['Service', 'Service', 'Ingress']);
  return name && { kind, name, keep: dice.oneIn(3) };
}

const isShared = (world: World, { balancer }: Service) =>
  world.clusters.flatMap(({ services }) => services).filter((it) => it.balancer === balancer)
    .length > 1;

export async function detachAddress(world: World, cluster: Cluster, dice: Dice) {
  const { address } = dice.pick(cluster.services) ?? {};
  if (!world.has(address)) return false;
  address.users.add('a person');
  address.story = 'detached to be moved';
  await world.change(address, { portId: '' });
  return true;
}

export const SERVICE_COMMANDS: Record<string, Command> = {
  addService: {
    weight: 4,
    act: onCluster(['living', 'deleting', 'away'], async ({ world }, cluster, dice) => {
      const wanted = unusedService(cluster, dice);
      return wanted ? addService(world, cluster, wanted) : false;
    }),
  },

  deleteService: {
    act: onCluster(['living', 'deleting'], async ({ world }, cluster, dice) => {
      const service = dice.pick(cluster.services);
      if (!service || isShared(world, service)) return false;
      const { address, balancer, keep, requested } = service;
      cluster.services = cluster.services.filter((it) => it !== service);
      if (address && (keep || requested)) address.wish ??= 'its Service was deleted, and kept it';
      else if (address) await world.remove(address);
      await world.remove(balancer);
    }),
  },

  allocateAddress: {
    act: ({ world }) => world.make('a person', { kind: 'floating-ip', name: '', portId: '' }),
  },

  takeOverAddress: {
    weight: 2,
    act: onCluster(['living'], async ({ world }, cluster, dice) => {
      const free = world
        .all('floating-ip')
        .filter(({ looks }) => !looks.portId && !looks.reportedAs);
      const [wanted, takeOver] = [unusedService(cluster, dice), dice.pick(free)];
      if (!wanted || !takeOver) return false;
      takeOver.story = 'taken over';
      return addService(world, cluster, wanted, { takeOver });
    }),
  },

  detachAddress: {
    entangles: true,
    act: onCluster(['deleting'], ({ world }, cluster, dice) => detachAddress(world, cluster, dice)),
  },

  joinLoadBalancer: {
    entangles: true,
    act: onCluster(['living'], async ({ world }, cluster, dice) => {
      const others = world.in('living', 'deleting').filter((it) => it !== cluster);
      const host = dice.pick(others.flatMap(({ services }) => services));
      const wanted = unusedService(cluster, dice);
      if (!wanted || host?.kind !== 'Service') return false;
      const { balancer, address } = host;
      const service = { ...wanted, kind: 'Service' as const, balancer, address, requested: false };
      const tag = balancerName(cluster, service);
      if (balancer.looks.tags.includes(tag)) return false;
      cluster.services.push(service);
      balancer.users.add(cluster);
      balancer.story = 'shared';
      await world.change(balancer, { tags: [...balancer.looks.tags, tag] });
      await syncPools(world, cluster);
    }),
  },

  putVipOnNeighboursSubnet: {
    entangles: true,
    act: onCluster(['living'], async ({ world }, cluster, dice) => {
      const on = dice.pick(
        world
          .in('living')
          .map(({ network }) => network)
          .filter((it) => it !== cluster.network),
      );
      const wanted = unusedService(cluster, dice);
      if (!wanted || !on) return false;
      (await addService(world, cluster, wanted, { on })).story = "on a neighbour's subnet";
    }),
  },
};
