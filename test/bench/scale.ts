// How the cost grows with the number of clusters, and of machines.
import pLimit from 'p-limit';
import type { Simulator } from '../support/simulator/index.js';
import { buildCluster, Project } from '../support/world/index.js';
import { buildLarge, fresh, historyOf, tearDown, withBed, withCloud, type Bed } from './bed.js';
import { medians, type Benchmark } from './measure.js';

const many = <T>(amount: number, make: (index: number) => Promise<T>) =>
  pLimit(16).map(Array.from({ length: amount }), (_, index) => make(index));

const CLUSTERS_A_TEAM = 20;

/** One cloud. Each team has its clusters in one namespace and one project. */
function fleetOf(bed: Bed, amount: number) {
  const teams = Array.from({ length: amount / CLUSTERS_A_TEAM }, () => fresh('team'));
  const measure = async (_: Project, cloud: Simulator) => {
    const projects = await Promise.all(cloud.teams.map((entry) => Project.open(entry)));
    const clusters = await many(amount, (index) =>
      buildCluster(bed.kube, projects[index % teams.length], {
        namespace: teams[index % teams.length],
        name: `c${index}`,
        apiLoadBalancer: true,
      }),
    );
    return tearDown(bed, cloud, clusters);
  };
  return withCloud(measure, { teams });
}

export const fleet: Benchmark = (runs) =>
  withBed(async (bed) => {
    const [few, all] = await medians(runs, {
      '100 clusters': () => fleetOf(bed, 100),
      '1,000 clusters': () => fleetOf(bed, 1000),
    });
    return [
      {
        measure: '1,000 clusters at once, all clean',
        ours: all.seconds,
        unit: 's',
        against: { name: '100 clusters', value: few.seconds },
      },
      {
        measure: 'The processor time of worker and starter',
        ours: all.workerCpu + all.starterCpu,
        unit: 's',
        against: { name: '100 clusters', value: few.workerCpu + few.starterCpu },
        target: 10.5,
      },
      { measure: "The worker's memory meanwhile", ours: all.megabytes, unit: 'MB', target: 700 },
    ];
  });

const clusterOf = (bed: Bed, size: number) =>
  withCloud(async (project, cloud) => {
    const cluster = await buildLarge(bed, project, 3, size - 3);
    return { ...(await tearDown(bed, cloud, [cluster])), ...(await historyOf(bed, cluster)) };
  });

export const machines: Benchmark = (runs) =>
  withBed(async (bed) => {
    const [small, large] = await medians(runs, {
      '100 machines': () => clusterOf(bed, 100),
      '1,000 machines': () => clusterOf(bed, 1000),
    });
    const compare = (what: string, key: keyof typeof large, unit: string) => ({
      measure: `1,000 machines: ${what}`,
      ours: large[key],
      unit,
      against: { name: '100 machines', value: small[key] },
      target: 11,
    });
    return [
      compare('cloud calls', 'calls', 'calls'),
      compare("the worker's memory", 'megabytes', 'MB'),
      compare('the record, unpacked', 'recordKiB', 'KiB'),
      {
        measure: '1,000 machines: the largest history event',
        ours: large.eventKiB,
        unit: 'KiB',
        target: 512,
      },
    ];
  });
