// The starter's work on records never waits for Temporal, and no wake is lost.
import { jest } from '@jest/globals';
import { Kube } from '../../clients/kubernetes/kube.js';
import { createLogger } from '../../clients/telemetry/log.js';
import { NO_MEMBERS } from '../../model/kube/objects.js';
import { newRecord } from '../../model/teardown/progress.js';
import type { TeardownRecord } from '../../model/teardown/record.js';
import { timestamp } from '../../model/util/time.js';
import { RecordController } from '../../starter/records.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/scene.js';
import { sharedServers } from '../support/shared-servers.js';

test('more wakes than a queue holds wait for a Temporal that hangs, and all arrive', async () => {
  const kube = Kube.connect({ kubeconfig: sharedServers().kube.access.kubeconfig });
  let passDeadline!: (outcome: false) => void;
  let hang: Promise<false> | undefined = new Promise((resolve) => (passDeadline = resolve));
  const temporal = {
    attempt: (calls: () => Promise<unknown>) => hang ?? calls().then(() => true),
  };
  const wake = jest.fn<(record: TeardownRecord) => Promise<void>>().mockResolvedValue();
  const workflows = { wake, ensure: async () => {} };
  const log = createLogger('error');
  const teardowns = new RecordController(kube, unique('records'), temporal, workflows, log);
  const uids = Array.from({ length: 20 }, () => unique('uid'));

  for (const [n, uid] of uids.entries()) {
    const draft = newRecord({ namespace: 'team', name: uid, uid }, timestamp(), 'cluster');
    const record = await teardowns.begin(uid, async () => draft);
    if (n % 2) teardowns.wakeOnChange({ ...record, state: 'blocked' }, NO_MEMBERS);
    else await teardowns.amend(uid, (it) => void (it.clusterPaused = true));
  }
  expect(wake).not.toHaveBeenCalled();
  passDeadline(false);
  hang = undefined;

  await eventually('every wake', () => wake.mock.calls.length >= uids.length);
  teardowns.stop();
  expect(wake.mock.calls.map(([{ uid }]) => uid).sort()).toEqual(uids.sort());
});
