// An answer of the workload cluster releases something only if no later request to keep it can have been missed.
import { unheard } from '../../../model/kube/workload.js';
import { a, NETWORK_NAME, OURS } from '../ownership/situation.js';
import {
  cloudError,
  CONTROL_PLANE,
  infrastructure,
  LIVING,
  machines,
  serverAndPort,
} from './objects.js';
import { TARGET, Teardown } from './teardown.js';

const HEARD = { state: 'heard', storage: [], services: [] };
const heardAt = (minutesAgo) => ({
  ...HEARD,
  answeredAt: new Date(Date.now() - minutesAgo * 60_000).toISOString(),
});
const SILENT = unheard('it does not answer');
const BALANCER = a('load-balancer', {
  id: 'lb',
  name: `${NETWORK_NAME}-kubeapi`,
  status: 'ACTIVE',
});
const ADDRESS = a('floating-ip', {
  id: 'address',
  portId: BALANCER.vipPortId,
  description: 'Created by cluster-api-provider-openstack cluster team-web',
});

/** As after `kubectl delete -f`: the OpenStackCluster is deleted, and the control plane still runs. */
async function heardMinutesAgo(minutes) {
  const status = { apiServerLoadBalancer: { id: BALANCER.id, name: BALANCER.name } };
  const teardown = new Teardown({
    objects: {
      ...machines(['api'], { ...CONTROL_PLANE, ...LIVING }),
      infrastructure: infrastructure({}, {}, status),
    },
    resources: [OURS.network, OURS.subnet, ...serverAndPort('api'), BALANCER, ADDRESS],
  });
  teardown.worker.addKubeconfig(TARGET, 'web.example');
  teardown.worker.workloadAt = () => HEARD;
  await teardown.round('inventory');
  teardown.record.workload = heardAt(minutes);
  teardown.record.parallel = true;
  return teardown;
}

test('after a wait, such as the undo window, it is asked again before Cluster API goes on', async () => {
  const teardown = await heardMinutesAgo(15);
  const volume = { kind: 'PersistentVolume', name: 'data', id: 'volume', retain: true };
  teardown.worker.workloadAt = () => ({ ...HEARD, storage: [volume] });

  await teardown.round('hooks');

  expect(teardown.record.workload.storage).toEqual([volume]);
});

test.each(['hooks', 'api-load-balancer'])(
  'silence in the step %s outdates the answer, since we have not cut the API off yet',
  async (step) => {
    const teardown = await heardMinutesAgo(2);
    teardown.worker.workloadAt = () => SILENT;

    await teardown.round(step);

    expect(teardown.record.workload.outdated).toBe(true);
  },
);

test.each([
  [2, undefined],
  [6, true],
])(
  "once we have deleted the API's address, an answer of %i minutes ago is outdated: %s",
  async (minutes, outdated) => {
    const teardown = await heardMinutesAgo(0);
    teardown.cloud.errors.lb = cloudError(409);
    await teardown.round('api-load-balancer');
    expect(teardown.cloud.deleted).toEqual(['address']);
    teardown.record.workload = heardAt(minutes);
    teardown.worker.workloadAt = () => SILENT;

    await teardown.round('api-load-balancer');

    expect(teardown.record.workload.outdated).toBe(outdated);
  },
);

describe('a workload cluster that was silent at first', () => {
  async function silentMinutesAgo(minutes) {
    const teardown = await heardMinutesAgo(0);
    teardown.record.workload = SILENT;
    teardown.record.startedAt = heardAt(minutes).answeredAt;
    return teardown;
  }

  test.each([
    [15, 'heard'],
    [0, 'unheard'],
  ])('and has been repaired within %i minutes is %s', async (minutes, state) => {
    const teardown = await silentMinutesAgo(minutes);

    await teardown.round('hooks');

    expect(teardown.record.workload.state).toBe(state);
  });

  test('and still is costs only one more timeout', async () => {
    const teardown = await silentMinutesAgo(15);
    let asked = 0;
    teardown.worker.workloadAt = () => (asked++, SILENT);

    for (const step of ['hooks', 'api-load-balancer', 'control-plane']) await teardown.round(step);

    expect(asked).toBe(1);
  });
});
