// Whatever a reader of outside input is given, it returns a value or a message for the user.
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { deletableIn, readPlan } from '../../operations/orphans/plan-file.js';
import { textReport } from '../../cli/output/text.js';
import { decodeRecord } from '../../records/store.js';
import { accessInSecret } from '../../clients/openstack/clouds-yaml.js';
import { parseKubeconfig } from '../../clients/workload/kubeconfig.js';
import { SETTING_NAMES, settingsSchema } from '../../model/settings/settings.js';
import { documentOf } from '../../model/teardown/document.js';
import { isEndedOrBlocked, newRecord } from '../../model/teardown/progress.js';
import { UserError } from '../../model/util/errors.js';
import { escapeControls } from '../../model/util/text.js';
import { scratchFolder } from '../support/processes.js';

const RUNS = {
  numRuns: Number(process.env.PROPERTY_RUNS ?? 300),
  seed: Number(process.env.PROPERTY_SEED ?? 1),
};

function readsOrRefuses(inputs: fc.Arbitrary<any>, read: (input: any) => unknown) {
  const isHandled = (input: unknown) => {
    try {
      read(input);
      return true;
    } catch (error) {
      if (error instanceof UserError) return true;
      throw error;
    }
  };
  fc.assert(fc.property(inputs, isHandled), RUNS);
}

const pathsIn = (value: any): string[][] =>
  typeof value === 'object' && value
    ? Object.keys(value).flatMap((key) => [
        [key],
        ...pathsIn(value[key]).map((path) => [key, ...path]),
      ])
    : [];

/** The document as JSON, with one value removed or replaced by any other. */
const spoilt = (document: object) =>
  fc
    .tuple(
      fc.constantFrom(...pathsIn(document)),
      fc.option(fc.jsonValue({ maxDepth: 2 }), { nil: undefined }),
    )
    .map(([path, value]) => {
      const copy = structuredClone(document);
      path.slice(0, -1).reduce((part, key) => part[key], copy)[path.at(-1)!] = value;
      return JSON.stringify(copy);
    });

const yamlSoup = fc
  .array(
    fc.constantFrom(
      'clouds',
      'a',
      ': ',
      '\n',
      '  ',
      '- ',
      '[',
      ']',
      '{',
      '}',
      ',',
      '&x ',
      '*x',
      '<<',
      '"',
      '? ',
      '!',
      '|',
    ),
  )
  .map((parts) => parts.join(''));

test('a clouds.yaml', () => {
  const auth = { auth_url: 'https://example.com', username: 'u', password: 'p', project_id: 'p' };
  const valid = {
    clouds: { openstack: { auth, verify: 'true', regions: ['one'], interface: 'public' } },
  };
  readsOrRefuses(fc.oneof(spoilt(valid), yamlSoup), (text) =>
    accessInSecret({ 'clouds.yaml': Buffer.from(text).toString('base64') }, 'a/b', 'openstack'),
  );
});

test('a kubeconfig', () => {
  const valid = {
    'current-context': 'c',
    contexts: [{ name: 'c', context: { cluster: 'k', user: 'u' } }],
    clusters: [{ name: 'k', cluster: { server: 'https://example.com' } }],
    users: [{ name: 'u', user: { token: 't' } }],
  };
  readsOrRefuses(fc.oneof(spoilt(valid), yamlSoup), (text) => parseKubeconfig(Buffer.from(text)));
});

test('a record, which can then be shown', () => {
  const { inventory: subject, ...record } = newRecord({ namespace: 'a', name: 'b', uid: 'c' });
  const resources = [
    { kind: 'port', id: 'p', name: 'p', verdict: 'owned', reason: 'r', deleted: false },
  ];
  readsOrRefuses(spoilt({ ...record, subject, resources }), (json) => {
    const { record } = decodeRecord({
      metadata: { name: 'r' },
      data: { 'record.json': json },
    } as any);
    isEndedOrBlocked(record);
    textReport(documentOf(record), { paint: (_, text) => text, width: 80 });
  });
});

test('a plan of orphans', () => {
  const file = join(scratchFolder('plan'), 'plan.json');
  const item = {
    scope: 'orphans',
    cluster: 'a/b',
    uid: randomUUID(),
    resources: [{ id: 'p', verdict: 'owned' }],
  };
  const valid = {
    cloud: 'c',
    project: 'p',
    contexts: ['k'],
    madeBefore: '2026-03-01T00:00:00Z',
    items: [item],
  };
  readsOrRefuses(fc.oneof(spoilt(valid), yamlSoup), (text) => {
    writeFileSync(file, text);
    readPlan(file).items.map((it) => deletableIn(it));
  });
});

test('settings', () => {
  const settings = fc.dictionary(fc.constantFrom(...SETTING_NAMES), fc.jsonValue({ maxDepth: 2 }), {
    maxKeys: 2,
  });
  readsOrRefuses(settings, (input) => settingsSchema.safeParse(input));
});

test('a log line holds no character that steers a terminal, and keeps its meaning', () => {
  const name = 'a\u009b2J\u202eb';
  const line = escapeControls(`${JSON.stringify({ name })}\n`);

  expect(line).toMatch(/^[ -~]+\n$/);
  expect(JSON.parse(line)).toEqual({ name });
});
