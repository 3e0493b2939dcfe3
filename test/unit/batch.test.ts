import { batched } from '../../model/util/batch.js';

function heldJobs() {
  const jobs: { items: string[]; end: (result: number) => void; fail: (error: Error) => void }[] =
    [];
  const add = batched<string, number>(
    (items) => new Promise((end, fail) => jobs.push({ items, end, fail })),
  );
  return { jobs, add, settled: () => new Promise(setImmediate) };
}

test('what comes while a job is under way never joins it, and shares the next', async () => {
  const { jobs, add, settled } = heldJobs();
  const first = add('a');
  await settled();
  const later = [add('b'), add('c')];
  await settled();
  expect(jobs.map(({ items }) => items)).toEqual([['a']]);

  jobs[0].end(1);
  await settled();
  jobs[1].end(2);
  expect(jobs.map(({ items }) => items)).toEqual([['a'], ['b', 'c']]);
  expect(await Promise.all([first, ...later])).toEqual([1, 2, 2]);
});

test('a failure reaches those who shared the job, and no one after them', async () => {
  const { jobs, add, settled } = heldJobs();
  const first = add('a');
  await settled();
  const later = add('b');
  jobs[0].fail(new Error('refused'));
  await expect(first).rejects.toThrow('refused');
  await settled();
  jobs[1].end(2);
  expect(await later).toBe(2);
});
