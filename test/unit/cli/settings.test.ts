// Settings as people write them: in a file, in variables and in flags.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { time, type Flags } from '../../../cli/flags.js';
import { createProgram } from '../../../cli/program.js';
import { liveSettings, loadSettings } from '../../../cli/settings.js';
import { UsageError } from '../../../model/util/errors.js';
import { eventually } from '../../support/eventually.js';
import { scratchFolder } from '../../support/processes.js';

const config = join(scratchFolder('settings'), 'settings.yaml');

function load({ file = '' as string | Buffer, env = {}, args = [] as string[] }) {
  writeFileSync(config, file);
  const program = createProgram(() => {});
  const run = program.commands.find((command) => command.name() === 'run')!.action(() => {});
  program.parse(['run', '--config', config, ...args], { from: 'user' });
  return loadSettings(run.optsWithGlobals<Flags>(), { KUBECONFIG: 'unused', ...env });
}

const page = readFileSync(new URL('../../../docs/settings.md', import.meta.url), 'utf8');
const EXAMPLE = /```yaml\n([^`]+)```/.exec(page)![1];

test.each([
  ['as it stands', EXAMPLE],
  ['with Windows line ends and a byte order mark', `\ufeff${EXAMPLE.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', Buffer.from(`\ufeff${EXAMPLE}`, 'utf16le')],
  ['between document markers', `---\n# ours\n${EXAMPLE}---\n`],
  ['indented', EXAMPLE.replace(/^/gm, '    ')],
  ['with a list as text', EXAMPLE.replace('[team-a, team-b]', 'team-a, team-b')],
  ['with capitals and spaces', EXAMPLE.replace('delete', 'Delete').replace('1m', '60 s')],
  ['with a setting left empty', `${EXAMPLE}httpAddress:\n`],
])("the docs' example is read %s", (_, file) => {
  expect(load({ file })).toMatchObject({
    namespaces: ['team-a', 'team-b'],
    selector: 'env in (dev, test)',
    volumes: 'delete',
    grace: 60_000,
    releaseFinalizers: [{ kind: 'OpenStackMachine', name: 'kopf.zalando.org/KopfFinalizerMarker' }],
  });
});

test.each([
  ['watchSecrets in', { file: 'watchSecrets: false' }],
  ['CAPO_TEARDOWN_WATCH_SECRETS', { env: { CAPO_TEARDOWN_WATCH_SECRETS: 'true' } }],
  ['--watch-secrets', { args: ['--watch-secrets'] }],
  ['--watch-secrets', { args: ['--watch-secrets=false'] }],
])('%s is refused with the step to upgrade', (source, given) => {
  expect(() => load(given)).toThrow(UsageError);
  expect(() => load(given)).toThrow(new RegExp(`^${source}.* Remove it.*list and watch`));
});

test('a flag beats a variable, which beats the file', () => {
  const settings = load({
    file: 'grace: 1s\nblockedAfter: 1s\nrecordRetention: 1s\nobserve: yes\nvolumes: delete',
    env: {
      CAPO_TEARDOWN_GRACE: '2s',
      CAPO_TEARDOWN_BLOCKED_AFTER: '2s',
      CAPO_TEARDOWN_OBSERVE: 'False',
      CAPO_TEARDOWN_VOLUMES: '',
      // Kubernetes sets this for a Service of our name.
      CAPO_TEARDOWN_SERVICE_HOST: '10.0.0.1',
    },
    args: [
      '--grace=3s',
      '--namespaces',
      'a,b',
      '--namespaces',
      'c',
      '--release-finalizers=Machine:a/b',
    ],
  });

  expect(settings).toMatchObject({
    grace: 3000,
    blockedAfter: 2000,
    recordRetention: 1000,
    observe: false,
    volumes: 'delete',
    namespaces: ['a', 'b', 'c'],
    releaseFinalizers: [{ kind: 'Machine', name: 'a/b' }],
  });
});

test.each([
  [{ file: 'volume: delete' }, 'unknown setting volume. Did you mean volumes?'],
  [{ file: 'blocked-after: 5m' }, 'Did you mean blockedAfter?'],
  [{ file: 'grace: 30' }, `grace in ${config} must be a duration with a unit`],
  [{ file: 'volumes: true' }, 'must be keep, reclaim or delete'],
  [{ file: 'volumes: keep\nvolumes: delete' }, 'duplicate key at line 2'],
  [{ file: 'selector: {env: dev}' }, 'must be text'],
  [{ file: '- team-a' }, 'must be a map of settings'],
  [{ file: 'releaseFinalizers: [example.com/x]' }, 'must be {kind, name}'],
  [{ env: { CAPO_TEARDOWN_VOLUME: 'keep' } }, 'Did you mean CAPO_TEARDOWN_VOLUMES?'],
  [{ env: { CAPO_TEARDOWN_OBSERVE: 'maybe' } }, 'CAPO_TEARDOWN_OBSERVE must be true or false'],
  [{ args: ['--namespaces', 'Team_A'] }, '--namespaces must be a namespace name'],
  [{ args: ['--selector', ''] }, '--selector must not be empty'],
])('%j is refused with its source and the cure', (given, message) => {
  expect(() => load(given)).toThrow(UsageError);
  expect(() => load(given)).toThrow(message);
});

test('an edit reaches a running process, but an emptied file does not', async () => {
  const complaints: string[] = [];
  writeFileSync(config, 'serviceFloatingIps: keep');
  const settings = liveSettings({ config }, (message) => complaints.push(message));

  writeFileSync(config, '');
  await eventually('a complaint', () => settings() && complaints[0]);
  expect(settings().serviceFloatingIps).toBe('keep');

  writeFileSync(config, 'volumes: delete');
  await eventually('the edit to count', () => settings().volumes === 'delete');
  expect(complaints).toEqual([expect.stringContaining('is empty')]);
});

test('settings that are read again, but have not changed, stay the same object', () => {
  writeFileSync(config, 'namespaces: [a]');
  const complaints: string[] = [];
  const settings = liveSettings({ config }, (message) => complaints.push(message));
  const before = settings();

  const now = jest.spyOn(performance, 'now').mockReturnValue(performance.now() + 60_000);
  const after = settings();
  writeFileSync(config, 'namespaces: [a, b]');
  now.mockReturnValue(performance.now() + 60_000);
  const edited = settings();
  now.mockRestore();

  expect(after).toBe(before);
  expect(edited.namespaces).toEqual(['a', 'b']);
  expect(complaints).toEqual([]);
});

test('dates are in UTC unless they say otherwise, and none is guessed', () => {
  expect(time('2026-03-01')).toBe(Date.UTC(2026, 2, 1));
  expect(time('2026-03-01 12:00')).toBe(Date.UTC(2026, 2, 1, 12));
  expect(time('2026-03-01T12:00+01:00')).toBe(Date.UTC(2026, 2, 1, 11));
  for (const text of ['01/03/2026', '2026-02-30', '2026-13-01', 'March', '7']) {
    expect(() => time(text)).toThrow('Give a date');
  }
});

test.each([
  [true, {}],
  [false, { file: 'skipAlreadyDeleting: false' }],
  [false, { env: { CAPO_TEARDOWN_SKIP_ALREADY_DELETING: 'false' } }],
  [false, { file: 'skipAlreadyDeleting: true', args: ['--no-skip-already-deleting'] }],
  [true, { file: 'skipAlreadyDeleting: false', args: ['--skip-already-deleting'] }],
])('skipAlreadyDeleting is %s with %j', (expected, given) => {
  expect(load(given).skipAlreadyDeleting).toBe(expected);
});
