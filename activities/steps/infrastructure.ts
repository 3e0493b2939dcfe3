import { adapterFor } from '../../clients/openstack/adapters/index.js';
import type { Obstacle } from '../../model/obstacles.js';
import { KINDS_OF_STEP } from '../../model/order.js';
import { decided, isDue } from '../../model/record.js';
import { ofKind, type Kind } from '../../model/resources.js';
import { comebacksOf, keepsComingBack, MOST_COMEBACKS, removeHeatStacks } from '../heat.js';
import type { Pass } from '../pass.js';
import { sweep } from '../sweep.js';
import { helpMachineObjectsGo, nudgeFreedMachines } from './machine-groups.js';

async function noteIfAbsent(pass: Pass, kind: Kind): Promise<void> {
  const { service } = adapterFor(kind);
  if (pass.cloud.isUnknown || (await pass.cloud.sessions()).some((session) => session.has(service)))
    return;
  pass.skipped = true;
  pass.note = `the catalog has no ${service} service`;
}

/** A proof may rest on our name, and a port can show that another cluster goes by it too. */
async function sweepMarked(pass: Pass, kinds: Kind[]): Promise<Obstacle[]> {
  const listed = await pass.cloud.survey(kinds);
  const byName = listed.some(({ id }) => {
    const finding = pass.finding(id);
    return finding?.claim?.byNameAlone && isDue(finding);
  });
  if (!byName) return sweep(pass, listed);
  const withPorts = await pass.cloud.survey([...kinds, 'port']);
  return sweep(
    pass,
    withPorts.filter(({ kind }) => kind !== 'port'),
  );
}

export async function removeLoadBalancers(pass: Pass): Promise<Obstacle[]> {
  await noteIfAbsent(pass, 'load-balancer');
  const obstacles = await sweepMarked(pass, KINDS_OF_STEP['load-balancers']);
  // Octavia is slow, and the machines' last objects can go meanwhile.
  if (obstacles.length > 0) await helpMachineObjectsGo(pass);
  return obstacles;
}

export async function removeVolumes(pass: Pass): Promise<Obstacle[]> {
  await noteIfAbsent(pass, 'volume');
  return sweepMarked(pass, KINDS_OF_STEP.volumes);
}

export async function removeClusterHeatStacks(pass: Pass): Promise<Obstacle[]> {
  if (pass.subject.heatStacks.length === 0) {
    pass.skipped = true;
    pass.note = 'the cluster has none';
  }
  const recreated = pass.heatStacks
    .filter(({ object, finding }) => isDue(finding) && comebacksOf(pass, object) >= MOST_COMEBACKS)
    .map(({ object }) => keepsComingBack(object));
  // Every machine is gone by now, so a HeatStack of theirs that came late goes here too.
  return [...recreated, ...(await removeHeatStacks(pass, () => true))];
}

/** Sweeps some kinds, with whatever of an earlier step has turned up since and now holds them. */
async function sweepWithLatecomers(pass: Pass, kinds: Kind[]): Promise<Obstacle[]> {
  const listed = await pass.cloud.survey([...kinds, 'port']);
  const approved = decided(pass.record, 'delete');
  const hasDue = (kind: Kind): boolean =>
    pass.record.resources.some(
      (each) => each.kind === kind && !each.deleted && (isDue(each) || approved.has(each.id)),
    );
  const hasBalancer = ofKind(listed, 'port').some(({ deviceOwner }) => deviceOwner === 'Octavia');
  const more: Kind[] = [
    ...(hasDue('port') || hasDue('server') ? (['server', 'trunk'] as const) : []),
    ...(hasBalancer || hasDue('floating-ip') ? KINDS_OF_STEP['load-balancers'] : []),
  ];
  return sweep(
    pass,
    more.length > 0 ? await pass.cloud.survey([...kinds, 'port', ...more]) : listed,
  );
}

export const removeSecurityGroups = (pass: Pass): Promise<Obstacle[]> =>
  sweepWithLatecomers(pass, KINDS_OF_STEP['security-groups']);

export async function removeNetwork(pass: Pass): Promise<Obstacle[]> {
  await nudgeFreedMachines(pass);
  return sweepWithLatecomers(pass, KINDS_OF_STEP.network);
}
