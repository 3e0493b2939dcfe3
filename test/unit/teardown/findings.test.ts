import { withoutSettledSince } from '../../../model/teardown/findings.js';

const port = (fields = {}): any => ({
  kind: 'port',
  id: 'p',
  verdict: 'owned',
  deleted: false,
  ...fields,
});

test.each([{ deleted: true }, { left: 'an operator said so' }, { keptForGood: 'Retain' }])(
  'a listing does not undo %j, which another step recorded meanwhile',
  (settled) => {
    expect(withoutSettledSince([port()], [port()], [port(settled)])).toEqual([]);
    expect(withoutSettledSince([port()], [], [port(settled)])).toEqual([]);
  },
);

test('a listing corrects what was on record before it began', () => {
  const gone = port({ deleted: true });
  expect(withoutSettledSince([port()], [gone], [gone])).toEqual([port()]);
});
