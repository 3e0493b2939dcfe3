// What holds for every kind: the rank of the verdicts, operators' decisions and memory.
import {
  a,
  findingOn,
  neighbour,
  on,
  OURS,
  override,
  seenBefore,
  userOf,
  verdicts,
  byCapo,
  machine,
} from './situation.js';

const ours = a('port', { description: byCapo('web') });
const stray = a('port', { name: 'stray' });
const elsewhere = { ...ours, networkId: 'other' };
const namesIt = (living: boolean) =>
  neighbour('copy/web', {
    living,
    inventory: { machines: [machine({ portIds: ['it'], serverIds: [] })] },
  });

// prettier-ignore
verdicts('any resource', [
  ['two facts agree', 'owned', ours],
  ['it is in another project', 'foreign', { ...ours, projectId: 'other' }],
  ["its project's ID only begins like ours", 'foreign', { ...ours, projectId: 'sho' }],
  ['the cloud hides its project', 'foreign', { ...ours, projectId: '', place: '/north' }],
  ['a living cluster refers to it', 'kept', ours, { neighbours: [namesIt(true)] }],
  ['a cluster that is being deleted refers to it', 'owned', ours, { neighbours: [namesIt(false)] }],
  ['the reviewed plan lists it', 'owned', OURS.network, { reviewed: ['net'] }],
  ['the reviewed plan does not list it', 'kept', OURS.network, { reviewed: ['other'] }],
  ['one fact only', 'unproven', stray],
  ["one fact, and an operator's --delete", 'owned', stray, { overrides: override('delete') }],
  ["one fact, and an operator's --leave", 'unproven', stray, { overrides: override('leave') }],
  ['--delete, but nothing ties it', 'unrelated', elsewhere, { overrides: override('delete') }],
  ["--delete, but it is on a stranger's server", 'foreign', { ...stray, ...on('their-vm') }, { overrides: override('delete'), earlier: seenBefore(stray) }],
  ['--delete, but it is kept', 'kept', ours, { overrides: override('delete'), neighbours: [userOf('it')] }],
  ['its proof is from an earlier listing', 'owned', stray, { earlier: seenBefore(ours) }],
  ['its hint is from an earlier listing', 'unproven', elsewhere, { earlier: seenBefore(stray) }],
  ['an earlier hint has become proof', 'owned', ours, { earlier: seenBefore(stray) }],
  ['it was proven, and a stranger has it now', 'kept', { ...ours, ...on('their-vm') }, { earlier: seenBefore(ours) }],
  ["it looks a little like ours, and is a stranger's", 'unrelated', { ...stray, ...on('their-vm') }],
]);

describe('what is left', () => {
  const earlier = seenBefore(ours).map((finding) => ({ ...finding, left: 'it was refused' }));

  test('--leave names who chose it', () => {
    expect(findingOn(ours, { overrides: override('leave') })?.left).toContain('an operator');
  });

  test('stays left, until an operator says --delete', () => {
    expect(findingOn(ours, { earlier })?.left).toBe('it was refused');
    expect(findingOn(ours, { earlier, overrides: override('delete') })?.left).toBeUndefined();
  });

  test('is no leftover once it is kept or foreign', () => {
    expect(findingOn(ours, { earlier, neighbours: [userOf('it')] })?.left).toBeUndefined();
    expect(findingOn({ ...ours, ...on('their-vm') }, { earlier })?.left).toBeUndefined();
  });
});
