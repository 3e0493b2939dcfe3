// Every format of one record that has all there is to show, and names that mean harm.
import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { jest } from '@jest/globals';
import stringWidth from 'string-width';
import { parse } from 'yaml';
import { unproven } from '../../activities/deletion/resource-waits.js';
import type { Format } from '../../cli/flags.js';
import { wrap } from '../../cli/output/layout.js';
import { printMany, printOne } from '../../cli/output/print.js';
import { blockerLines } from '../../cli/output/progress-lines.js';
import { withProgress } from '../../cli/output/terminal.js';
import { textReport } from '../../cli/output/text.js';
import { createProgram } from '../../cli/program.js';
import { toBlocker } from '../../model/teardown/blockers.js';
import { documentOf } from '../../model/teardown/document.js';
import { finish, newRecord, setStep } from '../../model/teardown/progress.js';
import type { Finding } from '../../model/teardown/record.js';
import { ourCommand, plain } from '../../model/util/text.js';
import { scratchFolder } from '../support/processes.js';
import { expectGolden } from '../support/golden.js';
import { spawnBin } from '../support/bin.js';

const HOSTILE = "\x1b[2J\u202e\n| [x](https://example.com) <b> '$(echo run)'";
const AT = '2026-03-01T02:00:00.000Z';

function finding(kind: string, name: string, verdict: Finding['verdict'], rest = {}): Finding {
  const reason = 'the evidence';
  return { kind, id: `${kind}-1`, name, verdict, reason, deleted: false, ...rest };
}

function blockedRecord() {
  const record = newRecord({ namespace: 'team-a', name: 'shop', uid: 'uid-1' }, AT);
  const stray = finding('port', HOSTILE, 'unproven');
  record.project = 'project-1';
  record.resources = [
    finding('network', 'shop-network', 'owned'),
    finding('volume', 'pvc-1', 'kept', { sizeGiB: 50 }),
    finding('server', 'shop-0', 'owned', { deleted: true, deletedAt: AT }),
    finding('load-balancer', 'shop-api', 'owned', { left: 'ops chose to leave it' }),
    finding('floating-ip', '203.0.113.7', 'foreign'),
    stray,
  ];
  record.decisions = [
    { action: 'leave', target: 'load-balancer-1', by: 'ops', at: AT, reason: HOSTILE },
  ];
  record.notes = ['The catalog has no orchestration service, so it was skipped.'];
  setStep(record, { name: 'inventory', state: 'done', finishedAt: AT, note: '1 machine' });
  setStep(record, { name: 'hooks', state: 'skipped', finishedAt: AT, note: 'no ClusterClass' });
  setStep(record, { name: 'volumes', state: 'running', waitingFor: 'a snapshot' });
  setStep(record, { name: 'network', state: 'blocked' }, [
    toBlocker(unproven(stray, "holds the cluster's network"), 'network', record.cluster),
  ]);
  return record;
}

function printed(print: () => void) {
  let text = '';
  const { isTTY } = process.stdout;
  const spy = jest.spyOn(process.stdout, 'write').mockImplementation((it) => Boolean((text += it)));
  process.stdout.isTTY = false;
  try {
    print();
  } finally {
    process.stdout.isTTY = isTTY;
    spy.mockRestore();
  }
  return text;
}

const document = documentOf(blockedRecord());

test.each<Format>(['text', 'wide', 'markdown', 'json', 'yaml'])('a status as %s', (format) => {
  const text = printed(() => printOne(format, document));

  expectGolden(`status-${format}`, text);
  expect(text).not.toMatch(/[^\P{Cc}\n]|\p{Cf}/u);
  if (format === 'json' || format === 'yaml') expect(parse(text)).toEqual(document);
});

test('a list', () => {
  const over = newRecord({ namespace: 'team-b', name: 'blog', uid: 'uid-2' }, AT);
  finish(over, 'clean', '2026-03-01T02:01:00.000Z');

  const now = jest.spyOn(Date, 'now').mockReturnValue(Date.parse(AT) + 3 * 3_600_000);
  const lists = (['text', 'wide'] as const).map((format) =>
    printed(() => void printMany(format, [document, documentOf(over)])),
  );
  now.mockRestore();

  expectGolden('list', lists.join('\n'));
});

test.each<Format>(['json', 'yaml', 'markdown'])(
  'a list as %s waits for a slow reader, and does not pile up in memory',
  async (format) => {
    let [unread, most] = [0, 0];
    const write = jest.spyOn(process.stdout, 'write').mockImplementation((text, done) => {
      most = Math.max(most, (unread += text.length));
      if (done) setImmediate(() => done(void (unread = 0)));
      return false;
    });

    await printMany(format, Array(100).fill(document)).finally(() => write.mockRestore());

    expect(most).toBeLessThan(20 * JSON.stringify(document).length);
  },
);

test.each([60, 80, 100])('a big cluster is summed up, and fits in %d columns', (width) => {
  const record = blockedRecord();
  const name = 'クラスター-'.repeat(12);
  for (let n = 0; n < 100; n++)
    record.resources.push(finding('server', name, 'owned', { id: `s${n}` }));
  record.resources.push(
    finding('volume', name, 'unproven', { reason: 'a long reason, '.repeat(20) }),
  );
  const screen = { paint: (_, text) => plain(text), width };

  const lines = textReport(documentOf(record), screen).flatMap((line) => wrap(line, width));

  expect(lines.filter((line) => stringWidth(line) > width)).toEqual([]);
  expect(lines).toContain('  100 servers, 1 network');
  expect(lines.at(-1)).toContain('team-a/shop: blocked');
});

