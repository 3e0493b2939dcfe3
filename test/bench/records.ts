// How `status` and `list` grow with the number of records.
import pLimit from 'p-limit';
import { Kube } from '../../clients/kubernetes/kube.js';
import { Records } from '../../records/store.js';
import { exits } from '../support/operator.js';
import { finishedTeardown, withBed, withCloud } from './bed.js';
import { medians, seconds, type Benchmark } from './measure.js';

const BLOCKED = 10;

export const records: Benchmark = (runs) =>
  withBed((bed) =>
    withCloud(async (project) => {
      const { cluster, product } = await finishedTeardown(bed, project);
      const store = new Records(Kube.connect(bed.kube.access), product.settings.recordNamespace);
      const { record } = (await store.get(cluster.uid))!;

      let stored = 1;
      async function timesWith(amount: number) {
        const numbers = Array.from({ length: amount - stored }, () => stored++);
        await pLimit(16).map(numbers, (n) => {
          const inventory = { ...record.inventory, name: `copy-${n}` };
          return store.open({
            ...record,
            inventory,
            uid: `copy-${n}`,
            state: n <= BLOCKED ? 'blocked' : 'clean',
          });
        });
        const time = (...args: string[]) => seconds(() => exits(0, product, ...args));
        const [result] = await medians(runs, {
          [`${amount} records`]: async () => ({
            status: await time('status', cluster.path),
            list: await time('list', '--state=blocked'),
          }),
        });
        return result;
      }

      const [few, all] = [await timesWith(100), await timesWith(10_000)];
      const against = (value: number) => ({ name: '100 records', value });
      return [
        {
          measure: '`status` with 10,000 records',
          ours: all.status,
          unit: 's',
          against: against(few.status),
          target: 1.2,
        },
        {
          measure: '`list --state blocked`',
          ours: all.list,
          unit: 's',
          against: against(few.list),
          target: 2,
        },
      ];
    }),
  );
