import { range } from 'es-toolkit/math';
import { readCandidates } from '../../../clients/kubernetes/cluster-objects.js';
import { Indexer } from '../../../clients/kubernetes/indexer.js';
import { CLUSTER_NAME_LABEL } from '../../../model/kube/names.js';
import { machines } from '../steps/objects.js';
import { TARGET } from '../steps/teardown.js';

test.each([3, 300])(
  'the OpenStackMachines of %i Machines are found without a label, in a few requests',
  async (amount) => {
    const names = range(amount).map((index) => `web-${index}`);
    const objects = new Indexer([
      ...machines(names, { labels: { [CLUSTER_NAME_LABEL]: 'web' } }).machines,
      ...machines([...names, 'stranger']).openStackMachines,
    ]);
    let requests = 0;
    const source = {
      get: (...args) => (requests++, objects.get(...args)),
      list: (...args) => (requests++, objects.list(...args)),
    };

    const { openStackMachines } = await readCandidates(source, TARGET);

    expect(openStackMachines.map(({ metadata }) => metadata.name)).toEqual(names);
    expect(requests).toBeLessThan(40);
  },
);
