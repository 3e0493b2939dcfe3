import { jest } from '@jest/globals';
import { RequestCoalescer } from '../../clients/kubernetes/request-coalescer.js';

afterEach(() => jest.restoreAllMocks());

/** After these have shared a listing, two more ask, one just after the other. Returns whom each listing served. */
async function listingsAfter(first: string[]) {
  let now = 0;
  jest.spyOn(Date, 'now').mockImplementation(() => now);
  const listings: string[][] = [];
  const ask = new RequestCoalescer(3).share(async (asks: string[]) => {
    listings.push([...asks]);
    now += 5;
  });

  await Promise.all(first.map(ask));
  const early = ask('early');
  // No timer can fire before the next tick, so no rest can end.
  await new Promise(process.nextTick);
  await Promise.all([early, ask('late')]);
  return listings.slice(1);
}

test('a few readers never wait', async () => {
  expect(await listingsAfter(['a', 'b'])).toEqual([['early'], ['late']]);
});

test('after a crowd, the next listing waits, and so serves more', async () => {
  expect(await listingsAfter(['a', 'b', 'c'])).toEqual([['early', 'late']]);
});
