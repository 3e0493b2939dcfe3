import { range } from 'es-toolkit/math';
import { pino } from 'pino';
import { WorkQueue } from '../../starter/queue.js';
import { eventually } from '../support/eventually.js';

test('a key that becomes urgent runs at once and once only, while the others hang', async () => {
  const keys = range(100).map(String);
  const begun: string[] = [];
  const urgent = new Set<string>();
  let release!: (value: undefined) => void;
  const released = new Promise<undefined>((resolve) => (release = resolve));
  const reconcile = (key: string) => (begun.push(key), released);
  const queue = new WorkQueue('cluster', pino({ level: 'silent' }), reconcile, (key) =>
    urgent.has(key),
  );
  for (const key of keys) queue.add(key);

  urgent.add('98');
  queue.add('98');

  await eventually('the urgent key', () => begun.includes('98'));
  expect(begun).not.toContain('97');
  release(undefined);
  await eventually('the last key', () => begun.includes('99'));
  expect(begun.toSorted()).toEqual(keys.toSorted());
  queue.stop();
});
