// All that users wait for, in a small fleet and in an aged one.
import { giveClouds } from '../support/operator.js';
import { WatchProxy } from '../support/watch-proxy.js';
import { Project } from '../support/world/index.js';
import { timeCommands } from './aged-commands.js';
import {
  expiry,
  startBehind,
  startStarter,
  teardown,
  untilSettled,
  windowAndUndo,
} from './aged-daemons.js';
import { age, AGED, SMALL, type Site } from './aged-fleet.js';
import { withBed, withCloud } from './bed.js';
import { medians, type Benchmark, type Figure } from './measure.js';

export const withSite = <T>(size: Site['size'], work: (site: Site) => Promise<T>) =>
  withBed((bed) =>
    withCloud(async (crowded, cloud) => {
      const product = await bed.install({ allNamespaces: true });
      giveClouds(product, { crowded: cloud.clouds.demo });
      const quiet = await Project.open(cloud.clouds.neighbour);
      const site = { bed, cloud, product, crowded, quiet, size };
      await age(site);
      return work(site).finally(() => product.stop());
    }),
  );

async function survey(runs: number, site: Site) {
  const [ofStarter, ofWorker] = await Promise.all(
    [0, 1].map(() => WatchProxy.open(site.bed.kube.access)),
  );
  const firstStart = await startStarter(site, ofStarter);
  await firstStart.starter.stop();
  const restart = await startStarter(site, ofStarter);

  let worker = await startBehind(site, ofWorker, 'worker');
  // The blocked teardowns get their workflows, and block again.
  await untilSettled(ofWorker);
  const warm = async () => worker;
  const replaced = async () => {
    await worker.stop();
    worker = await startBehind(site, ofWorker, 'worker');
    return worker;
  };
  const [byFresh, byWarm, inCrowd] = await medians(runs, {
    'a fresh worker': () => teardown(site, site.quiet, ofWorker, replaced),
    'a warm worker': () => teardown(site, site.quiet, ofWorker, warm),
    'the crowded project': () => teardown(site, site.crowded, ofWorker, warm),
  });
  const [undo] = await medians(runs, { 'an undo': () => windowAndUndo(site) });
  const commands = await timeCommands(runs, site);
  await restart.starter.stop();
  const expired = await expiry(site);
  await Promise.all([ofStarter.close(), ofWorker.close()]);
  return { firstStart, restart, byFresh, byWarm, inCrowd, undo, commands, expired };
}

type Survey = Awaited<ReturnType<typeof survey>>;

export const aged: Benchmark = async (runs) => {
  const small = await withSite(SMALL, (site) => survey(runs, site));
  const large = await withSite(AGED, (site) => survey(runs, site));
  const compare = (
    measure: string,
    unit: string,
    of: (it: Survey) => number,
    target?: number,
  ): Figure => ({
    measure,
    unit,
    ours: of(large),
    against: { name: 'the small fleet', value: of(small) },
    target,
  });
  return [
    compare('A first start', 's', (it) => it.firstStart.seconds),
    compare('A restart', 's', (it) => it.restart.seconds),
    { measure: "The starter's memory", unit: 'MB', ours: large.firstStart.megabytes, target: 500 },
    compare('A tenth of the records expires', 's', (it) => it.expired.seconds),
    compare('A teardown by a warm worker', 's', (it) => it.byWarm.seconds, 1.5),
    compare('What it reads from Kubernetes', 'kB', (it) => it.byWarm.kilobytes, 1.5),
    compare('A teardown by a fresh worker', 's', (it) => it.byFresh.seconds, 3),
    compare('What that reads, with its start', 'kB', (it) => it.byFresh.kilobytes, 3),
    compare('A teardown in the crowded project', 's', (it) => it.inCrowd.seconds, 1.5),
    compare('Its cloud calls', 'calls', (it) => it.inCrowd.calls),
    compare('From a deletion to its undo window', 's', (it) => it.undo.window, 1.5),
    compare('`undo`', 's', (it) => it.undo.seconds, 1.5),
    { measure: 'Its memory', unit: 'MB', ours: large.undo.megabytes, target: 150 },
    ...[...large.commands].flatMap(([command, { megabytes }]) => {
      const { label, showsAll } = command;
      return [
        compare(label, 's', (it) => it.commands.get(command)!.seconds, showsAll ? undefined : 1.5),
        { measure: 'Its memory', unit: 'MB', ours: megabytes, target: showsAll ? 250 : 150 },
      ];
    }),
  ];
};
