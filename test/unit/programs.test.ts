import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { ensureProgram } from '../../clients/programs/index.js';
import { UserError } from '../../model/errors.js';
import { PROGRAMS, type ProgramName } from '../support/programs.js';

const TEMPORAL = '/temporalio/cli/releases/download/v1.7.0';
const TEMPORAL_ARCHIVE = 'temporal_cli_1.7.0_linux_amd64.tar.gz';
const ETCD = '/etcd-io/etcd/releases/download/v3.6.5';
const KUBECTL = '/release/v1.34.3/bin/linux/amd64/kubectl';

// The local server is reached directly, whatever proxy this machine has.
process.env.no_proxy = '127.0.0.1';

let folder: string;
let served: Record<string, string | Buffer>;
let requests: string[];

const server = createServer(({ url = '' }, response) => {
  requests.push(url);
  response.writeHead(url in served ? 200 : 404).end(served[url]);
});

beforeAll(() => new Promise<void>((done) => server.listen(0, '127.0.0.1', done)));
afterAll(() => new Promise((done) => server.close(done)));
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'programs-'));
  served = {};
  requests = [];
});
afterEach(() => rmSync(folder, { recursive: true }));

const ensure = (name: ProgramName, os = 'linux') =>
  ensureProgram(PROGRAMS[name], {
    env: { PATH: join(folder, 'bin'), XDG_CACHE_HOME: join(folder, 'cache') },
    mirror: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    platform: { os, arch: 'amd64' },
  });
const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');
const saying = (word: string) => `#!/bin/sh\necho ${word}\n`;
const outputOf = (program: string) => execFileSync(program, { encoding: 'utf8' }).trim();
const cachedFiles = () =>
  readdirSync(join(folder, 'cache'), { recursive: true, withFileTypes: true }).filter(
    (entry) => !entry.isDirectory(),
  );

function writeProgram(path: string, text: string) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text, { mode: 0o755 });
  return join(folder, path);
}

function archiveOf(member: string) {
  writeProgram(join('build', member), saying('downloaded'));
  return execFileSync('tar', ['-czf', '-', '-C', join(folder, 'build'), member]);
}

function serveKubectl() {
  served[KUBECTL] = saying('downloaded');
  served[`${KUBECTL}.sha256`] = sha256(saying('downloaded'));
}

test('a program on PATH is used as it is', async () => {
  const mine = writeProgram('bin/kubectl', saying('mine'));
  expect(await ensure('kubectl')).toBe(mine);
  expect(requests).toEqual([]);
});

test.each([
  ['temporal', `${TEMPORAL}/${TEMPORAL_ARCHIVE}`, `${TEMPORAL}/checksums.txt`, 'temporal'],
  [
    'etcd',
    `${ETCD}/etcd-v3.6.5-linux-amd64.tar.gz`,
    `${ETCD}/SHA256SUMS`,
    'etcd-v3.6.5-linux-amd64/etcd',
  ],
  [
    'helm',
    '/helm-v4.2.0-linux-amd64.tar.gz',
    '/helm-v4.2.0-linux-amd64.tar.gz.sha256sum',
    'linux-amd64/helm',
  ],
] as const)('%s is unpacked from its release archive', async (name, path, checksums, member) => {
  served[path] = archiveOf(member);
  served[checksums] =
    `${sha256('another')}  another.tar.gz\n${sha256(served[path])}  ${path.split('/').at(-1)}\n`;
  expect(outputOf(await ensure(name))).toBe('downloaded');
});

test('a download is made once', async () => {
  serveKubectl();
  const first = await ensure('kubectl');
  expect(await ensure('kubectl')).toBe(first);
  expect(outputOf(first)).toBe('downloaded');
  expect(requests).toEqual([`${KUBECTL}.sha256`, KUBECTL]);
});

test('a corrupt download is refused, and nothing of it is kept', async () => {
  serveKubectl();
  served[KUBECTL] = saying('corrupt');
  const attempt = ensure('kubectl');
  await expect(attempt).rejects.toThrow(/has the checksum \w{64}, not the published/);
  await expect(attempt).rejects.toBeInstanceOf(UserError);
  expect(cachedFiles()).toEqual([]);
});

test.each([
  ['missing', undefined, /checksums\.txt: .*404/],
  ['for other files', `${sha256('another')}  another.tar.gz\n`, /has no checksum for/],
  ['a web page', '<html>Sign in</html>', /has no checksum for/],
])('nothing is downloaded when the checksums are %s', async (_, checksums, message) => {
  served[`${TEMPORAL}/${TEMPORAL_ARCHIVE}`] = archiveOf('temporal');
  if (checksums) served[`${TEMPORAL}/checksums.txt`] = checksums;
  await expect(ensure('temporal')).rejects.toThrow(message);
  expect(requests).toEqual([`${TEMPORAL}/checksums.txt`]);
  expect(cachedFiles()).toEqual([]);
});

test('a platform that has no build is named', async () => {
  await expect(ensure('kube-apiserver', 'darwin')).rejects.toThrow('no download for darwin/amd64');
});

test('conda-forge comes before a download', async () => {
  const packaged = writeProgram('package/kubectl', saying('packaged'));
  writeProgram(
    'bin/mamba',
    `#!/bin/sh\nPATH=/usr/bin:/bin\necho "$*" >${folder}/arguments\n` +
      `mkdir -p "$5/bin" && cp ${packaged} "$5/bin"\n`,
  );
  expect(outputOf(await ensure('kubectl'))).toBe('packaged');
  expect(readFileSync(join(folder, 'arguments'), 'utf8')).toContain(
    '--override-channels --channel conda-forge kubernetes-client=1.34.3',
  );
  expect(requests).toEqual([]);
});

test('a download stands in when conda-forge fails', async () => {
  writeProgram('bin/micromamba', '#!/bin/sh\nexit 1\n');
  serveKubectl();
  expect(outputOf(await ensure('kubectl'))).toBe('downloaded');
});
