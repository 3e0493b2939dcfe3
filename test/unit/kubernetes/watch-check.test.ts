// Teardowns share the checks of a watch. None may rely on a check that began before it asked.
import { EventEmitter } from 'node:events';
import { KubeError } from '../../../clients/kubernetes/errors.js';
import { WatchChecks } from '../../../clients/kubernetes/watch-check.js';
import { WATCH_CHECK_ANNOTATION } from '../../../model/kube/names.js';
import { eventually } from '../../support/eventually.js';

/** Each write hangs until the test ends it. */
function heldWrites() {
  const cache = { checks: new EventEmitter() };
  const writes = [];
  const patch = (object, { metadata }) =>
    new Promise((resolve, reject) =>
      writes.push({
        to: object.metadata.name,
        refuse: () => reject(new KubeError(500, 'the webhook is down')),
        deliver() {
          resolve(object);
          cache.checks.emit(`seen ${metadata.annotations[WATCH_CHECK_ANNOTATION]}`);
        },
      }),
    );
  const checks = new WatchChecks({ patch }, cache);
  const answers = {};
  const ask = (name) => checks.catchUp({ metadata: { name } }).then((it) => (answers[name] = it));
  return { writes, answers, ask, written: () => writes.map(({ to }) => to) };
}

const settled = () => new Promise(setImmediate);

test('those who ask during a check do not rely on it, and share the next', async () => {
  const { writes, answers, ask, written } = heldWrites();
  ask('a');
  await settled();
  ['b', 'c', 'd'].forEach(ask);

  writes[0].deliver();
  await settled();
  expect(answers).toEqual({ a: true });

  writes[1].deliver();
  await settled();
  expect(answers).toEqual({ a: true, b: true, c: true, d: true });
  expect(written()).toEqual(['a', 'b']);
});

test("if another teardown's write is refused, each writes to its own object", async () => {
  const { writes, answers, ask, written } = heldWrites();
  ['a', 'b'].forEach(ask);
  await settled();

  writes[0].refuse();
  await settled();
  expect(answers).toEqual({ a: false });

  writes[1].deliver();
  await settled();
  expect(answers).toEqual({ a: false, b: true });
  expect(written()).toEqual(['a', 'b']);
});

test("another teardown's write that hangs is not waited for", async () => {
  const { writes, ask } = heldWrites();
  ask('a');
  await settled();
  const answer = ask('b');

  await eventually('a second write', () => writes.length === 2);
  writes[1].deliver();

  expect(await answer).toBe(true);
});
