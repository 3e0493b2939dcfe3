import { NO_MEMBERS } from '../../../model/kube/objects.js';
import { intentOf } from '../../../model/teardown/intent.js';
import { newRecord } from '../../../model/teardown/progress.js';
import { annotated, DELETING, MOVED, object, PAUSED } from './objects.js';

const cluster = (metadata = {}, spec = {}) => ({
  cluster: object('Cluster', 'web', metadata, { spec }),
});
const deleted = (metadata = {}, spec = {}) => cluster({ ...DELETING, ...metadata }, spec);
const machines = (metadata = {}) => ({ machines: [object('Machine', 'web-a', metadata)] });
const IGNORED = annotated('capo-teardown.io/ignore', 'true');
const MACHINE = { scope: 'machine', machine: { name: 'web-a', clusterUid: 'web' } };

// prettier-ignore
test.each<[string, string, object, object]>([
  ['proceed', 'somebody deleted the Cluster', { ...deleted(), ...machines() }, {}],
  ['proceed', 'the Cluster is gone', {}, {}],
  ['proceed', 'it was paused, and no longer is', deleted(), { clusterPaused: true }],
  ['stop', 'the Cluster lives', cluster(), {}],
  ['stop', 'clusterctl moves the Cluster', deleted(MOVED), {}],
  ['stop', 'clusterctl moves a Machine', { ...deleted(), ...machines(MOVED) }, {}],
  ['stop', 'the Cluster vanished while paused', {}, { clusterPaused: true }],
  ['pause', 'the Cluster has spec.paused', deleted({}, { paused: true }), {}],
  ['pause', 'the Cluster has the paused annotation', deleted(PAUSED), {}],
  ['pause', 'a Machine has the paused annotation', { ...deleted(), ...machines(PAUSED) }, {}],
  ['pause', 'the Cluster opted out', deleted(IGNORED), { decisions: [{ action: 'retry' }] }],
  ['proceed', 'it opted out, and an operator started it', deleted(IGNORED), { decisions: [{ action: 'start' }] }],
  ['proceed', 'somebody deleted a machine of a living Cluster', { ...cluster(), ...machines(DELETING) }, MACHINE],
  ['stop', 'that Machine lives', { ...cluster(), ...machines() }, MACHINE],
  ['stop', 'its OpenStackMachine lives', { ...cluster(), ...machines(DELETING), openStackMachines: [object('OpenStackMachine', 'web-a')] }, MACHINE],
  ['stop', "the machine's Cluster is being deleted", { ...deleted(), ...machines(DELETING) }, MACHINE],
  ['stop', "the machine's Cluster is gone", machines(DELETING), MACHINE],
])('%s if %s', (act, _why, objects, fields) => {
  const record = { ...newRecord({ namespace: 'team', name: 'web', uid: 'web' }, ''), ...fields };
  expect(intentOf(record, { ...NO_MEMBERS, ...objects }).act).toBe(act);
});