test('an ordinary status fits on one screen, and shows a kept volume by its claim', () => {
  const record = newRecord({ namespace: 'team-a', name: 'shop', uid: 'uid-1' }, AT);
  const id = (n: number) => `${n}`.padStart(36, '0');
  const kinds = ['server', 'port', 'floating-ip', 'load-balancer', 'security-group', 'network'];
  const claimed = { id: id(99), pvc: 'shop/postgres', node: 'shop-md-0-9t8rd-x2x7z', sizeGiB: 50 };
  record.resources = [
    ...Array.from({ length: 24 }, (_, n) =>
      finding(kinds[n % 6], 'shop', 'owned', { id: id(n), deleted: true }),
    ),
    finding('volume', `pvc-${id(0)}`, 'kept', claimed),
    finding('volume', 'of-another', 'kept', { claim: { evidence: '', proven: false } }),
  ];
  record.notes = ['Released the finalizer example.com/a on Machine objects.'];
  finish(record, 'clean', AT);
  const screen = { paint: (_, text) => text, width: 100 };

  const short = textReport(documentOf(record), screen).flatMap((line) => wrap(line, 100));
  const wide = textReport(documentOf(record), screen, true).join('\n');

  expect(short.length).toBeLessThan(24);
  expect(short.join('\n')).toMatch(new RegExp(`shop/postgres +50 GiB +shop-md-\\S+\\s+${id(99)}`));
  expect(short.join('\n')).not.toMatch(/of-another|Released the/);
  expect(short).toContainEqual(
    expect.stringMatching(/^1 more may be .*status team-a.shop -o wide/),
  );
  expect(wide).toMatch(/of-another[^]*Released the/);
});

test.each([
  ['capo-teardown', ['complete', '--', 'stat'], ['status']],
  ['kubectl_complete-teardown', ['status', '--fail'], ['--fail-if-kept']],
  ['kubectl_complete-teardown', ['list', '-o', 'n'], ['name']],
])('%s completes %j', async (name, args, expected) => {
  const { bin } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  const link = join(scratchFolder('bin'), name);
  symlinkSync(new URL(`../../${bin[name]}`, import.meta.url), link);

  const { stdout } = await spawnBin(args, {}, undefined, link).finished();

  expect(stdout.match(/^\S+(?=\t)/gm)).toEqual(expected);
});

test('a command that is broken over lines can still be pasted', () => {
  const words = [
    'resolve',
    'a/b',
    '--reason',
    "it's a  long reason --really",
    '--leave',
    'x'.repeat(20),
  ];
  const lines = wrap(`Continue with ${ourCommand(...words)}.`, 50);
  const [, command] = lines.join('\n').split('`');

  const pasted = execFileSync('sh', ['-c', `printf '%s\\n' ${command}`]).toString();

  expect(lines.length).toBeGreaterThan(2);
  expect(pasted.trim().split('\n')).toEqual(['capo-teardown', ...words]);
});

test('a shell takes a hostile ID in a remedy for one word', () => {
  const id = "x'; echo run; '$(echo run) *";
  const wait = unproven({ ...finding('port', '', 'unproven'), id }, '');
  const line = blockerLines([toBlocker(wait, 'network', 'a/b c')], {
    paint: (_, text) => text,
    width: Infinity,
  }).find((it) => it.includes('--delete'));

  const words = execFileSync('sh', ['-c', `printf '%s\\n' ${line}`]).toString();

  expect(words).toBe(`capo-teardown\nresolve\na/b c\n--delete\n${id}\n`);
});

test('the help', () => {
  const program = createProgram(() => {});
  const shown = [program, program.commands.find((command) => command.name() === 'start')!];
  let text = '';
  for (const command of shown) {
    command.configureOutput({
      writeOut: (part) => (text += part),
      getOutHelpWidth: () => 100,
      getOutHasColors: () => false,
    });
    command.outputHelp();
  }

  expectGolden('help', text);
});

test.each([
  [['stauts', 'a/b'], 2, 'Did you mean status?'],
  [['list', '--state', 'blokced'], 2, 'Did you mean blocked?'],
  [['status', 'a/b', '--kubeconfig', 'nowhere'], 1, 'There is no kubeconfig at nowhere'],
])('%j ends with status %d and one line of help', async (args, code, message) => {
  const result = await spawnBin(args).finished();

  expect(result).toEqual({ code, stdout: '', stderr: expect.stringContaining(message) });
  expect(result.stderr).not.toContain('    at ');
});

test.each([true, false])('slow work shows its progress only on a terminal: %s', async (isTTY) => {
  const { stderr } = process;
  const before = stderr.isTTY;
  let shown = '';
  const spy = jest.spyOn(stderr, 'write').mockImplementation((it) => Boolean((shown += it)));
  jest.useFakeTimers();
  stderr.isTTY = isTTY;
  try {
    const work = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
    const both = Promise.all([
      withProgress(() => 'Quick', work(1900)),
      withProgress(() => 'Slow', work(2100)),
    ]);
    await jest.runAllTimersAsync();
    await both;
  } finally {
    stderr.isTTY = before;
    jest.useRealTimers();
    spy.mockRestore();
  }

  expect(stripVTControlCharacters(shown)).toBe(isTTY ? 'Slow (2 s)\r' : '');
  expect(shown.endsWith('\x1b[2K')).toBe(isTTY);
});
