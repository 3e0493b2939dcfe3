// Past a limit on what a cloud sends, the listing fails and says which limit.
import { LIMITS } from '../../../model/settings/limits.js';
import { fileWith, networkNames, open, read } from '../../support/log-in.js';
import { startSimulator, type Simulator } from '../../support/simulator/index.js';

let simulator: Simulator;
beforeEach(async () => (simulator = await startSimulator()));
afterEach(() => simulator.close());

const listNetworks = async () => networkNames(await open(read(fileWith(simulator.clouds.demo))));
const listings = () => simulator.calls.filter(({ path }) => path.endsWith('/networks'));

test('a reply is read up to the limit, and refused past it without a retry', async () => {
  const { oversized } = simulator.faults;
  simulator.intercept(oversized(LIMITS.replyBytes + 1), { service: 'network', times: 1 });
  await expect(listNetworks()).rejects.toThrow('larger than the limit of 32 MiB');
  expect(listings()).toHaveLength(1);

  simulator.intercept(oversized(LIMITS.replyBytes - 64 * 1024), { service: 'network' });
  expect(await listNetworks()).toEqual(['public']);
});

test('a listing that never ends is refused at the last page', async () => {
  simulator.intercept(simulator.faults.endlessLinks(), { service: 'network' });
  await expect(listNetworks()).rejects.toThrow('longer than the limit of 200 pages');
  expect(listings()).toHaveLength(LIMITS.pages);
});
